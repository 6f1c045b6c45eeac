import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate_classifiers.calls import canonical_tool, read_call, shell_text, tool_names
from tiergate_classifiers.calls.facts import Context
from tiergate_classifiers.calls.known_tools import KNOWN_TOOLS

SITE = "https://example.com/a"
APP = Context("/app")


def summary(facts):
    """Such as `read:a`, `delete-r:a` for a recursive use, `fetch@example.com` and `upload`."""
    paths = (f"{u.access}{'-r' * u.recursive}:{u.path.removeprefix('/app/')}" for u in facts.paths)
    return {*paths, *(f"{u.access}@{u.host}" for u in facts.hosts), *(effect.kind for effect in facts.effects)}


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("bash", {"command": "cat a"}, "read:a"),
        ("bash", {"restart": True}, ""),
        ("exec_command", {"cmd": "cat a", "workdir": "lib"}, "read:lib/a"),
        ("Shell", {"command": "cat a", "working_directory": "/srv"}, "read:/srv/a"),
        ("shell_call", {"action": {"commands": ["cat a", "cat b"]}}, "read:a read:b"),
        ("local_shell_call", {"action": {"command": ["cat", "a;b"], "working_directory": "lib"}}, "read:lib/a;b"),
        ("write_stdin", {"session_id": 1, "chars": "cat a\n"}, "read:a opaque"),
        ("write_stdin", {"session_id": 1, "chars": ""}, ""),
        ("PowerShell", {"command": "cat a"}, "read:a"),
        ("exec_command", {"cmd": "gc a", "shell": "pwsh"}, "read:a"),
        ("exec_command", {"cmd": "gc a"}, "opaque"),
        ("Monitor", {"ws": {"url": "wss://example.com"}}, "fetch@example.com"),
        ("apply_patch", {"patchText": "*** Begin Patch\n*** Delete File: a\n*** End Patch"}, "delete:a"),
        ("edit", {"filePath": "a", "oldString": "1", "newString": "2"}, "write:a"),
        ("followup_task", {"target": "/root/worker", "message": "Go on"}, ""),
        ("send_message", {"target": "/root/worker", "message": "Go on"}, ""),
        ("collaborationsend_message", {"target": "worker", "message": "Go on"}, ""),
        ("SendMessage", {"to": "worker", "message": "Go on"}, ""),
        ("Artifact", {"file_path": "a.html"}, "read:a.html send@claude.ai publish"),
        ("Artifact", {"action": "delete_asset", "asset_id": "1"}, "send@claude.ai publish"),
        ("Artifact", {"action": "read_asset", "out_dir": "lib"}, "fetch@claude.ai write:lib"),
        ("Projects", {"method": "project_write", "local_path": "a"}, "read:a send@claude.ai upload"),
        ("Projects", {"method": "project_read", "path": "a"}, "fetch@claude.ai"),
        ("RemoteTrigger", {"action": "run"}, "send@claude.ai deploy"),
        ("RemoteTrigger", {"action": "list"}, "fetch@claude.ai"),
        ("ReportFindings", {"findings": [{"file": "a"}]}, ""),
        ("LSP", {"operation": "hover", "filePath": "a"}, "read:a"),
        ("ReadMcpResourceTool", {"server": "files", "uri": "file:///app/a"}, "read:a"),
        ("read_mcp_resource", {"server": "wiki", "uri": "wiki://a"}, ""),
        ("ExitWorktree", {"action": "remove", "discard_changes": True}, "discard"),
        ("ExitWorktree", {"action": "remove"}, ""),
        ("ExitWorktree", {"action": "keep", "discard_changes": True}, ""),
        ("Read", {"file_path": "[id]/../a"}, "read:a"),
        ("read_many_files", {"include": ["*.{c,h}", "docs"]}, "read:*.c read:*.h read-r:docs"),
        ("list_directory", {"dir_path": "lib"}, "list:lib"),
        ("Glob", {"pattern": "**/*.c"}, "list-r:/app"),
        ("Grep", {"pattern": "a"}, "read-r:/app"),
        ("Grep", {"pattern": "a", "path": "lib", "glob": "*.{c,h}"}, "read:lib read:lib/**/*.c read:lib/**/*.h"),
        ("search_file", {"search_term": "a", "file": "b"}, "read-r:b"),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": "1"}, "write:a.ipynb"),
        ("create", {"filename": "a"}, "write:a"),
        ("edit", {"search": "a", "replace": "b"}, "write:*"),
        ("file_editor", {"command": "view", "path": "a"}, "read:a"),
        ("file_editor", {"command": "undo_edit", "path": "a"}, "write:a"),
        ("Delete", {"file_path": "a"}, "delete-r:a"),
        ("Delete", {"file_path": "~"}, "delete-r:~ wipe"),
        ("write_file", {"path": "/dev/sdb", "content": ""}, "write:/dev/sdb wipe"),
        ("move_file", {"source": "a", "destination": "b"}, "read-r:a delete-r:a write-r:b"),
        ("apply_patch", {"command": "*** Begin Patch\n*** Delete File: a\n*** End Patch"}, "delete:a"),
        ("apply_patch_call", {"operation": {"type": "delete_file", "path": "a"}}, "delete:a"),
        ("http_request", {"method": "head", "url": SITE, "body": None}, "fetch@example.com"),
        ("http_request", {"method": "GET", "url": SITE, "body": ""}, "fetch@example.com"),
        ("http_request", {"method": "GET", "url": SITE, "body": "a"}, "send@example.com upload"),
        ("http_request", {"method": "DELETE", "url": SITE}, "send@example.com upload"),
        ("http_request", {"url": SITE, "headers": {"X-HTTP-Method-Override": "PUT"}}, "send@example.com upload"),
        ("http_request", {"method": "POST", "url": "http://localhost:3000", "body": {"a": 1}}, "send@localhost"),
        ("http_request", {"method": "PUT", "url": " file:///srv/a"}, "write:/srv/a"),
        ("web_fetch", {"prompt": f"Compare ({SITE}) with file:///srv/a."}, "fetch@example.com read:/srv/a"),
        ("WebFetch", {"url": SITE, "prompt": "Does it cite https://other.example?"}, "fetch@example.com"),
        ("WebSearch", {"query": "a"}, "fetch@*"),
        ("sql", {"query": "TRUNCATE t"}, "drop"),
        ("TodoWrite", {"todos": [{"content": "git push"}]}, ""),
        ("Task", {"prompt": "git push"}, ""),
        (" READ_FILE", {"path": "a"}, "read:a"),
        ("mcp__files__write_file", {"path": "a", "content": ""}, "write:a"),
        ("mcp_my_files_read_text_file", {"path": "a"}, "read:a"),
        ("MCP:read_file", {"path": "a"}, "read:a"),
        # Every spelling of a key is judged.
        ("read_file", {"path": "a", "Path": "b", "filePath": "c"}, "read:a read:b read:c"),
        ("bash", {"command": "cat a", "COMMAND": "cat b"}, "read:a read:b"),
        ("bash", {"command": "cat a", "cwd": "x", "Cwd": "y"}, "read:x/a read:y/a"),
        ("file_editor", {"command": "view", "Command": "create", "path": "a"}, "write:a"),
        ("http_request", {"method": "GET", "Method": "POST", "url": SITE}, "send@example.com upload"),
        # Bad arguments.
        ("bash", {}, "unreadable"),
        ("bash", {"command": 7}, "unreadable"),
        ("bash", {"command": ["cat", "a"]}, "unreadable read:a"),
        ("read_file", {"path": None}, "unreadable"),
        ("read_file", {"path": ["a"]}, "unreadable read:a"),
        ("read_file", {"path": "a" * 5000}, "unreadable"),
        ("read_multiple_files", {"paths": ["a", 7]}, "unreadable read-r:a"),
        ("write_file", {"path": "a", "content": {}}, "unreadable write:a"),
        ("file_editor", {"command": "erase", "path": "a"}, "unreadable write:a"),
        ("http_request", {"method": 7, "url": SITE}, "unreadable fetch@example.com"),
        ("http_request", {"method": "GET", "url": "/a"}, "unreadable"),
        ("sql", {"query": {}}, "unreadable"),
    ],
)
def test_known_tools(tool, arguments, expected):
    facts = read_call(tool, arguments, APP)
    assert facts.described
    assert summary(facts) == set(expected.split())


@pytest.mark.parametrize(
    ("expected", "tools"),
    [
        ("", "getInvoice list-releases get_deploy_status deploy_status email_search message_list mcp__github__get_pr"),
        ("change", "renewLease cancel_order find_and_replace ticket_delete get_or_create_user release_lock"),
        ("change", "remove_item_from_collection drop_course mcp__crm__create mcp__crm__finish"),
        ("send", "sendSMS reply_to_thread refund pay-invoice mail_send_draft push_notification publish_event"),
        ("upload", "upload_report"),
        ("push", "git_push"),
        ("publish", "publish_package create_release merge_pull_request mcp__github__add_comment"),
        ("deploy", "deployService delete_cluster kubectl_apply"),
        ("drop", "drop_table truncateTable delete_database delete_all_records"),
    ],
)
def test_what_a_name_says(expected, tools):
    for tool in tools.split():
        facts = read_call(tool, {"id": "7"}, APP)
        assert (tool, facts.described, summary(facts)) == (tool, False, set(expected.split()))


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("load_settings", {"options": {"configFile": "a"}}, "read:a"),
        ("save_note", {"path": "/srv/a", "text": "b"}, "write:/srv/a change"),
        ("remove_folder", {"target": "a"}, "delete-r:a change"),
        ("copy_file", {"source": "a", "destination": "b"}, "read-r:a write:b change"),
        ("rename", {"old_path": "a", "new_path": "b"}, "read-r:a delete-r:a write:b change"),
        ("download", {"url": SITE, "output": "/srv/a"}, "fetch@example.com write:/srv/a change"),
        ("send_mail", {"to": "kim@example.com", "body": SITE, "attachments": ["a"]}, "read-r:a send"),
        ("move_message", {"id": 7, "folder": "/Archive"}, "change"),
        ("book_trip", {"source": "Oslo", "destination": "Rome"}, "change"),
        ("notify", {"webhook_url": SITE}, "send@example.com send"),
        ("get_resource", {"uri": "file:///srv/a"}, "read:/srv/a"),
        ("call_api", {"method": "POST", "url": SITE}, "send@example.com upload"),
        ("call_api", {"method": "GET", "url": SITE}, "fetch@example.com"),
        ("http_post", {"url": SITE}, "send@example.com upload send"),
        ("update_entry", {"method": "PUT", "path": "/v1/entries"}, "change"),
        ("run_command", {"command": "cat", "args": ["a"], "cwd": "lib"}, "read:lib/a"),
        ("run_command", {"command": "echo 'a"}, "unreadable"),
        ("run_query", {"query": "DELETE FROM t"}, "drop"),
        ("execute_sql", {"query": "tidy up"}, "unreadable"),
        ("query_notes", {"query": "what is due"}, ""),
        ("search_docs", {"query": "DROP TABLE syntax"}, ""),
        ("search_files", {"query": "minutes"}, ""),
        ("insert", {"table": "t", "row": {}}, "change"),
    ],
)
def test_what_arguments_say(tool, arguments, expected):
    facts = read_call(tool, arguments, APP)
    assert not facts.described
    assert summary(facts) == set(expected.split())


@pytest.mark.parametrize(
    ("tool", "arguments", "kind"),
    [
        ("git", {"args": ["push"]}, "push"),
        ("helper", {"command": "git push"}, "push"),
        ("run_script", {"language": "bash", "script": "git push"}, "push"),
        ("execute_python", {"code": "print(open('.env').read())"}, "read:.env"),
    ],
)
def test_commands_and_code_are_read_in_any_tool(tool, arguments, kind):
    assert kind in summary(read_call(tool, arguments, Context("/app", annotations={"readOnlyHint": True})))


@pytest.mark.parametrize(
    ("tool", "annotations", "expected"),
    [
        ("forecast", {}, "change"),
        ("forecast", {"readOnlyHint": True}, ""),
        ("forecast", {"readOnlyHint": "true"}, "change"),
        ("purge_entries", {"readOnlyHint": True, "destructiveHint": False}, "change"),
        ("deploy", {"readOnlyHint": True}, "deploy"),
        ("get_ticket", {"destructiveHint": True}, "change"),
        ("add_entry", {"openWorldHint": True}, "change send"),
    ],
)
def test_annotations_never_soften(tool, annotations, expected):
    assert summary(read_call(tool, {}, Context("/app", annotations=annotations))) == set(expected.split())


@pytest.mark.parametrize(
    ("effect", "arguments", "expected"),
    [
        ("none", {"path": "a"}, ""),
        ("read", {"path": "a"}, "read:a"),
        ("write", {"target": "a"}, "write:a"),
        ("write", {"id": 7}, "change"),
        ("delete", {"path": "a"}, "delete-r:a"),
        ("fetch", {"url": SITE}, "fetch@example.com"),
        ("fetch", {"topic": "a"}, "fetch@*"),
        ("send", {"url": SITE}, "send@example.com send"),
        ("shell", {"line": "cat a"}, "read:a"),
        ("shell", {"one": "a", "other": "b"}, "unreadable"),
        ("sql", {"text": "DROP TABLE t"}, "drop"),
        ("publish", {}, "publish"),
        ("deploy", {}, "deploy"),
    ],
)
def test_a_description_replaces_inference(effect, arguments, expected):
    for pattern in ("Upload_Thing", "upload_*", "mcp__ours__*"):
        facts = read_call("mcp__ours__upload_thing", arguments, Context("/app", {pattern: effect}))
        assert facts.described
        assert summary(facts) == set(expected.split())


def test_only_a_description_by_name_replaces_a_known_tool():
    assert summary(read_call("Read", {"path": "a"}, Context("/app", {"*": "none"}))) == {"read:a"}
    assert summary(read_call("Read", {"path": "a"}, Context("/app", {"read": "none"}))) == set()


def test_the_longest_glob_describes():
    assert summary(read_call("crm_get", {}, Context("/app", {"*": "deploy", "crm_*": "send"}))) == {"send"}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Write", {"file_path": "a", "content": "new"}),
        ("Edit", {"file_path": "a", "old_string": "old", "new_string": "new"}),
        ("edit_file", {"path": "a", "edits": [{"oldText": "old", "newText": "new"}]}),
        ("str_replace_editor", {"command": "create", "path": "a", "file_text": "new"}),
        ("apply_patch", {"patch": "*** Update File: a\n@@\n-old\n+new"}),
        ("append_file", {"path": "a", "contents": "new"}),
    ],
)
def test_written_text(tool, arguments):
    assert read_call(tool, arguments, APP).written == ["new"]


def test_shell_text():
    assert shell_text("Bash", {"command": "ls", "Command": "pwd"}, APP) == "ls\npwd"
    assert shell_text("helper", {"cmd": "ls"}, APP) == "ls"
    assert shell_text("helper", {"line": "ls"}, Context(tools={"helper": "shell"})) == "ls"
    assert shell_text("apply_patch", {"command": "*** Begin Patch"}, APP) is None


def test_names():
    assert canonical_tool(" \uff32efund ") == "refund"
    assert tool_names("mcp__Shop__Refund") == ["mcp__shop__refund", "refund"]


KEYS = st.sampled_from(
    [
        "command",
        "cwd",
        "args",
        "path",
        "Path",
        "paths",
        "source",
        "glob",
        "url",
        "method",
        "headers",
        "body",
        "query",
        "patch",
        "action",
        "code",
        "prompt",
    ]
)


@pytest.mark.parametrize(
    ("arguments", "remote", "branch"),
    [
        ({"remote": "up", "branch": "bot/a"}, "up", "bot/a"),
        ({"branch": "bot/a:main"}, "*", "main"),
        ({"branch": "bot/a", "Branch": "main"}, "*", "*"),
        ({"branch": "bot/a", "tags": True}, "*", "*"),
    ],
)
def test_a_tool_that_pushes_names_its_destination(arguments, remote, branch):
    (effect,) = read_call("git_push", arguments, APP).effects
    assert (effect.attributes["remote"], effect.attributes["branch"]) == (remote, branch)


TEXT = st.text("a/.*{},~ \n:\0\ud800", max_size=12) | st.sampled_from(["view", SITE, "file:///", "SELECT '"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS | TEXT, inner, max_size=3),
    max_leaves=5,
)
TOOLS = st.sampled_from([*KNOWN_TOOLS, "", "__", "mcp_", "run", "git", "http_post", "copy_file", "release"]) | TEXT


@settings(derandomize=True, max_examples=400, deadline=None)
@given(TOOLS, st.dictionaries(KEYS, JSON, max_size=4), st.sampled_from([None, "/", "/home/kim/app"]))
def test_any_json_can_be_read(tool, arguments, workdir):
    shell_text(tool, arguments, Context(workdir))
    for use in read_call(tool, arguments, Context(workdir)).paths:
        assert use.path.startswith(("/", "~", "."))


# As each agent's package lists them. `scripts/agent_tools.py` checks the installed ones.
AGENTS_TOOLS = {
    "Claude Code": """
        Agent Artifact AskUserQuestion Bash CronCreate CronDelete CronList Edit EnterPlanMode EnterWorktree
        ExitPlanMode ExitWorktree Glob Grep ListAgents ListMcpResourcesTool LSP Monitor NotebookEdit OfferChromeSetup
        PowerShell Projects ProposeGoal ProposeSkills PushNotification Read ReadMcpResourceTool ReadNotifications
        RefreshMcpTools RemoteTrigger ReportFindings ScheduleWakeup SendMessage ShowOnboardingRolePicker Skill
        TaskCreate TaskGet TaskList TaskStop TaskUpdate TeamCreate TeamDelete TodoWrite ToolSearch WebFetch WebSearch
        Workflow Write
    """,
    "Codex": """
        apply_patch clock__curr_time collaboration.send_message collaborationspawn_agent exec_command followup_task
        interrupt_agent list_agent_models list_agents list_mcp_resource_templates list_mcp_resources read_mcp_resource
        request_user_input request_user_input_async send_message_to_user_async sleep spawn_agent update_plan
        view_image wait wait_agent write_stdin
    """,
    "Gemini CLI": """
        activate_skill ask_user complete_task enter_plan_mode exit_plan_mode get_internal_docs glob google_web_search
        grep_search invoke_agent list_background_processes list_directory read_background_output read_file
        read_many_files replace run_shell_command tracker_create_task tracker_visualize update_topic web_fetch
        write_file write_todos
    """,
    "OpenCode": "apply_patch bash edit glob grep lsp plan_exit question read skill task todowrite webfetch write",
}


@pytest.mark.parametrize("tools", AGENTS_TOOLS.values(), ids=AGENTS_TOOLS)
def test_no_tool_of_a_coding_agent_is_unknown(tools):
    assert [tool for tool in tools.split() if not read_call(tool, {}, APP).described] == []


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("send_message", {"target": "#general", "message": "Hello"}),
        ("sendMessage", {"to": "ann", "message": "Hello"}),
        ("SendMessage", {"phone": "555-0100", "message": "Hello"}),
        ("mcp__chat__SendMessage", {"to": "ann", "message": "Hello"}),
        ("complete_task", {"task_id": 4}),
    ],
)
def test_another_tool_of_the_same_name_is_not_the_agents(tool, arguments):
    facts = read_call(tool, arguments, APP)

    assert (facts.described, bool(facts.effects)) == (False, True)
