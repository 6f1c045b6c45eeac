"""Facts, then policy. The server, `replay` and `check` all judge here, and nothing here stores anything."""

import dataclasses
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from hashlib import sha256
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from tiergate.audit.records import Digests
from tiergate.config.setup import Setup
from tiergate.core.action import Call, ModelCall, Offer
from tiergate.core.brief import Brief
from tiergate.core.budget import Capped
from tiergate.core.decision import Kind, Ruling
from tiergate.core.trace import Reservation
from tiergate.core.workers import failed_task
from tiergate.errors import ClassifierError, TiergateError
from tiergate.policy import document, standing, team_rules
from tiergate.policy.describe import describe_model
from tiergate.policy.own_places import OwnPlaces
from tiergate.policy.panels import routed
from tiergate.policy.reading import Heard, Known, Reading, consequences, read, told_notes, words_of
from tiergate.policy.server import TeamPolicy, open_team_policy
from tiergate.policy.terms import Terms
from tiergate.policy.wasm import CompiledPolicy, shipped
from tiergate.services.asking import Understood
from tiergate.services.classifying import open_classifier
from tiergate.services.metering import Metering
from tiergate.services.notes import Notes
from tiergate.services.recall import Recall, Recalled
from tiergate.services.risk import weigh, weigh_actions
from tiergate.services.situation import Situation
from tiergate.services.threads import in_step, inferred, sized
from tiergate.store.keyring import Keyring
from tiergate_classifiers.calls import texts_of, tool_names
from tiergate_classifiers.calls.facts import Effect
from tiergate_classifiers.secrets import Redactor
from tiergate_classifiers.text import Classification, Classifier, SecondSignalError

T = TypeVar("T")

_DEEPEST_NOTES = 12

logger = logging.getLogger(__name__)


class Judge:
    def __init__(
        self, setup: Setup, keyring: Keyring, redactor: Redactor, classifier: Classifier, team: TeamPolicy | None
    ) -> None:
        self.config = setup.config
        self.redactor = redactor
        self._notes = Notes(keyring)
        self.recall = Recall(self.config, OwnPlaces(setup), self._notes, redactor, self.reading)
        self.provenance = self.recall.provenance
        self.metering = Metering(self.config.prices, redactor)
        self._digest = keyring.digest
        self._classifier = classifier
        self._team = team
        self.policy = CompiledPolicy(shipped())
        self._thresholds = msgspec.convert(self.config.progress, document.Thresholds, from_attributes=True)
        self.settings = redactor.value(self.config.recorded(self._digest))
        config_digest = sha256(msgspec.json.encode(self.settings)).hexdigest()[:32]
        policy = f"{self.policy.digest}+{team.digest}" if team and team.digest else self.policy.digest
        self.digests = Digests(policy, config_digest, f"{classifier.name}:{classifier.digest}")

    async def classify(self, text: str) -> Classification:
        return await self._guarded(inferred(lambda: self._classifier.classify(text), self.config.limits.judging))

    async def hear(self, said: Brief | str) -> Heard:
        text = said if isinstance(said, str) else await self.reading(_size(said.model_dump()), lambda: words_of(said))
        return Heard(text, await self.classify(text))

    async def understand(self, situation: Situation, text: str, *, goal: bool = False) -> Understood:
        """What the user's own words ask for and forbid, as marks to keep if they are let in."""
        # A message is read some four times as slowly as a command.
        message = await self.reading(4 * len(text), lambda: self.recall.asking.read(text))
        return await self.recall.asking.hear(situation, message, goal=goal)

    async def read(self, call: Call, terms: Terms, offer: Offer | None = None) -> Reading:
        size = _size(call.arguments)

        def work() -> tuple[Reading, list[tuple[str, bool]]]:
            reading = read(call, size, self.config.limits.command, terms, self.redactor, offer)
            return reading, self._worth_classifying(call, reading)

        reading, texts = await self.reading(size, work)
        heard = [Heard(text, await self.classify(text), code) for text, code in texts]
        return dataclasses.replace(reading, heard=tuple(heard)) if heard else reading

    async def inform(self, situation: Situation, plain: Reading) -> Reading:
        """Reads the call again while there is more to know than it shows: a script's text, a note that it wants."""
        call, terms, reading = plain.call, situation.terms, plain
        supplied = call.workspace.scripts if call.workspace else {}
        if not (supplied or plain.facts.memory.wanted):
            return plain
        size = plain.size + sum(map(len, supplied.values()))
        scripts = await self.reading(size, partial(self.redactor.value, supplied)) if supplied else {}
        told, notes = told_notes(call, terms.workdir), dict[str, str]()
        for _ in range(_DEEPEST_NOTES):
            wanted = reading.facts.memory.wanted - notes.keys()
            found = await self._notes.read(situation, wanted - told.keys()) | {
                key: told[key] for key in wanted & told.keys()
            }
            notes |= found
            if not any(found.values()) and not (scripts and reading is plain):
                break
            limit, known = self.config.limits.command, Known(dict(notes), scripts)
            again = partial(read, call, plain.size, limit, terms, self.redactor, plain.offer, known)
            reading = await self.reading(size + sum(map(len, notes.values())), again)
        else:
            reading.facts.effects.append(Effect("unknown_program", "scripts that run one another too many levels deep"))
        if reading is plain:
            return plain
        learnt = tuple(sorted(consequences(reading.facts) - consequences(plain.facts)))
        return dataclasses.replace(reading, heard=plain.heard, learnt=learnt)

    def _worth_classifying(self, call: Call, reading: Reading) -> list[tuple[str, bool]]:
        texts = texts_of(call.tool, call.arguments, reading.facts)
        if texts.prose:
            # Taken out of the arguments, a passphrase would lose the name that makes it one.
            texts = texts_of(call.tool, self.redactor.value(call.arguments), reading.facts)
        both = ((texts.prose, False), (texts.code, True))
        return [(text, code) for text, code in both if text and self._classifier.screen(text, code=code)]

    async def reading(self, size: int, work: Callable[[], T]) -> T:
        await in_step()
        return await self._guarded(sized(size, work, self.config.limits.judging))

    async def _guarded(self, classifying: Awaitable[T]) -> T:
        """Whatever goes wrong in a classifier ends as a `ClassifierError`."""
        try:
            return await classifying
        except TimeoutError:
            raise ClassifierError(f"Classifying took over {self.config.limits.judging:g} s (limits.judging).") from None
        except TiergateError:
            raise
        except SecondSignalError as error:
            raise ClassifierError(str(error)) from None
        except Exception as error:
            logger.exception("A classifier failed")
            raise ClassifierError(f"A classifier failed ({type(error).__name__}).") from None

    def call_digest(self, call: Call, learnt: Sequence[str] = ()) -> str:
        """With what was `learnt` of it, an approval of `sh go.sh` does not outlast a change in what that would do."""
        return self._digest("call", call.tool, call.arguments, call.backend, *learnt)

    async def text(self, kind: Kind, situation: Situation, heard: Heard) -> Ruling:
        chain, terms = situation.chain, situation.terms
        asked = standing.asked_by_entry(chain) if kind == "entry" else [{}] * len(chain)
        facts = self._input(kind, situation, team_rules.Excuses(terms.exceptions, None, situation.now), asked)
        if kind == "entry" and situation.run.above:
            mark = failed_task(self._digest, chain)
            facts.run.resubmits = (await situation.marks([mark])).get(mark)
            facts.agent.caps = await _caps(situation, {"stops": 0})
        elif kind == "entry":
            facts.agent.caps = await _caps(situation, {"runs": 1, "stops": 0, "usd": 0})
        facts.text, risk = await weigh(situation, [heard], self._digest)
        return replace(await self._decide(facts, terms), risk=risk)

    async def step(self, situation: Situation, reading: Reading, digest: str) -> tuple[Ruling, Recalled]:
        """`reading` is as `inform` gave it."""
        terms = situation.terms
        excuses = team_rules.Excuses(terms.exceptions, reading.call, situation.now)
        recalled = await self.recall.of_call(situation, reading, digest, excuses)
        facts = self._input("step", situation, excuses, standing.asked_by_step(situation.chain, recalled.trace))
        facts.call, facts.custom = recalled.call, recalled.custom
        if terms.caps.usd is not None:
            facts.agent.caps = await _caps(
                situation, {"usd": reading.call.estimate.usd if reading.call.estimate else 0}
            )
        facts.text, risk = await weigh(situation, reading.heard, self._digest)
        if reading.tier:
            facts.call.tier = reading.tier
            facts.call.restricted, risk = await weigh_actions(situation, reading, excuses, risk)
        if recalled.clearable:
            saved = reading.call.workspace.saved if reading.call.workspace else None
            facts.call.clearing = document.Clearing(saved, terms.unasked, routed(terms, risk.tier, risk.domain))
        return replace(await self._decide(facts, terms, reading), risk=risk), recalled

    async def model(self, situation: Situation, call: ModelCall) -> tuple[Ruling, Reservation]:
        terms, reservation = situation.terms, self.metering.reservation(situation, call)
        asked: standing.Asked = {"tokens": reservation.reserved.tokens, "usd": reservation.reserved.usd}
        excuses = team_rules.Excuses(terms.exceptions, None, situation.now)
        facts = self._input("model", situation, excuses, [asked] * len(situation.chain))
        facts.model = describe_model(call, self.config.backends.get(call.backend))
        if terms.caps.usd is not None:
            facts.agent.caps = await _caps(situation, {"usd": asked["usd"]})
        return await self._decide(facts, terms), reservation

    def _input(
        self, kind: Kind, situation: Situation, excuses: team_rules.Excuses, asked: Sequence[standing.Asked]
    ) -> document.Input:
        run, terms = situation.run, situation.terms
        return document.Input(
            version=1,
            kind=kind,
            profile=terms.profile,
            mode=terms.mode,
            agent=document.Agent(run.agent, run.owner, terms.unattended, [], situation.halted),
            run=standing.of_run(situation.chain, terms, self._thresholds, situation.now, asked),
            text=None,
            call=None,
            approval=situation.approval,
            custom=[],
            exceptions=excuses(),
        )

    async def _decide(self, facts: document.Input, terms: Terms, reading: Reading | None = None) -> Ruling:
        arguments = reading.call.arguments if reading else {}
        if self._team:
            # A short command can expand to many paths, and each is matched against `policy.paths`.
            size = _size(arguments) + (100 * len(facts.call.paths) if facts.call else 0)
            shown = await self.reading(size, lambda: self._for_team(facts, terms, reading))
            facts.custom += await self._team.violations(shown)
        await in_step()
        ruling = self.policy.decide(facts)
        if not (arguments and ruling.violations):
            return ruling
        # `KEY=x; tool $KEY` is explained as `tool x`, where nothing says that x is a secret.
        quoted = [found.reason for found in ruling.violations]
        reasons = await self.reading(_size([arguments, quoted]), lambda: self.redactor.derived(quoted, arguments))
        violations = [replace(found, reason=reason) for found, reason in zip(ruling.violations, reasons, strict=True)]
        return replace(ruling, violations=violations)

    def _for_team(self, facts: document.Input, terms: Terms, reading: Reading | None) -> Any:
        # Not `derived`: calling a word a password would then hide it from the team's rules.
        shown = msgspec.to_builtins(facts)
        if reading:
            # Redacted as lines, because a password may be known for one only by the words around it.
            lines = ((words, " ".join(words)) for words in reading.facts.commands)
            commands = [words if (safe := self.redactor.text(line)) == line else safe.split() for words, line in lines]
            names = tool_names(reading.call.tool)
            shown["call"] |= {"arguments": reading.call.arguments, "commands": commands, "tool_names": names}
            if untrusted := shown["call"]["untrusted"]:
                # One may be cut from a secret. The arguments still show any that is not.
                shown["call"]["untrusted"] = self.redactor.derived(untrusted, reading.call.arguments)
            for path, use in zip(shown["call"]["paths"], dict.fromkeys(reading.facts.paths), strict=True):
                path |= {"glob": use.glob, "recursive": use.recursive, "touches": terms.touches(use)}
        return self.redactor.value(shown)


async def _caps(situation: Situation, asked: dict[Capped, float]) -> list[document.Meter]:
    return standing.of_caps(situation.terms, await situation.memory.tally(asked), asked)


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))


@asynccontextmanager
async def open_judge(
    setup: Setup, keyring: Keyring, redactor: Redactor, classifier: Classifier | None = None
) -> AsyncIterator[Judge]:
    async with open_team_policy(setup) as team:
        yield Judge(setup, keyring, redactor, classifier or open_classifier(setup.config), team)
