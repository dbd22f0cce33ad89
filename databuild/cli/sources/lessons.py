"""`databuild lessons`."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

import typer

from databuild.cli.command import DatasetOption, JsonOption, ModelOption, SkillOption, YesOption, command
from databuild.cli.sources import history as flags
from databuild.cli.sources.funnel import say_forecast, say_usage, warn_of_bad_history
from databuild.cli.terminal import next_step, print_json, say, table, tell, warn
from databuild.text import count, cut

if TYPE_CHECKING:
    from databuild.lessons.lessons import Theme
    from databuild.lessons.report import LessonsFiles
    from databuild.sources.importing.job import Import
    from databuild.sources.importing.options import Mined
    from databuild.workspace import Workspace

app = typer.Typer()

_QUOTE_CHARS = 160


@command(app, "lessons", example="databuild lessons --skill CLAUDE.md")
def lessons(
    skill: SkillOption = None,
    sources: flags.SourcesOption = "all",
    dataset_name: DatasetOption = None,
    home: flags.HomeOption = None,
    repo: flags.RepoOption = None,
    since: flags.SinceOption = None,
    project: flags.ProjectOption = None,
    no_holdout: Annotated[
        bool, typer.Option("--no-holdout", help="Read every session. None of them can judge a fix then.")
    ] = False,
    max_examples: flags.MaxExamplesOption = 200,
    max_calls: flags.MaxCallsOption = None,
    max_chars: flags.MaxCharsOption = 2_000,
    replay_chars: flags.ReplayCharsOption = None,
    seed: flags.SeedOption = 0,
    model: ModelOption = None,
    no_llm: flags.NoLlmOption = False,
    dry_run: flags.DryRunOption = False,
    scheduler: flags.SchedulerOption = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show what your agent keeps getting wrong, and propose the rules that might stop it."""
    from databuild.lessons.learning import learn
    from databuild.lessons.report import write_report
    from databuild.lessons.subject import choose_subject
    from databuild.sources.importing.options import Options
    from databuild.workspace import Workspace

    workspace = Workspace.at()
    history = replace(flags.chosen_history(sources, home, since, project, repo), commands=True)
    dataset, target = choose_subject(workspace, history, skill, dataset_name)
    if target and not skill:
        tell(f"The rules are for {workspace.relative(target.path)}. --skill names another file.")
    with flags.importing(
        dataset,
        history,
        Options(target, None, max_examples, max_calls, max_chars, seed, dry_run),
        model=model,
        no_llm=no_llm,
        replay_chars=replay_chars,
        scheduler=scheduler,
        yes=yes,
    ) as job:
        learnt = learn(job, no_holdout=no_holdout)
    warn_of_bad_history(job.scan.stores)
    if learnt.lessons is None:
        _say_without_report(job, learnt.mined, as_json)
        return
    written = write_report(dataset, learnt.lessons, target)
    if as_json:
        paths = {"page": str(written.page), "candidate": written.candidate and str(written.candidate)}
        print_json(written.lessons.to_dict() | paths | _cost(learnt.mined))
    else:
        _say_report(written, workspace)
        if learnt.mined:
            say_usage(learnt.mined.usage)
    for note in written.lessons.notes:
        tell(note)
    if written.lessons.next_step:
        next_step(written.lessons.next_step)


def _cost(mined: "Mined | None") -> dict[str, object]:
    return {"calls": mined.usage.calls if mined else 0, "usage": mined and mined.usage.to_dict()}


def _say_without_report(job: "Import", mined: "Mined | None", as_json: bool) -> None:
    if as_json:
        empty: dict[str, object] = {"themes": [], "corrections": [], "recurring": [], "page": None}
        plan = asdict(mined.forecast) if mined else None
        print_json(empty | _cost(mined) | {"dry_run": job.options.dry_run, "plan": plan})
    if not any(store.turns for store in job.scan.stores):
        warn("No history was found.")
        next_step(f"databuild sources {flags.history_flags(job.history)}")
        return
    if mined and not as_json:
        say_forecast(mined, job.options)
    elif not as_json:
        say("With no model there are no calls. This was a dry run: nothing was stored.")
    next_step("the same command without --dry-run")


def _say_report(written: "LessonsFiles", workspace: "Workspace") -> None:
    from databuild.lessons.report import advice, coverage, headline

    report = written.lessons
    say(headline(report), "bold")
    say(coverage(report))
    for number, theme in enumerate(report.themes, 1):
        say(f"\n{number}. {theme.name} ({count(theme.times, 'time')} in {theme.sessions} sessions)", "bold")
        for quote in theme.quotes[:2]:
            say(f"   {_quoted(quote.said)}")
        if theme.rule:
            _say_rule(theme, advice(theme))
    if report.singles and not report.themes:
        say("".join(f"\n   {_quoted(quote.said)}" for quote in report.singles))
    if report.recurring:
        say()
        rows = [(task.name, task.sessions, task.skill or "none") for task in report.recurring]
        table(("Task that recurs", "Sessions", "Skill that covers it"), rows)
    if report.unused_skills:
        say(f"\nInstalled and never used: {', '.join(report.unused_skills)}.")
    say(f"\nThe report, with the steps that drew these words: {workspace.relative(written.page)}")
    if written.candidate:
        say(f"A copy of {report.target} with the rules in it: {workspace.relative(written.candidate)}")


def _say_rule(theme: "Theme", advice: str) -> None:
    say(f"   {advice} {(theme.hook or theme.rule) if theme.remedy == 'hook' else theme.rule}", "cyan")
    if theme.placeholders:
        say(f"   Fill in {', '.join(theme.placeholders)} first. It stands for a private value.", "yellow")


def _quoted(text: str) -> str:
    return f'"{cut(" ".join(text.split()), _QUOTE_CHARS)}"'
