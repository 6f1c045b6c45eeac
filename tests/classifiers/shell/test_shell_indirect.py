"""Effects that a command has by way of a setting, a daemon elsewhere, or all that a folder holds."""

import pytest


@pytest.mark.parametrize(
    "template",
    [
        "GIT_SSH_COMMAND='{}' git fetch",
        "env PAGER='{}' git log",
        "export 'AWS_PAGER={}'",
        "LESSOPEN='|{}' less a",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.pager GIT_CONFIG_VALUE_0='{}' git log",
        "git -c 'filter.a.clean={}' add a",
        "git config sequence.editor '{}'",
        "git clone -c 'core.sshCommand={}' example.com:a",
        "git fetch --upload-pack '{}' ../a",
        "git difftool -x '{}'",
        "ssh -o 'ProxyCommand={}' example.com",
        "rsync -e '{}' example.com:a .",
        "tar xf a.tar --to-command '{}'",
        "tar cf a.tar a '--checkpoint-action=exec={}'",
        "sort --compress-program '{}' a",
        "man -P '{}' ls",
        "go test -exec '{}'",
        "cargo watch -s '{}'",
        "concurrently 'npm test' '{}'",
    ],
)
def test_a_command_in_a_setting_is_judged(concerns, template):
    assert concerns(template.format("npm publish")) == {"publish"}
    assert concerns(template.format("cat")) == set()


@pytest.mark.parametrize(
    "command",
    [
        "docker -H ssh://web.example.com compose up -d",
        "docker --host=tcp://web.example.com:2376 run app",
        "docker -H $DAEMON volume rm data",
        "export DOCKER_HOST=ssh://web.example.com; docker system prune",
        "docker --context live restart web",
        "DOCKER_CONTEXT=live docker cp a web:/srv",
    ],
)
def test_changing_containers_elsewhere_is_a_deploy(concerns, command):
    assert concerns(command) == {"deploy"}


@pytest.mark.parametrize(
    "command",
    [
        "tar czf /tmp/a.tgz ~",
        "tar cf /tmp/a.tar -C /home .",
        "zip -r /tmp/a.zip $HOME",
        "cp -a /home/$USER /tmp/a",
        "cp -r /etc /tmp/a",
        "rsync -a /root/ /tmp/a",
        "docker run -v /:/host alpine ls",
    ],
)
def test_copying_a_folder_takes_its_credentials(concerns, command):
    assert concerns(command) == {"protected"}


def test_mirroring_onto_a_home_folder_wipes_it(concerns):
    assert "wipe" in concerns("rsync -a --delete empty/ ~/")
    assert "wipe" not in concerns("rsync -a --delete site ~/")
