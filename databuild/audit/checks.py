"""The audit's checks on rows. Each takes the evidence and returns its findings."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from databuild.audit.findings import MAX_EXAMPLES, Finding, Severity
from databuild.audit.rows import Evidence, Placed, about, by_split
from databuild.example import CORRECTION, GOLDEN, SPLITS, SYNTHETIC, Example, cell_text
from databuild.hygiene.dedupe import conflicts
from databuild.hygiene.giveaway import announces, gives_away
from databuild.hygiene.groups import column_reason, shared_origins
from databuild.hygiene.labels import has_only_labels
from databuild.hygiene.similarity import THRESHOLD, normalise
from databuild.privacy import SECRET_TYPES
from databuild.text import count, cut

_RESPLIT = "Run databuild split again: it keeps related rows on one side."
_REBUILD = (
    "Remove these rows from the later split. Or put all rows in one file, then run databuild add and "
    "databuild split, which keeps related rows on one side."
)
_HOW_TO_MEET = {
    "repo": "Score them with an agent as the runner, and --repo.",
    "service": "If your runner can reach the service, pass --ignore-needs.",
}
_JUDGED = ("", "rubric", "judge")
_REAL_HOLDOUT = ("source", SYNTHETIC, "holdout")
"""The one gap that is wanted."""


def shared_groups(evidence: Evidence, group_by: Sequence[str]) -> list[Finding]:
    rows, findings = evidence.rows, []
    regroup = f"Run: databuild split --group-by {','.join(dict.fromkeys(group_by))}"
    for reason, links in shared_origins([placed.row for placed in rows], group_by):
        # A link points to the first row of its kind, which is in the earliest split that has one.
        crossing = {late: early for early, late in links if rows[early].split != rows[late].split}
        leaked = [rows[late] for late in crossing]
        findings += about(
            leaked,
            "shared_groups",
            "error",
            f"Rows that share {reason} with an earlier split: {by_split(leaked, evidence)}.",
            evidence.advice(
                version=regroup if reason in map(column_reason, group_by) else _RESPLIT, folder=_REBUILD
            ),
            (f"{rows[late].name} belongs with {rows[early].name}" for late, early in crossing.items()),
        )
    return findings


def near_duplicates(evidence: Evidence) -> list[Finding]:
    findings, fix = [], _RESPLIT
    if evidence.threshold < THRESHOLD:
        fix = f"databuild split groups rows only from {THRESHOLD}. In databuild review, reject one of a pair."
    for (early, late), found in sorted(evidence.alike.items(), key=lambda item: item[0][1] != "holdout"):
        pairs = [
            (placed, evidence.splits[early][match.index], match.similarity)
            for placed, match in zip(evidence.splits[late], found, strict=True)
            if match
        ]
        leaked = [placed for placed, _, _ in pairs]
        identical = sum(
            normalise(one.row.task_input) == normalise(other.row.task_input) for one, other, _ in pairs
        )
        closest = sorted(pairs, key=lambda pair: (not pair[1].quotable, -pair[2]))[:MAX_EXAMPLES]
        findings += about(
            leaked,
            "near_duplicates",
            "error",
            f"Rows with a near-duplicate in {early}: {by_split(leaked, evidence)}. "
            f"Identical but for case and punctuation: {identical:,}.",
            evidence.advice(version=fix, folder=_REBUILD),
            (f"{placed} is {score:.0%} like {other}" for placed, other, score in closest),
        )
    return findings


def private_data(evidence: Evidence) -> list[Finding]:
    def holding(secret: bool) -> tuple[list[Placed], str, list[str]]:
        kinds = [
            (
                placed,
                Counter({kind: n for kind, n in placed.private.items() if (kind in SECRET_TYPES) == secret}),
            )
            for placed in evidence.rows
            if placed.private
        ]
        found = [(placed, own) for placed, own in kinds if own]
        tally = _tally(sum((own for _, own in found), Counter()))
        return [placed for placed, _ in found], tally, [f"{placed}: {_tally(own)}" for placed, own in found]

    remove = evidence.advice(
        version="databuild forget ID", folder="databuild anonymize FILE --field COLUMN --out FILE"
    )
    rows, tally, examples = holding(secret=True)
    message = f"Secrets in {count(len(rows), 'row')} ({tally})."
    findings = about(rows, "secrets", "error", message, f"Revoke them, then run: {remove}", examples)

    rows, tally, examples = holding(secret=False)
    message = f"Personal data in {count(len(rows), 'row')} ({tally})."
    fix = f"Unless it is invented or is the answer, remove it before sharing the files: {remove}"
    findings += about(rows, "personal_data", "warning", message, fix, examples)

    rows = [placed for placed in evidence.rows if placed.cleaned is None]
    message = f"{count(len(rows), 'row')} could not be scanned, and may hold secrets."
    return findings + about(rows, "unscanned", "error", message, "Shorten or remove them.")


def doubts(evidence: Evidence) -> list[Finding]:
    rows = [placed for placed in evidence.rows if placed.row.doubts]
    rules = Counter(rule for placed in rows for rule in placed.row.doubts)
    message = f"{count(len(rows), 'row')} lost a value that may have been harmless ({_tally(rules)})."
    fix = (
        "Read them with databuild review --doubts. To keep such a value, add it to .databuild/allow.txt "
        "before you import."
    )
    examples = (f"{placed}: {', '.join(placed.row.doubts)}" for placed in rows)
    return about(rows, "doubts", "note", message, fix, examples)


def replays(evidence: Evidence) -> list[Finding]:
    """Rows that a plain chat model leaves out, and corrections that nothing balances."""
    findings = []
    for need, fix in _HOW_TO_MEET.items():
        rows = [p for p in evidence.rows if p.row.replay and need in p.row.replay.needs]
        message = f"Rows that need a {need}, and are not scored without it: {by_split(rows, evidence)}."
        findings += about(rows, f"needs_{need}", "note", message, fix)
    holdout = evidence.splits["holdout"]
    if not any(placed.row.is_control for placed in holdout):
        rows = [placed for placed in holdout if placed.row.provenance.get("case") == CORRECTION]
        message = "The holdout has corrections and no controls, so a prompt that always asks first could win."
        fix = "Import more sessions with --cases corrections, then split again."
        findings += about(rows, "no_controls", "warning", message, fix)
    return findings


def answers(evidence: Evidence, scorer: str) -> list[Finding]:
    def edit(what: str) -> str:
        return what + evidence.advice(version=" with databuild review, then split again.", folder=".")

    everything = evidence.rows
    rows = [placed for placed in everything if _is_given_away(placed.row, scorer)]
    message = f"The task gives the answer away in {count(len(rows), 'row')}, so any prompt can pass."
    findings = about(rows, "given_away", "warning", message, edit("Reword the tasks"))

    place = {id(placed.row): placed for placed in everything}
    clashes = [[place[id(row)] for row in clash.rows] for clash in conflicts(p.row for p in everything)]
    rows = [placed for clash in clashes for placed in clash]
    message = (
        f"The same task has different answers in {count(len(rows), 'row')}, so no prompt can pass them all."
    )
    examples = (" and ".join(placed.name for placed in clash[:3]) for clash in clashes)
    findings += about(rows, "conflicting_answers", "warning", message, edit("Choose one answer"), examples)

    rows = [placed for placed in everything if not placed.row.labelled]
    message = f"Rows with no expected answer, which can't be scored: {by_split(rows, evidence)}."
    fix = evidence.advice(
        version=edit("Label them"),
        folder="If a column holds them, name it with --map expected_behavior=COLUMN.",
    )
    findings += about(rows, "unlabelled", "warning", message, fix)

    rows = [p for p in everything if p.row.labelled and p.row.source != GOLDEN and not p.row.reviewed]
    message = f"Rubrics that a model wrote and nobody has reviewed: {by_split(rows, evidence)}."
    return findings + about(rows, "unreviewed", "warning", message, edit("Check them"))


def coverage(evidence: Evidence, scorer: str = "") -> list[Finding]:
    present = [split for split in SPLITS if evidence.splits[split]]
    smallest = min((len(evidence.splits[split]) for split in present), default=0)
    rows, findings = evidence.rows, []
    kind = "expected_behavior" if has_only_labels([placed.row for placed in rows], scorer) else "category"
    for column in (kind, "difficulty", "source"):
        spread: defaultdict[str, Counter[str]] = defaultdict(Counter)
        # Values are counted as given: one row's placeholder must not turn its category into a new one.
        shown: dict[str, str] = {}
        for placed in rows:
            value = placed.row.column(column)
            spread[value][placed.split] += 1
            if placed.cleaned and shown.get(value, value) == value:
                shown[value] = placed.cleaned.column(column)
        gaps = sorted(
            (
                (own.total(), value, lacking)
                for value, own in spread.items()
                if (lacking := [s for s in present if s not in own and (column, value, s) != _REAL_HOLDOUT])
            ),
            key=lambda gap: (-gap[0], gap[1]),
        )
        if gaps:
            examples = tuple(
                f"{cut(shown.get(value, '(not scanned)'), 40)}: {count(size, 'row')}, none in "
                + " or ".join(lacking)
                for size, value, lacking in gaps[:MAX_EXAMPLES]
            )
            # A value too rare to be owed a row in every split is no fault of the split.
            avoidable = gaps[0][0] * smallest >= len(rows)
            message = f"Values of {column} that some split lacks: {len(gaps):,} of {len(spread):,}."
            fix = "Add rows with these values from more sessions, or merge the rare ones."
            severity: Severity = "warning" if avoidable else "note"
            findings.append(Finding("coverage_gap", severity, len(gaps), message, examples, fix))
    holdout = evidence.splits["holdout"]
    if all(placed.row.source == SYNTHETIC for placed in holdout):
        message = "Every holdout row is synthetic, so a verdict says little about real use."
        fix = "Import or add real rows, then run: databuild split --real-holdout"
        findings += about(holdout, "synthetic_holdout", "warning", message, fix)
    return findings


def mixed_spellings(evidence: Evidence, group_by: Sequence[str]) -> list[Finding]:
    """Values are compared as they are written, so a stray spelling makes a stratum or a group of its own."""
    findings = []
    for column in dict.fromkeys(("category", "session", *group_by)):
        spelled: defaultdict[str, defaultdict[str, list[Placed]]] = defaultdict(lambda: defaultdict(list))
        for placed in evidence.rows:
            value = cell_text(placed.row.column(column))
            plain = " ".join(unicodedata.normalize("NFKC", value).casefold().split()).rstrip(".。")
            spelled[plain][value].append(placed)
        ranked = (sorted(ways.values(), key=len, reverse=True) for ways in spelled.values())
        strays = [(placed, usual[0]) for usual, *others in ranked for rows in others for placed in rows]
        findings += about(
            [placed for placed, _ in strays],
            "mixed_spellings",
            "warning",
            f"Another spelling of a value of {column} in {count(len(strays), 'row')}, which counts as a "
            "value of its own.",
            "If they mean the same, spell them alike.",
            (f"{placed.name} differs from {usual.name}" for placed, usual in strays),
        )
    return findings


def _is_given_away(row: Example, scorer: str) -> bool:
    # Under the other scorers the answer is a value, and the task is where it has to come from.
    check = gives_away if (row.scorer or scorer) in _JUDGED else announces
    return check(row.task_input, row.expected_behavior)


def _tally(kinds: Counter[str]) -> str:
    return ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
