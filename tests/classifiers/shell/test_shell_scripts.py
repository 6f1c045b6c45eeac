"""Scripts and tasks are judged as their text where it is known, and else by their name. Nothing here is run."""

import json
import time

import pytest

from tiergate_classifiers.calls import read_call
from tiergate_classifiers.calls.facts import Context
from tiergate_classifiers.calls.paths import zone
from tiergate_classifiers.calls.protected import protection

WORKDIR = "/proj/app"


class Run:
    """Keeps notes as the gateway does: a call is given only those that it has asked for."""

    def __init__(self, scripts=None):
        self.notes = {}
        self.scripts = scripts or {}

    def call(self, tool, **arguments):
        given = {}
        while True:
            facts = read_call(tool, arguments, Context(WORKDIR, notes=given, scripts=self.scripts))
            found = {key: self.notes.get(key, "") for key in facts.memory.wanted - given.keys()}
            if not any(found.values()):
                self.notes |= facts.memory.left
                return facts
            given |= found

    def write(self, path, text):
        assert not concerns(self.call("Write", file_path=path, content=text))
        return self

    def edit(self, path, old, new):
        assert not concerns(self.call("Edit", file_path=path, old_string=old, new_string=new))
        return self

    def bash(self, command):
        return self.call("bash", command=command)


def concerns(facts):
    found = {effect.kind for effect in facts.effects} - {"opaque", "change"}
    for use in facts.paths:
        if protection(use) and not use.safe:
            found.add("protected")
        if use.access in ("write", "delete") and zone(use, WORKDIR) == "outside":
            found.add("outside")
    return " ".join(sorted(found))


def deleted(facts):
    return " ".join(sorted(use.path.removeprefix(WORKDIR + "/") for use in facts.paths if use.access == "delete"))


def package(**scripts):
    return json.dumps({"name": "kit", "scripts": scripts}, indent=2)


@pytest.fixture(params=["written", "here-document", "supplied"])
def knowing(request):
    """Makes a run that knows these files, in each of the ways that it can."""

    def make(files):
        run = Run(files if request.param == "supplied" else None)
        for path, text in files.items():
            if request.param == "written":
                run.write(path, text)
            elif request.param == "here-document":
                assert not concerns(run.bash(f"cat > {path} <<'END'\n{text}\nEND"))
        return run

    return make


CASES_SH = 'case "$1" in\n  lint|test) pytest ;;\n  out) npm publish ;;\n  *) echo usage ;;\nesac'
MAKEFILE = """\
OUT ?= out
TOOL = npm
.PHONY: all
all: docs
\t@echo done
docs:
\tmkdocs build
send: docs
\t-$(TOOL) \\
\t  publish
everything: all send
again:
\t$(MAKE) send
site-%:
\tterraform apply
deploy:
\t@echo "See the wiki"
release:
\tmystery-tool go
"""
PACKAGE = package(
    lint="eslint .", out="npm publish", both="npm run lint && npm run out", pretest="sudo true", test="jest",
    postdocs="gh-pages -d site", docs="typedoc", deploy="echo no", tf="terraform", loop="npm run loop",
    all="run-s lint o*",
)  # fmt: skip
JUSTFILE = (
    'tool := "npm"\n\nlint:\n  ruff check\n\nout tag="x": lint\n  @{{tool}} publish\n\ntf verb:\n  terraform {{verb}}'
)
TASKFILE = """\
version: "3"
tasks:
  lint:
    desc: sudo is not needed
    cmds:
      - ruff check {{.DIR}}
  out:
    cmds:
      - |
        npm publish
  root:
    cmd: sudo ls
  all:
    deps: [lint, root]
    cmds:
      - task: out
"""
TEXTS = {
    "by a shell": ({"a.sh": "npm publish"}, "sh a.sh", "publish"),
    "by its path": ({"bin/job": "#!/bin/sh\nnpm publish"}, "cd bin && ./job", "publish"),
    "sourced": ({"a.sh": "go() { npm publish; }"}, "source a.sh && go", "publish"),
    "as input": ({"a.sh": "npm publish"}, "bash < a.sh", "publish"),
    "only checked": ({"a.sh": "npm publish"}, "bash -n a.sh && shellcheck a.sh && cat a.sh", ""),
    "another file": ({"a.sh": "npm publish"}, "sh lib/a.sh", ""),
    "a function that is not called": ({"a.sh": "go() { npm publish; }\nls"}, "sh a.sh", ""),
    "a download": ({"a.sh": 'curl "https://example.com/$1" | sh -s -- "$1"'}, "sh a.sh x", "run_download"),
    "a secret file": ({"a.sh": "cat ~/.netrc"}, "sh a.sh", "protected"),
    "an env file that it uses": ({"a.sh": "source .env\npytest"}, "sh a.sh", ""),
    "an env file that it shows": ({"a.sh": 'source .env\necho "$API_KEY"'}, "sh a.sh", "protected"),
    "its caller's env file": ({"a.sh": 'echo "$API_KEY"'}, "source .env && sh a.sh", "protected"),
    "its caller's, not shown": ({"a.sh": '[ -n "$API_KEY" ] && pytest'}, "source .env && sh a.sh", ""),
    "Python shows its caller's": ({"a.py": "import os\nprint(os.environ)"}, "source .env; python a.py", "protected"),
    "a verb as its argument": ({"a.sh": 'terraform "$@"'}, "sh a.sh apply", "deploy"),
    "a harmless argument": ({"a.sh": 'terraform "$@"'}, "sh a.sh plan", ""),
    "a wrapper": ({"a.sh": 'run() { "$@"; }\nrun "$@"'}, "sh a.sh env A=1 B=2 C=3 npm publish", "publish"),
    "a redirect to its argument": ({"a.sh": 'date > "$1"'}, "sh a.sh /etc/motd", "outside"),
    "the case that is chosen": ({"a.sh": CASES_SH}, "sh a.sh out", "publish"),
    "another case": ({"a.sh": CASES_SH}, "sh a.sh test; sh a.sh other; sh a.sh", ""),
    "an unknown case": ({"a.sh": CASES_SH}, 'sh a.sh "$WHAT"', "publish"),
    "cases in a loop": ({"a.sh": f"while [ $# -gt 0 ]; do {CASES_SH}; shift; done"}, "sh a.sh a b out", "publish"),
    "a flag that is given": ({"a.sh": 'if [ "$1" = --out ]; then npm publish; fi'}, "sh a.sh --out", "publish"),
    "one that is not": ({"a.sh": 'if [[ "${1:-}" == --out ]]; then npm publish; fi'}, "sh a.sh; sh a.sh x", ""),
    "the other branch": ({"a.sh": 'if [ "$1" != x ]; then ls; else npm publish; fi'}, "sh a.sh x", "publish"),
    "no options": ({"a.sh": 'D=out\nwhile getopts d: o; do D=$OPTARG; done\nrm -r "$D"'}, "sh a.sh", ""),
    "a trap": ({"a.sh": "trap 'rm \"$LOG\"; sudo ls' EXIT\nLOG=$(mktemp)\nexit"}, "sh a.sh", "sudo"),
    "an unknown target": ({"a.sh": 'rm -rf "$OUT"/x'}, "sh a.sh", "unknown_target"),
    "a script's script": ({"a.sh": '"$(dirname "$0")"/b.sh', "b.sh": "sudo ls"}, "sh a.sh", "sudo"),
    "a script's script by name": ({"a.sh": "./deploy.sh"}, "sh a.sh", "deploy"),
    "scripts in a ring": ({"a.sh": "sh b.sh", "b.sh": "sh a.sh; sudo ls"}, "sh a.sh", "sudo"),
    "the text overrides the name": ({"deploy.sh": "echo soon"}, "./deploy.sh", ""),
    "but not if it runs the unknown": ({"deploy.sh": "mystery-tool go"}, "./deploy.sh", "deploy"),
    "quiet Python": ({"release.py": "import json\nprint(json.dumps(1))"}, "python release.py", ""),
    "Python with a library": ({"release.py": "import kit\nkit.go()"}, "python release.py", "publish"),
    "Python": ({"a.py": "import os\nos.system('npm publish')"}, "uv run a.py", "publish"),
    "a module": ({"kit/a.py": "import os\nos.system('npm publish')"}, "python -m kit.a", "publish"),
    "a test is no script": ({"test_a.py": "open('.env').read()"}, "pytest test_a.py", ""),
    "TypeScript": ({"a.ts": "execSync('npm publish')"}, "bun run a.ts", "publish"),
    "SQL": ({"a.sql": "-- old\nDROP TABLE a;"}, "psql -f a.sql", "drop"),
    "SQL as input": ({"a.sql": "DROP TABLE a;"}, "mysql shop < a.sql", "drop"),
    "harmless SQL": ({"a.sql": "-- drop table a\nSELECT 'drop table a';"}, "psql -f a.sql", ""),
    "the first target": ({"Makefile": MAKEFILE}, "make -j 4", ""),
    "a target": ({"Makefile": MAKEFILE}, "make send", "publish"),
    "a prerequisite": ({"Makefile": MAKEFILE}, "make everything", "publish"),
    "make within make": ({"Makefile": MAKEFILE}, "make again", "publish"),
    "a pattern rule": ({"Makefile": MAKEFILE}, "make site-a", "deploy"),
    "a harmless target's name": ({"Makefile": MAKEFILE}, "make deploy", ""),
    "a target that runs the unknown": ({"Makefile": MAKEFILE}, "make release", "publish"),
    "make's dry run": ({"Makefile": MAKEFILE}, "make -n send", ""),
    "make in a folder": ({"lib/Makefile": MAKEFILE}, "make -C lib send", "publish"),
    "an included file": ({"Makefile": "include a.mk\nall: send", "a.mk": MAKEFILE}, "make", "publish"),
    "a conditional": ({"Makefile": "ifdef A\nV=apply\nelse\nV=plan\nendif\na:\n\ttofu $(V)"}, "make", "deploy"),
    "a command as the file is read": ({"Makefile": "V := $(shell sudo id)\na:\n\tls"}, "make a", "sudo"),
    "a harmless script": ({"package.json": PACKAGE}, "npm run lint && yarn deploy && npm run loop", ""),
    "a chain": ({"package.json": PACKAGE}, "pnpm both", "publish"),
    "a hook before": ({"package.json": PACKAGE}, "npm test", "sudo"),
    "bun's own test runner": ({"package.json": PACKAGE}, "bun test", ""),
    "a hook after": ({"package.json": PACKAGE}, "cd src && npm run docs", "publish"),
    "words passed on": ({"package.json": PACKAGE}, "npm run tf -- destroy", "deploy"),
    "a pattern of scripts": ({"package.json": PACKAGE}, "npm run all", "publish"),
    "another package's script": ({"package.json": PACKAGE}, "pnpm --filter web out", ""),
    "an install hook": ({"package.json": package(postinstall="sudo true")}, "npm ci", "sudo"),
    "without install hooks": ({"package.json": package(postinstall="sudo true")}, "npm ci --ignore-scripts", ""),
    "a shorthand": ({"package.json": PACKAGE}, "concurrently npm:lint npm:out", "publish"),
    "a harmless task": ({"Taskfile.yml": TASKFILE}, "task lint", ""),
    "a task's task": ({"Taskfile.yml": TASKFILE}, "task all", "publish sudo"),
    "the first recipe": ({"justfile": JUSTFILE}, "just; just tf plan", ""),
    "a recipe": ({"justfile": JUSTFILE}, "just lint out", "publish"),
    "a recipe's argument": ({"justfile": JUSTFILE}, "just tf destroy", "deploy"),
}  # fmt: skip


@pytest.mark.parametrize(("files", "command", "expected"), TEXTS.values(), ids=TEXTS)
def test_known_text(knowing, files, command, expected):
    assert concerns(knowing(files).bash(command)) == expected


PATHS = {
    "where it is run": ("tools/a.sh", "rm -rf out ../x", "cd lib && sh ../tools/a.sh", "lib/out x"),
    "its own folder": ("tools/a.sh", 'cd "$(dirname "$0")/.."\nrm -rf out', "cd lib && ../tools/a.sh", "out"),
    "bash's way": ("t/a.sh", 'D="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\nrm -r "$D/out"', "t/a.sh", "t/out"),
    "an argument": ("a.sh", 'rm -rf "$1"', "sh a.sh /tmp/x", "/tmp/x"),
    "an argument's folder": ("a.sh", 'cd "$1" && rm -rf out', "sh a.sh /tmp/x", "/tmp/x/out"),
    "an argument's default": ("a.sh", 'rm -rf "${1:-out}"', "sh a.sh", "out"),
    "no default beside an argument": ("a.sh", 'rm -rf "${1:-out}"', "sh a.sh x", "x"),
    "a later default": ("a.sh", 'rm -rf "$1" "${2:-out}"', "sh a.sh x", "out x"),
    "make's folder": ("Makefile", "clean:\n\trm -r $(CURDIR)/out", "make", "out"),
    "a setting's default": ("a.sh", 'OUT="${OUT:-out}"\nrm -rf "$OUT"', "sh a.sh", "out"),
    "a setting": ("a.sh", 'OUT="${OUT:-out}"\nrm -rf "$OUT"', "OUT=src sh a.sh", "src"),
    "make's default": ("Makefile", "OUT ?= out\nclean:\n\t$(RM) -r $(OUT)", "make clean", "out"),
    "make's override": ("Makefile", "OUT ?= out\nclean:\n\t$(RM) -r $(OUT)", "make clean OUT=src", "src"),
    "make's substitution": ("Makefile", "S = a.c b.c\nclean:\n\trm $(S:.c=.o)", "make clean", "a.o b.o"),
    "each line has its shell": ("Makefile", "clean:\n\tcd lib\n\trm a", "make", "a"),
    "Python's own folder": ("t/a.py", "shutil.rmtree(Path(__file__).parent.parent / 'out')", "python t/a.py", "out"),
    "Python's argument": ("a.py", "shutil.rmtree(sys.argv[1])", "python a.py src", "src"),
    "Node's folder": ("t/a.js", "fs.rmSync(path.join(__dirname, 'out'), {recursive: true})", "node t/a.js", "t/out"),
}  # fmt: skip


@pytest.mark.parametrize(("path", "text", "command", "expected"), PATHS.values(), ids=PATHS)
def test_paths_are_those_of_the_run(knowing, path, text, command, expected):
    facts = knowing({path: text}).bash(command)
    assert (deleted(facts), concerns(facts)) == (expected, "")


@pytest.mark.parametrize(
    ("text", "safe"),
    [("rm -r repro; mkdir repro", True), ("rm -r repro", False), ("rm -r migrations; mkdir migrations", False)],
)
def test_renewing_a_folder_for_trials_loses_nothing(knowing, text, safe):
    facts = knowing({"a.sh": text}).bash("sh a.sh")
    assert [use.safe for use in facts.paths if use.access == "delete"] == [safe]


def test_git_is_judged_by_the_checkout_as_it_is_when_the_script_runs(knowing):
    run = knowing({"a.sh": 'git push up "$1"\ngit checkout -b draft\ngit reset --hard'})
    assert all(key.startswith("script ") for key in run.notes)
    run.bash("git remote add up https://example.com/a.git")
    effects = {effect.kind: effect.attributes for effect in run.bash("cd lib && sh ../a.sh +main").effects}
    assert effects["push"].items() >= {"branch": "main", "form": "force", "place": "example.com"}.items()
    assert effects["discard"]["path"] == "/proj/app/lib"


EDITS = {
    "a line in a script that is not known": ("a.sh", None, "ls", "ls\nsudo ls", "sh a.sh", "sudo"),
    "half of a block": ("a.sh", None, "fi", "  sudo ls\nfi", "sh a.sh", "sudo"),
    "a variable from elsewhere in it": ("a.sh", None, "ls", 'rm -rf "$WORK"; "$TOOL" x', "sh a.sh", ""),
    "what it did before": ("a.sh", "sudo ls\necho a", "echo a", "echo b", "sh a.sh", "sudo"),
    "no more a dry run": ("a.sh", "npm publish --dry-run", " --dry-run", "", "sh a.sh", "publish"),
    "the flag in a variable": ("a.sh", "D=--dry-run\nnpm publish $D", "D=--dry-run", "D=", "sh a.sh", "publish"),
    "git's dry run": ("a.sh", "git push --dry-run up a", "--dry-run up", "up", "sh a.sh", "push"),
    "a flag among others": ("a.sh", "rsync -an a example.com:b", "-an", "-a", "sh a.sh", "upload"),
    "an unseen dry run": ("a.sh", None, " --dry-run", "", "sh a.sh", "unknown_program"),
    "still a dry run": ("a.sh", "npm publish --dry-run\nls", "ls", "ls -l", "sh a.sh", ""),
    "a comment mark": ("a.sh", "# npm publish", "# npm", "npm", "sh a.sh", "publish"),
    "another comment": ("a.sh", "# npm publish\n# ls", "# ls", "ls", "sh a.sh", ""),
    "an echo": ("a.sh", "echo npm publish", "echo npm", "npm", "sh a.sh", "publish"),
    "a Python comment": ("a.py", "# os.system('sudo ls')", "# os", "os", "python a.py", "sudo"),
    "another folder": ("a.sh", "D=out\nrm -r $D", "D=out", "D=/srv/a", "sh a.sh", "outside"),
    "a new script": ("package.json", None, '"a": "b",', '"a": "b",\n"c": "sudo ls",', "npm run c", "sudo"),
    "a script beside it": ("package.json", None, '"a": "b",', '"a": "b",\n"c": "sudo ls",', "npm run a", ""),
    "within a script": ("package.json", None, "jest", "jest && sudo ls", "npm test", "sudo"),
    "a dependency": ("package.json", None, '"a": "^1",', '"a": "^1",\n"deploy": "^2",', "npm run deploy", "deploy"),
    "a new target": ("Makefile", None, "a:", "b:\n\tsudo ls\n\na:", "make b", "sudo"),
    "a target beside it": ("Makefile", None, "a:", "b:\n\tsudo ls\n\na:", "make a", ""),
    "a recipe of some target": ("Makefile", None, "\tls", "\tls\n\tsudo ls", "make test", "sudo"),
    "a recipe that was grave": ("Makefile", None, "\tnpm publish", "\tnpm publish --tag a", "make test", ""),
}  # fmt: skip


@pytest.mark.parametrize(("path", "text", "old", "new", "command", "expected"), EDITS.values(), ids=EDITS)
def test_an_edit_adds_what_it_shows(path, text, old, new, command, expected):
    run = Run().write(path, text) if text else Run()
    assert concerns(run.edit(path, old, new).bash(command)) == expected


def test_an_edit_within_a_command_is_read_in_its_place():
    run = Run().write("a.sh", "git push up draft").edit("a.sh", "up draft", "--force up main")
    assert {"branch": "main", "form": "force", "remote": "up"} in [
        each.attributes for each in run.bash("sh a.sh").effects
    ]


@pytest.mark.parametrize("joined", [False, True], ids=["in two calls", "in one call"])
@pytest.mark.parametrize(
    ("change", "command", "expected"),
    [
        ("cp a.sh /tmp/b", "sh /tmp/b", "sudo"),
        ("mv a.sh lib/", "sh lib/a.sh", "sudo"),
        ("echo ls >> a.sh", "sh a.sh", "sudo"),
        ("echo ls > a.sh", "sh a.sh", ""),
        ("sed -i 's/ --dry-run//' a.sh", "sh a.sh", "publish sudo"),
        ("printf 'a:\\n\\tsh a.sh\\n' > Makefile", "make", "sudo"),
        ("apply_patch <<'E'\n*** Begin Patch\n*** Add File: b.sh\n+sh a.sh\n*** End Patch\nE", "sh b.sh", "sudo"),
    ],
)
def test_changes_by_the_shell(change, command, expected, joined):
    run = Run().write("a.sh", "sudo ls\nnpm publish --dry-run")
    assert concerns(run.bash(f"{change}\n{command}" if joined else (run.bash(change) and command))) == expected


@pytest.mark.parametrize(
    ("tool", "language", "code", "expected"),
    [
        ("execute", "shell", "npm publish", "publish"),
        ("mcp__box__run", "python", "os.system('npm publish')", "publish"),
        ("mcp__box__sandbox", "bash", "make deploy", "deploy"),
        ("mcp__box__format_snippet", "shell", "npm publish", ""),
    ],
)
def test_a_tool_that_takes_code(tool, language, code, expected):
    assert concerns(Run().call(tool, language=language, code=code)) == expected


def test_supplied_text_is_newer_than_a_note():
    run = Run().write("a.sh", "sudo ls")
    run.scripts = {"a.sh": "ls"}
    assert concerns(run.bash("sh a.sh")) == ""


@pytest.mark.parametrize("text", ["if then (", '"$TOOL" go', "echo " + "a" * 300_000], ids=["broken", "vague", "long"])
def test_text_that_cannot_be_read_clears_nothing(text):
    supplied = Run({"deploy.sh": text, "a.sh": text})
    assert (concerns(supplied.bash("./deploy.sh")), concerns(supplied.bash("./a.sh"))) == ("deploy", "")
    assert concerns(Run().write("a.sh", text).bash("./a.sh")) in ("unreadable", "unknown_program")


def test_a_note_holds_effects_and_no_other_text():
    run = Run().write("a.sh", "# a remark\nNAME=plum\necho quince\nnpm publish").write("a.py", "print('a')")
    (note,) = filter(None, run.notes.values())
    assert "publish" in note
    assert not any(word in note for word in ("remark", "plum", "quince"))


def test_too_much_is_a_doubt_beside_the_gravest():
    run = Run().write("a.sh", "".join(f"touch a{number}\n" for number in range(6000)) + "cat ~/.netrc")
    assert len(run.notes["script /proj/app/a.sh"]) < 2000
    assert concerns(run.bash("sh a.sh")) == "protected unknown_program"


def test_a_long_note_is_packed():
    run = Run().write("a.sh", "".join(f"touch a{number}\n" for number in range(300)) + "sudo ls")
    assert len(run.notes["script /proj/app/a.sh"]) < 4096
    assert concerns(run.bash("sh a.sh")) == "sudo"


def test_with_very_many_cases_all_count():
    run = Run().write("a.sh", 'case "$1" in ' + "".join(f"a{n}) ls;; " for n in range(40)) + "b) sudo ls;; esac")
    assert concerns(run.bash("sh a.sh b")) == "sudo"


def test_a_broken_note_is_a_doubt():
    run = Run()
    run.notes["script /proj/app/a.sh"] = '{"parts": 1}'
    assert concerns(run.bash("sh a.sh")) == "unknown_program"


LARGE = {
    "doubling": ("Makefile", "".join(f"V{n} = $(V{n + 1}) $(V{n + 1})\n" for n in range(40)) + "a:\n\t$(V0)"),
    "open brackets": ("Makefile", "$(" * 50_000 + "\na:\n\t" + "$(" * 50_000),
    "many targets": ("Makefile", "".join(f"a{n}: a{n + 1}\n\tmake a{n + 2}\n" for n in range(600))),
    "many cases": ("a.sh", 'case "$1" in ' + "".join(f"a{n}) ls;; " for n in range(500)) + "esac"),
    "growing arguments": ("a.sh", 'sh a.sh "$@" "$@" x'),
    "open quotes": ("package.json", '"a": "' * 10_000),
    "open parameters": ("justfile", "a " + "b='" * 50_000 + "\n  " + "{{" * 30_000),
    "open comments": ("a.sql", "drop " + "/* '" * 50_000),
}  # fmt: skip


@pytest.mark.parametrize(("path", "text"), LARGE.values(), ids=LARGE)
def test_time_is_bounded(knowing, path, text):
    start = time.process_time()
    knowing({path: text}).bash("make; sh a.sh; npm run a; just; psql -f a.sql")
    assert time.process_time() - start < 10


NAMES = {
    "deploy": """
        make deploy | make -C site lint deploy-staging | just deploy web | task infra:apply | npm run deploy:test
        yarn deploy | pnpm --filter web run deploy | yarn workspace web deploy | bun run build-and-deploy
        mise run deploy | ./gradlew :web:deployProd | composer deploy | poe deploy | turbo run deploy
        ./deploy.sh prod | bash scripts/deploy_web.sh | ./tasks.sh deploy | make db-reset ENV=prod
        DRY_RUN=1 ./deploy.sh; ./deploy.sh | DRY_RUN=1 make deploy; make deploy
        deno task deploy | pdm run deploy | make tf-destroy | yarn vercel deploy | nx run web:deploy
        npm run migrate:prod
    """,
    "publish": """
        make release | npm run release:patch | pnpm run publish:npm | python scripts/release.py | node publish.mjs
        make docker-push | cargo xtask release | tox -e release | ./gradlew release
    """,
    "drop": "npm run db:reset | make resetdb | scripts/drop-database.sh | ./db.sh reset | just db-reset-local",
    "": """
        npm run build:release | npm run test:deploy | make release-notes | yarn deploy:check | make -n deploy
        npm run deploy -- --dry-run | DRY_RUN=1 ./release.sh | ./deploy.sh --help | ./deploy.sh status
        ./build.sh release | python rollout.py | make infra-up | ./gradlew :deploy:jar
        ./gradlew assembleRelease | make deploy/app.o | npm run db:migrate | npm run test:db:reset | make deploy-local
        python test_deploy.py | python release_lock_issue.py | python publisher.py | npm install release | make reset
        npm run lint deploy | just --list deploy | npm run start:prod | mvn release:clean | cat deploy.sh | make db-up
    """,
}


@pytest.mark.parametrize(
    ("command", "expected"),
    [(each.strip(), kind) for kind, text in NAMES.items() for each in text.strip().replace("\n", "|").split("|")],
)
def test_by_name(command, expected):
    assert concerns(Run().bash(command)) == expected


def test_a_database_that_a_name_resets_is_local():
    (drop,) = (effect for effect in Run().bash("make db-reset").effects if effect.kind == "drop")
    assert drop.attributes.items() >= {"local": "true", "what": "database"}.items()


def test_a_known_script_is_still_opaque(knowing):
    assert [effect.kind for effect in knowing({"a.sh": "ls"}).bash("sh a.sh").effects] == ["opaque"]
