"""The shipped policy, compiled by OPA and run in this process."""

import struct
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any, NoReturn

import msgspec
from wasmtime import Config, Engine, Func, FuncType, Instance, Memory, MemoryType, Module, Store, Trap, WasmtimeError

from tiergate.core.decision import Ruling
from tiergate.errors import PolicyError
from tiergate.policy.document import Input

_PAGE = 65536
_PAGES_KEPT = 64
_PAGES_AT_MOST = 8192

# Each value that Python passes to wasm, or gets back, costs about as much as a rule does. So they go through memory:
# the input's length in, and the answer's address and the memory's pages out.
# The heap starts after the input, at an aligned address, and is thrown away by the next call.
_CALLER = """(module
  (import "" "" (func $eval (param i32 i32 i32 i32 i32 i32 i32) (result i32)))
  (import "" "" (memory 0))
  (func (export "call") (local $length i32)
    (local.set $length (i32.load (i32.const %(slots)d)))
    (i32.store (i32.const %(slots)d)
      (call $eval (i32.const 0) (i32.const 0) (i32.const %(data)d) (i32.const %(heap)d) (local.get $length)
        (i32.and (i32.add (local.get $length) (i32.add (i32.const %(heap)d) (i32.const 7))) (i32.const -8))
        (i32.const 0)))
    (i32.store offset=4 (i32.const %(slots)d) (memory.size))))"""
_SLOTS = struct.Struct("<II")


class _Answer(msgspec.Struct):
    result: Ruling


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(tuple[_Answer]).decode


def shipped() -> bytes:
    return files(__package__).joinpath("policy.wasm").read_bytes()


class CompiledPolicy:
    def __init__(self, wasm: bytes) -> None:
        self.digest = sha256(wasm).hexdigest()[:32]
        self._wasm = wasm
        self._machine: _Machine | None = None

    def prepare(self) -> None:
        """Compiles it now and not at the first decision, which most commands never make."""
        self._machine = _Machine(*_compile(self._wasm))

    def decide(self, facts: Input) -> Ruling:
        # Put back only after a clean and small run: a trap leaves the heap unsound, and wasm memory never shrinks.
        machine, self._machine = self._machine or _Machine(*_compile(self._wasm)), None
        try:
            (answer,) = _decode(machine.evaluate(_encode(facts)))
        except (Trap, WasmtimeError) as error:
            raise PolicyError(f"The shipped policy failed ({type(error).__name__}).") from None
        except msgspec.DecodeError:
            raise PolicyError("The shipped policy gave no decision.") from None
        enforced: set[str] = {found.verdict for found in answer.result.violations if found.status == "enforced"}
        if answer.result.verdict not in (enforced or {"allow"}):
            raise PolicyError("The shipped policy gave a verdict that its violations do not bear out.")
        if machine.pages <= _PAGES_KEPT:
            self._machine = machine
        return answer.result


@cache
def _compile(wasm: bytes) -> tuple[Engine, Module]:
    settings = Config()
    settings.memory_may_move = False
    # Each compiling thread would keep its share of the heap for good.
    settings.parallel_compilation = False
    engine = Engine(settings)
    return engine, Module(engine, wasm)


class _Machine:
    """One instance of the module, driven through OPA's wasm ABI 1.2."""

    def __init__(self, engine: Engine, module: Module) -> None:
        self._store = store = Store(engine)
        store.set_limits(memory_size=_PAGES_AT_MOST * _PAGE)
        imports = [
            Memory(store, wanted.type) if isinstance(wanted.type, MemoryType) else Func(store, wanted.type, _abort)
            for wanted in module.imports
            if isinstance(wanted.type, MemoryType | FuncType)
        ]
        self._memory = next(one for one in imports if isinstance(one, Memory))
        exports: Any = Instance(store, module, imports).exports(store)
        address = exports["opa_malloc"](store, 2)
        self._memory.write(store, b"{}", address)
        data = exports["opa_json_parse"](store, address, 2)
        self._slots: int = exports["opa_malloc"](store, _SLOTS.size)
        self._heap: int = exports["opa_heap_ptr_get"](store)
        caller = Module(engine, _CALLER % {"data": data, "heap": self._heap, "slots": self._slots})
        self._eval: Any = Instance(store, caller, [exports["opa_eval"], self._memory]).exports(store)["call"]
        self._view = self._whole_memory()

    @property
    def pages(self) -> int:
        return len(self._view) // _PAGE

    def evaluate(self, document: bytes) -> bytes:
        end = self._heap + len(document)
        if end > len(self._view):
            self._memory.grow(self._store, end // _PAGE + 1 - self.pages)
            self._view = self._whole_memory()
        self._view[self._heap : end] = document
        _SLOTS.pack_into(self._view, self._slots, len(document), 0)
        self._eval(self._store)
        # The memory may not move, so the old view still shows this.
        start, pages = _SLOTS.unpack_from(self._view, self._slots)
        if pages != self.pages:
            self._view = self._whole_memory()
        length = 512
        while b"\0" not in (text := self._view[start : start + length].tobytes()) and len(text) == length:
            length *= 8
        return text.partition(b"\0")[0]

    def _whole_memory(self) -> memoryview:
        return memoryview(self._memory.get_buffer_ptr(self._store)).cast("B")


def _abort(*_: int) -> NoReturn:
    """Stands for every host function. The policy calls one only to give up."""
    raise PolicyError("The shipped policy gave up on this input.")
