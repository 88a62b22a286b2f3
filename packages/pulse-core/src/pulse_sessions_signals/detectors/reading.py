"""How much the agent looks before it edits."""

from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions.activity import Action, Edit, actions, is_code
from pulse_sessions.text import counted

from pulse_sessions_signals.common.ownership import overwrote
from pulse_sessions_signals.common.paths import name_of
from pulse_sessions_signals.common.wording import positions

_MAX_SUSPECTS = 40
_READ = 20_000


def shallow_read(view: View, files: int) -> Iterator[Finding]:
    unread = view.derive(_unread_edits)
    if len(unread) < files:
        return
    unseen = [(action, edit) for action, edit in unread[:_MAX_SUSPECTS] if _was_unseen(view, action, edit)]
    if len(unseen) >= files:
        yield Finding(
            f"The agent changed {counted(len(unseen), 'existing file')} without reading them",
            positions(action for action, _ in unseen),
            tuple(action.title for action, _ in unseen),
            strength=len(unseen) / 4,
            subject=unseen[0][1].path,
        )


def _unread_edits(view: View) -> list[tuple[Action, Edit]]:
    """The first edit of each file that no call had read. It stops at a summary or a sub-agent, which may show files."""
    messages = enumerate(view.session.messages)
    horizon = next((at for at, each in messages if each.event == "compaction"), len(view.session.messages))
    known: set[str] = set()
    found = []
    for action in actions(view):
        if action.position > horizon or action.kind == "delegate":
            break
        if action.kind in ("read", "lookup"):
            known.update(map(name_of, ("", *action.paths)))
        for command in action.commands:
            if command.purpose in ("read", "look") and not action.edits:
                if any("*" in word or "$" in word for word in command.operands[-1:]) or not command.operands:
                    horizon = horizon if command.program != "cat" else action.position
                known.update(map(name_of, command.operands))
        for edit in action.edits:
            if edit.how in ("replace", "write") and name_of(edit.path) not in known and is_code(edit.path):
                found.append((action, edit))
            known.add(name_of(edit.path))
    return found


def _was_unseen(view: View, action: Action, edit: Edit) -> bool:
    name = name_of(edit.path)
    if edit.how == "write":
        return overwrote(action) or (_was_listed(view, action, edit) and "creat" not in action.output[:200].lower())
    # A search hit, a compiler's message or a paste can show all that a small edit needs.
    line = max(edit.old.split("\n"), key=len).strip()
    earlier = (each for message in view.session.messages[: action.position] for each in (message, *message.results))
    texts = (each.text[:_READ] for each in earlier if each.role != "assistant")
    return action.kind == "edit" and not any(f"{name}:" in text or (line and line in text) for text in texts)


def _was_listed(view: View, action: Action, edit: Edit) -> bool:
    """Whether a listing showed this very file. A plan's mention, or its name in another folder, proves nothing."""
    *_, folder, name = ["", *edit.path.replace("\\", "/").split("/")]
    for each in actions(view):
        if (
            each.position < action.position
            and each.succeeded
            and (each.kind == "search" or each.purposes == {"search"})
            and name in each.output
        ):
            entries = each.output[:_READ].split()
            in_its_folder = name in entries and (each.title.rstrip("/").endswith(folder) if folder else each.commands)
            if in_its_folder or any(edit.path.endswith(entry.removeprefix(".")) for entry in entries if "/" in entry):
                return True
    return False


def deep_read(view: View, ratio: float) -> Iterator[Finding]:
    looks = [
        a for a in actions(view) if a.kind in ("read", "search") or (a.read_only and a.purposes & {"read", "search"})
    ]
    edits = sum(bool(action.edits) for action in actions(view))
    if edits and len(looks) >= ratio * edits and looks:
        yield Finding(
            f"The agent read or searched {len(looks)} times for {counted(edits, 'edit')}",
            positions(looks[:1]),
            (looks[0].title,),
            severity="info",
        )


def low_diversity(view: View, calls: int) -> Iterator[Finding]:
    every = actions(view)
    # One shell tool does everything, so what counts is what the calls do and not what they are called.
    if len(every) < calls or any(action.kind != "edit" for action in every):
        return
    if any(edit.how == "replace" and is_code(edit.path) for action in every for edit in action.edits):
        yield Finding(
            f"All {len(every)} calls were edits: nothing was read, searched or run",
            positions(every),
            (every[0].title,),
            severity="info",
        )
