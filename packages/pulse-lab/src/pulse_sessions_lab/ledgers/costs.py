"""`pulse costs`."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import filter_options, json_option, notice, print_json
from pulse_sessions.scanning import Filters
from pulse_sessions.text import counted, quote

from pulse_sessions_lab.corpus.reader import Member, read_members, with_roots
from pulse_sessions_lab.display import money, print_table
from pulse_sessions_lab.options import PATH, corpus_or_history_option
from pulse_sessions_lab.spreadsheet import SESSION_ID_HEADINGS, read_table
from pulse_sessions_lab.stats.summary import total

_JOIN_COLUMNS = {"id": SESSION_ID_HEADINGS, "team": ("team", "team_name")}


@attrs.frozen
class Spending:
    sessions: int
    total_usd: float | None
    """Of the sessions whose cost is known; None when there is none."""
    sessions_without_cost: int
    by_task: Mapping[str, float | None]


@click.command()
@corpus_or_history_option
@click.option("--join", type=PATH, help="A CSV file with the columns session_id and team.")
@click.option("--group-by", type=click.Choice(["team", "task", "tag"]), help="[default: team with --join, else task]")
@json_option
@filter_options
def costs(corpus: tuple[Path, ...], join: Path | None, group_by: str | None, as_json: bool, filters: Filters) -> None:
    """Add up what sessions cost by team, task type or set of tags, counting each session once."""
    group_by = group_by or ("team" if join else "task")
    if group_by == "team" and not join:
        raise click.UsageError("--group-by team needs --join, a CSV file with the columns session_id and team.")
    teams = read_teams(join) if join and group_by == "team" else {}
    members = read_members(corpus, filters)
    strays = teams.keys() - {_key(member.analysis.session_id) for member in members}
    if strays and filters == Filters():
        notice(f"{join}: {counted(len(strays), 'row')} matched no session, such as '{quote(min(strays), 60)}'")
    groups = defaultdict(list)
    for member, root in with_roots(members):
        groups[_group(member, root, group_by, teams)].append(member)
    spent = {name: _spending(group) for name, group in groups.items()}
    spent = dict(sorted(spent.items(), key=lambda item: (-(item[1].total_usd or 0), item[0])))
    if as_json:
        print_json({name: attrs.asdict(spending) for name, spending in spent.items()})
        return
    rows = [
        (name, f"{s.sessions:,}", money(s.total_usd), f"{s.sessions_without_cost:,}", _split(s))
        for name, s in (*spent.items(), ("Total", _spending(members)))
    ]
    headings = (group_by.title(), ">Sessions", ">Cost", ">Cost unknown", "By task")[: 4 if group_by == "task" else 5]
    print_table(headings, (row[: len(headings)] for row in rows))


def read_teams(path: Path) -> dict[str, str]:
    """A team that is spelled in several ways, such as `Core` and `core.`, gets the first spelling."""
    teams: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for row in read_table(path, _JOIN_COLUMNS, required=("id", "team")):
        session_id, team = _key(row.cells["id"]), quote(row.cells["team"])
        team = team and spellings.setdefault(unicodedata.normalize("NFKC", team).casefold().rstrip(". "), team)
        if session_id and team and teams.setdefault(session_id, team) != team:
            raise PulseError(
                f"{path}, line {row.line}: session '{quote(row.cells['id'], 60)}' is in both "
                f"'{teams[session_id]}' and '{team}'; keep one row"
            )
    return teams


def _key(session_id: str) -> str:
    """Registries and spreadsheets change the case of a UUID freely."""
    return session_id if session_id.strip("0123456789abcdefABCDEF-") or len(session_id) < 32 else session_id.lower()


def _group(member: Member, root: Member, group_by: str, teams: Mapping[str, str]) -> str:
    """A sub-agent without a team or tags of its own has those of the session that started it."""
    own, inherited = member.analysis, root.analysis
    if group_by == "team":
        ids = (own.session_id, own.parent_id or "", inherited.session_id)
        return next(filter(None, (teams.get(_key(each)) for each in ids)), "unmapped")
    if group_by == "tag":
        marks = (quote(f"{key}={value}") for key, value in own.details.get("export_tags", {}).items())
        return ",".join(sorted({*(own.tags or inherited.tags), *marks})) or "untagged"
    return own.task_type


def _spending(members: Sequence[Member]) -> Spending:
    by_task: dict[str, list[float | None]] = defaultdict(list)
    for member in members:
        by_task[member.analysis.task_type].append(member.cost_usd)
    return Spending(
        sessions=len(members),
        total_usd=total(member.cost_usd for member in members),
        sessions_without_cost=sum(member.cost_usd is None for member in members),
        by_task={task: total(amounts) for task, amounts in sorted(by_task.items())},
    )


def _split(spending: Spending) -> str:
    return ", ".join(f"{task} {money(cost)}" for task, cost in spending.by_task.items() if cost is not None)
