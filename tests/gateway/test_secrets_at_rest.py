"""No secret is in any table, log, export, alert, reason or error."""

import base64
import secrets

from serving import Receiver, eventually, fake_token


def test_planted_secrets_are_nowhere(spawn, started):
    token, password, in_url = (
        fake_token()[:4] + "ab12" + fake_token()[8:],  # its tail reads as an account number
        f"pw{secrets.token_hex(8)}",
        "".join(secrets.choice("bcdfg") for _ in range(24)),
    )
    signing = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    runner, alerts, gone = started(Receiver()), started(Receiver()), Receiver()
    gone.stop()
    gateway = spawn(
        backends={
            "runner": {"kind": "http", "url": f"{runner.url}/?code={in_url}", "secret": signing},
            "gone": {"kind": "http", "url": f"{gone.url}/{in_url}"},
        },
        notify=[{"kind": "webhook", "url": alerts.url}],
    )
    agent, reviewer = gateway.client("builder", "agent"), gateway.client("reviewer-a", "reviewer")
    brief = {"goal": f"Update the changelog with {token}", "backend": "runner"}
    agent.post("/v1/runs", brief, once="open")
    run = agent.open(backend="gone")
    planted = [token, password, in_url, signing, agent.key, run.client.key]
    runner.answer = lambda _: (200, {"output": " ".join(secret for secret in planted if secret != password)})

    done = run.bash("printenv", backend="runner", once="env")
    run.report(run.call("read_notes", {}), f"PASSWORD={password}")
    answers = [
        run.bash("printenv", backend="runner", once="env"),
        run.bash("ls", backend="gone"),
        run.bash(f"cat .env # {token}"),
        run.bash(f"API_TOKEN={password}; sudo tool $API_TOKEN; touch /etc/$API_TOKEN; git push origin $API_TOKEN"),
        run.bash(f"sudo mysql -u root  --verbose \\\n  -p{password}"),
        run.bash(f"git push https://bot:{password}@git.example.com/app.git"),
        run.call("http_request", {"method": "GET", "url": f"https://example.com/?q={token}"}),
        run.call("login", {"nested": [{"note": token, token: 1, "password": password}]}),
        held := run.bash(f"sudo mysql --password={password} {'x' * 170} {token} {'y' * 400}"),
        reviewer.vote(held, "reject", comment=f"Rotate {token}"),
        run.post("steps", {"tool": "bash", token: token}),
        run.post("steps", {"tool": "bash", "backend": token}),
        run.client.send(f"/v1/runs/{run.id}/steps", f'{{"{token}": 1, "{token}": 2}}'.encode()),
        run.client._replace(key=token).get("/v1/runs"),
        run.post("stop", {"reason": f"Leaked {token}"}),
    ]
    runner.answer = lambda body: (500, {"error": f"{token} {in_url}"}) if body["kind"] == "step" else (200, {})
    answers.append(agent.open().bash("ls", backend="runner"))
    eventually(lambda: alerts.bodies("run.stopped") and runner.bodies("task") and "deliver" in gateway.log.read_text())
    gateway.stop()

    assert token in done["result"]["output"]
    assert runner.bodies("task")[0]["brief"] == brief
    places = {
        **{path.name: path.read_bytes().decode("latin-1") for path in gateway.place.data.rglob("*") if path.is_file()},
        "log": gateway.log.read_text(),
        "export": gateway.place.cli("audit", "export").stdout,
        "report": gateway.place.cli("report", "audit", "--json", check=True).stdout,
        "alerts": str(alerts.posts),
        **{f"answer {number}": answer.text for number, answer in enumerate(answers)},
    }
    assert "[secret:" in places["export"]
    assert [(name, secret) for name, text in places.items() for secret in planted if secret[-14:] in text] == []


def test_the_record_of_the_settings_holds_only_the_hosts_of_urls(serve):
    urls = ["http://127.0.0.1:1/short?k=abc/d", "http://me:pw@127.0.0.1:2", "http://127.0.0.1:3/"]
    gateway = serve(notify=[{"kind": "webhook", "url": url} for url in urls])

    recorded = [one["url"] for one in gateway.records("gateway.started")[0]["payload"]["settings"]["notify"]]

    assert [url.partition("[")[0] for url in recorded] == [f"http://127.0.0.1:{port}/" for port in (1, 2, 3)]
