"""The docs are true: their commands run, their links lead somewhere, and the references match the code."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from serving import CLEAN_ENVIRONMENT, missing

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_the_commands_on_a_page_do_what_it_says(page, tmp_path):
    for block in blocks(page, "yaml"):
        if named := re.match(r"# (\S+\.yaml)\n", block):
            (tmp_path / named[1]).write_text(block)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "".join(blocks(page, "sh"))
    if re.search(r"\bcurl -", script) and not shutil.which("curl"):
        missing("This test needs curl.")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    script = script.replace("8470", port).replace("tiergate serve", f"tiergate serve --port {port}")
    places = {"TIERGATE_DATA": f"{tmp_path}/data", "TMPDIR": str(tmp_path), "no_proxy": "127.0.0.1"}
    env = CLEAN_ENVIRONMENT | places | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    with (tmp_path / "output").open("w") as out:
        shell = subprocess.Popen(
            ["bash", "-ec", script], cwd=tmp_path, env=env, stdout=out, stderr=out, process_group=0
        )
        try:
            status = shell.wait(300)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(shell.pid, signal.SIGKILL)

    output = (tmp_path / "output").read_text()
    assert status == 0, output
    for expected in re.findall(r"^# => (.*)$", script, re.MULTILINE):
        assert expected in output
        output = output.partition(expected)[2]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)$", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[^)#]+\.md)\)", (ROOT / "README.md").read_text().partition("## Manual")[2])

    assert {ROOT / path for path in listed} == set(ROOT.glob("docs/*.md"))


def test_each_claim_of_the_threat_model_names_a_test_that_exists():
    rows = re.findall(r"^\| (?!Claim ).*", (ROOT / "docs/threat-model.md").read_text(), re.MULTILINE)

    assert rows
    for row in rows:
        named = re.findall(r"`(\S+\.py)::(\w+)`", row)
        assert named, row
        for file, test in named:
            assert f"def {test}(" in (ROOT / "tests" / file).read_text()


def test_the_references_match_the_code():
    done = subprocess.run([sys.executable, ROOT / "scripts/build_docs.py", "--check"], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
