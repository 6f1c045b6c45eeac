"""What the classifiers make of one call. It is worked out before the run's turn, and again if its notes bear on it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from tiergate.core.action import Call, Offer, Workspace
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
from tiergate_classifiers.licences import declared_licences, refuses
from tiergate_classifiers.loss.deletes import losses
from tiergate_classifiers.results import Target, targets
from tiergate_classifiers.secrets import Redactor
from tiergate_classifiers.text import Classification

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
    licences: list[str]
    targets: list[Target]
    tier: int  # of its actions
    tier_domain: str
    offer: Offer | None
    heard: tuple[Heard, ...] = ()  # the text in its arguments that was worth classifying

    @property
    def changed(self) -> bool:
        """Its tool is no longer the one that was pinned."""
        return bool(self.offer and self.offer.change)

    @property
    def is_check(self) -> bool:
        """A check that a worker wrote for itself loosens nothing."""
        return any(check.trusted for check in self.checks)


def read(
    call: Call, size: int, longest: int, terms: Terms, redactor: Redactor, offer: Offer | None, notes: Mapping[str, str]
) -> Reading:
    """`notes` are those that the run's earlier calls have left."""
    command = None

    def vet(text: str) -> None:
        nonlocal command
        if len(text.encode()) > longest:
            raise TooLargeError(f"The shell command is over {longest} bytes.", "The setting is limits.command.")
        command = text

    context = replace(terms.context, annotations=offer.hints) if offer else terms.context
    if call.workspace or notes:
        context = _informed(context, call, notes)
    facts = read_call(call.tool, call.arguments, context, vet)
    facts.effects = losses(facts, terms.workdir)
    note_merges(facts, terms.workdir)
    tools = terms.tiered(call.tool)
    facts.restricted += of_tools(call, tools)
    tiers = [*((tool.tier, tool.domain) for tool in tools), *((2, work.domain) for work in facts.restricted)]
    tier, domain = max(tiers, default=(0, "other"))
    outlets = _outlets(call.tool, facts)
    declared = {one for text in facts.written for one in declared_licences(text)} if terms.refused_licences else ()
    return Reading(
        call=call,
        size=size,
        facts=facts,
        checks=matching(call, command, terms.all_checks, terms.workdir, redactor),
        outlets=outlets,
        secrets=redactor.kinds(call.arguments) if outlets else [],
        licences=sorted(one for one in declared if refuses(terms.refused_licences, one)),
        targets=targets(call.tool, call.arguments, facts),
        tier=tier,
        tier_domain=domain,
        offer=offer,
    )


def _informed(context: Context, call: Call, notes: Mapping[str, str]) -> Context:
    """The caller has seen the disk, so its word goes before the run's memory."""
    workspace = call.workspace or Workspace()
    if workspace.branch:
        named = (value for key, value in call.arguments.items() if fold_key(key) in FOLDER_KEYS)
        folder = normalise(next((one for one in named if isinstance(one, str)), "."), context.workdir)
        branch = "" if workspace.branch == "HEAD" else workspace.branch
        notes = {**notes, head_key(checkout_of(folder, context.workdir)): branch}
    return replace(context, notes=notes, scripts=workspace.scripts)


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
