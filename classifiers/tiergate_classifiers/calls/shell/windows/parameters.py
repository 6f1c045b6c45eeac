"""Binds a cmdlet's words to its parameters."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.state import State
from tiergate_classifiers.calls.shell.windows import places

_SWITCHES = ("recurse", "force", "append", "whatif", "confirm", "passthru", "raw", "file", "directory", "wait", "list")
# Parameters of many cmdlets that take a value.
_VALUED = word_set("""
    literalpath filter include exclude encoding erroraction warningaction informationaction progressaction errorvariable
    outvariable pipelinevariable credential depth totalcount head tail first last skip readcount delimiter context
    pathtype itemtype attributes algorithm width stream property expandproperty inputobject foregroundcolor
    backgroundcolor timeoutsec useragent contenttype maximumredirection windowstyle compressionlevel scope
""")
_SHORT = {
    "lp": "literalpath",
    "pspath": "literalpath",
    "ea": "erroraction",
    "ov": "outvariable",
    "pv": "pipelinevariable",
    "type": "itemtype",
    "args": "argumentlist",
    "processname": "name",
    "cn": "computername",
    **dict.fromkeys(("rf", "fr", "s"), "recurse"),
}


class Word(NamedTuple):
    text: str  # an array's elements are joined by `marks.SPLIT`
    named: bool = False  # it names a parameter
    block: bool = False  # it is a script block, and the text is what that puts out
    splat: bool = False  # it stands for any number of parameters


@dataclass(slots=True)
class Cmdlet:
    call: Call
    words: list[Word]
    piped: list[str] | None
    given: dict[str, list[str]] = field(default_factory=dict)
    moved: State | None = None  # where it leads if it changes folder, and does not fail

    def bind(self, signature: str) -> None:
        """The signature is `POSITIONAL… / OTHERS…`. Words that are left over go to the first."""
        positional, _, others = (part.split() for part in signature.partition("/"))
        names, loose = (*positional, *others), []
        words = iter(self.words[1:])
        for word in words:
            if not word.named:
                loose.append(word.text)
                continue
            spelt, _, value = word.text[1:].partition(":")
            name = _parameter(spelt.lower(), names)
            if name in names or name in _VALUED:
                self._add(name, value or next(words, Word("")).text)
            elif value not in ("false", "0") and (name != "whatif" or value in ("", "true")):
                self.given[name] = []
        free = [name for name in positional if not self.has(name, *["literalpath"] * (name == "path"))]
        for at, text in enumerate(loose if positional else ()):
            self._add(free[at] if at < len(free) else positional[0], text)

    def has(self, *names: str) -> bool:
        return any(name in self.given for name in names)

    def of(self, *names: str) -> list[str]:
        return [one for name in names for one in self.given.get(name, ())]

    def paths(self, name: str = "path", piped: bool = False) -> list[str]:
        found = [places.path(one, self.call) for one in self.of(name)]
        if name == "path":
            found += [places.path(one, self.call, wildcards=False) for one in self.of("literalpath")]
        return found or [places.path(one, self.call) for one in (self.piped or () if piped else ())]

    def content(self, name: str = "value") -> str:
        return "\n".join(self.of(name, "inputobject") or self.piped or ())

    def _add(self, name: str, text: str) -> None:
        self.given.setdefault(name, []).extend(filter(None, text.split(marks.SPLIT)))


def _parameter(spelt: str, names: tuple[str, ...]) -> str:
    """Any start of a name will do. PowerShell refuses one that fits several."""
    spelt = _SHORT.get(spelt, spelt)
    known = (*names, *_SWITCHES, *sorted(_VALUED))
    return spelt if spelt in known else next((name for name in known if name.startswith(spelt)), spelt)
