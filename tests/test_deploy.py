"""The files in deploy/ pass their validators, and fit the gateway. For Kubernetes, see `make manifests`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from serving import missing
from tiergate.config.settings import Limits
from tiergate.config.setup import load
from tiergate.policy.own_places import OwnPlaces
from tiergate_classifiers.calls.hosts import host_use

DEPLOY = Path(__file__).parents[1] / "deploy"
MANIFESTS = sorted(DEPLOY.glob("kubernetes/*.yaml"))
UNIT = (DEPLOY / "systemd/tiergate.service").read_text()
ENVIRONMENT = {"DATABASE_PASSWORD": "made" + "up1", "DATABASE_URL": "postgresql://tiergate@db.example.com/tiergate"}


def read(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def resources(kind):
    return [one for path in MANIFESTS for one in yaml.safe_load_all(path.read_text()) if one["kind"] == kind]


def validated(program, *words, given=""):
    if not shutil.which(program):
        missing(f"This test needs {program}.")
    env = os.environ | ENVIRONMENT
    done = subprocess.run([program, *words], cwd=DEPLOY, env=env, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("promtool check config prometheus/prometheus.yaml", "rules found"),
        ("promtool test rules prometheus/alerts_test.yaml", "SUCCESS"),
        ("docker-compose --file compose/compose.yaml config", "internal: true"),
        ("opa eval --data compose/policy data.tiergate.custom.violations", '"value": []'),
    ],
)
def test_a_file_passes_its_validator(command, says):
    assert says in validated(*command.split())


def test_the_unit_passes_its_validator(tmp_path):
    unit = tmp_path / "tiergate.service"
    unit.write_text(UNIT.replace("/opt/tiergate/bin", str(Path(sys.executable).parent)))

    # It only warns of a key or a value that it does not know.
    assert unit.name not in validated("systemd-analyze", "verify", unit)


def test_the_dashboards_queries_are_promql(tmp_path):
    panels = json.loads((DEPLOY / "grafana/tiergate.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query:{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))

    assert f"{len(queries)} rules found" in validated("promtool", "check", "rules", tmp_path / "rules.yaml")


def test_the_metrics_follow_prometheus_conventions(serve):
    assert validated("promtool", "check", "metrics", given=serve().stranger.get("/metrics").text) == ""


def test_every_alert_is_seen_to_fire():
    checks = [check for case in read("prometheus/alerts_test.yaml")["tests"] for check in case["alert_rule_test"]]
    (group,) = read("prometheus/alerts.yaml")["groups"]

    assert {one["alertname"] for one in checks if "exp_alerts" in one} == {rule["alert"] for rule in group["rules"]}


def test_the_configurations_load(tmp_path, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "tiergate.yaml").write_text(resources("ConfigMap")[0]["data"]["tiergate.yaml"])

    for folder in (tmp_path, DEPLOY / "compose/config"):
        assert load(folder / "tiergate.yaml", tmp_path / "data").config.database.startswith("postgresql")


def test_agents_calls_may_not_reach_either_service(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", ENVIRONMENT["DATABASE_URL"])
    (tmp_path / "tiergate.yaml").write_text(resources("ConfigMap")[0]["data"]["tiergate.yaml"])
    own = OwnPlaces(load(tmp_path / "tiergate.yaml", tmp_path / "data"))
    names = [one["metadata"]["name"] for one in resources("Service")]

    uses = [host_use(f"http://{name}.tiergate.svc.cluster.local:8470/", "fetch") for name in (*names, "other")]

    assert list(map(own.kind, uses)) == ["gateway", "gateway", "remote"]


def test_the_image_has_the_opa_that_compose_runs():
    image = read("compose/compose.yaml")["services"]["opa"]["image"]

    assert f"COPY --from={image}-static /opa /usr/local/bin/opa" in (DEPLOY / "Dockerfile").read_text()


def test_nothing_is_killed_before_its_drain_is_recorded():
    pod = resources("Deployment")[0]["spec"]["template"]["spec"]
    allowed = [
        pod["terminationGracePeriodSeconds"] - pod["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"],
        int(read("compose/compose.yaml")["services"]["tiergate"]["stop_grace_period"].removesuffix("s")),
        int(re.search(r"TimeoutStopSec=(\d+)", UNIT)[1]),
    ]

    assert min(allowed) > Limits().drain + 2 * Limits().commit


def test_people_can_reach_replicas_that_are_not_ready():
    labels = resources("Deployment")[0]["spec"]["template"]["metadata"]["labels"]
    services = {one["metadata"]["name"]: one["spec"] for one in resources("Service")}

    assert {name: (one["selector"], one.get("publishNotReadyAddresses")) for name, one in services.items()} == {
        "tiergate": (labels, None),
        "tiergate-console": (labels, True),
    }


def test_agents_may_reach_the_gateways_port_and_nothing_else():
    (policy,) = (one["spec"] for one in resources("NetworkPolicy") if one["metadata"]["namespace"] == "agents")
    (gateway,) = resources("Deployment")
    pod = gateway["spec"]["template"]
    # One peer with both selectors. As two, they would open the whole namespace.
    peer = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": gateway["metadata"]["namespace"]}},
        "podSelector": {"matchLabels": pod["metadata"]["labels"]},
    }
    port = {"port": pod["spec"]["containers"][0]["ports"][0]["containerPort"]}

    assert policy == {
        "podSelector": {},
        "policyTypes": ["Ingress", "Egress"],
        "egress": [{"to": [peer], "ports": [port]}],
    }
