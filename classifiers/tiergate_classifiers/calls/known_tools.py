"""The tools that need no configuration. To add one, put its name beside the reader that fits its arguments."""

from collections.abc import Callable
from dataclasses import dataclass

from tiergate_classifiers.calls import command_tools as commands
from tiergate_classifiers.calls import file_tools as files
from tiergate_classifiers.calls import web_tools as web
from tiergate_classifiers.calls import windows_tools as windows
from tiergate_classifiers.calls.agent_tools import agent_tool, nothing
from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.names import tool_names, word_set


@dataclass(frozen=True, slots=True)
class KnownTool:
    read: Callable[[Call], None]
    shape: tuple[str, ...]  # one of these arguments shows that a tool of this name is the one meant
    runs_commands: bool = False


_TABLE = {
    KnownTool(commands.shell, commands.COMMAND_KEYS, runs_commands=True): """
        bash terminal execute_bash run_terminal_cmd
    """,
    KnownTool(windows.shell_of_the_system, commands.COMMAND_KEYS, runs_commands=True): """
        exec_command shell_command run_shell_command
    """,
    KnownTool(commands.shell_or_argv, commands.COMMAND_KEYS, runs_commands=True): """
        shell shell_call local_shell local_shell_call container.exec
    """,
    KnownTool(commands.monitor, ("command", "ws"), runs_commands=True): "monitor",
    KnownTool(windows.powershell, commands.COMMAND_KEYS, runs_commands=True): "powershell",
    KnownTool(commands.keystrokes, commands.KEYSTROKE_KEYS, runs_commands=True): "write_stdin",
    KnownTool(commands.code, commands.CODE_KEYS, runs_commands=True): "execute_ipython_cell",
    KnownTool(commands.sql, commands.QUERY_KEYS): "sql",
    KnownTool(files.read, files.FILE_KEYS): """
        read read_file read_text_file read_media_file notebookread view_image open
    """,
    KnownTool(files.read_many, files.MANY_KEYS): "read_many_files read_multiple_files",
    KnownTool(files.list_folder, files.FOLDER_KEYS): """
        ls list_dir list_directory list_directory_with_sizes directory_tree get_file_info
    """,
    KnownTool(files.find, ("pattern", "globpattern", "filename")): "glob find_file search_files",
    KnownTool(files.search, ("pattern", "searchterm")): "grep grep_search search_file_content search_dir search_file",
    KnownTool(files.write, files.FILE_KEYS): "write write_file edit_file multiedit notebookedit replace create",
    KnownTool(files.edit, files.FILE_KEYS + files.OPEN_FILE_KEYS + ("oldstring",)): "edit insert",
    KnownTool(files.editor, files.FILE_KEYS): "file_editor str_replace_editor str_replace_based_edit_tool",
    KnownTool(files.make_folder, files.FOLDER_KEYS): "create_directory",
    KnownTool(files.delete, files.FILE_KEYS): "delete",
    KnownTool(files.move, files.SOURCE_KEYS): "move_file",
    KnownTool(files.patch, files.PATCH_KEYS + files.FILE_KEYS): "apply_patch apply_patch_call",
    KnownTool(web.request, web.URL_KEYS): "http_request webfetch fetch browser_navigate",
    KnownTool(web.prompted_fetch, (*web.URL_KEYS, "prompt")): "web_fetch",
    KnownTool(web.web_search, ("query",)): "websearch web_search google_web_search",
    KnownTool(nothing, ()): """
        agent task spawn_agent invoke_agent
        todowrite todoread askuserquestion enterplanmode exitplanmode toolsearch bashoutput taskoutput
        taskcreate taskget tasklist taskupdate update_plan write_todos ask_user task_tracker think finish submit
        goto scroll_up scroll_down list_allowed_directories
    """,
}
KNOWN_TOOLS = {name: tool for tool, names in _TABLE.items() for name in names.split()}

# Names that tools with nothing to do with files go by as well.
_COMMON_NAMES = word_set("open create insert edit replace delete fetch monitor search_files find_file move_file")
_HARMLESS_ON_ANY_SERVER = word_set("think list_allowed_directories")


def known_tool(call: Call) -> KnownTool | None:
    """The tool that the call names, unless its arguments show it to be another of the same name."""
    for prefixed, name in enumerate(tool_names(call.tool)):
        tool = KNOWN_TOOLS.get(name)
        if tool is None:
            continue
        doubtful = bool(prefixed) or (name in _COMMON_NAMES and bool(call.arguments))
        if not doubtful or call.has(tool.shape) or name in _HARMLESS_ON_ANY_SERVER:
            return tool
    read = agent_tool(call)
    return KnownTool(read, ()) if read else None
