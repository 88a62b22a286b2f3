"""The rows of `sft.jsonl` and `pairs.jsonl` in each format, and the card that tells `datasets` their types."""

import json
from collections.abc import Mapping, Sequence

from pulse_sessions import Message

from pulse_sessions_lab.training.conversation import Pair, Row, as_rows, last_words, tool_schemas

FORMATS = ("sharegpt", "jsonl", "trl")
CARD_TEXT = "Written by `pulse export`. `manifest.json` lists the sessions and counts what was redacted."


def example_row(format: str, messages: Sequence[Message]) -> Row:
    if format == "jsonl":
        return {"prompt": next(m.text for m in messages if m.role == "user"), "completion": last_words(messages)}
    rows = as_rows(messages)
    if format == "trl":
        return {"messages": rows, "tools": _tools(messages)}
    for call in (call for row in rows for call in row.get("tool_calls", ())):
        call["function"]["arguments"] = json.dumps(call["function"]["arguments"], ensure_ascii=False)
    return {"messages": rows}


def pair_row(format: str, pair: Pair) -> Row:
    if format == "trl":
        sides = {"prompt": pair.context, "rejected": pair.rejected, "chosen": pair.chosen}
        tools = _tools([*pair.context, *pair.rejected, *pair.chosen])
        return {name: as_rows(side) for name, side in sides.items()} | {"correction": pair.correction, "tools": tools}
    return {
        "prompt": pair.context[-1].text,
        "rejected": last_words(pair.rejected),
        "chosen": last_words(pair.chosen),
        "correction": pair.correction,
    }


def dataset_card(samples: Mapping[str, Row]) -> str:
    """From one row of each file. Left to guess, `datasets` fails on a field that first occurs late in a large file."""
    configs = [{"config_name": name, "data_files": f"{name}.jsonl"} for name in samples]
    types = [
        {
            "config_name": name,
            "features": [
                {"name": key, **({"list": "json"} if isinstance(value, list) else {"dtype": "string"})}
                for key, value in row.items()
            ],
        }
        for name, row in samples.items()
    ]
    # JSON is YAML.
    return f"---\nconfigs: {json.dumps(configs)}\ndataset_info: {json.dumps(types)}\n---\n\n{CARD_TEXT}\n"


def _tools(messages: Sequence[Message]) -> str:
    return json.dumps(tool_schemas(call for message in messages for call in message.calls), ensure_ascii=False)
