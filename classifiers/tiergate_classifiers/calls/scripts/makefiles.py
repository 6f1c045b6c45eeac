"""The targets of a Makefile, as shell source. Both sides of a conditional count."""

import re
from collections.abc import Callable, Mapping

from tiergate_classifiers.calls.scripts.summary import ALWAYS
from tiergate_classifiers.calls.scripts.task_files import UNKNOWN_VALUE, Task, TaskFile

_ASSIGNMENT = re.compile(r"(?:(?:export|override) +)?([\w.-]++)[ \t]*+(:{0,3}=|[?+!]=)[ \t]*+(.*)")
_RULE = re.compile(r"((?:\$[({][^$)}]*+[)}]|[^:=#])++)::?(?!=)([^;#]*+)(?:;(.*))?")
_DIRECTIVE = re.compile(r"(ifn?eq|ifn?def|else|endif|define|endef|[-s]?include)\b[ \t]*+(.*)")
_TOKEN = re.compile(r"\$[({]|\$.|[(){}]|[^$(){}]++|\$", re.DOTALL)
_SUBSTITUTION = re.compile(r"([\w.-]++):([^=]*+)=(.*)")
_PLAIN = re.compile(r"[\w./:@%+=-]*")
_BUILT_IN = {
    "MAKE": "make",
    "RM": "rm -f",
    "CC": "cc",
    "CXX": "c++",
    "AR": "ar",
    "SHELL": "/bin/sh",
    "CURDIR": "$$PWD",
    **dict.fromkeys(("DESTDIR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "MAKEFLAGS"), ""),
    "MAKEFILE_LIST": "Makefile",
}
_KEEPING = ("wildcard", "strip", "sort", "abspath", "realpath")  # functions whose value stands for what they are given
_SILENT = ("info", "warning", "error")
_DEEPEST = 16


class _Variables:
    def __init__(self, overrides: Mapping[str, str], spend: Callable[[int], None]) -> None:
        self.values: dict[str, str] = dict(_BUILT_IN)
        self.others: dict[str, str] = {}  # what each is on the other side of a conditional
        self.optional: set[str] = set()
        self._overrides = overrides
        self._spend = spend

    def assign(self, name: str, operator: str, value: str, conditional: bool) -> None:
        old = self.values.get(name)
        self._spend(len(old or "") // 8)
        if operator == "?=":
            if old is not None and name not in _BUILT_IN:
                return
            self.optional.add(name)
        if operator == "!=":
            value = f"$(shell {value})"
        if old is not None and conditional:
            self.others.setdefault(name, old)
        self.values[name] = f"{old} {value}" if operator == "+=" and old else value.replace(f"$({name})", old or "", 1)

    def expand(self, text: str, local: Mapping[str, str], depth: int = 0) -> str:
        if "$" not in text:
            return text
        if depth > _DEEPEST:
            return UNKNOWN_VALUE
        stack: list[tuple[str, list[str]]] = [("", [])]  # each open bracket, with the text within it so far
        for token in _TOKEN.findall(text):
            if token in ("$(", "${") or (token in "({" and len(stack) > 1):
                stack.append((token, []))
                continue
            if token in ")}" and len(stack) > 1:
                opener, inside = stack.pop()
                within = "".join(inside)
                token = self._reference(within, local, depth) if opener[0] == "$" else opener + within + token
            elif token[0] == "$" and len(token) == 2:
                token = "$" if token == "$$" else self._variable(token[1], local, depth)
            self._spend(20 + len(token))
            stack[-1][1].append(token)
        return "".join(part for _, parts in stack for part in parts)

    def _variable(self, name: str, local: Mapping[str, str], depth: int) -> str:
        if name in self._overrides:
            return self._overrides[name]
        if (source := local.get(name, self.values.get(name))) is None:
            return f"${{{name}}}" if name.isidentifier() else UNKNOWN_VALUE  # from the environment
        value = self.expand(source, local, depth + 1)
        return f"${{{name}:-{value}}}" if name in self.optional and name.isidentifier() and _is_plain(value) else value

    def _reference(self, inside: str, local: Mapping[str, str], depth: int) -> str:
        function, space, rest = inside.partition(" ")
        if match := _SUBSTITUTION.fullmatch(inside):
            stem = "" if "%" in match[2] else "%"
            return self._replaced(stem + match[2], stem + match[3], self._variable(match[1], local, depth))
        if not space:
            return self._variable(inside, local, depth)
        match [function, *rest.split(",")]:
            case ["shell", *_]:
                return f"$({rest})"
            case ["patsubst", old, new, names]:
                return self._replaced(old, new, names)
            case ["addprefix" | "addsuffix", affix, names]:
                return self._replaced("%", f"{affix}%" if function == "addprefix" else f"%{affix}", names)
            case ["call", name, *arguments]:
                given = {str(number): each.replace("$", "$$") for number, each in enumerate(arguments, 1)}
                return self._variable(name.strip(), {**local, **given}, depth)
        return rest if function in _KEEPING else "" if function in _SILENT else UNKNOWN_VALUE

    def _replaced(self, old: str, new: str, names: str) -> str:
        if "$(" in names:
            return UNKNOWN_VALUE
        before, _, after = old.strip().partition("%")
        listed = names.split()
        self._spend(len(listed) * len(new) + len(names) * new.count("%"))
        return " ".join(
            new.strip().replace("%", name[len(before) : len(name) - len(after)])
            if name.startswith(before) and name.endswith(after)
            else name
            for name in listed
        )


def read_makefile(text: str, overrides: Mapping[str, str], spend: Callable[[int], None]) -> TaskFile:
    found, variables = TaskFile(), _Variables(overrides, spend)
    rules: list[tuple[str, str, list[str]]] = []
    at_once: list[str] = []  # assignments whose commands run as the file is read
    recipe = found.loose_lines
    defining, conditions = "", 0
    for line in text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
        bare = line.strip()
        directive = None if line.startswith("\t") else _DIRECTIVE.match(bare)
        if defining and bare != "endef":
            spend(len(variables.values[defining]) // 8)
            variables.values[defining] += bare.lstrip("@-+") + "\n"
        elif directive:
            word, rest = directive.groups()
            conditions += word.startswith("if") - (word == "endif")
            defining = rest.rstrip(":= ") if word == "define" else ""
            if defining:
                variables.values[defining] = ""
            elif word.endswith("include"):
                found.includes += _defaults(variables.expand(rest, {})).split()
        elif line.startswith("\t") and (rules or not _ASSIGNMENT.match(bare)):
            recipe.append(bare)
        elif assignment := _ASSIGNMENT.match(bare):
            name, operator, value = assignment.groups()
            variables.assign(name, operator, value.partition(" #")[0].strip(), conditions > 0)
            if operator == "!=" or (":" in operator and "$(shell" in value):
                at_once.append(f": $({name})")
        elif not line.startswith(" ") and (rule := _RULE.match(line)):
            recipe = [rule[3]] if rule[3] else []
            rules.append((rule[1], "" if "=" in rule[2] else rule[2], recipe))
        elif bare and (not rules or line.startswith(" ")):
            recipe.append(bare)
    for names, needs, recipe in rules:
        for name in _defaults(variables.expand(names, {})).split():
            spend(20 + len(needs))
            needed = _defaults(variables.expand(needs, {})).replace("|", " ").split()
            _add_rule(found, name, needed, recipe, variables, spend)
    found.first_task = variables.values.get(".DEFAULT_GOAL", found.first_task)
    found.loose_lines = [variables.expand(line, {}).lstrip("@-+ ") for line in found.loose_lines]
    if at_once:
        found.tasks[ALWAYS] = Task([variables.expand(line, {}) for line in at_once], loose=True)
    if ".ONESHELL" in text:
        for task in found.tasks.values():
            task.lines = ["\n".join(task.lines)]
    return found


def _add_rule(
    found: TaskFile, name: str, needs: list[str], recipe: list[str], variables: _Variables, spend: Callable[[int], None]
) -> None:
    if name.startswith(".") and name.isupper():
        return
    if "%" not in name:
        found.first_task = found.first_task or name
    task = found.tasks.setdefault(name, Task())
    task.needs += needs
    automatic = {"@": name, "<": "".join(needs[:1]), "^": " ".join(needs), "?": " ".join(needs), "*": "%"}
    automatic |= {"@D": name.rpartition("/")[0] or ".", "@F": name.rpartition("/")[2]}
    for line in recipe:
        spend(20 + len(line) + len(variables.others))
        sides = (automatic, automatic | variables.others) if variables.others else (automatic,)
        for source in dict.fromkeys(variables.expand(line, side).lstrip("@-+ \t") for side in sides):
            task.lines.append(source)
            task.loose |= UNKNOWN_VALUE in source or (bool(found.includes) and "${" in source)


def _is_plain(value: str) -> bool:
    return _PLAIN.fullmatch(value) is not None


def _defaults(text: str) -> str:
    """The names of targets are not shell source, so an optional variable has its default in them."""
    return re.sub(r"\$\{\w++:-([^${}]*+)\}", r"\1", text)
