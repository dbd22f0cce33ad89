"""Read a row's replay, the conversation around its task, from a cell of the user's file."""

import json
from typing import Any

from databuild.replay import Replay
from databuild.tables.table import fault_in


def read_replay(cell: str) -> Replay | None:
    """The replay in a cell of JSON. A bare list is its `messages`. Raises ValueError if it is malformed."""
    if not cell.strip():
        return None
    try:
        value = json.loads(cell)
    except json.JSONDecodeError as error:
        raise ValueError(f"its replay is not JSON ({error.msg.lower()}, character {error.pos + 1})") from None
    except RecursionError:
        raise ValueError("its replay is nested too deeply") from None
    if fault := fault_in(value):
        raise ValueError(f"in its replay, {fault}")
    if value is None:
        return None
    record = {"messages": value} if isinstance(value, list) else value
    if isinstance(record, dict):
        for key in ("messages", "steps"):
            if isinstance(record.get(key), list):
                record[key] = list(map(_without_nulls, record[key]))
    replay = Replay.from_dict(record)
    return None if replay == Replay() else replay


def _without_nulls(message: Any) -> Any:
    """Drop a message's empty keys.

    Parquet and chat clients give every message every key, which would otherwise change the row's id.
    """
    if not isinstance(message, dict):
        return message
    return {key: value for key, value in message.items() if value not in (None, []) or key == "content"}
