"""The gateway's data folder is protected without making its neighbours so."""

from pathlib import Path

import pytest

from tiergate.config.settings import Config
from tiergate.config.setup import Setup
from tiergate.policy.own_places import OwnPlaces
from tiergate_classifiers.calls import read_call
from tiergate_classifiers.calls.facts import Context


@pytest.mark.parametrize(
    ("data", "command", "protected"),
    [
        ("/srv/gate/data", "cat /srv/gate/data/keys/keyring.json", True),
        ("/srv/gate/data", "cat /srv/gate/*/keys/*", True),
        ("/srv/gate/data", "touch /srv/gate/data/tiergate.yaml", True),
        ("/srv/gate/data", "tar cf /tmp/a.tar /srv/gate", True),
        ("/srv/gate/data", "rm -r /srv/*", True),
        ("/data", "grep -r secret /data", True),
        ("/data", "cat /data/*", True),
        ("/srv/gate/data", "ls /srv/gate/data", False),
        ("/srv/gate/data", "grep -r listen /srv", False),
        ("/srv/gate/data", "find /srv -name '*.bak' -delete", False),
        ("/srv/gate/data", "cat /srv/gate/notes.txt", False),
    ],
)
def test_what_reaches_the_data(data, command, protected):
    own, facts = OwnPlaces(Setup(Config(), Path(data))), read_call("bash", {"command": command}, Context("/repo"))

    assert any(own.protection(use, "/repo") for use in facts.paths) == protected
