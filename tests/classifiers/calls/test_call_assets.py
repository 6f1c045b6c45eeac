"""Targets as assets, the assets of a grant, and named tools that scan. Nothing is contacted."""

import pytest

from tiergate_classifiers.calls import read_call
from tiergate_classifiers.calls.assets import AssetSet, check_asset
from tiergate_classifiers.calls.facts import Context
from tiergate_classifiers.calls.targets import assets_of

A, B = "192.0.2.5", "192.0.2.200"

TARGETS = {
    "Example.COM.": "example.com",
    "https://user@example.com:8443/a/b.txt?c=1,2": "example.com",
    "example.com/notes.txt": "example.com",
    "https://example.com/?a,example.org": "example.com example.org",
    f"{A}:22": A,
    f"http://{A}/24": A,
    "3221225989": A,
    f"{A}/32": A,
    f"{A}/24": "192.0.2.0/24",
    "192.0.2.0/24:22": "192.0.2.0/24",
    "192.0.2.0/255.255.255.240": "192.0.2.0/28",
    "192.0.2.0-15": "192.0.2.0/28",
    "192.0.2.4-6": "192.0.2.4/31 192.0.2.6",
    "192.0.2.1,9": "192.0.2.1 192.0.2.9",
    "192.0.2.-": "192.0.2.0/24",
    "192.0.2.8-192.0.2.15": "192.0.2.8/29",
    "10.1-2.*.*": "10.1.0.0/16 10.2.0.0/16",
    "10.0.*.1": "10.0.0.0/16",
    f"{A},{B}": f"{A} {B}",
    "[2001:DB8::1]:443": "2001:db8::1",
    "2001:db8::/120": "2001:db8::/120",
    f"::ffff:{A}": A,
    "127.0.0.0/24": "localhost",
    "::1": "localhost",
    "example.com/24": "*",
    "192.0.2.9-1": "*",
    "192.0.2.300": "*",
    "192.0.2.010": "*",
    "192.0.2.*5": "*",
    "192.0.2.1-9:22": "*",
    "*.example.com": "*",
    "./hosts": "*",
    "": "*",
}
REFUSED = {
    "": "empty",
    "*": "too wide",
    "*.com": "too wide",
    "*.co.uk": "too wide",
    "0.0.0.0/0": "too wide",
    "128.0.0.0/1": "too wide",
    "::/0": "too wide",
    "192.0.2.0/33": "malformed",
    "192.0.2.300": "malformed",
    "192.0.2.1-9": "malformed",
    "192.0.2.*": "malformed",
    "2001:db8::/129": "malformed",
    "192.0.2.5/24": "does not start",
    "exp-*": "leading",
    "https://example.com": "scheme",
    "example.com:443": "port",
    "example.com, example.org": "alone",
}
GRANT = AssetSet(["192.0.2.0/28", "2001:db8::/64", "App.Example.com", "*.staging.example.com", "127.0.0.1", "EXP-12"])
INSIDE = [A, "192.0.2.8/29", "192.0.2.0/28", "2001:db8::1", "app.example.com", "a.b.staging.example.com", "localhost"]
OUTSIDE = [
    *("*", "*.staging.example.com", "192.0.2.16", "192.0.2.0/27", "2001:db8::/48", "::c000:205", "exp-12", "EXP-1"),
    *("staging.example.com", "notstaging.example.com", "a.app.example.com", "a/b.staging.example.com", ""),
]
TOOLS = [
    ("nmap_scan", {"target": A, "ports": "1-100"}, A),
    ("port_scan", {"host": "example.com", "port_range": "1-100"}, "example.com"),
    ("scanNetwork", {"scope": {"ranges": ["192.0.2.0/28", B]}}, f"192.0.2.0/28 {B}"),
    ("mcp__nmap__run", {"target": A, "flags": "-sV -p 80"}, A),
    ("nmap", {"target": A, "args": ["-sV"]}, A),
    ("nmap", {"args": f"-sV {A}"}, A),
    ("nmap_scan", {"target": A, "extra_args": "example.com"}, f"{A} example.com"),
    ("nmap_scan", {"target": A, "extra_args": "-iL hosts"}, f"{A} *"),
    ("nmap_scan", {"target": A, "ports": f"80 {B}"}, f"{A} {B}"),
    ("nmap_scan", {"target": A, "exclude": B}, A),
    ("nmap_get_os", {"target": A}, A),
    ("port_scan", {}, "*"),
    ("port_scan", {"targets_file": "hosts"}, "*"),
    ("vulnerability_scan", {"url": "https://example.com/"}, "example.com"),
    ("hydra_test", {"target": A}, A),
    ("run_shell", {"command": f"nmap {A}"}, A),
    ("write_stdin", {"chars": f"nmap {A}\n"}, A),
    ("vulnerability_scan", {"target": "src/"}, ""),
    ("scan_repository", {"url": "https://example.com/app.git"}, ""),
    ("scan_table", {"name": "users"}, ""),
    ("get_port_scan_results", {"host": A}, ""),
    ("parse_nmap_output", {"path": "out.xml"}, ""),
    ("nmap_version", {}, ""),
    ("nmap", {"args": "--version"}, ""),
    ("mcp__medusa__create_product", {"url": "https://example.com/a.png"}, ""),
]


@pytest.mark.parametrize(("target", "expected"), TARGETS.items())
def test_a_target_is_normalised(target, expected):
    assert assets_of(target) == expected.split()


@pytest.mark.parametrize(("asset", "cause"), REFUSED.items())
def test_a_bad_asset_is_refused_with_its_cause(asset, cause):
    with pytest.raises(ValueError, match=cause):
        check_asset(asset)


@pytest.mark.parametrize("asset", ["10.0.0.0/8", "*.example.co.uk", "lab/2026:12", "4711", "2026.10", "v1.2.3"])
def test_a_limit_is_accepted(asset):
    check_asset(asset)


@pytest.mark.parametrize("asset", [*INSIDE, "EXP-12"])
def test_a_grant_covers_what_is_wholly_inside(asset):
    assert GRANT.covers(asset)


@pytest.mark.parametrize("asset", OUTSIDE)
def test_a_grant_covers_nothing_else(asset):
    assert not GRANT.covers(asset)


@pytest.mark.parametrize(("tool", "arguments", "expected"), TOOLS)
def test_a_named_tool_that_scans_is_restricted(tool, arguments, expected):
    facts = read_call(tool, arguments, Context())
    assert {asset for each in facts.restricted for asset in each.assets} == set(expected.split())


@pytest.mark.parametrize(("effect", "restricted"), [("read", True), ("none", False)])
def test_only_a_description_of_no_effect_lifts_it(effect, restricted):
    facts = read_call("port_scan", {"host": A}, Context(tools={"port_scan": effect}))
    assert bool(facts.restricted) is restricted
