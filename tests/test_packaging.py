"""The wheel holds all that the gateway reads at run time. An editable install would hide a missing file."""

import subprocess
import sys
import zipfile
from fnmatch import fnmatch
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = {"tiergate": ROOT / "gateway", "tiergate_classifiers": ROOT / "classifiers"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(command, cwd=ROOT, check=True)
    (path,) = folder.glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        yield archive


@pytest.mark.parametrize(
    "pattern",
    [
        "tiergate/__main__.py",
        "tiergate/py.typed",
        "tiergate/policy/policy.wasm",
        "tiergate/core/rules.yaml",
        "tiergate/store/migrations/env.py",
        "tiergate/store/migrations/versions/*.py",
        "tiergate/demo/*.py",
        "tiergate_classifiers/py.typed",
        "tiergate_classifiers/text/model.npz",
        "tiergate_classifiers/text/benign/*.txt",
        "tiergate_classifiers/calls/shell/programs/*.toml",
    ],
)
def test_the_wheel_holds_each_file_unchanged(wheel, pattern):
    source = PACKAGES[pattern.partition("/")[0]]
    files = list(source.glob(pattern))
    assert files
    for file in files:
        assert wheel.read(file.relative_to(source).as_posix()) == file.read_bytes()


def test_the_wheel_holds_nothing_but_the_two_packages(wheel):
    names = wheel.namelist()
    assert {name.partition("/")[0] for name in names if not fnmatch(name, "tiergate-*.dist-info/*")} == set(PACKAGES)
    assert [name for name in names if "__pycache__" in name] == []


def test_the_wheel_installs_the_command(wheel):
    (entry_points,) = (name for name in wheel.namelist() if name.endswith(".dist-info/entry_points.txt"))
    assert "tiergate = tiergate.cli.main:main" in wheel.read(entry_points).decode()
