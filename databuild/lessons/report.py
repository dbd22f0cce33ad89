"""The report's sentences, which the terminal and the page share, and its files."""

import shlex
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from databuild.files import write_atomic, write_record
from databuild.lessons.candidate import lessons_file, with_rules
from databuild.lessons.lessons import Lessons, Theme
from databuild.report.page import render_page
from databuild.store import Dataset
from databuild.target import Target
from databuild.text import count

WITHOUT_A_MODEL = (
    "No model was used, so this shows only what is certain. A model would also find "
    "the corrections among ordinary messages, which are most of them, name the themes, write a rule for "
    "each, and make the cases that can prove it. Set LLM_API_KEY, or pass `--model cli:claude` to use an "
    "agent that you are logged in to."
)


@dataclass(frozen=True)
class LessonsFiles:
    """Where the report went. There is a candidate only if a rule changes the target."""

    lessons: Lessons
    page: Path
    candidate: Path | None


def write_report(dataset: Dataset, lessons: Lessons, target: Target | None) -> LessonsFiles:
    text = with_rules(target.text, lessons.themes) if target else ""
    candidate = lessons_file(dataset, "candidate.md") if target and text != target.text else None
    notes = list(lessons.notes)
    if candidate:
        notes += _keep_edits(dataset, candidate, text)
        write_atomic(candidate, text)
        write_atomic(_as_written(dataset), text)
        lessons = replace(lessons, next_step=_next_command(dataset, lessons, candidate))
    if not lessons.model:
        notes.append(WITHOUT_A_MODEL)
    elif lessons.themes and not target:
        notes.append("Name your instructions file with `--skill` to get it back with these rules in it.")
    lessons = replace(lessons, notes=tuple(notes))
    page = lessons_file(dataset, "lessons.html")
    # A report that could write no rules must not take away those that a run would start from.
    has_rules = lessons.model and (lessons.themes or not lessons.incomplete)
    if has_rules or not lessons_file(dataset, "lessons.json").exists():
        write_record(lessons_file(dataset, "lessons.json"), lessons.to_dict())
    context = {
        "lessons": lessons,
        "candidate": candidate and dataset.workspace.relative(candidate),
        "date": date.today().isoformat(),
    }
    write_atomic(page, render_page("databuild.lessons", "lessons", context, (headline, coverage, advice)))
    return LessonsFiles(lessons, page, candidate)


def headline(lessons: Lessons) -> str:
    sessions = count(lessons.sessions, "session")
    if lessons.incomplete:
        so_far = f"{count(len(lessons.corrections), 'correction')} and {count(len(lessons.themes), 'theme')}"
        return f"The model did not finish reading {sessions}. So far it has found {so_far}."
    if not lessons.corrections:
        what = "corrected" if lessons.model else "stopped"
        return f"No corrections were found: nobody {what} the agent in {sessions}."
    turns = count(len(lessons.corrections), "turn")
    themes = (
        count(len(lessons.themes), "theme recurs", "themes recur") if lessons.themes else "None of it recurs"
    )
    return (
        f"People {'corrected' if lessons.model else 'stopped'} the agent in {turns} of {sessions}. {themes}."
    )


def coverage(lessons: Lessons) -> str:
    if lessons.unsealed:
        held = f" but {lessons.set_aside:,} in another dataset's holdout" if lessons.set_aside else ""
        return (
            f"Every session{held} was read, because {lessons.unsealed}. They are recorded as seen, so a "
            "verdict will need newer sessions."
        )
    if lessons.holdout_spent:
        return (
            f"Left out of this report: {count(lessons.set_aside, 'session')}. The holdout among them has "
            "been used before, so a verdict will need newer sessions."
        )
    return f"Set aside unread, to judge a fix: {count(lessons.set_aside, 'session')}."


def advice(theme: Theme) -> str:
    """What to do with the theme's rule."""
    if theme.remedy == "reword":
        return "Your file has this rule and the agent ignores it. Reword it:"
    if theme.remedy == "hook":
        return "Your file has this rule and the agent ignores it. Enforce it with a hook, not a second copy:"
    return "Proposed rule:"


def _next_command(dataset: Dataset, lessons: Lessons, candidate: Path) -> str:
    path = dataset.workspace.relative(candidate)
    if not dataset.version_numbers():
        return shlex.join(["diff", lessons.target, path])
    words = ["evolve", "run", lessons.target, "--dataset", dataset.name, "--candidate", path]
    return shlex.join([*words, *(["--no-holdout"] if lessons.unsealed or lessons.holdout_spent else [])])


def _as_written(dataset: Dataset) -> Path:
    return dataset.workspace.private_file(f"candidate-{dataset.name}.md")


def _keep_edits(dataset: Dataset, candidate: Path, text: str) -> list[str]:
    """The user is meant to edit the candidate, so their version is moved aside and never overwritten."""
    ours = _as_written(dataset)
    untouched = (text.encode(), ours.read_bytes() if ours.exists() else b"")
    if not candidate.exists() or candidate.read_bytes() in untouched:
        return []
    names = (candidate.with_name(f"candidate-{number}.md") for number in range(1, 10_000))
    kept = candidate.rename(next(name for name in names if not name.exists()))
    return [f"The candidate that you had edited is now `{dataset.workspace.relative(kept)}`."]
