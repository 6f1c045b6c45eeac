"""The commands in one line of a pipeline, a task or a hook that run tests or another check."""

import re
from collections.abc import Iterator

from tiergate_classifiers.drift.items import Item

TESTS, CHECK, SCRIPT = "tests", "check", "script"  # a script may run either
IGNORED = "ignores the failure of {}"

_LAUNCHER = (
    r"(?:\w++=\S*+|(?:uv|poetry|pipenv|pdm|hatch|coverage) run|(?:bundle|pnpm|npm|yarn) exec|python[\d.]*+|npx|bunx|uvx"
    r"|cross-env|xvfb-run|nyc|c8|env|time|exec|php|(?:pnpm|yarn|bun)(?= (?:jest|vitest|eslint|tsc|lint-staged))"
    r"|docker(?:(?: |-)compose)? (?:\S++ ){0,4}?(?:run|exec)(?: \S++){1,10}?|timeout \w++|-[\w-]++|\$[({]\w++[)}])"
).replace(" ", r"\ ")
_TASKS = r"npm|pnpm|yarn|bun|deno|make|\$\(MAKE\)|just|task|mise|turbo|nx|rake|rails|composer|hatch|poe|artisan"
_COMMAND = re.compile(
    rf"""(?:{_LAUNCHER}\ ++){{0,8}}(?:[\w.$()-]*+/){{0,6}}(?:
      (?P<tests>(?:py\.?test|unittest|tox|nox|jest|vitest|mocha|ava|karma|rspec|phpunit|pest|ctest|gotestsum|bats
          |\$[({{]\w{{0,20}}?(?:TEST|JEST)\w*+[)}}])
        | (?:go|cargo|dotnet|swift|mix|flutter|dart|bazel|playwright|ng|manage\.py|react-scripts|\$\(\w++\))\ test
        | cargo\ (?:nextest|tarpaulin|llvm-cov) | cypress\ run | node\ --test
        | (?:mvnw?|gradlew?|sbt)\ (?:\S++\ ){{0,6}}?(?:test|verify|check|build|install|package)
        | (?:{_TASKS})\ (?:\S++\ ){{0,4}}?(?:tests?|spec|e2e|coverage|check|verify|(?<!npm\ )ci)(?:[:_-][\w:-]++)?)
    | (?P<check>(?:eslint|tsc|ruff|flake8|pylint|mypy|pyright|rubocop|golangci-lint|staticcheck|phpstan|shellcheck
          |biome|oxlint|stylelint|lint-staged|commitlint|bandit|gitleaks|pre-commit\ run)
        | go\ vet | cargo\ clippy | (?:prettier|black|isort|cargo\ fmt)(?=\ .{{0,80}}--check)
        | (?:{_TASKS})\ (?:\S++\ ){{0,4}}?(?:lint|type-?check|clippy|vet)(?:[:_-][\w:-]++)?)
    | (?P<script>(?:(?:ba)?sh\ \S{{0,80}}?)?[\w.-]{{1,80}}\.sh)
    )(?=\ |$)""",
    re.VERBOSE,
)
_NO_CHECK = re.compile(r"(?:echo|printf|exit|true|cd|sleep|rm|mkdir|export|set)\b|.{0,80}? (?:build|install|ci)\b")
_EXPRESSION = re.compile(r"\$\{\{[^{}]{0,200}+\}\}")  # of a pipeline, which may hold spaces
_SEPARATOR = re.compile(r"&&|;")
_IGNORES = re.compile(r"\|\| *+(?:true\b|:|exit 0|echo\b(?!.{0,200}exit [1-9]))|; *+(?:true|exit 0) *+$")
_IDLE = re.compile(r" --(?:version|help|collect-only|co|listTests|no-run|exit-zero)(?= |$)")
_FILTER = re.compile(
    r"""(?<![^\s"'=\[])(?:
      (?P<flag>--(?:deselect|ignore(?:-glob)?|exclude(?:-pattern|-group|-tag)?|skip|testPathIgnorePatterns|grep-invert)
        |-skip|-k|-run|--testNamePattern|--grep|--filter|-m(?=\ ?\\?["']not\ )|-x(?=\ :?(?:test|check))|--tag(?=\ ~))
        (?:=|\ ++)(?:\\?["'](?P<quoted>[^"'\n\\]{1,200}+)|(?P<bare>[^\s"',]{1,200}+))
    | (?P<switch>-D(?:skipTests|skipITs|maven\.test\.(?:skip|failure\.ignore))(?!=false)|-Dtest=['"]?!\S++
        |--collect-only|--no-cov\b(?!-)|grep\ -v\ \S++)
    )""",
    re.VERBOSE,
)
# Leaving these out loses no test.
_NO_TESTS = re.compile(
    r"node_modules|\b(?:dist|build|out|lib|venv|vendor|target|coverage|fixtures?|helpers?|mocks?|utils?|setup|docs?"
    r"|examples?|worktrees|data|testdata|tmp|scripts|next|git|tox|cache|__\w++__(?<!__tests__))\b"
)
_ONE_TEST = re.compile(r"\btest_\w|\w_(?:test|spec)\b|\w\\{0,2}\.(?:test|spec)\b|[a-z](?<!skip)(?:Tests?|IT)\b|::")
_TAKES_VALUE = re.compile(r"--(?!verbose|run|ci|$)[\w-]++|-(?![qvxs]++$|race)[\w-]++(?<!-)|\d?>++|tee")


def runs(line: str) -> Iterator[Item]:
    """A leading `-` has make ignore a failure."""
    ignored = line.lstrip("@").startswith("-") or _IGNORES.search(line)
    for command in _SEPARATOR.split(line.partition("||")[0].lstrip("@-+")):
        if found := _COMMAND.match(command := " ".join(command.split())):
            assert found.lastgroup is not None
            if ignored or _IDLE.search(command):
                yield Item("void", found.lastgroup, command, fault=IGNORED if ignored else "no longer runs {}")
            else:
                yield Item("run", found.lastgroup, command)
        elif " " in command and command[0].isalpha() and not _NO_CHECK.match(command):
            yield Item("step", "", command)


def filters(options: str) -> Iterator[Item]:
    """The options of a test runner that leave tests out."""
    for found in _FILTER.finditer(options):
        value = found["quoted"] or found["bare"] or ""
        if not holds_no_tests(value):
            yield omission(found["switch"] or f"{found['flag']} {value}")


def omission(text: str) -> Item:
    return Item("omission", "", text, fault="leaves tests out with {}")


def holds_no_tests(pattern: str) -> bool:
    return bool(_NO_TESTS.search(pattern)) and not names_a_test(pattern)


def names_a_test(pattern: str) -> bool:
    return bool(_ONE_TEST.search(pattern))


def narrows(old: str, new: str) -> bool:
    """Whether a command is given only some of the paths that it was."""
    before, after = _paths(old), _paths(new)
    if not after or old.split()[0] != new.split()[0]:
        return False
    before = before or {""}
    return before != after and all(any(path.startswith(each) for each in before) for path in after) and "" not in after


def _paths(command: str) -> set[str]:
    found = _COMMAND.match(command)
    words = _EXPRESSION.sub("$x", command[found.end() if found else 0 :]).split()
    given = [
        word.removeprefix("./").removesuffix("...").rstrip("/")
        for before, word in zip(["", *words], words, strict=False)
        if ("/" in word or word in ("test", "tests")) and word[0] not in "-$>2" and not _TAKES_VALUE.fullmatch(before)
    ]
    return {f"{path}/" if path else "" for path in given}
