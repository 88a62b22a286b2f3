"""`pulse claude-code` and `pulse codex`."""

import click
from pulse_sessions.cli import json_option, print_json

from pulse_sessions_transcripts.hooks.hosts import HOSTS, Host
from pulse_sessions_transcripts.hooks.settings_file import hooks_for, set_hooks


def _group(host: Host) -> click.Group:
    group = click.Group(host.name, help=f"Live warnings in {host.title}.")

    @group.command(help=f"Add Pulse's hooks to {host.title}. Safe to run again.")
    @click.option("--nudge", is_flag=True, help="Also tell the agent when it loops, thrashes or claims too much.")
    @json_option
    def install(nudge: bool, as_json: bool) -> None:
        path = host.settings_file()
        changed = set_hooks(path, hooks_for(host, nudge=nudge))
        if as_json:
            print_json({"path": str(path), "changed": changed, "nudge": nudge})
            return
        click.echo(f"Added Pulse's hooks to {path}." if changed else f"Pulse's hooks are already in {path}.")
        agent = "The agent is nudged too." if nudge else "With --nudge, the agent is told too."
        click.echo(f"You will see one line when a turn ends with a new warning. {agent}\n{host.next_step}")

    @group.command(help=f"Remove Pulse's hooks from {host.title}.")
    @json_option
    def uninstall(as_json: bool) -> None:
        path = host.settings_file()
        changed = set_hooks(path, {})
        if as_json:
            print_json({"path": str(path), "changed": changed})
        else:
            click.echo(f"Removed Pulse's hooks from {path}." if changed else f"Pulse has no hooks in {path}.")

    return group


claude_code = _group(HOSTS["claude-code"])
codex = _group(HOSTS["codex"])
