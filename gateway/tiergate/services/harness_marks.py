"""How coding agents mark the text that they put in the user's role. `model_messages.typed` reads by these."""

import re

from tiergate_classifiers.calls.names import word_set

# How Claude Code and Codex ask a model to sum a conversation up.
COMPACTING = (
    "CRITICAL: Respond with TEXT ONLY",
    "Your task is to create a detailed summary",
    "You are performing a CONTEXT CHECKPOINT COMPACTION",
)
# The blocks after one that starts so are what it attaches.
ATTACHING = ("Called the Read tool with", "Reading MCP resource:", "--- Content from referenced files ---")
# Codex's editor extensions put what is open or selected before the user's words.
PREAMBLES = ("# Context from my IDE setup", "# Files mentioned by the user")
AFTER_PREAMBLE = "\n## My request for Codex:"
# A text that starts so is the agent's throughout.
NOTES = (
    *COMPACTING,
    *ATTACHING,
    *PREAMBLES,
    "This session is being continued from a previous",
    "Another language model started to solve",
    "# AGENTS.md instructions",
    "[Request interrupted by user",
    "[SYSTEM NOTIFICATION",
    "[Image: source:",
    "Tool loaded.",
    "Implement the following plan:\n",  # which the model wrote
    "Caveat: The messages below were generated",
    "Continue from where you left off.",
    "Your response was cut off because",
    "Another Claude session sent a message",
    "A peer session sent a message",
    "Activity was observed in the bound conversation",
    "The following tool was executed by the user",
    "Summarize the task tool output above",
    "Continue if you have next steps, or stop",
    "System: Please continue.",
)

# The user's words may stand on either side of these elements.
_ENCLOSING = "|".join(
    word_set("""
    system-reminder system-note system_instruction system-instruction local-command-caveat local-command-stdout
    local-command-stderr bash-input bash-stdout bash-stderr user_shell_command user-prompt-submit-hook
    session-start-hook hook_context ide_selection ide_opened_file ide_diagnostics new-diagnostics mcp-resource
    environment_context user_instructions session_context turn_aborted attached_files
""")
)
# What follows one of these is the agent's comment on it.
_ANNOUNCING = "|".join(
    word_set("""
    task-notification bash-notification agent-notification subagent_notification teammate-message agent-message
    cross-session-message coordinator-task non-user-message webhook-payload scheduled-task delegated-task hook_prompt
    codex_delegation codex_internal_context heartbeat
""")
)

MARK = re.compile(
    rf"<(?P<enclosing>{_ENCLOSING}|context(?= ref=)|skill(?=>\s*+<name>))[\s>]"
    r"|(?P<command><command-(?:message|name)>)"
    rf"|<(?:{_ANNOUNCING}|channel(?= source=))[\s>]"
    r"|--- Content from referenced files ---"
    r"|(?:\A|\n)(?:Base directory for this skill:|[A-Z][A-Za-z]{3,24}+(?::\S{1,80}+)? hook "
    r"(?:feedback|success|additional context|blocking error)[: ])"
)
# Each release adds elements. They are spelt like this, and come first.
UNLISTED = re.compile(rf"\s*+<(?!command-|{_ANNOUNCING})(?P<enclosing>[a-z]{{1,30}}+[-_][a-z_-]{{1,60}}+)[\s>]")
WHOLE = re.compile(r"<(?!command-)[a-z][a-z_ -]{0,60}>")
COMMAND_PART = re.compile(r"\s*+<command-(message|name|args)>(.*?)</command-\1>", re.DOTALL)
