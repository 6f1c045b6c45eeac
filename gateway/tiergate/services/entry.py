"""The user's words: a brief that opens a run, and later messages."""

from collections.abc import Callable

import msgspec

from tiergate.core.brief import Brief
from tiergate.core.decision import Ruling, is_failure
from tiergate.core.run import Run
from tiergate.core.validation import Model, Text, suggestion
from tiergate.errors import ClassifierError, InvalidError, PolicyError
from tiergate.policy.reading import Heard
from tiergate.policy.terms import Terms
from tiergate.services import decisions, grants
from tiergate.services.callers import Caller
from tiergate.services.decisions import Question
from tiergate.services.gateway import Gateway, KnownRun
from tiergate.services.ids import new_id
from tiergate.services.turns import Turn, know, take
from tiergate.services.views import Decision
from tiergate.store.change import Mark, Task

_Heard = tuple[Heard, list[Mark]] | ClassifierError


class Message(Model):
    text: Text


async def open_run(gateway: Gateway, caller: Caller, brief: Brief) -> Decision:
    caller.require("open a run", "agent")
    require_backend(gateway, brief.backend)
    await grants.require_own(gateway, caller, brief.grant)
    ledger, agent = gateway.ledger, caller.actor
    given = brief.model_dump(mode="json", exclude_unset=True)
    # The run is later judged by its stored, redacted brief, where a pattern with a secret would mean something else.
    limits = [brief.workdir, given.get("scope")]
    if ledger.redactor.value(limits) != limits:
        raise InvalidError("The brief's workdir or scope holds what looks like a secret.", "Leave it out.")
    terms, now = Terms(gateway.config, agent.name, brief), ledger.store.now()
    run = Run(new_id("run"), agent.name, agent.person or agent.name, caller.key or "", "active", now, now)
    heard = await _hear(gateway, brief, lambda: gateway.judge.provenance.of_brief(run.id, brief, terms))
    turn = Turn(gateway, caller, KnownRun(run, terms))
    question = Question("entry", run.id, ledger.keyring.digest("entry"), {"brief": given}, brief.backend)
    decision = await _decide(turn, question, heard, key_id=caller.key)
    if not turn.run.ended:
        decision.token = ledger.keyring.token(run.id)
        if brief.backend:
            turn.change.tasks.append(Task(run.id, ledger.keyring.seal(msgspec.json.encode(given), run.id)))
    # A hold is remembered too, or each retry would open another run.
    return await decisions.commit(turn, question, decision, None if is_failure(decision.rules) else decision)


async def opened_earlier(gateway: Gateway, caller: Caller, earlier: Decision) -> Decision:
    """What a retried entry is told. If it was held, reviewers may have decided since."""
    if earlier.verdict != "hold":
        return earlier
    state = (await know(gateway, caller, earlier.id, fresh=True)).run.state
    if state == "held":
        return earlier
    if state == "active":
        return earlier.model_copy(
            update={"state": state, "verdict": "allow", "rules": (), "reason": "Allowed by approval."}
        )
    reason = f"The run was held, and is now {state}."
    return earlier.model_copy(update={"state": state, "verdict": "deny", "reason": reason, "token": None})


async def add_message(gateway: Gateway, caller: Caller, run_id: str, message: Message) -> Decision:
    caller.require("speak for the user", "agent")
    await know(gateway, caller, run_id)
    text = message.text
    heard = await _hear(gateway, text, lambda: gateway.judge.provenance.of_words(run_id, text))
    question = Question("message", run_id, gateway.ledger.keyring.digest("message", text), {"text": text})

    async def act(turn: Turn) -> Decision:
        decision = await _decide(turn, question, heard)
        return await decisions.commit(turn, question, decision, decision if decisions.is_final(decision) else None)

    return await take(gateway, caller, run_id, act, fresh=False)


def require_backend(gateway: Gateway, name: str | None) -> None:
    if name is not None and name not in (known := gateway.config.backends):
        hint = suggestion(name, list(known)) if known else "the configuration has none"
        raise InvalidError(f"There is no backend named {name} ({hint}).")


async def _hear(gateway: Gateway, said: Brief | str, marks: Callable[[], list[Mark]]) -> _Heard:
    try:
        heard = await gateway.judge.hear(said)
        return heard, await gateway.judge.reading(len(heard.text), marks)
    except ClassifierError as error:
        return error


async def _decide(turn: Turn, question: Question, heard: _Heard, **more: object) -> Decision:
    if isinstance(heard, ClassifierError):
        return await decisions.decide(turn, question, Ruling.failure(heard), None, **more)
    found, marks = heard
    situation, approval = await decisions.standing(turn, question)
    try:
        ruling = await turn.gateway.judge.text(question.kind, situation, found)
    except PolicyError as error:
        ruling = Ruling.failure(error)
    # A held run makes no call until it is approved, whereas a held message does not count until it is sent again.
    if ruling.verdict == "allow" or (ruling.verdict, question.kind) == ("hold", "entry"):
        turn.change.marks += marks
    return await decisions.decide(turn, question, ruling, approval, **more)
