"""Where a single value goes when it is handed to a program."""

import re

from tiergate_classifiers.calls.facts import HostUse, SecretUse
from tiergate_classifiers.calls.hosts import is_loopback
from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call, host_of
from tiergate_classifiers.calls.shell.files import URL, name_of
from tiergate_classifiers.calls.shell.taint.environment import is_credential
from tiergate_classifiers.calls.shell.taint.ledger import Secret
from tiergate_classifiers.secrets import is_foreign, names_issuer

WEB_CLIENTS = word_set("curl wget wget2 http https xh xhs httpie aria2c grpcurl websocat nc ncat netcat")
_VERBOSE = ("-v", "--verbose", "--trace", "--trace-ascii", "--debug", "--libcurl", "--offline")
_MESSAGES = ("-m", "--message", "-b", "--body", "--title", "--notes")
_AUTHENTICATES = re.compile(r"[\w-]*(?:auth|key|token|cookie)[\w-]*:|--?(?:u|user|auth|oauth2-bearer)\b", re.IGNORECASE)
# A project's own secrets, which no web service asks for.
_PROJECTS_OWN = re.compile(
    r"(?:\A|_)(?:DB|DATABASE|POSTGRES|PG|MYSQL|MONGO|REDIS|SMTP)|(?:JWT|SESSION|AUTH|COOKIE)_SECRET"
    r"|(?:PRIVATE|SIGNING|ENCRYPTION|MASTER|\ASECRET)_KEY"
)
_LOCAL_ENDINGS = (".internal", ".local", ".test")
_REGISTRY = re.compile(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?")


def hand_on(call: Call, args: Arguments, hosts: list[HostUse]) -> None:
    """Judge the secrets among the words and the input of a program, which has contacted these hosts."""
    ledger, words = call.report.ledger, call.words
    program = name_of(words[0])
    if program not in WEB_CLIENTS:
        registries = filter(_REGISTRY.fullmatch, args.operands[-1:]) if "login" in words[1:3] else ()
        hosts = [host_of(registry, "send") for registry in registries]
    for before, word in zip(words, [*words[1:], call.stdin or ""], strict=True):
        for secret in ledger.within(word):
            quoted = program in ("git", "gh", "glab") and (before in _MESSAGES or word.startswith("body="))
            if not secret.name or quoted or (program in WEB_CLIENTS and args.has(*_VERBOSE) and _is_guarded(secret)):
                ledger.expose(ledger.mark(secret))
            if quoted and _is_guarded(secret) and call.report.is_new(posted := SecretUse(secret.name, "*")):
                call.report.facts.secrets.append(posted)
            call.report.spend(len(word) // 4 + 20 * len(hosts))
            authenticates = bool(_AUTHENTICATES.match(word) or _AUTHENTICATES.match(before))
            for use in [host_of(word, "send")] if URL.match(word) else hosts:
                _send(call, secret, use.host, authenticates)


def _is_guarded(secret: Secret) -> bool:
    return " " in secret.name or is_credential(secret.name.upper())


def _send(call: Call, secret: Secret, host: str, authenticates: bool) -> None:
    report, name = call.report, secret.name
    if host == "*":
        if " " in name and names_issuer(name):  # a login's token is for one service, and this may be any
            report.ledger.expose(report.ledger.mark(secret))
        return
    if not _is_guarded(secret) or is_loopback(host) or host.endswith(_LOCAL_ENDINGS) or re.fullmatch(r"[a-z_-]+", host):
        return
    if is_foreign(name, host):
        if report.is_new(use := SecretUse(name, host)):
            report.facts.secrets.append(use)
    elif names_issuer(name) or authenticates or not _PROJECTS_OWN.search(name.upper()):
        return
    report.ledger.expose(report.ledger.mark(secret))
