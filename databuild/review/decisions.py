"""What a decision does to a row. The terminal and the sheet both come through here."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from databuild.errors import DatabuildError
from databuild.example import GOLDEN, SYNTHETIC, Example
from databuild.privacy import Anonymizer
from databuild.store import Dataset
from databuild.store.revisions import revising

EDITABLE = ("task_input", "expected_behavior", "category", "difficulty")
SETTLED_BY_REVIEW = ("doubt", "doubts", "rejected_by")
"""The keys of `provenance` that go once a person has accepted the row."""

Verdict = Literal["", "accept", "reject"]
Effect = Literal["accepted", "edited", "rejected", "model_labelled", "unchanged", "no_answer", "protected"]
"""`no_answer`: accepted with nothing to accept. `protected`: a model may not overrule a review."""


@dataclass(frozen=True)
class Decision:
    """What a reviewer says about one row."""

    verdict: Verdict = ""
    edits: Mapping[str, str] = field(default_factory=dict)
    """New values for some of EDITABLE."""


@dataclass(frozen=True)
class Revision:
    """A row after a decision, and what the decision did to it."""

    row: Example
    effect: Effect
    secrets: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Outcome:
    """The counts of one sitting or one sheet."""

    effects: Counter[Effect]
    secrets: Counter[str]
    """What the guard took out of the edits, by type."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, revisions: Iterable[Revision], notes: tuple[str, ...] = ()) -> "Outcome":
        made = list(revisions)
        return cls(Counter(r.effect for r in made), sum((r.secrets for r in made), Counter()), notes)


def review_order(rows: Iterable[Example], *, decided_too: bool = False) -> list[Example]:
    """Doubtful rows, then those without an answer, then those whose answer a model wrote."""

    def urgency(row: Example) -> tuple[bool, ...]:
        from_a_person = row.source == GOLDEN and not row.provenance.get("labelled_by")
        doubtful = bool(row.provenance.get("doubt") or row.doubts)
        return bool(row.review), not doubtful, row.labelled, from_a_person, row.source != SYNTHETIC

    return sorted((row for row in rows if decided_too or not row.review), key=urgency)


def decide(dataset: Dataset, shown: Example, decision: Decision, anonymizer: Anonymizer) -> Revision:
    """Store one decision at once, provided that the row is still as it was shown."""
    revision = revise(shown, decision, anonymizer)
    if not dataset.replace_row(shown, revision.row):
        raise DatabuildError(
            f"Another command changed row {shown.id} while it was shown, so this decision was not "
            "stored. The earlier ones were. Run databuild review again."
        )
    return revision


def revise(row: Example, decision: Decision, anonymizer: Anonymizer, labelled_by: str = "") -> Revision:
    """`row` after `decision`, under the same id. With `labelled_by`, the decision is that model's."""
    edits, secrets = _guarded(row, decision.edits, anonymizer)
    edited = replace(row, **edits)
    revised, effect = (
        _by_model(row, edited, decision.verdict, labelled_by)
        if labelled_by
        else _by_person(row, edited, decision.verdict)
    )
    if revised != row:
        return Revision(revising(revised, [row]), effect, secrets)
    return (
        Revision(row, effect, secrets) if effect in ("no_answer", "protected") else Revision(row, "unchanged")
    )


def _by_person(row: Example, edited: Example, verdict: Verdict) -> tuple[Example, Effect]:
    if verdict == "reject":
        return replace(edited, review="rejected"), "rejected"
    if edited == row and not verdict:
        return row, "unchanged"
    if not edited.labelled:
        return replace(edited, review=""), "no_answer"
    settled = set(SETTLED_BY_REVIEW)
    if edited.expected_behavior != row.expected_behavior:
        settled.add("labelled_by")
    provenance = {key: value for key, value in row.provenance.items() if key not in settled}
    if edited != row or row.review == "edited":
        return replace(edited, review="edited", provenance=provenance), "edited"
    return replace(row, review="accepted", provenance=provenance), "accepted"


def _by_model(row: Example, edited: Example, verdict: Verdict, model: str) -> tuple[Example, Effect]:
    if edited == row and (verdict != "reject" or row.review == "rejected"):
        return row, "unchanged"
    if row.review:
        return row, "protected"
    if verdict == "reject":
        return replace(
            row, review="rejected", provenance={**row.provenance, "rejected_by": model}
        ), "rejected"
    # "model" keeps naming the model that made the row, where one did.
    provenance = {"model": model, **row.provenance, "labelled_by": model}
    return replace(edited, provenance=provenance), "model_labelled"


def _guarded(
    row: Example, edits: Mapping[str, str], anonymizer: Anonymizer
) -> tuple[dict[str, Any], Counter[str]]:
    """The edits without secrets. Only secrets go, since a name that someone typed may be the answer."""
    if not edits:
        return {}, Counter()
    # The row's other fields go along, so that a new placeholder does not take the number of an old one.
    texts = [edits.get(name, row.column(name)) for name in EDITABLE]
    cleaned = anonymizer.clean(texts, secrets_only=True)
    return {n: text for n, text in zip(EDITABLE, cleaned.texts, strict=True) if n in edits}, cleaned.findings
