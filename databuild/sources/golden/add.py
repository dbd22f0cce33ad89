"""Add a golden set to a pool: remove its secrets, give each row an id, and look for leaks in its splits."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

from databuild.errors import DatabuildError
from databuild.example import Drop, Example, SplitName
from databuild.files import fingerprint
from databuild.hygiene.dedupe import matches
from databuild.hygiene.labels import cheaper_scorer
from databuild.identity import comparable_text, replay_key
from databuild.privacy import Anonymizer, ScanFailed, project_pseudonym, session_pseudonym
from databuild.progress import SILENT, Reporter
from databuild.replay import DEFAULT_REPLAY_CHARS, Replay, fit
from databuild.sources.admit import SCAN_FAILED, Admission, Earlier, admit
from databuild.sources.golden.read import Golden
from databuild.store import Dataset
from databuild.store.scans import Scanner, scanning_once
from databuild.text import count


@dataclass(frozen=True)
class Leak:
    """Rows of one split that repeat rows of an earlier split, or share a session with them."""

    split: SplitName
    into: SplitName
    kind: str
    pairs: tuple[tuple[str, str], ...]
    """The file and line of each such row, and of the row that it matches."""


@dataclass(frozen=True)
class Addition:
    """The result of adding a golden set, with what the user should be warned of."""

    admission: Admission
    places: Mapping[str, Sequence[str]]
    """For each row's id, the files and lines that it came from."""
    personal_data: Counter[str]
    """How much personal data of each type was found and left in the rows."""
    leaks: tuple[Leak, ...]
    suggested_scorer: str | None


def task_id(cleaned_task: str, cleaned_replay: Replay | None = None) -> str:
    """The id of an added or generated row. A hash of the raw task would let a secret in it be guessed."""
    task, key = unicodedata.normalize("NFC", cleaned_task).strip(), replay_key(cleaned_replay)
    return fingerprint("task", task, key) if key else fingerprint("task", task)


def add_golden(
    dataset: Dataset,
    golden: Golden,
    anonymizer: Anonymizer,
    *,
    scorer: str = "",
    anonymize: bool = False,
    replay_chars: int = DEFAULT_REPLAY_CHARS,
    reporter: Reporter = SILENT,
) -> Addition:
    """Clean the rows, give them their ids and admit them. Replays are cut to `replay_chars` after that."""
    _check_triggers(golden.rows, scorer or dataset.scorer)
    with scanning_once(dataset.workspace, anonymizer) as scanner:
        cleaned, failed, removed, personal = _clean_all(golden.rows, dataset, scanner, anonymize, reporter)
        ids = [task_id(row.task_input, row.replay) for row in cleaned]
        for row, row_id in zip(cleaned, ids, strict=True):
            scanner.give_id(row, row_id)

    places: defaultdict[str, list[str]] = defaultdict(list)
    answers: defaultdict[str, set[str]] = defaultdict(set)
    for row, row_id in zip(cleaned, ids, strict=True):
        places[row_id].append(row.id)
        answers[row_id].update(filter(None, [" ".join(row.expected_behavior.split())]))
    with dataset.workspace.lock():
        default_scorer = _dataset_scorer(dataset, cleaned, set(ids), scorer)
        rows = [_for_pool(*pair, scorer, default_scorer, answers) for pair in zip(cleaned, ids, strict=True)]
        admission = admit(
            dataset,
            rows,
            anonymizer=anonymizer,
            secrets_only=not anonymize,
            earlier=Earlier(drops=failed, findings=removed, files=_clean_names(golden.files, anonymizer)),
            scorer=default_scorer,
            replay_chars=replay_chars,
            reporter=reporter,
        )
    if long := sum(bool(row.replay and fit(row.replay, replay_chars) != row.replay) for row in rows):
        reporter.note(
            f"Cut {count(long, 'replay')} to {replay_chars:,} characters, old tool results first. The limit "
            "is replay_chars under [mining] in databuild.toml."
        )
    unscored = [row.expected_behavior for row in rows if not (row.scorer or default_scorer)]
    leaks = _leaks(replace(golden, rows=tuple(cleaned)).splits)
    return Addition(admission, dict(places), personal, leaks, cheaper_scorer(unscored))


def _clean_all(
    rows: Sequence[Example], dataset: Dataset, scanner: Scanner, anonymize: bool, reporter: Reporter
) -> tuple[list[Example], list[Drop], Counter[str], Counter[str]]:
    """The cleaned rows, those that can't be scanned, what was removed, and the personal data that stays."""
    cleaned, failed, removed, personal = [], [], Counter[str](), Counter[str]()
    for done, raw in enumerate(rows):
        reporter.progress("Reading rows", done, len(rows))
        try:
            row, found, left = _clean_row(raw, scanner, anonymize)
            cleaned.append(_with_group_pseudonyms(row, raw, dataset, scanner.anonymizer, anonymize))
        except ScanFailed:
            failed.append(Drop(raw.id, SCAN_FAILED))
        else:
            removed.update(found)
            personal.update(left)
    return cleaned, failed, removed, personal


def _clean_row(raw: Example, scanner: Scanner, anonymize: bool) -> tuple[Example, Counter[str], Counter[str]]:
    """The cleaned row, the counts of what was removed, and the counts of the personal data that stays."""
    if anonymize:
        return *scanner.clean_row(raw), Counter()
    # Most rows hold nothing private, and one scan for everything shows it.
    with suppress(ScanFailed):
        if scanner.clean_row(raw) == (raw, Counter()):
            return raw, Counter(), Counter()
    row, found = scanner.clean_row(raw, secrets_only=True)
    try:
        return row, found, scanner.clean_row(row)[1]
    except ScanFailed:  # only a count is lost, and the row keeps its personal data anyway
        return row, found, Counter()


def _clean_names(files: Sequence[str], anonymizer: Anonymizer) -> tuple[str, ...]:
    """Anonymize file names, since they go into a committed log and a file may be named after a person."""
    try:
        return anonymizer.clean(files).texts
    except ScanFailed:
        return ()


def _check_triggers(rows: Sequence[Example], scorer: str) -> None:
    for row in rows:
        answer = row.expected_behavior.strip().casefold()
        if (row.scorer or scorer) == "trigger" and answer not in ("", "load", "skip"):
            raise DatabuildError(f"{row.id} has the scorer trigger, so its answer must be load or skip.")


def _with_group_pseudonyms(
    row: Example, raw: Example, dataset: Dataset, anonymizer: Anonymizer, anonymize: bool
) -> Example:
    """Replace the row's session and project with pseudonyms, if their names can't be stored.

    A placeholder won't do, because it would give different sessions the same name.
    """
    names = (raw.session, raw.project)
    if not any(names) or not (anonymize or anonymizer.clean(names, secrets_only=True).findings):
        return row
    # Unlike an agent's session id, a user's own can be guessed, so it goes through the private key too.
    session, project = (project_pseudonym(dataset.workspace.project_key(), name) for name in names)
    return replace(row, session=session and session_pseudonym(row.source, session), project=project)


def _dataset_scorer(dataset: Dataset, rows: Sequence[Example], ids: set[str], asked: str) -> str:
    """The dataset's scorer from now on. It changes only if no other row would be scored differently."""
    shared = {row.scorer or asked for row in rows}
    proposed = asked or (shared.pop() if len(shared) == 1 else "")
    others = any(row.labelled and not row.scorer and row.id not in ids for row in dataset.pool())
    return proposed if proposed and not others else dataset.scorer


def _for_pool(
    row: Example, row_id: str, asked: str, default_scorer: str, answers: Mapping[str, set[str]]
) -> Example:
    """The row as it is stored: with its id, and naming a scorer only if that isn't the dataset's."""
    scorer = row.scorer or asked
    provenance = dict(row.provenance)
    if len(answers[row_id]) > 1:
        provenance["doubt"] = "its file gives this task more than one answer"
    return replace(row, id=row_id, scorer="" if scorer == default_scorer else scorer, provenance=provenance)


def _leaks(splits: Mapping[SplitName, Sequence[Example]]) -> tuple[Leak, ...]:
    leaks = []
    for (early, seen), (late, rows) in combinations(splits.items(), 2):
        found = matches(list(map(comparable_text, rows)), list(map(comparable_text, seen)))
        alike = [(row.id, seen[match.index].id) for row, match in zip(rows, found, strict=True) if match]
        sessions = {row.session: row.id for row in seen if row.session}
        shared = [(row.id, sessions[row.session]) for row in rows if row.session in sessions]
        for kind, pairs in (("near_duplicate", alike), ("shared_session", shared)):
            if pairs:
                leaks.append(Leak(late, early, kind, tuple(pairs)))
    return tuple(leaks)
