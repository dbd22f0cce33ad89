"""The train and val rows of a version, as the dataset page lists them."""

from collections import Counter
from collections.abc import Mapping

from databuild.example import CONTROL, CORRECTION, Example, cell_text
from databuild.progress import Reporter
from databuild.replay import Replay, calls_of
from databuild.report.facts.sealed import Sealed
from databuild.report.listing import Listing, make_listing, readable_arguments
from databuild.report.masking import Masker
from databuild.store import Version
from databuild.text import count

_GLANCE_CHARACTERS = 24


def list_rows(version: Version, sealed: Sealed, masker: Masker, reporter: Reporter) -> Listing:
    rows = [row for row in (*version.train, *version.val) if row.id not in sealed.ids]
    group_sizes = Counter(version.groups.values())
    listed = []
    for done, row in enumerate(rows):
        reporter.progress("Masking rows", done, len(rows))
        texts, replay = _masked(row, masker)
        group = version.group_of(row)
        facts = [
            f"from {row.source}",
            f"difficulty {row.difficulty}",
            f"in group {group} of {count(group_sizes[group], 'row')}" if group_sizes[group] > 1 else "",
            f"scored by {row.scorer}" if row.scorer else "",
            f"{row.review} in review" if row.review else "",
        ]
        case = row.provenance.get("case")
        ours = {
            "id": row.id,
            "split": version.sides[row.id],
            "case": case if case in (CORRECTION, CONTROL) else "",
            "glance": texts["expected"] if len(texts["expected"]) <= _GLANCE_CHARACTERS else "",
            "heading": "" if row.category in ("general", row.expected_behavior) else texts["category"],
            "facts": ", ".join(filter(None, facts)),
            "doubtful": "doubtful" if row.doubts else "",
        }
        listed.append((texts | ours, replay))
    return make_listing(listed)


def _masked(row: Example, masker: Masker) -> tuple[dict[str, str], Replay | None]:
    texts = {
        "task": row.task_input,
        "expected": row.expected_behavior,
        "category": row.category,
        "columns": "\n".join(f"{name}: {cell_text(value)}" for name, value in row.extra.items()),
        "recorded": _step(row.provenance.get("recorded_step")),
        "feedback": cell_text(row.provenance.get("feedback")),
    }
    return masker.row(texts, row.replay)


def _step(message: object) -> str:
    """Provenance is not checked on the way in, so a step may have any shape."""
    if not isinstance(message, Mapping):
        return ""
    try:
        calls = (f"{call.name}\n{readable_arguments(call.arguments)}" for call in calls_of(message))
        return "\n\n".join(filter(None, (message.get("content"), *calls)))
    except (KeyError, TypeError):
        return cell_text(message)
