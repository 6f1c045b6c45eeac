"""From a relayed event to the one path, and from its decision to words for the agent."""

import shlex
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

from tiergate.core.action import Call
from tiergate.core.brief import Bounds
from tiergate.core.events import Verdict
from tiergate.core.run import OPEN_STATES
from tiergate.core.validation import Model, Text, validate
from tiergate.errors import ConflictError, InvalidError, NotFoundError, StoreError
from tiergate.fronts.hooks import projects
from tiergate.fronts.hooks.events import Agent, Event
from tiergate.fronts.hooks.folders import SHELLS, anchored
from tiergate.fronts.hooks.projects import BRIEF, BriefFile, Folder
from tiergate.policy.terms import Terms
from tiergate.services import conversations, entry, model_prompts, results, steps, unstored
from tiergate.services.callers import Caller
from tiergate.services.conversations import Conversation
from tiergate.services.gateway import Gateway
from tiergate.services.room import Gone
from tiergate.services.turns import know
from tiergate.services.views import Decision

_NO_CHECKPOINTS = (
    "A hook cannot save a checkpoint. The gateway's operator has to take checkpoints out of the configuration's brief"
    " for this agent."
)


class HookEvent(Model):
    moment: Literal["prompt", "call", "result", "check"] = Field(description="A check only tries the key.")
    event: dict[str, Any] = Field({}, description="As the agent gave it to the hook.")
    id: Text | None = Field(None, description="Names a result, so that one which is sent again is recorded once.")
    cwd: Folder | None = Field(None, description="Where the agent is now.")
    root: Folder | None = Field(None, description="The repository's root, which becomes a new run's workdir.")
    worktree: Folder | None = Field(None, description="The linked git worktree that the call is made in.")
    briefs: list[BriefFile] = Field([], max_length=64, description=f"Each {BRIEF} over the root or the call's folder.")


class HookAnswer(BaseModel):
    verdict: Verdict = Field(description="Only allow means go. For a result, it means recorded.")
    message: str = ""
    warning: str = Field("", description="For the model: what is about to stop the run.")
    rules: tuple[str, ...] = ()


async def answer(gateway: Gateway, caller: Caller, agent: Agent, relayed: HookEvent, gone: Gone) -> HookAnswer:
    caller.require("relay a hook's events", "agent", "worker")
    if relayed.moment == "check":
        return HookAnswer(verdict="allow", message=f"The key is that of {caller.actor.name}.")
    event = validate(Event, relayed.event, "The event")
    # One event can be several decisions, which one Idempotency-Key cannot stand for.
    talk = _Talk(gateway, caller._replace(attempt=None), agent, relayed, event, gone)
    if relayed.moment == "result":
        return await talk.result()
    try:
        return await (talk.prompt() if relayed.moment == "prompt" else talk.call())
    except StoreError as error:
        if relayed.moment == "prompt":
            return talk.told(unstored.deny(gateway, caller, "message", talk.run, {"text": event.prompt}, error))
        asked = {"tool": event.tool, "arguments": event.arguments}
        return talk.told(unstored.deny(gateway, caller, "step", talk.run, asked, error))


class _Talk:
    def __init__(
        self, gateway: Gateway, caller: Caller, agent: Agent, relayed: HookEvent, event: Event, gone: Gone
    ) -> None:
        self._gateway, self._caller, self._agent = gateway, caller, agent
        self._relayed, self._event, self._gone = relayed, event, gone
        workdir = projects.workdir_at(relayed.root)
        self._conversation = Conversation((agent, event.conversation), f"A conversation in {agent}", workdir)
        self._notice = ""  # for the user, if the event is allowed
        self.run: str | None = None

    async def prompt(self) -> HookAnswer:
        gateway, caller, again = self._gateway, self._caller, "send the same message again"
        own, whole = self._event.words()
        vouched = self._event.source == "user"
        if caller.only_run or (own and not vouched and await model_prompts.is_one(gateway, caller, own)):
            own = ""
        decision = await self._hear(own) if own.strip() else None
        if decision and decision.verdict != "allow":
            return self.told(decision, again)
        # As a message, other text would vouch for its hosts and addresses. As a subagent's task it is only classified.
        if own.strip() != whole.strip() and (await gateway.judge.classify(whole)).tier >= 2:
            found = await self._enter()
            task = found if isinstance(found, Decision) else await self._submit(found, "task", {"prompt": whole})
            return self.told(task, again)
        return self.told(decision) if decision else HookAnswer(verdict="allow")

    async def call(self) -> HookAnswer:
        event, relayed, again = self._event, self._relayed, "repeat this exact call"
        tool, arguments = event.tool, event.arguments
        if isinstance(run := await self._enter(), Decision):
            return self.told(run, again)
        terms = await self._terms(run)
        # A shell keeps its folder, so without a way back the agent would be stranded.
        back = f"cd {shlex.quote(terms.workdir) if terms.workdir else '~'}"
        leaves = tool in SHELLS and arguments.get("command") == back
        if not leaves and (cause := await projects.unheeded(relayed.briefs, relayed.worktree, terms)):
            self._notice = f"{cause} To work in it, start a conversation there. To leave it, run exactly: {back}"
            if terms.mode != "observe":
                return HookAnswer(verdict="deny", message=self._notice)
        if relayed.cwd:
            arguments = anchored(tool, arguments, relayed.cwd, terms.workdir)
        decision = await self._submit(run, tool, arguments, event.alias)
        if decision.verdict == "allow":
            await model_prompts.remember(self._gateway, self._caller, tool, arguments)
        return self.told(decision, again)

    async def result(self) -> HookAnswer:
        gateway, caller, event = self._gateway, self._caller, self._event
        try:
            if not (run := await conversations.current(gateway, caller, self._conversation)):
                raise NotFoundError("This conversation has no run.")
            result, shared = event.result(self._agent), not event.tool_use_id
            await results.report_as(gateway, caller, run, event.alias, result, shared=shared, name=self._relayed.id)
        except (NotFoundError, ConflictError) as error:
            message = f"The call ran, but its result was not recorded. {error} If this recurs, run: tiergate-hook check"
            return HookAnswer(verdict="hold", message=f"{message} {self._agent}")
        return HookAnswer(verdict="allow")

    def told(self, decision: Decision, again: str = "") -> HookAnswer:
        lines = [self._notice] if decision.verdict == "allow" else [decision.reason, *self._remedies(decision, again)]
        warning = " ".join(decision.warnings)
        return HookAnswer(verdict=decision.verdict, message="\n".join(lines), warning=warning, rules=decision.rules)

    def _remedies(self, decision: Decision, again: str) -> Iterator[str]:
        if decision.url:
            yield f"A person can approve it at {decision.url}\nOnce they have, {again}."
        if {"state.checkpoint", "state.rollback"} & set(decision.rules):
            yield _NO_CHECKPOINTS
        page = f"{self._gateway.url}/console/runs/{self.run}"
        if self.run and decision.state == "paused":
            yield f"A reviewer can resume it at {page}\nor with: tiergate runs resume {self.run} --comment WHY"
        elif self.run and decision.state not in (None, *OPEN_STATES):
            yield f"The run has ended: {page}\nTo go on, start a new conversation."

    async def _hear(self, words: str) -> Decision:
        gateway, caller = self._gateway, self._caller
        self.run = await conversations.current(gateway, caller, self._conversation)
        if self.run:
            self._notice = await self._news(await self._terms(self.run))
            return await entry.add_message(gateway, caller, self.run, entry.Message(text=words))
        decision = await conversations.hear(gateway, caller, await self._with_project(), words)
        self.run = decision.id if decision.state not in ("refused", None) else None
        return decision

    async def _enter(self) -> str | Decision:
        gateway, caller = self._gateway, self._caller
        run = await conversations.current(gateway, caller, self._conversation)
        found = run or await conversations.run_of(gateway, caller, await self._with_project())
        self.run = None if isinstance(found, Decision) else found
        return found

    async def _submit(self, run: str, tool: str, arguments: dict[str, Any], alias: str | None = None) -> Decision:
        call = validate(Call, {"tool": tool, "arguments": arguments}, "The call")
        proposal = steps.Proposal(call, alias=alias, subagent=self._event.agent_id)
        # No wait: nobody has the link to a hold until it is answered.
        return await steps.propose(self._gateway, self._caller, run, proposal, 0, self._gone)

    async def _terms(self, run: str) -> Terms:
        return (await know(self._gateway, self._caller, run)).terms

    async def _with_project(self) -> Conversation:
        try:
            project = await projects.project_of(self._relayed.briefs, self._conversation.workdir)
        except InvalidError as error:
            if Terms.without_brief(self._gateway.config, self._caller.actor.name).mode != "observe":
                raise
            project, self._notice = None, f"{error} This conversation is observed without it."
        return self._conversation._replace(project=project)

    async def _news(self, terms: Terms) -> str:
        """An open run keeps its brief, so what has become of the file only calls for a warning."""
        relayed = self._relayed
        if cause := await projects.unheeded(relayed.briefs, relayed.worktree, terms):
            return f"{cause} To work in it, start a conversation there."
        if terms.workdir != self._conversation.workdir:
            return ""
        try:
            project = await projects.project_of(relayed.briefs, terms.workdir)
        except InvalidError as error:
            return f"{error} This conversation keeps the brief that it began with."
        same = (project or Bounds()) == projects.in_force(terms)
        return "" if same else f"{BRIEF} has changed. The change applies from the next conversation."
