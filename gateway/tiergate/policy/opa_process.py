"""One OPA process, which only this one can ask, nobody can change, and which cannot outlive it."""

import asyncio
import os
import re
import secrets
import shutil
import signal
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import IO

from tiergate.config.endpoints import PolicyServer
from tiergate.errors import SetupError
from tiergate.policy.opa_client import COPY, OpaClient
from tiergate.policy.rego_folder import Rules

FOLDER_PREFIX, FOLDER_SUFFIX = "tiergate-", ".opa"
START_SECONDS = 60

_INSTALL = "Install OPA 1.17 or later, and put it on the PATH or name it in policy.opa."
_SOCKET = "socket"
_LONGEST_SOCKET_PATH = 103
# Rego can read its environment, and the gateway's holds secrets.
_INHERITED = re.compile("PATH|HOME|TZ|SSL_CERT_(FILE|DIR)|GOMAXPROCS|GOMEMLIMIT|(?i:(https?|no)_proxy)")

# Its input is a pipe that only the gateway holds, and which the kernel closes however the gateway ends.
_KEEPER = 'trap "" HUP INT TERM; read -r _; rm -rf -- "$1"; kill -s KILL 0'

# Even the token opens nothing that writes.
_ACCESS = """package system.authz

allow := true if {
	crypto.sha256(input.identity) == "%s"
	[input.method, input.path] in {["GET", ["health"]], ["POST", ["v1", "data", "tiergate", "custom", "violations"]]}
} else := false
"""


class OpaProcess:
    def __init__(self, opa: subprocess.Popen[bytes], keeper: subprocess.Popen[bytes], socket: Path, token: str) -> None:
        self.opa, self.keeper, self.socket, self._token = opa, keeper, socket, token

    @property
    def alive(self) -> bool:
        return self.opa.poll() is None and self.keeper.poll() is None

    def client(self, timeout: float) -> OpaClient:
        return OpaClient("http://opa.invalid", self._token, timeout, self.socket)

    async def answers(self, seconds: float) -> bool:
        """On a connection of its own, so that neither a busy pool nor a socket that was deleted misleads."""
        with suppress(OSError):
            async with asyncio.timeout(seconds):
                reader, writer = await asyncio.open_unix_connection(str(self.socket))
                try:
                    writer.write(f"GET /health HTTP/1.0\r\nAuthorization: Bearer {self._token}\r\n\r\n".encode())
                    return b" 200 " in await reader.readline()
                finally:
                    writer.close()
        return False


def find_program(settings: PolicyServer) -> str:
    if (found := shutil.which(settings.opa or "opa")) is None:
        absent = f"{settings.opa} (policy.opa) is not a program" if settings.opa else "opa is not on the PATH"
        raise SetupError(f"The setting policy.dir needs OPA, and {absent}.", _INSTALL)
    return str(Path(found).absolute())


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}


@asynccontextmanager
async def run_opa(program: str, rules: Rules) -> AsyncIterator[OpaProcess]:
    """Raises `SetupError`, in OPA's own words, unless it comes to answer."""
    async with AsyncExitStack() as stack:
        try:
            output = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            process = _launch(stack, program, rules, output)
        except OSError as error:
            raise SetupError(f"Cannot start {program}: {error.strerror}.", _INSTALL) from None
        try:
            async with asyncio.timeout(START_SECONDS):
                while not await process.answers(START_SECONDS):
                    if not process.alive:
                        raise SetupError(f"OPA cannot load {rules.folder}: {_last_words(process, output, rules)}")
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise SetupError(f"OPA did not answer within {START_SECONDS} s of its start.") from None
        shutil.rmtree(process.socket.parent / COPY, ignore_errors=True)
        yield process


def _launch(stack: AsyncExitStack, program: str, rules: Rules, output: IO[bytes]) -> OpaProcess:
    folder, token = Path(tempfile.mkdtemp(FOLDER_SUFFIX, FOLDER_PREFIX)), secrets.token_hex(32)
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    if len(os.fsencode(folder / _SOCKET)) > _LONGEST_SOCKET_PATH:
        raise SetupError(f"The path {folder} is too long for OPA's socket.", "Set TMPDIR to a shorter one.")
    nothing = subprocess.DEVNULL
    # The keeper starts first and OPA joins its group, so there is no moment at which OPA has none.
    keep = ["/bin/sh", "-c", _KEEPER, "tiergate-opa-keeper", str(folder)]
    keeper = subprocess.Popen(keep, stdin=subprocess.PIPE, stdout=nothing, stderr=nothing, env={}, process_group=0)
    stack.callback(_end, keeper)
    rules.write(folder / COPY)
    (folder / "access.rego").write_text(_ACCESS % sha256(token.encode()).hexdigest())
    command = [program, "run", "--server", "--skip-version-check", "--log-level=error", "--log-format=text"]
    command += [f"--addr=unix://{_SOCKET}", "--unix-socket-perm=600", "--authentication=token", "--authorization=basic"]
    opa = subprocess.Popen(
        [*command, "access.rego", COPY],
        stdin=nothing,
        stdout=output,
        stderr=output,
        cwd=folder,
        env=environment(),
        process_group=keeper.pid,
    )
    stack.callback(_end, opa)
    return OpaProcess(opa, keeper, folder / _SOCKET, token)


def _end(child: subprocess.Popen[bytes]) -> None:
    """With its whole group, since `policy.opa` may be a script. OPA has nothing to save."""
    with child, suppress(ProcessLookupError, PermissionError):
        if child.poll() is None:
            os.killpg(os.getpgid(child.pid), signal.SIGKILL)


def _last_words(process: OpaProcess, output: IO[bytes], rules: Rules) -> str:
    output.seek(0)
    said = re.sub(r"^error: ([a-z ]+ error: )*", "", output.read(2**14).decode(errors="replace").strip())
    # The indented lines quote the rules.
    lines = "\n".join(line for line in said.splitlines() if line.strip() and not line.startswith("\t"))
    named = re.sub(rf"(?<!\S){COPY}/", lambda _: f"{rules.folder}/", lines)
    return named or f"it ended with status {process.opa.returncode}."
