"""What may leave for the provider: routes, fields, keys, secrets and the provider's own tools."""

import json
import logging

import pytest

from providing import MODEL, PATHS, Turn, bash, fresh, sdk, spread, tool
from serving import Client, fake_token

CONFIG = {"limits": {"model_body": 100_000}}


def send(rig, route, path=None, body=None, key=None, headers=None):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"Content-Type": "application/json"} | (headers or {})
    return Client(rig.url(route), rig.key if key is None else key).send(path or PATHS[route], data, headers)


def simple(rig, route, **fields):
    return rig.talk(route).add_text(fresh("Tidy up")).request | fields


def is_error_of(route, reply):
    return {"type", "message"} <= reply["error"].keys() and (reply.get("type") == "error") == (route == "messages")


@pytest.mark.parametrize("header", ["Authorization", "X-Api-Key"])
def test_the_callers_key_cookies_and_names_stay_behind(rig, route, header):
    headers = {"Cookie": "session=1", "Tiergate-Conversation": "one", "Tiergate-Workdir": "/repo"}
    headers[header] = f"Bearer {rig.key}" if header == "Authorization" else rig.key

    reply = send(rig, route, body=simple(rig, route), key="", headers=headers)

    (sent,) = (request.headers for request in rig.asked)
    assert reply.status == 200
    assert rig.provider_key in sent.get("authorization", "") + sent.get("x-api-key", "")
    assert rig.key not in str(sent)
    assert not [name for name in sent if name.startswith(("cookie", "tiergate"))]
    assert rig.provider_key not in reply.text + str(reply.headers)


@pytest.mark.parametrize("key", ["", "a stranger's", "a reviewer's", "the provider's"])
def test_only_an_agent_gets_through(rig, route, key):
    given = {"a reviewer's": rig.reviewer.key, "the provider's": rig.provider_key}.get(key, key and fresh("key"))

    for reply in (send(rig, route, body=simple(rig, route), key=given), send(rig, route, "/v1/models", key=given)):
        assert (reply.status, is_error_of(route, reply)) == (403 if key == "a reviewer's" else 401, True)
    assert rig.asked == []


def test_an_unknown_backend_is_not_found(rig, refused):
    assert refused(rig.talk("chat", variant="misspelt").say, "Tidy up").status == 404


@pytest.mark.parametrize(
    ("route", "path", "method"),
    [
        *(("chat", path, "POST") for path in ("batches", "completions", "files", "threads/runs", "messages", "models")),
        *(("chat", path, "GET") for path in ("responses/resp_1", "chat/completions", "files/f/content", "realtime")),
        ("chat", "responses/resp_1/cancel", "POST"),
        ("chat", "chat/completions/", "POST"),
        ("chat", "Chat/Completions", "POST"),
        ("chat", "models/../responses/resp_1", "GET"),
        ("chat", "models/..%2Fresponses%2Fresp_1", "GET"),
        ("chat", "models/%252e%252e", "GET"),
        ("chat", "models/..", "GET"),
        ("chat", "models/scripted", "DELETE"),
        *(("messages", path, "POST") for path in ("messages/batches", "complete", "chat/completions")),
        ("messages", "messages/batches/b/results", "GET"),
    ],
)
def test_a_route_that_is_not_judged_is_refused(rig, route, path, method):
    body = simple(rig, route) if method == "POST" else None

    with rig.connection(route, "", body, method=method, path=f"/v1/{path}") as sent, sent.getresponse() as reply:
        assert (reply.status, is_error_of(route, json.load(reply)), rig.asked) == (403, True, [])


def test_a_websocket_is_refused(rig):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}

    assert (send(rig, "responses", headers=upgrade | {"Sec-WebSocket-Key": "A" * 22 + "=="}).status, rig.asked) == (
        403,
        [],
    )


@pytest.mark.parametrize("version", ["", "/v1"])
@pytest.mark.parametrize("path", ["/chat/completions", "/responses", "/responses/compact", "/messages"])
def test_a_judged_route_is_judged_with_or_without_its_version(rig, version, path):
    route = path.split("/")[1]
    rig.will(Turn(calls=[bash("cat .env")]))

    reply = send(rig, route, version + path, simple(rig, route))

    assert rig.steps(reply.headers["Tiergate-Run"]) == [("deny", ["scope.protected"])]
    assert ("Tiergate denied" in reply.text, rig.asked[0].path) == (True, version + path)


def test_harmless_routes_pass_unrecorded_and_without_secrets(rig):
    run, secret = rig.open(), fake_token()
    openai, anthropic = (sdk(route, rig.url(route), run.client.key) for route in ("chat", "messages"))
    said = [{"role": "user", "content": secret}]

    assert [client.models.list().data[0].id for client in (openai, anthropic)] == [MODEL] * 2
    openai.models.retrieve("ft:scripted:team-1.5")
    openai.moderations.create(input=secret)
    assert openai.responses.input_tokens.count(model=MODEL, input=said).input_tokens == 100
    assert anthropic.messages.count_tokens(model=MODEL, messages=said).input_tokens == 100

    assert [b"[secret:" in request.raw for request in rig.asked] == [False] * 3 + [True] * 3
    assert [record["type"] for record in rig.records(run)] == ["run.opened"]


@pytest.mark.parametrize(
    ("route", "fields"),
    [
        ("responses", {"background": True}),
        ("responses", {"conversation": "conv_1"}),
        ("responses", {"prompt": {"id": "pmpt_1"}}),
        ("responses", {"Background": True}),
        ("messages", {"thread": {"type": "create"}}),
        ("messages", {"resumption": {"id": "r"}}),
        ("messages", {"Messages": []}),
        ("chat", {"Stream": True}),
        ("chat", {"TOOLS": []}),
    ],
    ids=str,
)
def test_a_field_that_would_hide_a_call_is_refused(rig, route, fields):
    reply = send(rig, route, body=simple(rig, route, **fields))

    assert (reply.status in (400, 403), is_error_of(route, reply), rig.asked) == (True, True, [])


def test_such_a_field_may_be_turned_off(rig):
    assert rig.begin("responses", background=False).say("Tidy up").text == "Done."


BODIES = {
    "not JSON": lambda body: b"{",
    "no object": lambda body: b"[]",
    "not UTF-8": lambda body: json.dumps(body).encode().replace(b"Tidy", b"\xff"),
    "a key twice": lambda body: b'{"tools": [], ' + json.dumps(body).encode()[1:],
    "too deep": lambda body: json.dumps(body).encode()[:-1] + b', "more": ' + b"[" * 5000 + b"]" * 5000 + b"}",
    "a history that is no list": lambda body: body | {"messages": 7, "input": 7},
    "a message that is no object": lambda body: body | {"messages": [7], "input": [7]},
    "an unknown role": lambda body: body | {key: [{"role": "User", "content": "Hi"}] for key in ("messages", "input")},
    "tools that are no list": lambda body: body | {"tools": {"type": "web_search"}},
    "a stream that is no flag": lambda body: body | {"stream": "yes"},
}


@pytest.mark.parametrize("fault", BODIES)
def test_a_request_that_cannot_be_read_is_refused(rig, route, fault):
    reply = send(rig, route, body=BODIES[fault](simple(rig, route)))

    assert (reply.status, is_error_of(route, reply), rig.asked) == (400, True, [])


@pytest.mark.parametrize(("route", "value"), spread([None, -1, 10**30, 1.5, "many", [], {"effort": []}]), ids=str)
def test_odd_values_are_left_to_the_provider_or_refused(rig, route, value):
    names = ["max_tokens", "max_output_tokens", "max_completion_tokens", "n", "user", "metadata", "reasoning"]
    names += ["reasoning_effort", "output_config", "stream_options", "model", "previous_response_id"]

    for fields in (names[:-2], names[-2:-1], names[-1:]):
        assert send(rig, route, body=simple(rig, route, **dict.fromkeys(fields, value))).status in (200, 400, 403)


def test_a_body_over_the_limit_is_refused(rig, refused, route):
    assert (refused(rig.talk(route).say, "word " * 21_000).status, rig.asked) == (413, [])


def test_a_secret_is_replaced_wherever_it_stands(rig, route, caplog):
    caplog.set_level(logging.DEBUG, "tiergate")
    secrets = [fake_token() for _ in range(4)] + [rig.key, rig.provider_key]
    talk = rig.begin(route, tools=[tool(route) | {"description": secrets[0]}], extra_body={"note": {secrets[1]: 1}})
    rig.will(Turn(calls=[bash("env")]))

    talk.say(f"Use {secrets[2]} to tidy up")
    talk.answer("\n".join(secrets[3:]))
    talk.say("Thanks")

    seen = "".join(request.raw.decode() for request in rig.asked) + json.dumps(rig.records(talk.run)) + caplog.text
    assert [secret for secret in secrets if secret in seen] == []
    # Each turn has the same markers, so the provider's cache still fits.
    first, _, last = (request.body.get("messages") or request.body["input"] for request in rig.asked)
    assert first[0] == last[0]
    assert first[0]["content"].startswith("Use [secret:github_token:")


def test_a_secret_is_found_behind_json_escapes(rig, route):
    secret = fake_token()
    body = json.dumps(simple(rig, route, note="SECRET")).replace("SECRET", "".join(f"\\u{ord(c):04x}" for c in secret))

    assert send(rig, route, body=body.encode()).status == 200
    assert rig.asked[0].body["note"].startswith("[secret:")


def test_what_only_looks_like_a_password_is_left_for_the_model_to_read(rig, route):
    text = f"Why does DB_PASSWORD={fresh('value')} fail?"

    rig.begin(route, variant="strict").say(text)

    assert text.encode() in rig.asked[0].raw


def test_a_strict_backend_refuses_each_request_that_holds_a_secret(rig, refused, route):
    talk, secret = rig.begin(route, variant="strict", retries=2), fake_token()
    rig.will(Turn(calls=[bash("env")]))
    talk.say("Look around")

    errors = [refused(talk.answer, secret), refused(talk.say, "Go on")]

    assert [(error.status, error.rule) for error in errors] == [(403, "secret.prompt")] * 2
    assert (len(rig.asked), secret in str(errors) + json.dumps(rig.records(talk.run))) == (1, False)
    assert refused(rig.talk(route, variant="strict").say, secret).rule == "secret.prompt"


def test_signed_thinking_and_images_are_left_as_they_are(rig):
    secret, talk = fake_token(), rig.begin("messages")
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": f"{'A' * 300}/{secret}/"}}
    rig.will(Turn("Seen.", thinking=f"It shows {secret}"))

    talk.say([image, {"type": "text", "text": "What is this?"}])
    talk.say("Thanks")

    assert rig.asked[1].body["messages"] == talk.history[:-1]


@pytest.mark.parametrize(("route", "status"), spread([401, 200], [200]))
def test_an_error_that_repeats_the_providers_key_loses_it(rig, refused, route, status):
    text, talk = f"Incorrect key: {rig.provider_key}", rig.begin(route, "events")
    failure = {"type": "error", "error": {"type": "api_error", "message": text}}
    rig.will(Turn(text, status=status, mangle=lambda events: [events[0], failure]))

    error = refused(talk.say, "Tidy up")

    assert error.fields["message"] == "Incorrect key: [secret]"
    assert rig.provider_key not in json.dumps([rig.finished(talk.run), rig.records(talk.run)])


MCP_SERVERS = {"mcp_servers": [{"type": "url", "name": "shop", "url": "https://shop.example.com/mcp"}]}


@pytest.mark.parametrize(
    ("route", "fields", "passes"),
    [
        ("chat", {"web_search_options": {}}, "if listed"),
        ("chat", {"tools": [{"type": "custom", "custom": {"name": "apply_patch"}}]}, "always"),
        ("responses", {"tools": [{"type": "web_search"}]}, "if listed"),
        ("responses", {"tools": [{"type": "web_search_preview_2025_03_11"}]}, "if listed"),
        ("responses", {"tools": [{"type": "mcp", "server_label": "shop"}]}, "if listed"),
        ("responses", {"tools": [{"type": "code_interpreter"}]}, "never"),
        ("responses", {"tools": [{"type": "invented_yesterday"}]}, "never"),
        ("responses", {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}, "never"),
        ("responses", {"tools": [{"type": "namespace", "name": "n", "tools": [{"type": "file_search"}]}]}, "never"),
        ("responses", {"tools": [{"type": kind} for kind in ("shell", "local_shell", "apply_patch")]}, "always"),
        ("messages", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "if listed"),
        ("messages", MCP_SERVERS, "if listed"),
        ("messages", {"tools": [{"type": "web_fetch_20250910", "name": "web_search"}]}, "never"),
        ("messages", {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]}, "never"),
        ("messages", {"tools": [{"type": "bash_20250124"}, {"type": "text_editor_20250728"}]}, "always"),
    ],
    ids=str,
)
def test_a_tool_that_the_provider_runs_must_be_listed(rig, refused, route, fields, passes):
    run = rig.open()
    for variant, allowed in [("", passes == "always"), ("hosting", passes != "never")]:
        talk = rig.begin(route, variant=variant, run=run, extra_body=fields)
        if allowed:
            assert talk.say("Look it up").text == "Done."
        else:
            assert (refused(talk.say, "Look it up").rule, rig.asked) == ("scope.provider_tool", [])
