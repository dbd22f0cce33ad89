"""The items of a page's searchable list, kept to a size that a browser opens quickly."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from databuild.replay import Message, Replay, calls_of, fit
from databuild.replay.fitting import size
from databuild.replay.messages import json_object
from databuild.report.wording import visible
from databuild.text import count, cut

PAGE_CHARACTERS = 20_000_000
"""For the rows' own texts, and as many again for their conversations."""

_TEXT_LIMITS = (20_000, 5_000, 2_000, 1_000, 500, 200)
_SPEAKERS = {"user": "Person", "assistant": "Agent", "system": "System"}
_NEEDS = {"repo": "the repository", "service": "an outside service"}


@dataclass(frozen=True)
class Listing:
    """What `list.js` reads, and what was cut to make it fit."""

    rows: list[dict[str, Any]]
    cut_at: int | None
    """The length to which texts were cut, if any was."""
    replays_cut_at: int | None = None

    @property
    def cuts(self) -> str:
        limits = (("Texts", self.cut_at), ("Conversations", self.replays_cut_at))
        return " ".join(
            f"{what} are cut at {count(limit, 'character')}, for the search too."
            for what, limit in limits
            if limit
        )


def make_listing(rows: Sequence[tuple[Mapping[str, str], Replay | None]]) -> Listing:
    """Each row is its texts by name, and its replay. Mask both first."""
    limit = _limit([len(text) for texts, _ in rows for text in texts.values()], _TEXT_LIMITS)
    sizes = [size((*replay.messages, *replay.steps)) for _, replay in rows if replay]
    replay_limit = _limit(sizes, (100_000, *_TEXT_LIMITS))
    items = [
        {key: visible(cut(text, limit) if limit else text) for key, text in texts.items() if text}
        | (_conversation(fit(replay, replay_limit) if replay_limit else replay) if replay else {})
        for texts, replay in rows
    ]
    return Listing(items, limit, replay_limit)


def readable_arguments(arguments: str) -> str:
    """A call's JSON as one `name: value` after another, so that a command or a file has its real lines."""
    if (values := json_object(arguments)) is None:
        return arguments
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in values.items()
    )


def _limit(lengths: Sequence[int], limits: Sequence[int]) -> int | None:
    """The largest of `limits` under which all the texts fit a page, or None if that cuts nothing."""
    fitting = (most for most in limits if sum(min(length, most) for length in lengths) <= PAGE_CHARACTERS)
    limit = next(fitting, limits[-1])
    return limit if max(lengths, default=0) > limit else None


def _conversation(replay: Replay) -> dict[str, Any]:
    earlier, steps = list(_turns(replay.messages)), list(_turns(replay.steps))
    setting = [
        f"Typed at commit {replay.commit[:12]}." if replay.commit else "",
        f"Needs {' and '.join(_NEEDS[need] for need in replay.needs)}." if replay.needs else "",
    ]
    parts = {
        "earlier": earlier,
        "earlier_size": count(len(earlier), "turn") if earlier else "",
        "steps": steps,
        "steps_size": count(len(steps), "step") if steps else "",
        "setting": " ".join(filter(None, setting)),
    }
    return {key: value for key, value in parts.items() if value}


def _turns(messages: Iterable[Message]) -> Iterator[dict[str, str]]:
    """What each side said, and each tool call together with its result."""
    listed = list(messages)
    for place, message in enumerate(listed):
        role, calls = message["role"], calls_of(message)
        if role != "tool" and message.get("content"):
            yield {"role": role, "who": _SPEAKERS[role], "said": visible(message["content"])}
        results = {m.get("tool_call_id"): m["content"] for m in listed[place + 1 : place + 1 + len(calls)]}
        for call in calls:
            yield {
                "role": "tool",
                "who": visible(call.name),
                "call": visible(readable_arguments(call.arguments)),
                "result": visible(results.get(call.id) or ""),
            }
