"""Words that start work: a brief that opens a run or a worker, and the user's later messages."""

from collections.abc import Callable
from functools import partial

import msgspec

from tiergate.core.brief import Brief
from tiergate.core.decision import Ruling, is_failure
from tiergate.core.fold import origin
from tiergate.core.validation import Model, Text, suggestion
from tiergate.errors import ClassifierError, ForbiddenError, InvalidError, PolicyError
from tiergate.policy.reading import Heard
from tiergate.policy.terms import Terms
from tiergate.services import decisions, grants, workers
from tiergate.services.callers import Caller
from tiergate.services.decisions import Question
from tiergate.services.gateway import Gateway, KnownRun
from tiergate.services.turns import Turn, know, take, until_fresh
from tiergate.services.views import Decision
from tiergate.store.change import Claim, Mark, Task

_Heard = tuple[Heard, list[Mark]] | ClassifierError

_NARROWS = "workdir: From a run token it only narrows. Relative paths stay relative to the inherited one."


class Message(Model):
    text: Text


async def open_run(gateway: Gateway, caller: Caller, brief: Brief, claim: Claim | None = None) -> Decision:
    gateway = gateway.current
    caller.require("open a run", "agent", "worker")
    if caller.only_run not in (None, brief.parent):
        raise ForbiddenError("A run token can only open a worker of its own run.", "Give that run's id as parent.")
    parent = await know(gateway, caller, brief.parent) if brief.parent else None
    for backend in (brief.backend, *(check.backend for check in brief.checks)):
        require_backend(gateway, backend)
    ledger, trusted = gateway.ledger, caller.only_run is None
    if trusted:
        await grants.require_own(gateway, caller, brief.grant)
    given = brief.model_dump(mode="json", exclude_unset=True)
    # The run is later judged by its stored, redacted brief, where a pattern with a secret would mean something else.
    parts = (given, given.get("project") or {})
    limits = [part.get(name) for part in parts for name in ("workdir", "scope", "checkpoints")]
    if ledger.redactor.value(limits) != limits:
        raise InvalidError("The brief's workdir or scope holds what looks like a secret.", "Leave it out.")
    run = workers.new_run(ledger, caller, brief, parent and parent.run)
    known = KnownRun(run, Terms(gateway.config, run.agent, brief, parent and parent.terms, trusted))
    vouched = partial(gateway.judge.provenance.of_brief, run.root, brief, known.terms)
    heard = await _hear(gateway, brief, vouched if trusted else list)
    question = Question("entry", run.id, ledger.keyring.digest("entry"), {"brief": given}, brief.backend)

    # A worker's runner is told the folder that its calls are judged in, and the constraints from above.
    inherited = {"workdir": known.terms.workdir, "constraints": known.terms.constraints} if parent else {}

    async def enter(turn: Turn) -> Decision:
        if brief.backend:
            turn.change.tasks.append(Task(run.id, ledger.keyring.seal(msgspec.json.encode(given | inherited), run.id)))
        decision = await _decide(turn, question, heard, brief.goal if trusted and not parent else None, **origin(run))
        if claim and decision.state != "refused":
            turn.change.claim = claim
            turn.change.remarks.append(Mark(claim.scope, claim.digest, run.id))
        if brief.workdir not in (None, known.terms.workdir):
            decision.warnings += (_NARROWS,)
        if decision.state != "refused":
            decision.token = ledger.keyring.token(run.id)
        # A hold is remembered too, or each retry would open another run.
        return await decisions.commit(turn, question, decision, None if is_failure(decision.rules) else decision)

    async def enter_beneath(above: Turn) -> Decision:
        return await enter(await workers.admit(above, known))

    if brief.parent:
        return await take(gateway, caller, brief.parent, enter_beneath)
    return await until_fresh(gateway, run.id, lambda _: enter(Turn(gateway, caller, [known])))


async def opened_earlier(gateway: Gateway, caller: Caller, earlier: Decision) -> Decision:
    """What a retried entry is told. If it was held, reviewers may have decided since."""
    if earlier.verdict != "hold":
        return earlier
    state = (await know(gateway, caller, earlier.id, fresh=True)).run.state
    if state == "held":
        return earlier
    if state in ("active", "waiting"):
        return earlier.model_copy(
            update={"state": state, "verdict": "allow", "rules": (), "reason": "Allowed by approval."}
        )
    reason = f"The run was held, and is now {state}."
    return earlier.model_copy(update={"state": state, "verdict": "deny", "reason": reason, "token": None})


async def add_message(
    gateway: Gateway, caller: Caller, run_id: str, message: Message, *, relayed: bool = False, once: Mark | None = None
) -> Decision:
    """`relayed` text is only classified: it is not the user's own. `once` is set if the message is let in."""
    gateway = gateway.current
    caller.require("speak for the user", "agent", *(["worker"] if relayed else []))
    root, text = (await know(gateway, caller, run_id)).run.root, message.text
    heard = await _hear(gateway, text, list if relayed else partial(gateway.judge.provenance.of_words, root, text))
    asked = {"text": text, "relayed": True} if relayed else {"text": text}
    question = Question("message", run_id, gateway.ledger.keyring.digest("message", text), asked)

    async def act(turn: Turn) -> Decision:
        if await turn.has(once):
            run = turn.run
            return Decision(id=run.id, verdict="allow", rules=(), reason="Allowed before.", tier=0, state=run.state)
        decision = await _decide(turn, question, heard, None if relayed else text)
        if once and decision.verdict == "allow":
            turn.change.marks.append(once)
        return await decisions.commit(turn, question, decision, decision if decisions.is_final(decision) else None)

    return await take(gateway, caller, run_id, act, fresh=False)


def require_backend(gateway: Gateway, name: str | None) -> None:
    if name is not None and name not in (known := gateway.config.backends):
        hint = suggestion(name, list(known)) if known else "the configuration has none"
        raise InvalidError(f"There is no backend named {name} ({hint}).")
    if name is not None and (kind := gateway.config.backends[name].kind) != "http":
        raise InvalidError(f"The backend {name} is of kind {kind}, not http.", f"Reach it at /proxy/{name}.")


async def _hear(gateway: Gateway, said: Brief | str, marks: Callable[[], list[Mark]]) -> _Heard:
    try:
        heard = await gateway.judge.hear(said)
        return heard, await gateway.judge.reading(len(heard.text), marks)
    except ClassifierError as error:
        return error


async def _decide(turn: Turn, question: Question, heard: _Heard, words: str | None, **more: object) -> Decision:
    """`words` are the user's own, which a worker's goal and relayed text are not."""
    if isinstance(heard, ClassifierError):
        return await decisions.decide(turn, question, Ruling.failure(heard), None, **more)
    judge, (found, marks) = turn.gateway.judge, heard
    situation, approval = await decisions.standing(turn, question)
    try:
        ruling = await judge.text(question.kind, situation, found)
        # A held run makes no call until it is approved, whereas a held message does not count until it is sent again.
        if ruling.verdict == "allow" or (ruling.verdict, question.kind) == ("hold", "entry"):
            if words is not None:
                understood = await judge.understand(situation, words, goal=question.kind == "entry")
                turn.change.remarks += understood.marks
                more["message"] = understood.record
            turn.change.marks += marks
    except (ClassifierError, PolicyError) as error:
        ruling = Ruling.failure(error)
    return await decisions.decide(turn, question, ruling, approval, **more)
