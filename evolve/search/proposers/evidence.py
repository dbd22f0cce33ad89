"""What a reflection model is shown of train rows, cut to fit its context."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from databuild.models import ModelClient
from databuild.replay import fit, render
from databuild.replay.messages import shorten
from databuild.text import cut
from evolve.search.proposer import Attempt, ProposalRequest

MAX_EVIDENCE_CHARS = 100_000
"""A request holds the prompt and at most this much more, however long the tasks and traces are."""
_HOSTED_ROOM = 70_000
_SMALL_ROOM = 9_000
"""A `local:` model has 8,192 tokens for the prompt, the evidence and its reply."""
_MAX_ATTEMPT_CHARS = 16_000
_MAX_ARGUMENT_CHARS = 2_000
_MAX_RESULT_CHARS = 400
_MAX_REJECTIONS = 10

CONTROL_NOTE = (
    "This is a control: the person accepted what the agent did here, so the prompt must not talk the agent "
    "out of it."
)


def room_for(client: ModelClient) -> int:
    """The characters that the attempts of one request share."""
    return _SMALL_ROOM if client.endpoint.is_small else _HOSTED_ROOM


def describe(attempts: Sequence[Attempt], room: int) -> list[dict[str, str]]:
    """The named parts of each attempt, in the order in which they happened. Empty parts are left out."""
    return [_parts(attempt, min(_MAX_ATTEMPT_CHARS, room // len(attempts))) for attempt in attempts]


def already_tried(request: ProposalRequest) -> str:
    lines = [f"- {cut(old.diagnosis, 400)} (Rejected: {cut(old.reason, 250)}.)" for old in request.rejected]
    return "\n".join(["Already tried:", *lines[-_MAX_REJECTIONS:]]) if lines else ""


def _parts(attempt: Attempt, room: int) -> dict[str, str]:
    row, outcome = attempt.row, attempt.outcome
    # A conversation is cut message by message, so that its latest steps stay whole.
    replay = fit(replace(row.replay, tools=()), room // 2) if row.replay else None
    calls = [
        f"{call.name}({shorten(call.arguments, _MAX_ARGUMENT_CHARS)})"
        + (f" -> {shorten(call.result, _MAX_RESULT_CHARS)}" if call.result else "")
        for call in outcome.trace
    ]
    parts = {
        "earlier": render(replay.messages) if replay else "",
        "task": row.task_input,
        "work_so_far": render(replay.steps) if replay else "",
        "expected": row.expected_behavior,
        "trace": "\n".join(calls),
        "reply": outcome.reply,
        "diff": outcome.diff,
        "feedback": outcome.feedback,
        "person_said": "" if row.is_control else str(row.provenance.get("feedback") or ""),
        "note": CONTROL_NOTE if row.is_control else "",
    }
    return _sharing({name: text for name, text in parts.items() if text}, room)


def _sharing(parts: Mapping[str, str], room: int) -> dict[str, str]:
    """Short parts stay whole, and the long ones share what is left equally."""
    limits = {}
    for done, name in enumerate(sorted(parts, key=lambda name: len(parts[name]))):
        limits[name] = min(len(parts[name]), room // (len(parts) - done))
        room -= limits[name]
    return {name: shorten(text, limits[name]) for name, text in parts.items()}
