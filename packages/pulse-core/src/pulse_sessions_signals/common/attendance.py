"""Whether a person was there to judge the work.

In an unattended run, small stumbles are the only sign of how it went. With a person there, sessions that have them go
as well as those that do not, and what the person says next is the better evidence.
"""

from pulse_sessions import View


def is_attended(view: View) -> bool:
    """Whether a person followed this coding session. Where the harness does not say, a second prompt shows it."""
    interactive = view.session.interactive
    return view.task_type == "coding" and (len(view.prompts) > 1 if interactive is None else interactive)


def stumble(view: View, strength: float) -> float:
    """The strength of a minor finding: `strength` in an unattended run, and 0 if a person followed the work."""
    return 0 if is_attended(view) else strength
