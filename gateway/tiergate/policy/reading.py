"""What the classifiers make of one call. It is worked out before the run's turn, and again if its notes bear on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from tiergate.core.action import Call, Offer
from tiergate.core.brief import Brief
from tiergate.errors import TooLargeError
from tiergate.policy.checks import Required, matching
from tiergate.policy.terms import Terms
from tiergate.policy.tiers import of_tools
from tiergate_classifiers.calls import read_call, texts_of
from tiergate_classifiers.calls.checkouts import checkout_of, head_key, note_merges
from tiergate_classifiers.calls.command_tools import FOLDER_KEYS
from tiergate_classifiers.calls.facts import Context, Facts
from tiergate_classifiers.calls.hosts import is_loopback
from tiergate_classifiers.calls.names import fold_key
from tiergate_classifiers.calls.paths import normalise
from tiergate_classifiers.calls.pushes import pushed_branch
from tiergate_classifiers.calls.scripts.notes import key_of
from tiergate_classifiers.licences import declared_licences, refuses
from tiergate_classifiers.loss.deletes import losses
from tiergate_classifiers.results import Target, targets
from tiergate_classifiers.secrets import Redactor
from tiergate_classifiers.text import Classification

_SCRIPT = key_of("")
# A header, a user option or a URL's user part, up to the end of its value.
_AUTHENTICATION = re.compile(
    r"""(?i)(?:authorization|api-?key|-token)['"]?:\s?['"]?(?:(?:bearer|token|basic|bot) )?[^\s'"]++"""
    r"""|(?<!\S)(?:-u|--user)[ =]?['"]?[^\s'"]++|://[^\s/@]{1,400}+@"""
)
_SENDING = ("send", "upload", "push", "publish", "deploy")


class Heard(NamedTuple):
    text: str
    found: Classification
    code: bool = False  # from a command or a file


@dataclass(frozen=True, slots=True)
class Reading:
    call: Call
    size: int  # of its arguments, in bytes
    facts: Facts
    checks: list[Required]  # those that the call is, of this run or one above it
    outlets: dict[str, bool]  # each host or tool that the arguments go to, and whether that is more than a fetch
    secrets: list[str]
    issued: bool  # they only authenticate the call, and so may go to their issuer
    licences: list[str]
    targets: list[Target]
    tier: int  # of its actions
    tier_domain: str
    offer: Offer | None
    learnt: tuple[str, ...] = ()  # what the run's notes and the caller's facts add to the call's consequences
    heard: tuple[Heard, ...] = ()  # the text in its arguments that was worth classifying

    @property
    def changed(self) -> bool:
        """Its tool is no longer the one that was pinned."""
        return bool(self.offer and self.offer.change)

    @property
    def is_check(self) -> bool:
        """A check that a worker wrote for itself loosens nothing."""
        return any(check.trusted for check in self.checks)


class Known(NamedTuple):
    """What is known beyond the call. Scripts are redacted, since reasons quote them."""

    notes: Mapping[str, str] = {}
    scripts: Mapping[str, str] = {}


def read(
    call: Call,
    size: int,
    longest: int,
    terms: Terms,
    redactor: Redactor,
    offer: Offer | None,
    known: Known | None = None,
) -> Reading:
    command = None

    def vet(text: str) -> None:
        nonlocal command
        if len(text.encode()) > longest:
            raise TooLargeError(f"The shell command is over {longest} bytes.", "The setting is limits.command.")
        command = text

    context = replace(terms.context, annotations=offer.hints) if offer else terms.context
    if known:
        context = replace(context, notes=known.notes, scripts=known.scripts)
    facts = read_call(call.tool, call.arguments, context, vet)
    facts.effects = losses(facts, terms.workdir)
    note_merges(facts, terms.workdir)
    if any(note and key.startswith(_SCRIPT) for key, note in facts.memory.left.items()):
        _note_secrets(call, facts, context, redactor)
    tools = terms.tiered(call.tool)
    facts.restricted += of_tools(call, tools)
    tiers = [*((tool.tier, tool.domain) for tool in tools), *((2, work.domain) for work in facts.restricted)]
    tier, domain = max(tiers, default=(0, "other"))
    outlets = _outlets(call.tool, facts)
    declared = {one for text in facts.written for one in declared_licences(text)} if terms.refused_licences else ()
    secrets = _secrets(call, facts, redactor) if outlets else []
    return Reading(
        call=call,
        size=size,
        facts=facts,
        checks=matching(call, command, terms.all_checks, terms.workdir, redactor),
        outlets=outlets,
        secrets=secrets,
        issued=bool(secrets) and not redactor.kinds(_AUTHENTICATION.sub("", f"{call.arguments} {context.scripts}")),
        licences=sorted(one for one in declared if refuses(terms.refused_licences, one)),
        targets=targets(call.tool, call.arguments, facts),
        tier=tier,
        tier_domain=domain,
        offer=offer,
    )


def consequences(facts: Facts) -> set[str]:
    """What a reviewer would weigh. The branch that is checked out counts only where it is the one pushed."""
    effects = (
        f"{one.kind} {one.detail} {pushed_branch(one.attributes)} {one.attributes.get('place')}"
        for one in facts.effects
        if one.kind != "opaque"
    )
    return {*effects, *(f"{use.access} {use.path}" for use in facts.paths if use.access in ("write", "delete"))}


def told_notes(call: Call, workdir: str | None) -> dict[str, str]:
    """The caller has seen the disk, so its word goes before the run's memory."""
    if not (call.workspace and (branch := call.workspace.branch)):
        return {}
    named = (value for key, value in call.arguments.items() if fold_key(key) in FOLDER_KEYS)
    folder = normalise(next((one for one in named if isinstance(one, str)), "."), workdir)
    return {head_key(checkout_of(folder, workdir)): "" if branch == "HEAD" else branch}


def _note_secrets(call: Call, facts: Facts, context: Context, redactor: Redactor) -> None:
    """A script's note is made from its redacted text. The kinds of secret that it held are noted beside it."""
    redacted, left = redactor.value(call.arguments), facts.memory.left
    scripts = [key for key in left if key.startswith(_SCRIPT)]
    if redacted == call.arguments:
        rewritten = {f"{_SCRIPT}{edit.path}" for edit in facts.edits if edit.old is None}
        left |= {f"secrets {key}": "" for key in scripts if key in rewritten}
        return
    safe = read_call(call.tool, redacted, context).memory.left
    left |= {key: safe.get(key, "") for key in scripts}
    if kinds := redactor.kinds(call.arguments):
        left |= {f"secrets {key}": " ".join(kinds) for key in scripts}


def _secrets(call: Call, facts: Facts, redactor: Redactor) -> list[str]:
    """The kinds of those in the call, and in the scripts that it runs."""
    memory = facts.memory
    run = [key for key in memory.wanted if key.startswith(_SCRIPT) and memory.known.get(key)]
    noted = {kind for key in run for kind in memory.recall(f"secrets {key}").split()}
    return sorted({*redactor.kinds([call.arguments, *facts.scripts.values()]), *noted})


def words_of(brief: Brief) -> str:
    """All that the brief says in words. A request is no safer for being called a constraint or a check."""
    parts = [brief, *filter(None, [brief.project])]
    checks = [check for part in parts for check in part.checks]
    calls = [{"command": check.command} for check in checks]
    remarks = [texts_of("bash", one, read_call("bash", one, Context())).code for one in calls]
    names = [name for name in (brief.subject, *(check.name for check in checks)) if name and name.count(" ") > 2]
    return "\n\n".join(
        filter(None, [brief.goal, *(text for part in parts for text in part.constraints), *names, *remarks])
    )


def _outlets(tool: str, facts: Facts) -> dict[str, bool]:
    outlets: dict[str, bool] = {}
    for use in facts.hosts:
        if not is_loopback(use.host):
            outlets[use.host] = outlets.get(use.host, False) or use.access == "send"
    for effect in facts.effects:
        # An upload's host is already an outlet. An undescribed tool that changes something does so who knows where.
        if effect.kind == "upload" and any(outlets.values()):
            continue
        if effect.kind in _SENDING or (effect.kind == "change" and not facts.described):
            outlets[tool] = True
    return outlets
