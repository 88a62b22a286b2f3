"""Gives each tool a harness-neutral kind, from its name."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from pulse_sessions._model.session import ToolCall, ToolKind
from pulse_sessions._reading.source import parse_json

_NAMES: dict[ToolKind, str] = {
    "read": "read read_file read_many_files read_text_file view view_file view_image open_file cat notebook_read "
    "vision_analyze read_multiple_files fs_read view_code_item view_file_outline",
    "search": "grep glob ls list list_dir list_directory list_files find find_file find_files search_files grep_files "
    "search_file_content grep_search file_search codebase_search search_dir search_file find_symbol lsp codesearch "
    "find_by_name glob_file_search semantic_search directory_tree list_code_definition_names",
    "edit": "edit multi_edit multiedit write write_file write_to_file create_file edit_file patch apply_patch "
    "apply_diff replace replace_in_file str_replace search_replace notebook_edit delete_file str_replace_editor "
    "str_replace_based_edit_tool text_editor file_editor replace_string_in_file multi_replace_string_in_file "
    "insert_edit_into_file replace_file_content multi_replace_file_content search_and_replace insert_content "
    "edit_block fs_write save_file create_new_file edit_existing_file",
    "shell": "bash shell sh terminal exec exec_command shell_command local_shell container_exec run_shell_command "
    "run_command run_terminal_cmd execute_command execute_bash bash_command power_shell powershell execute_code "
    "run_code python code_interpreter execute_ipython_cell run_in_terminal run_terminal_command run_shell run_bash "
    "execute_shell execute_shell_command shell_exec bash_tool",
    "web": "web_search websearch web_fetch webfetch web_extract google_web_search fetch fetch_url browse browser "
    "search session_search retrieve",
    "poll": "write_stdin bash_output task_output process wait wait_agent sleep monitor kill_shell kill_bash task_stop "
    "get_terminal_output command_status",
    "plan": "todo todo_write todowrite todo_read todoread write_todos update_plan think task_create task_update "
    "task_list task_get task_tracker enter_plan_mode exit_plan_mode tool_search memory save_memory update_topic "
    "manage_todo_list update_todo_list",
    "delegate": "task agent delegate_task spawn_agent send_message send_input close_agent invoke_agent",
    "ask": "ask_user_question ask_user ask_followup_question request_user_input question clarify",
    "skill": "skill skill_view activate_skill",
    "finish": "finish submit final_answer attempt_completion task_complete mark_task_complete done",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_FIRST_WORDS: dict[str, ToolKind] = {
    **dict.fromkeys(("browser", "web"), "web"),
    **dict.fromkeys(("transfer", "handoff", "delegate", "escalate"), "delegate"),
    **dict.fromkeys(("get", "find", "list", "search", "lookup", "read", "fetch", "query", "check", "view"), "lookup"),
    **dict.fromkeys(("show", "describe", "retrieve", "count", "calculate"), "lookup"),
}


def tool_call(call_id: str, name: str, arguments: object) -> ToolCall:
    """A call with its kind. `arguments` may be a mapping, JSON text, or free text, which is kept under `input`."""
    parsed = arguments if type(arguments) is dict else _as_mapping(arguments)
    kind = _kind_of(name)
    if kind == "edit" and parsed.get("command") == "view":
        kind = "read"
    elif kind == "shell" and _is_patch(parsed.get("command") or parsed.get("cmd")):
        kind = "edit"
    return ToolCall(call_id, name, kind, parsed)


@functools.lru_cache(maxsize=1024)
def _kind_of(name: str) -> ToolKind:
    *server, own_name = name[:200].split("__")
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", own_name.removeprefix("functions.")).lower()
    kind = _KINDS.get(words) or _FIRST_WORDS.get(words.partition("_")[0], "other")
    # An MCP server's `write` or `exec` need not touch files or a shell.
    ambiguous = server and "_" not in words and words not in ("shell", "bash", "powershell")
    return "other" if ambiguous and kind in ("edit", "shell", "finish") else kind


def _is_patch(command: object) -> bool:
    first = command[0] if isinstance(command, list) and command else command
    return isinstance(first, str) and first.startswith("apply_patch")


def _as_mapping(arguments: object) -> Mapping[str, Any]:
    if isinstance(arguments, Mapping):
        return arguments
    if arguments is None or arguments == "":
        return {}
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        try:
            return dict(parse_json(arguments))
        except ValueError:
            pass
    return {"input": arguments}
