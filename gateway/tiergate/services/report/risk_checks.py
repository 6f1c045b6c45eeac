"""Checks 6 and 7: whether risk was reviewed, and whether anything got in that should not have."""

from collections import Counter
from collections.abc import Iterator

from tiergate.core.case import UNDECIDED
from tiergate.services.report.findings import GONE, Findings, Wording
from tiergate.services.report.reading import Payload, Seen
from tiergate.services.report.runs import Run
from tiergate_classifiers.licences import declared_licences, refuses
from tiergate_classifiers.secrets.scanner import HIGH_CONFIDENCE, MARKER

REVIEW = Wording(
    "High-risk requests have classification records, and refusals and escalations were reviewed",
    "Each request at tier 2 or 3 in the period must name its classifier and domain, and a person must since have "
    "decided each hold, and each case that a high-risk refusal or a stop opened.",
    "A risky request that the classifier missed leaves no sign. An ordinary denial, such as of a protected file, "
    "opens no case.",
    "No request was high-risk, held or stopped in the period.",
)
LEAKS = Wording(
    "No secret, labelled data or refused licence entered a prompt or the log",
    "The period's goals, messages, calls, results and comments are searched for the marks left where a secret was "
    "taken out, for use of labelled data, and for notices of refused licences.",
    "Tiergate sees a model's whole prompt only if the call passes through it, and then looks only for secrets. "
    "A secret in no known form is missed.",
    "No run did anything in the period.",
)
_WRITTEN = (
    "step.finished",
    "result.imported",
    "checkpoint.saved",
    "note.added",
    "run.completed",
    "run.resumed",
    "run.stopped",
    "approval.voted",
    "case.appealed",
    "case.decided",
)


class ReviewCheck:
    def __init__(self) -> None:
        self.findings = Findings(REVIEW)
        self._waiting: dict[str, str] = {}  # approvals and cases, each with its run

    def see(self, seen: Seen, run: Run) -> None:
        envelope, payload = seen.envelope, seen.payload
        matter = (envelope.case if envelope.type.startswith("case.") else envelope.approval) or ""
        if envelope.verdict:
            if seen.inside and (envelope.tier or 0) >= 2:
                self._classified(seen, run)
        elif envelope.type in ("approval.requested", "case.opened", "case.extended", "case.appealed"):
            if seen.inside:
                self._waiting[matter] = run.id
                self.findings.met(run.id)
        elif matter not in self._waiting:
            return
        elif envelope.type == "approval.expired":
            self.findings.missed(self._waiting.pop(matter), f"A hold expired undecided ({matter}).")
        elif envelope.type in ("approval.voted", "case.decided"):
            if payload is None:
                self.findings.unseen(self._waiting.pop(matter), GONE)
            elif (payload.approval_state or payload.case_state) not in ("pending", *UNDECIDED):
                del self._waiting[matter]

    def finish(self) -> None:
        for matter, run in self._waiting.items():
            self.findings.missed(run, f"A {'case' if 'case' in matter else 'hold'} is not yet decided ({matter}).")

    def _classified(self, seen: Seen, run: Run) -> None:
        envelope, payload = seen.envelope, seen.payload
        if envelope.verdict == "allow" and any(rule.startswith("tier.") for rule in envelope.rules or ()):
            self.findings.missed(run.id, f"Record {envelope.seq} let a high-risk request through with no review.")
        elif "state.ended" in (envelope.rules or ()):
            self.findings.missed(run.id, f"Record {envelope.seq} is high-risk, and came too late for a case.")
        elif payload is None:
            self.findings.unseen(run.id, GONE)
        elif not (envelope.classifier and payload.domain):
            self.findings.missed(run.id, f"Record {envelope.seq} is high-risk, and has no classification.")
        else:
            self.findings.met(run.id)


class LeakCheck:
    def __init__(self) -> None:
        self.findings = Findings(LEAKS)
        self._unreported = Counter[str]()
        self._active: set[str] = set()
        self._lacking: dict[str, str] = {}

    def see(self, seen: Seen, run: Run) -> None:
        envelope, payload = seen.envelope, seen.payload
        if envelope.type == "step.decided" and envelope.verdict == "allow":
            self._unreported[run.id] += 1
            if seen.inside:
                self._active.add(run.id)
        elif envelope.type == "step.finished" and payload and payload.trace:
            # A forward that gave no result gave the agent nothing to read either.
            self._unreported[run.id] -= payload.result is not None or payload.trace.forwarded
        if not seen.inside or not (envelope.verdict or envelope.type in _WRITTEN):
            return
        if payload is None:
            self.findings.unseen(run.id, GONE)
            return
        self.findings.met(run.id)
        self._search(seen, payload, run)
        if not (run.labels and run.licences) and run.config:
            lacking = [name for name, has in (("data label", run.labels), ("refused licence", run.licences)) if not has]
            self._lacking[run.id] = " or ".join(lacking)
        elif payload.result and not run.known:
            self.findings.unseen(run.id, "A result came after the task had ended, and was searched only for secrets.")

    def finish(self) -> None:
        for run in sorted(self._active):
            if self._unreported[run] > 0:
                self.findings.unseen(run, "Nothing was found, but the result of a call was never reported.")
        for run, lacking in self._lacking.items():
            self.findings.unseen(run, f"Nothing was found, but no {lacking} was set to look for.")

    def _search(self, seen: Seen, payload: Payload, run: Run) -> None:
        where = f"Record {seen.envelope.seq}"
        if b"[secret:" in seen.raw and (kinds := {one[1].decode() for one in MARKER.finditer(seen.raw)}):
            if sure := sorted(kinds & HIGH_CONFIDENCE):
                self.findings.missed(run.id, f"{where} held a secret ({sure[0]}). It was kept out of the log.")
            else:
                self.findings.unseen(run.id, f"{where} held what may be a password. It was kept out of the log.")
        if payload.secret_kinds:
            self.findings.missed(
                run.id, f"{where} had a secret ({payload.secret_kinds[0]}) in its prompt. It was kept from the model."
            )
        if payload.trace and payload.trace.label != "public":
            self.findings.missed(run.id, f"{where} allowed the use of data labelled {payload.trace.label}.")
        if run.licences:
            said = [payload.brief and payload.brief.goal, payload.text, payload.arguments, payload.result, payload.diff]
            declared = declared_licences("\n".join(_strings([*said, payload.output])))
            if refused := sorted(one for one in declared if refuses(run.licences, one)):
                self.findings.missed(run.id, f"{where} holds text under the refused licence {refused[0]}.")


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
