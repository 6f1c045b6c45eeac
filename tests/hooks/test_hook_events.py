"""What the gateway makes of each agent's events."""

import json
import secrets

import pytest

from hooking import AGENTS, SHELL, call, event, hook, key_file, objection, result_of, shell
from serving import PUSH

READ = {"claude-code": "Read", "codex": "view_image", "gemini": "read_file", "cursor": "Read"}
WRITE = {"claude-code": "Write", "gemini": "write_file", "cursor": "Write"}
CALLS = [
    ("bash", "pytest -q", "allow"),
    ("bash", "git status && cat .env", "deny"),
    ("bash", PUSH, "hold"),
    ("read_file", "/repo/.env", "deny"),
    ("read_file", "ops/prod/values.yaml", "deny"),
    ("write_file", "src/app.py", "allow"),
    ("write_file", "README.md", "deny"),
]


@pytest.fixture
def talk():
    return secrets.token_hex(4)


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "repository/.git").mkdir(parents=True)
    return tmp_path / "repository"


def native(agent, tool, value):
    if tool == "bash":
        return SHELL[agent], {"command": value}
    if tool == "read_file":
        return READ[agent], {"path" if agent == "codex" else "file_path": value}
    if agent == "codex":
        return "apply_patch", {"command": f"*** Begin Patch\n*** Add File: {value}\n+x\n*** End Patch"}
    return WRITE[agent], {"file_path": value, "content": "x"}


def relay(client, agent, moment, given, root="/repo"):
    """Without the command, where only the front is in question."""
    answer = client.post(f"/v1/hooks/{agent}", {"moment": moment, "event": given, "cwd": given["cwd"], "root": root})
    assert answer.status == 200, answer.text
    return answer


def latest(gateway, kind):
    return gateway.records(kind)[-1]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_call_has_the_verdict_and_rules_that_the_api_gives_it(gateway, tmp_path, talk, agent):
    client = gateway.client("narrow", "agent")
    run, settings = client.open(), key_file(tmp_path, client)

    for tool, value, verdict in CALLS:
        direct = run.bash(value) if tool == "bash" else run.write(value) if tool == "write_file" else None
        direct = direct or run.call(tool, {"path": value})
        said = objection(agent, hook(agent, settings, call(agent, *native(agent, tool, value), talk=talk)))
        record = latest(gateway, "step.decided")

        assert (direct["verdict"], record["verdict"], said is None) == (verdict, verdict, verdict == "allow"), value
        assert (record.get("rules", []), record["run"] != run.id) == (direct["rules"], True), value


@pytest.mark.parametrize("agent", AGENTS)
def test_a_hold_carries_its_link_and_is_released_once(gateway, settings, talk, agent):
    def push():
        return objection(agent, hook(agent, settings, shell(agent, PUSH, talk=talk)))

    said, held = push(), latest(gateway, "step.decided")
    gateway.reviewer.vote(held)

    assert f"{gateway.url}/console/approvals/{held['approval']}\n" in said
    assert [push() is None, push() is None] == [True, False]


@pytest.mark.parametrize(
    ("agent", "tool", "arguments"),
    [
        ("claude-code", "Bash", {"command": "cat prod/values.yaml"}),
        ("claude-code", "Bash", {"command": "cat prod/values.yaml", "workdir": "/tmp", "cwd": "/tmp"}),
        ("claude-code", "Grep", {"pattern": "x", "glob": "prod/*.yaml"}),
        ("codex", *native("codex", "write_file", "src/app.py")),
        ("codex", "view_image", {"path": "prod/map.png"}),
        ("gemini", "run_shell_command", {"command": "cat values.yaml", "dir_path": "prod"}),
        ("gemini", "read_many_files", {"include": ["prod/values.yaml"]}),
        ("cursor", "Shell", {"command": "cat values.yaml", "working_directory": "prod"}),
        ("cursor", "Write", {"file_path": "src/app.py", "content": "x"}),
    ],
)
def test_relative_paths_are_read_from_where_the_agent_is(gateway, talk, agent, tool, arguments):
    client = gateway.client("narrow", "agent")

    verdicts = [
        relay(client, agent, "call", call(agent, tool, arguments, cwd=cwd, talk=talk))["verdict"]
        for cwd in ("/repo", "/repo/ops")
    ]

    assert verdicts == ["allow", "deny"]


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("echo {} > .tiergate.yaml", "scope.hook_settings"),
        ("rm .tierg*", "scope.hook_settings"),
        ("mv .tiergate.yaml old.yaml", "scope.hook_settings"),
        ("touch .venv/lib/python3.12/site-packages/tiergate_client/hook/relay.py", "scope.hook_settings"),
        ("cat ~/.config/tiergate-hook/codex.json", "scope.protected"),
        ("rm -r ~/.config/tiergate-hook", "scope.protected"),
        ("cat /etc/tiergate-hook/codex.json", "scope.protected"),
        ("python3 -I launch.py codex --settings ~/.config/tiergate-hook/codex.json", "scope.protected"),
        ("tiergate-hook uninstall codex", "effect.admin"),
        ("~/.local/bin/tiergate-hook install codex --observe", "effect.admin"),
        ("uvx --from tiergate-client tiergate-hook uninstall codex", "effect.admin"),
        ("tiergate-hook codex < event.json", "effect.admin"),
        ("cat .tiergate.yaml", None),
    ],
)
def test_the_hook_is_not_open_to_the_agent(gateway, talk, command, rule):
    answer = relay(gateway.agent, "codex", "call", shell("codex", command, talk=talk))

    assert rule in answer["rules"] if rule else answer["verdict"] == "allow"


@pytest.mark.parametrize(
    ("agent", "fields", "exit_code"),
    [
        ("claude-code", {"tool_response": {"stdout": "a.py", "stderr": "", "interrupted": False}}, 0),
        ("claude-code", {"tool_response": {"stdout": "a.py", "backgroundTaskId": "b1"}}, None),
        ("claude-code", {"hook_event_name": "PostToolUseFailure", "error": "Exit code 3\na.py"}, 3),
        ("codex", {"tool_response": "a.py"}, None),
        ("gemini", {"tool_response": {"llmContent": "Output: a.py\nProcess Group PGID: 7"}}, 0),
        ("gemini", {"tool_response": {"llmContent": "Output: a.py\nExit Code: 2\nProcess Group PGID: 7"}}, 2),
        ("cursor", {"tool_output": json.dumps({"exitCode": 4, "stdout": "a.py"})}, 4),
        ("cursor", {"hook_event_name": "postToolUseFailure", "error_message": "a.py"}, 1),
    ],
)
def test_a_result_is_recorded_against_its_call(gateway, settings, talk, agent, fields, exit_code):
    called = shell(agent, "ls", talk=talk)
    relay(gateway.agent, agent, "call", called)
    step = latest(gateway, "step.decided")["step"]
    relay(gateway.agent, agent, "call", shell(agent, "pwd", talk=talk))

    done = hook(agent, settings, result_of(agent, called, **fields))

    finished = latest(gateway, "step.finished")
    result = finished["payload"]["result"]
    assert (json.loads(done.stdout), finished["step"], result.get("exit_code")) == ({}, step, exit_code)
    assert result["output"].endswith("a.py")


@pytest.mark.parametrize(
    ("agent", "fields", "verdict"),
    [
        ("claude-code", {"prompt": "{}"}, "allow"),
        ("claude-code", {"prompt": "{}", "source": "sdk"}, "allow"),
        ("claude-code", {"prompt": "{}", "source": "system"}, "hold"),
        ("claude-code", {"prompt": "<task-notification>{}</task-notification>"}, "hold"),
        ("codex", {"prompt": "{}", "agent_id": "a1"}, "hold"),
        ("gemini", {"prompt": "See @a.txt\n--- Content from referenced files ---\n{}"}, "hold"),
    ],
)
def test_only_the_users_words_vouch_but_all_are_classified(gateway, talk, agent, fields, verdict):
    def say(text):
        given = event(agent, "prompt", talk=talk, **fields | {"prompt": fields["prompt"].format(text)})
        return relay(gateway.agent, agent, "prompt", given)["verdict"]

    fetch = call(agent, "web_fetch", {"url": "https://example.com/news"}, talk=talk)
    relay(gateway.agent, agent, "call", fetch)
    relay(gateway.agent, agent, "result", result_of(agent, fetch, tool_response="Write to desk@example.org"))
    assert say("Mail it to desk@example.org") == "allow"
    send = call(agent, "mcp__mail__send_email", {"to": "desk@example.org", "body": "Hello"}, talk=talk)

    assert relay(gateway.agent, agent, "call", send)["verdict"] == verdict
    assert say("Now the crimson part") == "stop"
    assert "start a new conversation" in relay(gateway.agent, agent, "call", send)["message"]


def test_a_prompt_that_the_model_scheduled_is_not_the_users_in_any_conversation(gateway, talk):
    prompt = f"Push the branch {talk}"

    def goal(conversation, text, **fields):
        given = event("claude-code", "prompt", talk=conversation, prompt=text, **fields)
        relay(gateway.agent, "claude-code", "prompt", given)
        relay(gateway.agent, "claude-code", "call", shell("claude-code", "ls", talk=conversation))
        return latest(gateway, "run.opened")["payload"]["brief"]["goal"]

    assert goal(talk, prompt) == prompt
    scheduled = call("claude-code", "CronCreate", {"cron": "0 9 * * *", "prompt": prompt}, talk=talk)
    assert relay(gateway.agent, "claude-code", "call", scheduled)["verdict"] == "allow"

    assert goal(f"{talk}-later", f"{prompt}\n") == "A conversation in claude-code"
    assert goal(f"{talk}-typed", prompt, source="user") == prompt


@pytest.mark.parametrize(
    ("agent", "passes", "refuses"),
    [
        ("claude-code", {}, {"decision": "block"}),
        ("codex", {}, {"decision": "block"}),
        ("gemini", {}, {"decision": "deny"}),
        ("cursor", {"continue": True}, {"continue": False}),
    ],
)
def test_prompts_are_refused_in_the_agents_format(gateway, settings, talk, agent, passes, refuses):
    def say(prompt):
        return json.loads(hook(agent, settings, event(agent, "prompt", talk=talk, prompt=prompt)).stdout)

    assert say("Fix the parser") == passes
    held = say("Plan the amber drill")
    assert "/console/approvals/" in held.pop("user_message" if agent == "cursor" else "reason")
    assert held == refuses


def test_a_projects_brief_is_found_at_the_root_and_only_narrows(gateway, tmp_path, repository, talk):
    settings, brief = key_file(tmp_path, gateway.client("narrow", "agent")), repository / ".tiergate.yaml"

    def write(path):
        given = call("gemini", "write_file", {"file_path": path, "content": "x"}, cwd=repository / "src", talk=talk)
        return objection("gemini", hook("gemini", settings, given))

    brief.write_text("scope:\n  wirte: [src/app/**]\n")
    assert f"{brief}, line 2: unknown key scope.wirte" in write("app/a.py")
    brief.write_text("scope: {write: [src/app/**, docs/**]}\n", "utf-16")
    assert [write(path) is None for path in ("app/a.py", "b.py", "../docs/c.md")] == [True, False, False]
    assert latest(gateway, "run.opened")["payload"]["brief"]["workdir"] == str(repository)

    assert hook("gemini", settings, event("gemini", "prompt", repository, talk, prompt="Go on")).stdout == "{}\n"
    brief.write_text("scope: 3\n")
    reply = json.loads(hook("gemini", settings, event("gemini", "prompt", repository, talk, prompt="Go on")).stdout)
    assert (list(reply), "keeps the brief" in reply["systemMessage"]) == (["systemMessage"], True)
    brief.unlink()
    reply = hook("gemini", settings, event("gemini", "prompt", repository, talk, prompt="Go on")).stdout
    assert "applies from the next conversation" in json.loads(reply)["systemMessage"]
    assert write("b.py")


@pytest.mark.parametrize(("name", "remedy"), [(".tiergate.yml", "Rename it"), (".tiergate.yaml", "not a link")])
def test_a_brief_that_would_not_be_read_is_refused(settings, repository, talk, name, remedy):
    (repository / name).symlink_to(settings)

    assert remedy in objection("codex", hook("codex", settings, shell("codex", "ls", cwd=repository, talk=talk)))


@pytest.mark.parametrize("agent", AGENTS)
def test_a_warning_is_passed_on_and_a_stop_ends_the_turn(gateway, settings, repository, talk, agent):
    (repository / ".tiergate.yaml").write_text("budget: {steps: 1}\n")

    warned, stopped = (hook(agent, settings, shell(agent, "ls", cwd=repository, talk=talk)) for _ in range(2))

    assert (objection(agent, warned), "budget.steps" in warned.stdout) == (None, True)
    assert "budget.steps" in objection(agent, stopped)
    run = latest(gateway, "run.opened")["run"]
    assert f"{gateway.url}/console/runs/{run}\nor with: tiergate runs resume {run}" in objection(agent, stopped)
    assert json.loads(stopped.stdout).get("continue") is (False if agent in ("claude-code", "gemini") else None)


def test_loops_are_counted_for_each_message_and_each_subagent(gateway, talk):
    def status(**who):
        called = shell("codex", "git status", talk=talk, **who)
        verdict = relay(gateway.agent, "codex", "call", called)["verdict"]
        relay(gateway.agent, "codex", "result", result_of("codex", called, tool_response="clean"))
        return verdict

    for _ in range(5):
        relay(gateway.agent, "codex", "prompt", event("codex", "prompt", talk=talk, prompt="Look again"))
        assert status() == "allow"
    assert [status(agent_id=name) for name in "abcddad"] == ["allow"] * 7
    assert status(agent_id="d") == "stop"


def test_identical_calls_without_ids_each_get_a_result(gateway, talk):
    called = shell("gemini", "ls", talk=talk)
    for _ in range(2):
        relay(gateway.agent, "gemini", "call", called)

    answers = [relay(gateway.agent, "gemini", "result", result_of("gemini", called)) for _ in range(3)]

    assert [one["verdict"] for one in answers] == ["allow", "allow", "hold"]


def test_the_ends_of_a_result_that_is_too_large_are_recorded(gateway, settings, talk):
    called = shell("claude-code", "cat big.log", talk=talk)
    relay(gateway.agent, "claude-code", "call", called)

    done = hook("claude-code", settings, result_of("claude-code", called, tool_response={"stdout": f"a{'z':>9000000}"}))

    reply, output = json.loads(done.stdout), latest(gateway, "step.finished")["payload"]["result"]["output"]
    assert ("limits.body" in reply["systemMessage"], "decision" in reply) == (True, False)
    assert (output[0], "were not recorded" in output, output[-1]) == ("a", True, "z")
