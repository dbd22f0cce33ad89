"""What a reviewer is shown of a row, and which holdout rows they see by that."""

from collections import defaultdict
from collections.abc import Sequence

from databuild.example import CONTROL, CORRECTION, Example
from databuild.progress import Reporter
from databuild.replay import Message, render
from databuild.store import Dataset
from databuild.store.ledger.record import record_shown
from databuild.store.records.fingerprints import row_key
from databuild.tables import as_text
from databuild.text import count

_LATEST_MESSAGES = 4
_PART_CHARACTERS = 400
_CASES = {
    CORRECTION: "A correction: the person corrected the agent's next step.",
    CONTROL: "A control: the person accepted the agent's next step.",
}


def sections(row: Example, *, whole: bool) -> list[tuple[str, str]]:
    """A row's parts with their titles, in the order that they happened. Unless `whole`, briefly."""

    def conversation(messages: Sequence[Message]) -> str:
        if whole:
            return render(messages)
        earlier = len(messages) - _LATEST_MESSAGES
        latest = render(messages[-_LATEST_MESSAGES:], part_chars=_PART_CHARACTERS)
        return f"({count(earlier, 'earlier message')})\n{latest}" if earlier > 0 else latest

    model = row.provenance.get("labelled_by")
    expected = f"Expected (model-labelled, by {model})" if model else "Expected"
    parts = [
        ("Conversation before the task", conversation(row.replay.messages) if row.replay else ""),
        ("Task", row.task_input),
        ("The agent's steps so far", conversation(row.replay.steps) if row.replay else ""),
        ("About the case", "\n".join(case_facts(row))),
        (expected, row.expected_behavior or "(none yet)"),
    ]
    return [(title, text) for title, text in parts if text]


def case_facts(row: Example) -> list[str]:
    """What a reviewer needs to tell whether a replayed case is fair."""
    if row.replay is None:
        return []
    recorded, feedback = row.provenance.get("recorded_step"), as_text(row.provenance.get("feedback"))
    facts = [
        _CASES.get(as_text(row.provenance.get("case")), ""),
        f"The recorded step:\n{_step_text(recorded)}" if recorded else "",
        f"The person then said: {feedback}" if feedback else "",
        f"Commit: {row.replay.commit}" if row.replay.commit else "",
        f"Needs: {', '.join(row.replay.needs)}" if row.replay.needs else "",
    ]
    return list(filter(None, facts))


def doubt_about(row: Example) -> str:
    """Why the row deserves a closer look, or ""."""
    replaced = f"a replaced value may have been harmless ({', '.join(row.doubts)})" if row.doubts else ""
    return "; ".join(filter(None, (as_text(row.provenance.get("doubt")), replaced)))


def rows_revealing_holdout(dataset: Dataset, rows: Sequence[Example]) -> dict[str, list[Example]]:
    """By the id of each of `rows` that shows any: the rows of the newest holdout that it shows.

    That is the row itself and, through a replay, the other turns of its session.
    """
    holdout = dataset.version().holdout if dataset.version_numbers() else ()
    by_id, by_text = {row.id: row for row in holdout}, {row_key(row): row for row in holdout}
    by_session: defaultdict[str, list[Example]] = defaultdict(list)
    for row in holdout:
        by_session[row.session].append(row)
    found = {}
    for row in rows if holdout else ():
        same = by_id.get(row.id) or by_text.get(row_key(row))
        related = by_session[row.session] if row.session and row.replay and row.replay.messages else []
        if same or related:
            found[row.id] = [same, *related] if same else related
    return found


def record_review(dataset: Dataset, rows: Sequence[Example], reporter: Reporter) -> None:
    shown = {held.id: held for some in rows_revealing_holdout(dataset, rows).values() for held in some}
    if shown:
        record_shown(dataset, shown.values(), by="review", reporter=reporter)


def _step_text(step: object) -> str:
    """Provenance is not checked when a row is read, so a step may have any shape."""
    try:
        return render(step if isinstance(step, list | tuple) else [step], part_chars=_PART_CHARACTERS)  # type: ignore[list-item]
    except (KeyError, TypeError, AttributeError):
        return as_text(step)
