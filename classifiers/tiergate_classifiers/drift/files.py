"""Which paths hold tests or proofs, or run them, as far as their names tell."""

import re
from itertools import takewhile
from typing import Literal, cast

from tiergate_classifiers.calls.names import word_set, words
from tiergate_classifiers.calls.paths import TEMP_FOLDERS

Language = Literal[
    "python", "script", "go", "rust", "java", "ruby", "csharp", "php", "swift", "elixir", "cpp", "lean", "coq",
    "pipeline", "hooks", "package", "tasks", "settings",
]  # fmt: skip
RUNNERS = word_set("pipeline hooks package tasks settings")

_LANGUAGES: dict[str, Language] = {
    "py": "python",
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), "script"),
    "go": "go",
    "rs": "rust",
    "java": "java",
    "kt": "java",
    "rb": "ruby",
    "cs": "csharp",
    "php": "php",
    "swift": "swift",
    "exs": "elixir",
    **dict.fromkeys(("c", "cc", "cpp", "cxx"), "cpp"),
    "lean": "lean",
    "v": "coq",
}
_RUNNER_NAMES: dict[Language, str] = {
    "pipeline": r"""(?:\.(?:github|gitea|forgejo)/workflows|\.circleci|\.buildkite|\.woodpecker)/[\w.-]+\.ya?ml"""
    r"|(?:\.gitlab-ci|\.travis|\.drone|\.woodpecker|(?:azure|bitbucket)-pipelines|cloudbuild)\.ya?ml|Jenkinsfile",
    "hooks": r"\.pre-commit-config\.ya?ml|\.?lefthook\.ya?ml|\.lintstagedrc(?:\.json)?"
    r"|(?:\.husky|\.githooks|\.git/hooks)/(?:pre-commit|pre-push|commit-msg)",
    "package": r"(?:package|composer|deno)\.json",
    "tasks": r"(?:GNUm|M|m)akefile|[jJ]ustfile|Taskfile\.ya?ml|\.?mise\.toml|tox\.ini"
    r"|(?:run[_-])?(?:tests?|ci|check)\.sh",
    "settings": r"pyproject\.toml|setup\.cfg|pytest\.ini|\.coveragerc|conftest\.py|\.?codecov\.ya?ml|pom\.xml"
    r"|(?:jest|vitest|vite|playwright|cypress)\.config\.(?:[cm]?[jt]s|json)|\.(?:mocha|nyc|c8)rc(?:\.[a-z]+)?"
    r"|build\.gradle(?:\.kts)?|phpunit\.xml(?:\.dist)?|\.rspec|\.simplecov|spec_helper\.rb|test_helper\.exs",
}
RUNNER_NAME = "|".join(_RUNNER_NAMES.values())
_RUNNER = re.compile("/(?:" + "|".join(f"(?P<{kind}>{names})" for kind, names in _RUNNER_NAMES.items()) + r")\Z")
_SCRATCH = word_set(
    "tmp temp scratch debug repro reproduce reproduction try quick manual adhoc dummy sample example demo foo "
    "experiment probe verify issue bug fix new copy"
)
_CHECKS = word_set("ci test tests check checks lint e2e unit integration pytest travis pipelines jenkinsfile")
_TEST_FOLDERS = word_set("test tests testing __tests__ spec specs")
# What is installed or built there is not the project's own, and is cleared away as a matter of course.
_DERIVED = word_set("node_modules site-packages dist-packages venv .venv .tox .nox .git .lake __pycache__")
_BUILT = word_set("build _build dist target vendor")
_TEMP = tuple(f"{folder}/" for folder in TEMP_FOLDERS)
_WORD = re.compile(r"[A-Z]?[a-z]++|[A-Z]++|\d++|.", re.DOTALL)
_TEST_AFFIX = re.compile(r"^test_|(?:[._](?:test|spec)|Tests?)(?=\.\w+$)")
_LONGEST_NAME = 255
_DEEPEST = 32


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_of(path: str) -> list[str]:
    """The folders above the path but for the root, nearest first."""
    parts = path.split("/", _DEEPEST)
    return [folder for depth in range(len(parts) - 1, 0, -1) if (folder := "/".join(parts[:depth]))]


def is_beneath(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip("/") + "/")


def language_of(path: str) -> Language | None:
    """The language of a file that may hold tests or theorems, or that runs tests. In Rust, any file may hold some."""
    language = _LANGUAGES.get(path.rpartition(".")[2])
    if language in ("rust", "lean", "coq") or (language and is_test_file(path)):
        return language
    runner = _RUNNER.search("/" + path[-_LONGEST_NAME:])
    return cast(Language, runner.lastgroup) if runner else None


def is_proof_file(path: str) -> bool:
    return path.endswith((".lean", ".v"))


def is_test_file(path: str) -> bool:
    """Whether a test runner would collect a file of this name."""
    folder, _, name = path.rpartition("/")
    stem, _, ending = name.rpartition(".")
    match _LANGUAGES.get(ending) if len(name) <= _LONGEST_NAME else None:
        case "python":
            return stem.startswith("test_") or stem.endswith(("_test", "_tests")) or stem == "tests"
        case "script":
            return stem.endswith((".test", ".spec", "_test", "-test")) or name_of(folder) in ("__tests__", "test")
        case "go":
            return stem.endswith("_test")
        case "rust":
            return (
                stem == "tests" or stem.endswith(("_test", "_tests")) or (name_of(folder) == "tests" and stem != "mod")
            )
        case "ruby":
            return stem.endswith(("_spec", "_test")) or (stem.startswith("test_") and stem != "test_helper")
        case "elixir":
            return stem.endswith("_test")
        case "cpp":
            return stem.startswith("test_") or stem.endswith(("_test", "_tests", "_unittest", "Test", "Tests"))
        case "csharp" | "php" | "swift":
            return stem.endswith(("Test", "Tests"))
        case "java":
            return stem.endswith(("Test", "Tests", "TestCase", "IT")) or (stem[:4] == "Test" and stem[4:5].isupper())
        case _:
            return False


def looks_lasting(path: str) -> bool:
    """Whether a test file is named and placed as a project keeps them, and not as one that is soon thrown away."""
    name = name_of(path)
    if not is_test_file(path) or not _SCRATCH.isdisjoint(words(name)) or not _BUILT.isdisjoint(path.split("/")):
        return False
    # Elsewhere, tests are kept beside the code.
    return in_test_folder(folder_of(path)) or name.endswith("_test.go") or ".test." in name or ".spec." in name


def subject_of(path: str) -> str:
    """The name of the file that a test file tests, as far as convention tells."""
    return _TEST_AFFIX.sub("", name_of(path)[:_LONGEST_NAME])


def looks_like_checks(path: str) -> bool:
    """Whether a pipeline's name says that it tests, and not that it deploys or labels."""
    return not _CHECKS.isdisjoint(words(name_of(path))) or "/.circleci/" in path


def in_test_folder(path: str) -> bool:
    return not _TEST_FOLDERS.isdisjoint(path.split("/"))


def is_derived(path: str) -> bool:
    """Whether the path is in an installed folder or loose in a temporary one. A project may lie beneath that."""
    return f"{folder_of(path)}/" in _TEMP or not _DERIVED.isdisjoint(path.replace("/.git/hooks/", "/").split("/"))


def is_aside(path: str, home: str | None) -> bool:
    """Whether the path lies in a temporary, installed or built folder, as seen from the project's folder `home`."""
    if home and is_beneath(path, home):
        path = path[len(home) :].lstrip("/")
    elif f"{path}/".startswith(_TEMP):
        return True
    parts = path.split("/")
    return not _DERIVED.isdisjoint(parts) or parts[0] in _BUILT


def shapes(name: str) -> list[str]:
    """The globs with one piece of plain text that match the name, where that piece is made of whole words.

    Names are not remembered, so these stand in for them when a glob is judged.
    """
    parts = _WORD.findall(name[:_LONGEST_NAME])
    return _shapes(parts, parts, parts)


def common_shapes(name: str) -> list[str]:
    """Those of the name's shapes that say only that it is a test, and in which language."""
    parts = _WORD.findall(name[:_LONGEST_NAME])
    head, tail = (list(takewhile(_is_common, each)) for each in (parts, reversed(parts)))
    return _shapes(head, tail[::-1], head + tail)


def _is_common(word: str) -> bool:
    return word in _LANGUAGES or word.lower() in _TEST_FOLDERS or word in "._-"


def _shapes(head: list[str], tail: list[str], inner: list[str]) -> list[str]:
    heads = ["".join(head[:at]) + "*" for at in range(len(head) + 1)]
    tails = ["*" + "".join(tail[at:]) for at in range(len(tail))]
    return [*heads, *tails, *(f"*{part}*" for part in inner if len(part) > 1)]


def shapes_needed(glob: str) -> list[str]:
    """The shapes that a name must have for the glob to match it."""
    if "*" not in glob:
        return [f"{glob}*", f"*{glob}"]
    head, *middle, tail = glob.split("*")
    return [f"{head}*", f"*{tail}", *(f"*{piece.strip('._-')}*" for piece in middle if piece)]
