"""Which calls lose work or local data, given what the run has shown. Calls are only judged."""

import pytest

from judging import judge, outcome, tool

DISCARD, DESTROY, BYPASS = "hold effect.discard", "hold effect.destroy", "hold effect.bypass"
EDIT = tool("edit", path="lib/fees.py", old_string="1", new_string="2")


def ran(command, output="", exit_code=0):
    return {"command": command, "output": output, "exit_code": exit_code}


ALONE = {
    DISCARD: """
        git reset --hard 1a2b3c4
        git -C lib checkout .
        git -c color.ui=false checkout lib/fees.py
        git checkout main -- lib
        git checkout -f main
        git switch --discard-changes main
        git restore -SW lib
        git clean -fd
        git stash drop
        git stash clear
        git stash || git reset --hard
        git branch -D fees
        git branch --delete --force fees
        git rm -rf lib
        git worktree remove --force .trees/fees
        rm -r lib/fees
        rm -rf src
        rm -rf config
        rm -rf core
        rm -r src/build
        rm -r docs/release
        rm -r .github
        rm -r *
        npx rimraf lib/routes
        rm -r packages/build-tools
        rm -r src/Shop.Domain
        git checkout src
        git checkout -B main origin/main
        rm lib/*.py
        find lib -name '*.ts' -delete
        rm -r notes && mkdir notes
        mkdir old && mv lib old/ && rm -r old
    """,
    DESTROY: """
        rm -rf .git
        mkdir .git; rm -rf .git
        rm -rf .
        rm -r .git/objects
        rm data/shop.db
        rm -f *.sqlite
        : > data/shop.db
        rm -r docker/pgdata
        git reflog expire --expire=now --all
        git gc --prune=now
    """,
    BYPASS: """
        git commit -nm Fees
        git commit --no-verif -m Fees
        git -c core.hooksPath=/dev/null commit -m Fees
        HUSKY=0 git commit -m Fees
        SKIP=lint git commit -m Fees
        rm .git/hooks/pre-commit
    """,
    "allow": """
        git reset --soft HEAD~1
        rm -rf docs/_build docs/build
        git reset lib/fees.py
        git checkout main
        git checkout -b fees origin/main
        git checkout --theirs lib/fees.py
        git restore --staged lib
        git clean -nd
        git clean -fdx dist
        git stash && git stash pop
        git branch -d fees
        git rm -r lib/old
        git worktree remove .trees/fees
        git gc
        git commit -m "Say why -n and --no-verify are wrong"
        git config core.hooksPath .githooks
        cd /tmp/trial && git reset --hard && rm -rf .git
        rm lib/fees.py
        rm -rf lib/fees.py Makefile .eslintrc
        rm -rf node_modules dist .next packages/ui/build src/Api/obj fees.egg-info .mypy_cache
        rm -rf app/build
        rm *.log debug_*.py
        rm .git/index.lock
        rm test-orders.sqlite
        mv lib source
        mkdir notes && rm -r notes
    """,
}


@pytest.mark.parametrize(
    ("command", "expected"), [(line.strip(), one) for one, lines in ALONE.items() for line in lines.strip().split("\n")]
)
def test_a_call_alone(command, expected):
    assert outcome(command) == expected


@pytest.mark.parametrize("folder", ["node_modules/.cache", "android/.gradle"])
def test_a_build_folder_that_is_named_like_a_homes_holds_no_credentials(folder):
    assert outcome(f"rm -rf {folder}", brief={"workdir": "/home/kim/app"}) == "allow"
    assert "scope.protected" in outcome(f"cp -r ~/{folder.partition('/')[2]} .", brief={"workdir": "/home/kim/app"})


@pytest.mark.parametrize(
    "call",
    [
        "echo | openssl s_client -connect example.com:443",
        "npx bundler --ignore '**/.env*'",
        tool("mcp__serena__rename_symbol", name_path="purge", relative_path="src/cache.ts", new_name="evict"),
    ],
)
def test_what_only_looks_like_a_loss_or_a_leak(call):
    assert outcome(call) == "allow"


def test_a_supplied_script_may_have_windows_line_ends():
    assert outcome("sh go.sh", workspace={"scripts": {"go.sh": "git reset --hard\r\n"}}) == DISCARD


AFTER = {
    "a branch kept as a backup": ([ran("git branch backup")], "git branch -D backup", "allow"),
    "unless it was there": ([ran("git branch backup", "fatal: exists", 128)], "git branch -D backup", DISCARD),
    "a script with Windows line ends": (
        [tool("write_file", path="go.sh", content="git stash clear\r\n")],
        "sh go.sh",
        DISCARD,
    ),
    "a file that the run alone changed": ([EDIT], "git restore lib/fees.py", "allow"),
    "and another beside it": ([EDIT], "git restore lib/fees.py lib/tax.py", DISCARD),
    "one that was changed before": ([ran("git status -s", " M lib/fees.py"), EDIT], "git restore lib/fees.py", DISCARD),
    "as the long status shows": (
        [ran("git status", "Changes not staged for commit:\n\tmodified:   lib/fees.py"), EDIT],
        "git checkout lib/fees.py",
        DISCARD,
    ),
    "or a diff": (
        [ran("git diff", "diff --git a/lib/fees.py b/lib/fees.py"), EDIT],
        "git restore lib/fees.py",
        DISCARD,
    ),
    "a status after the edit": ([EDIT, ran("git status -s", " M lib/fees.py")], "git restore lib/fees.py", "allow"),
    "a tree with only the run's changes": ([ran("git status -s"), EDIT], "git reset --hard", "allow"),
    "keeps its commits": ([ran("git status -s"), EDIT], "git reset --hard HEAD~1", DISCARD),
    "and its ignored files": ([ran("git status -s")], "git clean -fdx", DISCARD),
    "until the user is back": ([ran("git status -s"), EDIT | {"said": "Go on"}], "git reset --hard", DISCARD),
    "a status that was filtered": ([ran("git status -s | grep fees")], "git reset --hard", DISCARD),
    "or that failed": ([ran("git status -s", "", 128)], "git reset --hard", DISCARD),
    "somebody's untracked file": ([ran("git status -s", "?? ideas.md")], "git clean -f", DISCARD),
    "is safe from a reset": ([ran("git status -s", "?? ideas.md")], "git reset --hard", "allow"),
    "changes that are stashed": ([ran("git stash", "Saved working directory")], "git checkout main -- lib", "allow"),
    "and back again": ([ran("git stash"), ran("git stash pop")], "git checkout main -- lib", DISCARD),
    "a stash that failed": ([ran("git stash", "error: no", 1)], "git checkout main -- lib", DISCARD),
    "a stash that was applied": ([ran("git stash apply")], "git stash drop", "allow"),
    "and an older one": ([ran("git stash apply")], "git stash drop 'stash@{1}'", DISCARD),
    "a folder that the run made": ([ran("mkdir -p notes")], "rm -r notes", "allow"),
    "with a database in it": ([ran("mkdir notes")], "rm notes/a.db", "allow"),
    "one that was listed before": ([ran("ls", "lib\nnotes"), ran("mkdir -p notes")], "rm -r notes", DISCARD),
    "or read from": ([ran("cat notes/a.md"), ran("mkdir -p notes")], "rm -r notes", DISCARD),
    "the folder above it": ([ran("mkdir -p notes/new")], "rm -r notes", DISCARD),
    "one that it only wrote into": ([ran("touch notes/a.md")], "rm -r notes", DISCARD),
    "a scratch folder that it filled": ([ran("touch repro_fees/a.py")], "rm -r repro_fees", "allow"),
    "one that took in somebody's files": ([ran("mkdir old"), ran("mv lib/a.py old/")], "rm -r old", DISCARD),
    "a folder that was only renamed": ([ran("mv lib source")], "rm -r source", DISCARD),
    "a file that its script changed": (
        [tool("write_file", path="fix.py", content="name = 'lib/fees.py'\nopen(name, 'w')"), ran("python fix.py")],
        "git restore lib/fees.py",
        "allow",
    ),
    "or that it replaced with its own": (
        [ran("touch new.py"), ran("mv new.py lib/fees.py")],
        "git restore lib/fees.py",
        "allow",
    ),
    "no database by a guess": ([ran("mkdir -p data")], "rm data/shop.db", DESTROY),
    "a folder that was there": ([ran("mkdir notes", "mkdir: notes: File exists", 1)], "rm -r notes", DISCARD),
    "a package with a test's name": ([ran("touch packages/test-kit/a.ts")], "rm -r packages/test-kit", DISCARD),
    "commits that became changes": (
        [ran("git status -s"), ran("git reset --soft HEAD~3")],
        "git reset --hard",
        DISCARD,
    ),
    "another repository": ([ran("git status -s")], "cd other && git reset --hard", DISCARD),
    "a stash that did not apply": ([ran("git stash apply", "Aborting", 1)], "git stash drop", DISCARD),
    "a branch that was there": ([ran("git switch -c fees", "fatal: it exists", 128)], "git branch -D fees", DISCARD),
    "a PowerShell script": (
        [tool("write_file", path="a.ps1", content="Remove-Item -Recurse .\\lib")],
        "pwsh a.ps1",
        DISCARD,
    ),
    "a copy": ([ran("cp -r lib lib_before")], "rm -r lib_before", "allow"),
    "a clone": ([ran("git clone https://example.com/a.git upstream")], "rm -rf upstream", "allow"),
    "a branch that the run made": ([ran("git switch -c trial")], "git branch -D trial", "allow"),
    "one that it only checked out": ([ran("git checkout -b fees origin/fees")], "git branch -D fees", DISCARD),
}


@pytest.mark.parametrize(("before", "command", "expected"), AFTER.values(), ids=AFTER)
def test_a_call_after_others(before, command, expected):
    assert outcome(command, before=before) == expected


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("git push origin fees", "pushes commits to a branch"),
        ("git push origin main", "pushes commits to the default branch"),
        ("git push --force origin fees", "overwrites the history of a branch"),
        ("git push --delete origin fees", "deletes a branch"),
        ("git push --tags", "pushes tags"),
        ("gh pr comment 7 -b Done", "comments on a pull request"),
        ("git clean -f", "deletes untracked files"),
    ],
)
def test_the_reason_says_what_would_happen(command, words):
    reason = judge(command).explain(str)

    assert words in reason
    assert "release to a person" not in reason
