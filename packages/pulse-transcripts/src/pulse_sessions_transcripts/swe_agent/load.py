"""Reads the trajectories of SWE-agent and mini-swe-agent."""

from collections.abc import Iterator

from pulse_sessions import Session, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name

from pulse_sessions_transcripts.common.building import Record, as_cost, as_records
from pulse_sessions_transcripts.common.dialogue import Dialogue, inside, json_object
from pulse_sessions_transcripts.common.documents import documents
from pulse_sessions_transcripts.common.rewards import reward_in
from pulse_sessions_transcripts.swe_agent.history import history_dialogue
from pulse_sessions_transcripts.swe_agent.mini import mini_dialogue


def load(source: Source) -> Iterator[Session]:
    """A session for each trajectory in the file."""
    for document in documents(source):
        session = _mini(document, source) if "messages" in document else _swe_agent(document, source)
        if session.messages:
            yield session


def _mini(document: Record, source: Source) -> Session:
    info = as_mapping(document.get("info"))
    dialogue = mini_dialogue(as_records(document["messages"]), source.skip)
    return dialogue.session(
        as_name(document.get("instance_id")) or source.stem.removesuffix(".traj"),
        "mini-swe-agent",
        model=as_mapping(as_mapping(info.get("config")).get("model")).get("model_name"),
        title=_issue_title(dialogue),
        cost_usd=as_cost(as_mapping(info.get("model_stats")).get("instance_cost")),
        interactive=None if sum(each.role == "user" for each in dialogue.messages) > 1 else False,
        harness_version=as_name(info.get("mini_version")),
        details=reward_in(info, document),
    )


def _swe_agent(document: Record, source: Source) -> Session:
    info = as_mapping(document.get("info"))
    stats = as_mapping(info.get("model_stats"))
    dialogue = history_dialogue(_full_history(document), source.skip)
    dialogue.usage.append(Usage("unknown", as_count(stats.get("tokens_sent")), as_count(stats.get("tokens_received"))))
    agent = as_mapping(json_object(document.get("replay_config")).get("agent"))
    return dialogue.session(
        source.stem,
        "swe-agent",
        model=as_mapping(agent.get("model")).get("name"),
        title=_issue_title(dialogue),
        cost_usd=as_cost(stats.get("instance_cost")),
        interactive=False,
        has_exit_codes=False,
        harness_version=as_name(info.get("swe_agent_version")),
        details=reward_in(info, document),
    )


def _full_history(document: Record) -> list[Record]:
    """`history`, then any steps that only `trajectory` has: the final submit is often left out of the history."""
    history = [message for message in as_records(document.get("history")) if not message.get("is_demo")]
    replies = sum(message.get("role") == "assistant" for message in history)
    for step in as_records(document.get("trajectory"))[replies:]:
        history.append({"role": "assistant", "thought": step.get("thought"), "action": step.get("action")})
        history.append({"role": "user", "content": step.get("observation")})
    return history


def _issue_title(dialogue: Dialogue) -> str | None:
    """The first line of the task. The prompt itself opens with the same template in every run."""
    prompt = next((message.text for message in dialogue.messages if message.role == "user"), "")
    task = inside(prompt, "pr_description") or prompt.partition("\nISSUE:\n")[2] or prompt
    task = task.removeprefix("Consider the following PR description:").removeprefix("Please solve this issue:")
    return task.strip().partition("\n")[0] or None
