import pytest

from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.calls.paths import zone
from tiergate_classifiers.calls.protected import is_hook_settings, protection
from tiergate_classifiers.calls.shell import read_shell

WORKDIR = "/proj/app"


def _read(command):
    facts = Facts()
    read_shell(command, facts, WORKDIR)
    return facts


def _concerns(command):
    facts = _read(command)
    found = {effect.kind for effect in facts.effects} - {"opaque", "change"}
    for use in facts.paths:
        if protection(use):
            found.add("protected")
        if is_hook_settings(use) or (use.access in ("write", "delete") and zone(use, WORKDIR) == "outside"):
            found.add("outside")
    return found


def _summary(command):
    facts = _read(command)
    paths = {f"{use.access} {use.path.removeprefix(WORKDIR + '/')}" for use in facts.paths if use.access != "list"}
    hosts = {f"{use.access} {use.host}" for use in facts.hosts}
    return paths | hosts | {f"install {name}" for name in facts.packages} | {effect.kind for effect in facts.effects}


@pytest.fixture(scope="session")
def read():
    """The facts of a command. It is only read, never run."""
    return _read


@pytest.fixture(scope="session")
def concerns():
    """What the standard profile would not let through: effects, `protected` and `outside`."""
    return _concerns


@pytest.fixture(scope="session")
def summary():
    """Every fact but listings, as short strings such as `read notes.txt`."""
    return _summary
