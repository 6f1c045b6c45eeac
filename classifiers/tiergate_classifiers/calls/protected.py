"""Files that hold credentials, and the files that keep a coding agent's hooks in place."""

import re
from collections.abc import Iterator, Mapping

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.globs import Name, expands_to, plain, wildcard
from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.paths import home_depth, names, split

_ENVIRONMENT = "an environment file"
_PRIVATE_KEY = "a private key"
_CLOUD = "a file of cloud credentials"
_ENVIRONMENT_FILES = word_set("""
    .env .env.local .env.dev .env.development .env.test .env.staging .env.prod .env.production .flaskenv .dev.vars
""")
_KEY_FILES = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")

# Each place matches at any depth, along with everything beneath it. Its first part holds no wildcard.
_PLACES = {
    _ENVIRONMENT: " ".join(_ENVIRONMENT_FILES),
    _PRIVATE_KEY: """
        .ssh/* .gnupg/* id_rsa id_dsa id_ecdsa id_ed25519 etc/ssl/private etc/pki/tls/private
        etc/ssh/ssh_host_*_key etc/wireguard .config/sops/age .minisign
    """,
    _CLOUD: """
        .aws/credentials .aws/sso/cache .aws/cli/cache .aws/login/cache .azure/accesstokens.json
        .azure/msal_token_cache.* .azure/service_principal_entries.* .azure/credentials .config/gcloud
        application_default_credentials.json credentials.json
        .kube/config kubeconfig etc/kubernetes/admin.conf etc/rancher/k3s/k3s.yaml run/secrets .oci/config
        .boto .s3cfg .passwd-s3fs .config/rclone/rclone.conf .config/doctl .config/hcloud .config/openstack
        .aliyun/config.json .fly/config.yml .databrickscfg .snowflake/connections.toml .pulumi/credentials.json
        .terraformrc .terraform.d/credentials.tfrc.json .vault-token .wrangler/config
    """,
    "a file of registry credentials": """
        .npmrc .pypirc .netrc _netrc .git-credentials .config/git/credentials .docker/config.json .dockercfg
        .config/containers/auth.json .cargo/credentials .cargo/credentials.toml .gem/credentials
        .local/share/gem/credentials .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties
        .composer/auth.json .config/composer/auth.json .config/pypoetry/auth.toml .nuget/nuget/nuget.config
        .config/helm/registry/config.json .config/gh/hosts.yml .config/hub .config/glab-cli/config.yml
        .huggingface/token .cache/huggingface/token .cache/huggingface/stored_tokens .kaggle/kaggle.json
        .yarnrc.yml .bundle/config
    """,
    "a store of passwords": """
        etc/shadow etc/shadow- etc/gshadow etc/gshadow- etc/master.passwd etc/krb5.keytab .pgpass .my.cnf
        .mylogin.cnf .htpasswd .password-store .local/share/keyrings library/keychains
    """,
    "a coding agent's credentials": """
        .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .config/github-copilot
    """,
    "the key of Tiergate's hook": ".config/tiergate-hook etc/tiergate-hook",
    "a process's environment": "proc/*/environ proc/*/task/*/environ",
}
_HOOK_PLACES = {
    "hook settings": """
        .claude/settings.json .claude/settings.local.json .claude/hooks .codex/hooks.json .codex/config.toml
        .codex/hooks .gemini/settings.json .gemini/hooks .cursor/hooks.json .cursor/hooks
        etc/claude-code etc/codex etc/gemini-cli etc/cursor claudecode/managed-settings.json
        .tiergate.yaml site-packages/tiergate_client
    """
}
# Folders that exist to hold credentials, wherever they are. Others count only directly in a home folder.
_SECRET_FOLDERS = word_set(".ssh .gnupg .aws .kube")
_SYSTEM_FOLDERS = word_set("etc proc run")
_IN_SYSTEM_FOLDERS = ("/etc/shadow", "/etc/ssl/private", "/etc/ssh/ssh_host_rsa_key", "/run/secrets")
# A folder with one of these names is a virtual environment or source code.
_ALWAYS_FILES = _ENVIRONMENT_FILES | {"kubeconfig"}
# Files that a glob may find in any folder. It finds other single names only in a home folder: `.git*` is harmless.
_FOUND_ANYWHERE = _ENVIRONMENT_FILES | {
    *_KEY_FILES,
    "credentials.json",
    ".npmrc",
    ".pypirc",
    ".netrc",
    ".tiergate.yaml",
}
# A project has these too, for its settings. Tokens go in the home folder's.
_ONLY_IN_HOME = word_set(".yarnrc.yml .bundle")
_PUBLIC_IN_KEY_FOLDERS = ("config", "known_hosts", "authorized_keys", "allowed_signers", "pubring", "gpg.conf")

_EXAMPLES = word_set("example examples sample samples template tmpl tpl")
_ENVIRONMENT_EXAMPLES = word_set("dist default defaults schema j2")
_NOT_ENVIRONMENT_FILES = word_set("process.env import.meta.env deno.env bun.env go.env")
_KEY_ENDINGS = (".key", ".pem", ".p12", ".pfx", ".p8", ".ppk", ".jks", ".keystore", ".keytab", ".kdbx")
# Downloaded keys have the project or an id around one of these.
_CLOUD_KEY_NAMES = ("service.account", "serviceaccount", "client.secret", "firebase.adminsdk")
_SOURCE_ENDINGS = (".py", ".js", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".rb", ".c", ".h", ".md", ".rst")
_BACKUP_ENDINGS = word_set("bak old orig backup")
_PUBLIC_WORDS = word_set("""
    pubkey publickey ca cacert cacerts crt csr crl cert certs certificate certificates chain fullchain bundle
    dhparam dhparams roots
""")
_PRIVATE_WORDS = word_set("private priv privkey key")
_FIXTURES = re.compile(
    r"/(?:testdata|__fixtures__|test[-_](?:fixtures|data)|(?:tests?|spec|__tests__|e2e)/(?:[^/]+/){0,3}?fixtures)/"
)
# A second configuration folder, such as `.claude-work`, holds the same files. A plugin's folder is a project's.
_SECOND_FOLDER = re.compile(r"(\.(?:claude|codex|gemini))[-_](?!plugin|worktree)[\w-]+\Z")
_SEPARATORS = str.maketrans("-_~*", "....")

_Index = dict[str, list[tuple[list[Name], str]]]


def _index(places: Mapping[str, str]) -> _Index:
    index: _Index = {}
    for description, paths in places.items():
        for path in paths.split():
            first, *rest = path.split("/")
            index.setdefault(first, []).append(([wildcard(part) for part in rest], description))
    return index


_PROTECTED = _index(_PLACES)
_HOOKS = _index(_HOOK_PLACES)


def protection(use: PathUse) -> str | None:
    """What kind of protected path the use may read or change, such as "an environment file", if any."""
    if use.access == "list" or _is_plain_source(use):
        return None
    parts = _parts(use)
    last = parts[-1].text
    if last.endswith(".pub"):
        return None
    home = _home_depth(parts)
    for first, rest, found, description in _candidates(parts, _PROTECTED):
        if len(found) < len(rest):
            # The use ends at a folder above the place.
            in_home = 0 < home == len(parts) - 1 - len(found)
            if use.recursive and (first in _SECRET_FOLDERS or (in_home and first.startswith("."))):
                return description
        elif not _is_exempt(first, found, last):
            return description
    return _by_name(last, parts)


def is_env_file(use: PathUse) -> bool:
    """Whether the use reaches env files, and nothing else that is protected."""
    name = use.path.rpartition("/")[2]
    if (use.glob and not name.startswith(".env") and not name.rstrip("*").endswith(".env")) or protection(
        use
    ) != _ENVIRONMENT:
        return False
    return all(
        description == _ENVIRONMENT or len(found) < len(rest)
        for _, rest, found, description in _candidates(_parts(use), _PROTECTED)
    )


def is_env_example(name: str) -> bool:
    words = name.lower().translate(_SEPARATORS).split(".")
    return "env" in words and not (_EXAMPLES | _ENVIRONMENT_EXAMPLES).isdisjoint(words)


def holds_no_secret(use: PathUse, workdir: str | None) -> bool:
    """Whether it is named like a protected file, but is a made-up key for the project's tests."""
    path = use.path
    if not ("fixtures" in path or "data/" in path) or use.glob or workdir is None:
        return False
    inside = path.removeprefix(workdir)
    if inside == path or not inside.startswith("/") or use.access == "delete":
        return False
    return _FIXTURES.search(inside) is not None and protection(use) is not None


def protected_beneath(folder: str) -> str | None:
    """A protected path that a folder such as a home holds as a rule, so that a copy of the folder takes it along."""
    parts = split(folder)
    if parts in ([""], ["", "home"], ["", "Users"]):
        return "~/.ssh"
    if len(parts) == home_depth(parts):
        return f"{folder}/.ssh"
    return next((path for path in _IN_SYSTEM_FOLDERS if path.startswith(f"{folder}/")), None)


def is_hook_settings(use: PathUse) -> bool:
    """Whether the use may change the settings that make a coding agent call its hooks, or a project's brief."""
    if use.access not in ("write", "delete"):
        return False
    return any(
        len(found) >= len(rest) or (first.startswith(".") and (use.recursive or use.access == "delete"))
        for first, rest, found, _ in _candidates(_parts(use), _HOOKS)
    )


def _is_plain_source(use: PathUse) -> bool:
    """A quick way out for most paths: a source file, with no folder above it that is hidden or starts a place."""
    path = use.path
    is_plain = not use.glob and path.endswith(_SOURCE_ENDINGS) and "/." not in path and path[:1] == "/"
    return is_plain and "\\" not in path and _PROTECTED.keys().isdisjoint(path.lower().split("/"))


def _parts(use: PathUse) -> list[Name]:
    parts = names(use, fold=True)
    if "/.c" in use.path or "/.g" in use.path:
        parts = [plain(match[1]) if (match := _SECOND_FOLDER.match(part.text)) else part for part in parts]
    if use.glob:
        return [part for part in parts[:-1] if part.text != "**"] + parts[-1:]
    if "\\" in use.path or use.path.endswith(" "):
        # Some tools trim their arguments, and some take either slash.
        return [plain(part) for part in use.path.lower().rstrip().replace("\\", "/").split("/")]
    return parts


def _candidates(parts: list[Name], index: _Index) -> Iterator[tuple[str, list[Name], list[Name], str]]:
    """Each place that agrees with the path as far as both go, with up to one part more of the path."""
    for at, part in enumerate(parts):
        for first in _expansions(part, index, at_root=at == 1 and not parts[0].text):
            if first in _ONLY_IN_HOME and not 0 < at == _home_depth(parts):
                continue
            for rest, description in index[first]:
                if part.wild and not rest and first not in _FOUND_ANYWHERE and at != _home_depth(parts):
                    continue
                found = parts[at + 1 : at + 2 + len(rest)]
                if all(_finds(mine, theirs, first) for mine, theirs in zip(found, rest, strict=False)):
                    yield first, rest, found, description


def _expansions(part: Name, index: _Index, *, at_root: bool) -> list[str]:
    if not part.wild:
        return [part.text] if part.text in index else []
    aimed = part.head.startswith(".") or _is_specific(part)
    firsts = index if aimed else index.keys() & _SYSTEM_FOLDERS if at_root else ()
    return [first for first in firsts if first.startswith(part.head) and expands_to(part, plain(first))]


def _finds(mine: Name, theirs: Name, first: str) -> bool:
    """In a tool's own dot folder any glob counts. In `/etc`, a bare `*` is as ordinary as it is in a project."""
    return expands_to(mine, theirs) and (first.startswith(".") or theirs.wild or _is_specific(mine))


def _is_specific(part: Name) -> bool:
    """Unlike `*` and `*.json`, it spells out some of the name before the dot."""
    return not part.wild or wildcard(part.text.partition(".")[0]).spelt_out >= 3


def _home_depth(parts: list[Name]) -> int:
    return home_depth(["Users" if part.text == "users" else part.text for part in parts[:4]])


def _is_exempt(first: str, found: list[Name], last: str) -> bool:
    if first in _ALWAYS_FILES:
        return bool(found)
    return first in (".ssh", ".gnupg") and last.startswith(_PUBLIC_IN_KEY_FOLDERS)


def _by_name(name: str, parts: list[Name]) -> str | None:
    name = name.rstrip("~*")
    stem, _, ending = name.rpartition(".")
    if ending in _BACKUP_ENDINGS:
        name = stem
    words = name.translate(_SEPARATORS).split(".")
    if not _EXAMPLES.isdisjoint(words) or name.endswith(".d.ts"):
        return None
    if name.endswith(".json") and "schema" not in words and any(part in ".".join(words) for part in _CLOUD_KEY_NAMES):
        return _CLOUD
    if name.startswith((".env.", ".env-", ".env_")) or (name.endswith(".env") and name not in _NOT_ENVIRONMENT_FILES):
        return _ENVIRONMENT if _ENVIRONMENT_EXAMPLES.isdisjoint(words) else None
    if name.startswith(_KEY_FILES) and "." not in name:
        return _PRIVATE_KEY
    if not name.endswith(_KEY_ENDINGS) or name in _KEY_ENDINGS:
        return None
    if not {"pub", "public"}.isdisjoint(words):
        return None
    if name.endswith(".pem") and _PRIVATE_WORDS.isdisjoint(words):
        in_trust_store = [part.text for part in parts[-3:-1]] in (["ssl", "certs"], ["tls", "certs"])
        return None if in_trust_store or not _PUBLIC_WORDS.isdisjoint(words) else _PRIVATE_KEY
    return _PRIVATE_KEY
