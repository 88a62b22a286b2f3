"""The kinds of Cursor's own tools."""

from pulse_sessions import ToolKind

KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("read_file_v2", "ReadLints", "read_lints"), "read"),
    **dict.fromkeys(("list_dir_v2", "ripgrep_raw_search", "semantic_search_full", "rg"), "search"),
    **dict.fromkeys(("edit_file_v2", "Delete", "EditNotebook", "edit_notebook", "reapply"), "edit"),
    **dict.fromkeys(("AskQuestion", "ask_question"), "ask"),
    **dict.fromkeys(("CreatePlan", "create_plan", "SwitchMode"), "plan"),
    **dict.fromkeys(("Await", "AwaitShell"), "poll"),
    "run_terminal_command_v2": "shell",
    "task_v2": "delegate",
}
