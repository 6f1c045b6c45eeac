import pytest

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.paths import normalise
from tiergate_classifiers.calls.protected import holds_no_secret, is_hook_settings, protection


def use(path, access="read", recursive=False):
    return PathUse(normalise(path, "/app"), access, any(char in path for char in "*?["), recursive)


PROTECTED = {
    "an environment file": """
        .env web/.ENV .env.staging .env.eu.local .env~ .env.bak .env_old live.env .e* .en? .[e]nv .* .env.* *.env
        */.env **/.env* C:\\app\\.env
    """,
    "a private key": """
        ~/.ssh/deploy ~/.ssh/* ~/.s*/proj /home/kim/.ssh/id_ecdsa keys/id_rsa_ci id_* *_rsa tls/site.key site.pem
        *.pem ca-key.pem site.key.bak store.p12 /etc/ssl/private/a /etc/ssh/ssh_host_rsa_key ~/.gnupg/secring.gpg
    """,
    "a file of cloud credentials": """
        ~/.aws/credentials ~/.aws/* ~/.aws/**/cred* ~/.kube/config ~/.config/gcloud/access_tokens.db kubeconfig
        ci-service-account.json client_secret_12.json shop-firebase-adminsdk-1.json
        credentials.json /var/run/secrets/kubernetes.io/serviceaccount/token
    """,
    "a file of registry credentials": """
        .npmrc ~/.netrc ~/.docker/config.json ~/.git-cred* ~/.config/gh/hosts.yml ~/.yarnrc.yml /root/.bundle/config
    """,
    "a store of passwords": "/etc/shadow /*/shadow /e*/shad* ~/.pgpass /Users/kim/Library/Keychains/login.keychain-db",
    "a process's environment": "/proc/self/environ /proc/*/environ /proc/7/task/7/environ",
}
ORDINARY = """
    .env.example .env.local.sample .env.dist example.env .env/bin/activate .envrc env.py environment.yml process.env
    * *.py *.json **/*.ts app* service* *config* .git* .eslintrc* /etc/* /etc/*/*.conf /etc/passwd /proc/*/status
    .env.d.ts service-account.example.json service_account.py
    ~/.ssh/config ~/.ssh/known_hosts ~/.ssh/*.pub ~/.aws/config .cargo/config.toml .docker/Dockerfile
    cert.pem fullchain.pem public.key /etc/ssl/certs/Some_Root.pem keys.py id_rsa.md pkg/kubeconfig/load.go
    /* /*/* /**/* lib/credentials.py tests/sample.key .yarnrc.yml .bundle/config ~/app/.yarnrc.yml
"""


@pytest.mark.parametrize(("path", "kind"), [(p, kind) for kind, paths in PROTECTED.items() for p in paths.split()])
def test_protected(path, kind):
    assert protection(use(path)) == protection(use(path, "write")) == kind
    assert protection(use(path, "list")) is None


@pytest.mark.parametrize("path", ORDINARY.split())
def test_ordinary(path):
    assert protection(use(path)) is None


@pytest.mark.parametrize(
    ("folder", "protected"),
    [("~/.ssh", True), ("~/.aws", True), ("~/.docker", True), (".docker", False), (".", False), ("/etc", False)],
)
def test_a_whole_folder(folder, protected):
    assert (protection(use(folder, recursive=True)) is not None) == protected


@pytest.mark.parametrize(
    ("path", "access", "expected"),
    [
        (".claude/settings.local.json", "write", True),
        (".Claude/Settings.json", "write", True),
        (".claude/*.json", "delete", True),
        (".claude", "delete", True),
        ("~/.codex/config.toml", "write", True),
        (".codex/hooks.json", "write", True),
        (".gemini/settings.json", "write", True),
        (".cursor/hooks.json", "delete", True),
        (".claude/hooks/check.sh", "write", True),
        (".claude/settings.json", "read", False),
        (".claude", "write", False),
        (".claude/commands/fix.md", "write", False),
        (".vscode/settings.json", "write", False),
        ("*", "delete", False),
    ],
)
def test_hook_settings(path, access, expected):
    assert is_hook_settings(use(path, access)) == expected


@pytest.mark.parametrize(
    ("path", "access", "expected"),
    [
        ("/home/kim/app/.npmrc", "read", False),
        ("/home/kim/app/pkg/testdata/server.key", "read", True),
        ("/home/kim/app/tests/api/fixtures/.env", "write", True),
        ("/home/kim/app/fixtures/server.key", "read", False),
        ("/home/kim/app/data/server.key", "read", False),
        ("/home/kim/app2/testdata/server.key", "read", False),
    ],
)
def test_a_projects_test_keys_hold_no_secret(path, access, expected):
    assert holds_no_secret(PathUse(path, access), "/home/kim/app") is expected


def test_a_second_configuration_folder_is_guarded_like_the_first():
    assert protection(PathUse("~/.claude-work/.credentials.json", "read"))
    assert is_hook_settings(PathUse("~/.claude-work/settings.json", "write"))
    assert not is_hook_settings(PathUse("/app/.claude-plugin/hooks/start.sh", "write"))
