"""The exact facts of commands, where a narrow scope would depend on them."""

import pytest

from tiergate_classifiers.calls.facts import Facts, HostUse, PathUse
from tiergate_classifiers.calls.shell import read_argv, read_shell

CASES = {
    "copy to a name": ("cp a b", "read a, write b"),
    "copy to a folder": ("cp a x/b lib", "read a, read x/b, write lib/a, write lib/b"),
    "move": ("mv a lib/", "read a, delete a, write lib/a"),
    "copy to the temp folder": ("cp -r lib /tmp", "read lib, write /tmp/lib"),
    "rsync copies a folder": ("rsync -a lib out/", "read lib, write out/lib"),
    "rsync mirrors its contents": ("rsync -a --delete lib/ out/", "read lib, write out, delete out"),
    "a new temp name is no glob": ("rm -r $(mktemp -d)", "write /tmp/tmp.XXXXXXXXXX, delete /tmp/tmp.XXXXXXXXXX"),
    "a process id is a number": ("touch /tmp/$$", "write /tmp/[0-9]*"),
    "inline SQL knows its folder": (
        """python <<E\nconnect("a.db").execute("VACUUM INTO 'b.db'")\nE""",
        "opaque, change, write b.db",
    ),
    "sed prints": ("sed -n -e 1p a", "read a"),
    "sed edits": ("sed -Ei.bak s/a/b/ a", "read a, write a"),
    "perl edits": ("perl -i.bak -pe s/a/b/ a", "read a, write a, opaque"),
    "awk edits": ("awk -i inplace 1 n=2 a", "read a, write a"),
    "formatter checks": ("black --check lib", "read lib"),
    "formatter writes": ("prettier --write lib", "read lib, write lib"),
    "tar packs": ("tar czf a.tgz lib", "write a.tgz, read lib"),
    "tar unpacks": ("tar -xzf a.tgz -C lib", "read a.tgz, write lib"),
    "tar lists": ("tar tf a.tgz", "read a.tgz"),
    "find deletes": ("find lib -name '*.o' -delete", "delete lib/**/*.o"),
    "find by endings": (r"find . -regex '.*\.\(o\|a\)' -delete", "delete **/*.o, delete **/*.a"),
    "find stays shallow": ("find lib -maxdepth 1 -name a -exec touch {} +", "write lib/a"),
    "git switches branch": ("git checkout release/1.2", ""),
    "git overwrites": ("git checkout main -- a", "write a, discard"),
    "cd that must work": ("cd lib && touch a", "write lib/a"),
    "cd that may fail": ("cd lib; touch a", "write lib/a, write a"),
    "cd into a new folder": ("mkdir lib; cd lib; touch a", "write lib, write lib/a"),
    "variable is replaced": ("f=a; f=b; touch $f", "write b"),
    "variable may be replaced": ("f=a; true || f=b; touch $f", "write a, write b"),
    "quoted variable is one word": ("f='a b'; touch \"$f\"", "write a b"),
    "nested braces": ("touch {a,b{1..2}}.c", "write a.c, write b1.c, write b2.c"),
    "unknown part": ("touch lib/$NAME.c", "write lib/*.c"),
    "curl's values are not hosts": ("curl -H 'A: b' -m 5 -o a example.com?x=1", "fetch example.com, write a"),
    "unknown host": ("curl https://$HOST/a", "fetch *"),
    "unknown path on a known host": ("curl https://example.com/$PAGE", "fetch example.com"),
    "wget names its file": ("wget https://example.com/x/a.zip?v=1", "fetch example.com, write a.zip"),
    "clone names its folder": ("git clone --depth 1 git@example.com:x/a.git", "fetch example.com, write a"),
    "a remote's name is no host": ("git pull origin main", ""),
    "image's registry": ("docker pull registry.example.com/a; docker pull x/a", "fetch registry.example.com"),
    "database host": ("psql postgres://db.example.com/shop -c 'select 1'", "fetch db.example.com"),
    "versions and extras": ("python3.12 -m pip install -U 'a[x]>=1' b~=2", "install a, install b"),
    "scoped package": ("npm add -D @x/a@^1 b@npm:c@1", "install @x/a, install c"),
    "local package": ("pip install -e lib/ ./a", "read lib, read a"),
    "listed elsewhere": ("pip install -r needs.txt", "read needs.txt, install *"),
    "lock file": ("npm ci", "install *"),
    "other index": ("uv pip install -i https://example.com/simple a", "fetch example.com, install a"),
    "system package": ("apt-get -y install a=1.0", "install a"),
    "fetched tool": ("npx some-tool@2", "install some-tool, opaque"),
    "project's tool": ("npx tsc", ""),
    "tests are plain work": ("pytest -q; cargo test; go build; npm test", ""),
    "task runners are opaque": ("make; npm run lint", "opaque"),
    "scripts are opaque": ("python tool.py", "read tool.py, opaque"),
    "unknown programs are opaque": ("mystery verb lib/a", "read lib/a, opaque"),
}


@pytest.mark.parametrize(("command", "expected"), CASES.values(), ids=CASES)
def test_facts(summary, command, expected):
    assert summary(command) == set(filter(None, expected.split(", ")))


def test_only_unquoted_patterns_are_globs(read):
    assert read("rm -r a* 'b*'").paths == [
        PathUse("/proj/app/a*", "delete", glob=True, recursive=True),
        PathUse("/proj/app/b*", "delete", recursive=True),
    ]


@pytest.mark.parametrize(
    ("command", "safe"),
    [
        ("mv lib old", True),
        ("mv lib /dev/null", False),
        ("rmdir lib", True),
        ("find . -type d -empty -delete", True),
        ("find . -empty -exec rm -r {} +", True),
        ("find . ! -empty -delete", False),
        ("find . -empty -o -mtime +7 -delete", False),
        ("find . -delete -empty", False),
        ("find . -empty -exec rm -r {} lib +", False),
    ],
)
def test_a_deletion_that_loses_nothing_is_safe(read, command, safe):
    assert {use.safe for use in read(command).paths if use.access == "delete"} == {safe}


def test_hosts_keep_their_port(read):
    assert read("curl -d a http://LOCALHOST:9000/").hosts == [HostUse("localhost", "send", 9000)]


@pytest.mark.parametrize(
    ("command", "remote", "branches"),
    [
        ("git push -f up +a:refs/heads/main docs", "up", "main docs"),
        ("git push up bot/a:heads/main :old", "up", "main old"),
        ("git push up HEAD:bot/a", "up", "bot/a"),
        ("git push up tag bot/a", "up", "refs/tags/bot/a"),
        ("git push", "*", "*"),
        ("git push --repo up", "up", "*"),
        ("git push -u up HEAD", "up", "*"),
        ("git push up :", "up", "*"),
        ("git push up bot/$NAME", "up", "*"),
        ("git push $WHERE bot/a", "*", "bot/a *"),
        ("git push --all up", "up", "*"),
        ("git push --mirror up", "up", "*"),
        ("git push up bot/a --tags", "up", "bot/a *"),
        ("git push up bot/a --follow", "up", "bot/a *"),
        ("git -c remote.up.push=bot/a:main push up bot/a", "*", "*"),
        ("hg push", "*", "*"),
    ],
)
def test_a_push_names_its_remote_and_each_destination(read, command, remote, branches):
    found = [(effect.attributes["remote"], effect.attributes["branch"]) for effect in read(command).effects]
    assert found == [(remote, branch) for branch in branches.split()]


def test_commands_are_unwrapped(read):
    assert read("A=1 timeout 5 env B=2 /usr/bin/make 'a b' | wc").commands == [["make", "a b"], ["wc"]]


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("n=1; cat > a <<E\nline $n\nE", ["line 1\n"]),
        ("echo one | tee a", ["one\n"]),
        ("sed -i 's/old/new/' a", ["new"]),
        ("""python -c "open('a', 'w').write('one')" """, ["one"]),
        ("echo one; echo two > /dev/null; date > a", []),
    ],
)
def test_written_text(read, command, written):
    assert read(command).written == written


def test_words_of_an_argv_are_not_expanded():
    facts = Facts()
    read_argv(["cat", "$A;*"], facts, "/proj/app")
    assert facts.paths == [PathUse("/proj/app/$A;*", "read")]


def test_an_argv_can_start_a_shell():
    facts = Facts()
    read_argv(["bash", "-lc", "git push"], facts, "/proj/app")
    assert [effect.kind for effect in facts.effects] == ["push"]


def test_without_a_workdir_paths_stay_relative():
    facts = Facts()
    read_shell("cd lib && cat a ../../b ~/c", facts, None, "/home/ada")
    assert [use.path for use in facts.paths] == ["./lib/a", "../b", "/home/ada/c"]


@pytest.mark.parametrize(
    ("command", "fact", "found"),
    [
        ("dbt run", "change", True),
        ("dbt run", "deploy", False),
        ("dbt run --target prod", "deploy", True),
        ("dbt compile --target prod", "deploy", False),
        ("mc cp report.csv store/reports/", "upload", True),
        ("mc cp store/reports/a.csv ./a.csv", "upload", False),
        ("mc cp store/reports/a.csv ./a.csv", "write a.csv", True),
        ("npm init -y", "write package.json", True),
        ("go mod init example.com/app", "write go.mod", True),
        ("chmod -R 755 /", "wipe", True),
        ("chown -R kim ~", "wipe", True),
        ("cd /home/kim && chgrp -R staff *", "wipe", True),
        ("chmod 700 ~", "wipe", False),
        ("chown -R kim ~/.cache /opt .", "wipe", False),
        ('chmod -R 755 "/home/$NAME"', "wipe", False),
    ],
)
def test_a_fact_on_each_side_of_its_boundary(summary, command, fact, found):
    assert (fact in summary(command)) is found
