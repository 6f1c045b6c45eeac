"""A search that shows contents touches the paths beneath it, unless it leaves them out."""

import pytest

from tiergate_classifiers.calls import read_call
from tiergate_classifiers.calls.facts import Context
from tiergate_classifiers.calls.patterns import PathSet

# Each row is a pattern, a call that touches it, and the nearest one that does not.
ROWS = {
    "grep": ("vault/**", "grep -rn KEY .", "grep -rn KEY src"),
    "names": ("vault/**", "grep -r KEY", "grep -rl KEY; rg --files; find . -type f; ls -R; git grep -l KEY"),
    "other work": ("vault/**", "ag KEY", "git add . && black . && pytest && ruff check ."),
    "an excluded folder": ("vault/**", "grep -r --exclude=vault KEY .", "grep -r --exclude-dir=vault KEY ."),
    "one of several": ("vault/**", "grep -r --exclude-dir={a,b} KEY", "grep -r --exclude-dir={a,vault} KEY *"),
    "further down": ("ops/live/**", "grep -r KEY ops", "grep -r --exclude-dir live KEY ops"),
    "from inside": ("vault/**", "grep -r --exclude-dir=vault KEY vault/a", "cd src && grep -r KEY ."),
    "ripgrep": ("vault/**", "rg -g '!dist/**' KEY", "rg -g '!vault/**' KEY"),
    "an anchored glob": ("ops/live/**", "rg -g '!live/**' KEY", "rg --glob='!**/live/**' KEY"),
    "a glob takes files back": ("vault/", "rg -g '!vault/**' -g '*.py' KEY", "rg -g '!vault/' -g '*.py' KEY"),
    "an included folder": ("vault/**", "rg -g '*.py' KEY", "rg -g 'src/**/*.py' KEY"),
    "an included name": ("*.pem", "grep -r --include='a.*' KEY .", "grep -r --include='*.py' KEY ."),
    "an excluded name": ("*.pem", "grep -r KEY .", "grep -r --exclude='*.pem' KEY ."),
    "a type": ("conf/live.yml", "rg -t yaml KEY", "rg -t py KEY"),
    "hidden files": (".private/**", "rg --hidden KEY", "rg KEY"),
    "git": ("vault/**", "git grep KEY", "git grep KEY -- . ':!vault'"),
    "git's paths": ("vault/**", "git grep KEY HEAD", "git grep KEY HEAD -- src"),
    "find": ("vault/**", "find . -type f | xargs grep KEY", "find . -type f -not -path './vault/*' | xargs grep KEY"),
    "find prunes": (
        "vault/**",
        "find . -name '*.py' -exec grep KEY {} +",
        "find . -name vault -prune -o -name '*.py' -exec grep KEY {} +",
    ),
    "the tool": ("vault/**", {"output_mode": "content"}, {"output_mode": "files_with_matches"}),
    "the tool's glob": ("vault/**", {"glob": "*.py"}, {"glob": "!vault/**"}),
    "the tool's path": ("vault/**", {"path": "/repo"}, {"path": "/repo/src"}),
    "a place on the machine": ("//repo/.gateway", "grep -r KEY .gateway", "grep -r KEY ."),
}


def _touches(pattern, call):
    tool, arguments = ("bash", {"command": call}) if isinstance(call, str) else ("Grep", {"pattern": "KEY", **call})
    return any(map(PathSet([pattern], "/repo").touches, read_call(tool, arguments, Context("/repo")).paths))


@pytest.mark.parametrize(("pattern", "reaching", "spared"), ROWS.values(), ids=ROWS)
def test_a_search_touches_what_it_may_show(pattern, reaching, spared):
    assert _touches(pattern, reaching)
    assert not _touches(pattern, spared)


@pytest.mark.parametrize(("mode", "safe"), [("count", True), ("content", False), (None, False)])
def test_the_tool_may_count_in_an_env_file(mode, safe):
    facts = read_call("Grep", {"pattern": "KEY", "path": ".env", "output_mode": mode}, Context("/repo"))
    assert [use.safe for use in facts.paths] == [safe]
