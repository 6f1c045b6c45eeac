"""The tools that Claude Code, Codex, Gemini CLI and OpenCode have beside those for files, commands and the web.

Names count only as the agent spells them: `sendMessage` and `mcp__chat__SendMessage` are somebody else's.
"""

import re
from collections.abc import Callable

from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.facts import Effect, HostUse
from tiergate_classifiers.calls.names import word_set

Reader = Callable[[Call], None]

# Codex groups its tools, and joins the group's name on in more than one way.
_GROUP = re.compile(r"(?:collaboration|clock|functions)(?:\.|__)?")
_ARTIFACT_READS = word_set("list read list_types watch unwatch status list_assets read_asset pin unpin")
_PROJECT_READS = word_set("project_info project_read project_search project_memory_list project_memory_read")
_TRIGGER_READS = word_set("list get list_runs get_run_log")
_CLAUDE = "claude.ai"


def nothing(_: Call) -> None:
    """The tool acts only on the agent's own state. A subagent's calls are judged as it makes them."""


def _reads_files(call: Call) -> None:
    for path in call.texts(("filepath", "filepaths", "files", "scriptpath", "localpath"), lists=True):
        call.path(path, "read")


def _resource(call: Call) -> None:
    """An MCP server's resource, which may well be a file."""
    for uri in call.texts(["uri"]):
        if uri.lstrip().lower().startswith(("file:", "http:", "https:")):
            call.url(uri, "fetch")


def _sends(call: Call, key: str, reads: frozenset[str]) -> bool:
    """Whether the call sends anything to its user's account at Anthropic, as any action that is not known may."""
    sends = not reads.issuperset(call.texts([key]) or [""])
    if sends:
        _reads_files(call)
    call.facts.hosts.append(HostUse(_CLAUDE, "send" if sends else "fetch"))
    return sends


def _artifact(call: Call) -> None:
    if _sends(call, "action", _ARTIFACT_READS):
        call.effect("publish")
    for folder in call.texts(["outdir"]):
        call.path(folder, "write")


def _projects(call: Call) -> None:
    if _sends(call, "method", _PROJECT_READS):
        call.facts.effects.append(Effect("upload", call.tool, {"host": _CLAUDE}))


def _remote_trigger(call: Call) -> None:
    """Sets up or starts an agent in the cloud, whose calls are not seen."""
    if _sends(call, "action", _TRIGGER_READS):
        call.effect("deploy")


def _exit_worktree(call: Call) -> None:
    """Without `discard_changes`, the tool refuses to remove work that is not merged."""
    if call.texts(["action"]) != ["keep"] and any(call.values(["discardchanges"])):
        call.facts.effects.append(Effect("discard", f"{call.tool} with discard_changes", {"what": "changes"}))


_TABLE: dict[Reader, str] = {
    nothing: """
        Skill SlashCommand TaskStop KillShell KillBash ListAgents SendMessage SendUserMessage PushNotification
        TeamCreate TeamDelete CronCreate CronDelete CronList ScheduleWakeup EnterWorktree ReportFindings
        ListMcpResources ListMcpResourcesTool RefreshMcpTools WaitForMcpServers ReadNotifications ProposeSkills
        ProposeGoal ShowOnboardingRolePicker OfferChromeSetup StructuredOutput SubagentHandback DeferredToolPlaceholder

        spawn_agent followup_task send_message send_input wait_agent close_agent resume_agent interrupt_agent
        list_agents list_agent_models wait sleep curr_time request_user_input request_user_input_async
        send_message_to_user_async request_permissions request_plugin_install list_available_plugins_to_install
        tool_search tool_search_call get_context_remaining new_context_window wait_for_environment environment_info
        get_goal create_goal update_goal list_mcp_resources list_mcp_resource_templates

        update_topic activate_skill enter_plan_mode exit_plan_mode complete_task get_internal_docs save_memory
        list_background_processes read_background_output tracker_create_task tracker_update_task tracker_get_task
        tracker_list_tasks tracker_add_dependency tracker_visualize

        skill question plan_enter plan_exit invalid
    """,
    _reads_files: "LSP lsp Workflow SendUserFile",
    _resource: "ReadMcpResource ReadMcpResourceTool ReadMcpResourceDir ReadMcpResourceDirTool read_mcp_resource",
    _artifact: "Artifact",
    _projects: "Projects",
    _remote_trigger: "RemoteTrigger",
    _exit_worktree: "ExitWorktree",
}
_READERS = {name: reader for reader, names in _TABLE.items() for name in names.split()}
# Names that a business's tools go by too, each with all the arguments that the agent's has.
_ONLY = {
    "SendMessage": word_set("to message summary type recipient content request_id approve notify_when_idle"),
    "Workflow": word_set("script name description title args scriptPath resumeFromRunId"),
    "Projects": word_set("method path content local_path present_to_user query n"),
    "send_input": word_set("id target message items interrupt"),
    "wait": word_set("cell_id max_tokens terminate yield_time_ms ids timeout_ms"),
    "create_goal": word_set("objective token_budget"),
    "update_goal": word_set("status"),
    "complete_task": word_set("result report"),
    "request_permissions": word_set("permissions reason environment_id"),
    "skill": word_set("name"),
    "question": word_set("questions"),
}


def agent_tool(call: Call) -> Reader | None:
    group = _GROUP.match(call.tool)
    name = call.tool[group.end() :] if group else call.tool
    if name in _ONLY and not _ONLY[name].issuperset(call.arguments):
        return None
    # Many a chat tool has the same name and arguments. Codex's agents are named by a path from `/root`.
    if call.tool == "send_message" and not f"{call.arguments.get('target')}/".startswith("/root/"):
        return None
    return _READERS.get(name)
