"""`evolve run` and `evolve confirm`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from databuild.cli.command import DatasetOption, JsonOption, ModelOption, SkillOption, YesOption, command
from databuild.cli.terminal import TerminalReporter, asker, next_step, print_json, say, table
from databuild.errors import UsageError
from databuild.files import FORMAT_VERSION
from databuild.text import count
from evolve.cli import shared
from evolve.options import DEFAULT_MAX_CALLS, RunOptions, Setup

if TYPE_CHECKING:
    from evolve.result import RunResult

app = typer.Typer()

RunArgument = Annotated[str | None, typer.Argument(metavar="[RUN]", help="A run's name or folder.")]
MaxCallsOption = Annotated[
    int | None, typer.Option(help=f"Of all roles, the holdout's included. Default: {DEFAULT_MAX_CALLS}.")
]
RepeatsOption = Annotated[
    str,
    typer.Option(
        metavar="N|auto", help="Rollouts of each holdout row. auto goes by the noise and the budget."
    ),
]

_COLOURS = {"promoted": "green", "inconclusive": "yellow", "rejected": "red", "unchanged": "yellow"}


@command(app, "run", example="evolve run SKILL.md --max-calls 800 --judge-model deepseek-v4-pro")
def run(
    prompt: shared.PromptArgument = None,
    skill: SkillOption = None,
    dataset: DatasetOption = None,
    every_target: shared.AllOption = False,
    model: ModelOption = None,
    judge_model: shared.JudgeModelOption = None,
    reflect_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model that proposes edits.")
    ] = None,
    scorer: shared.ScorerOption = None,
    template: shared.TemplateOption = None,
    constrain_labels: shared.ConstrainOption = None,
    score_command: shared.ScoreCommandOption = None,
    runner: shared.RunnerOption = None,
    agent_command: shared.AgentCommandOption = None,
    fixture: shared.FixtureOption = None,
    allow_writes: shared.AllowWritesOption = False,
    repo: shared.RepoOption = None,
    sandbox: shared.SandboxOption = None,
    ignore_needs: shared.IgnoreNeedsOption = False,
    candidate: Annotated[
        str | None, typer.Option(metavar="FILE", help="Judge this edited copy of the prompt, with no search.")
    ] = None,
    repeats: RepeatsOption = "auto",
    max_calls: MaxCallsOption = None,
    max_cost: shared.MaxCostOption = None,
    max_iterations: Annotated[int, typer.Option(help="Reflection steps.")] = RunOptions.max_iterations,
    patience: Annotated[int, typer.Option(help="Steps without a gain on val.")] = RunOptions.patience,
    target_score: Annotated[float, typer.Option(help="Stop at this val score.")] = RunOptions.target_score,
    min_improvement: Annotated[
        float, typer.Option(help="Holdout points that a promotion takes.")
    ] = RunOptions.min_improvement,
    perturbations: Annotated[
        int, typer.Option(help="Variants of the baseline to start with.")
    ] = RunOptions.perturbations,
    proposer: Annotated[
        Literal["auto", "edit", "gepa", "rules"],
        typer.Option(help="gepa is GEPA's own. rules suits label tasks and small models."),
    ] = "auto",
    max_chars: Annotated[int | None, typer.Option(help="A candidate's size limit. Default: 15000.")] = None,
    max_growth: Annotated[
        float | None, typer.Option(help="As a share of the baseline. Default: 0.2.")
    ] = None,
    test_command: Annotated[
        str | None,
        typer.Option(metavar="CMD", help="Must pass on a copy of the winner, which {prompt} names."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the search.")] = RunOptions.seed,
    resume: Annotated[str | None, typer.Option(metavar="RUN", help="Go on with an interrupted run.")] = None,
    like: Annotated[
        str | None, typer.Option(metavar="RUN", help="Take the prompt, models and other flags of that run.")
    ] = None,
    no_holdout: Annotated[
        bool, typer.Option("--no-holdout", help="Search, and keep the holdout sealed.")
    ] = False,
    open_holdout: Annotated[
        bool, typer.Option("--open-holdout", help="Open it even if it is spent or too small.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate the calls, and make none.")] = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Search for a better prompt, and judge it once on the holdout. Exits with 3 unless it is promoted."""
    from databuild.workspace import Workspace
    from evolve.runs import resuming

    if no_holdout and open_holdout:
        raise UsageError("--no-holdout and --open-holdout contradict each other.")
    for flag, given in (("--resume", resume), ("--like", like), ("--candidate", candidate)):
        if given and every_target:
            raise UsageError(f"{flag} is about one target, so it can't go with --all.")
    if resume and like:
        raise UsageError("A resumed run keeps its own flags, so --resume can't go with --like.")
    setup = Setup(
        prompt=shared.named_prompt(prompt, skill),
        dataset=dataset,
        model=model,
        judge_model=judge_model,
        reflect_model=reflect_model,
        scorer=scorer,
        runner=runner,
        template=template,
        constrain_labels=constrain_labels,
        score_command=score_command,
        test_command=test_command,
        agent_command=agent_command,
        fixture=fixture,
        allow_writes=allow_writes or None,
        max_chars=max_chars,
        max_growth=max_growth,
        repos=tuple(map(str, repo or ())),
        sandbox=sandbox,
        ignore_needs=ignore_needs or None,
    )
    options = RunOptions(
        max_calls=max_calls,
        max_cost=max_cost,
        max_iterations=max_iterations,
        patience=patience,
        target_score=target_score,
        min_improvement=min_improvement,
        perturbations=perturbations,
        proposer=proposer,
        holdout="sealed" if no_holdout else "open" if open_holdout else "auto",
        seed=seed,
        repeats=_repeats(repeats),
        candidate=candidate,
    )
    if like:
        setup, options = resuming.like(Workspace.at(), like, setup, options, asker(yes))

    def one(setup: Setup) -> dict[str, Any]:
        return (_estimate if dry_run else _run)(setup, options, resume, yes, quiet=as_json)

    results = shared.for_every_target(setup, one) if every_target else [one(setup)]
    if as_json:
        print_json({"runs": results} if every_target else results[0])
    if any("error" in result for result in results):
        raise typer.Exit(1)
    if not dry_run and all(result["verdict"] != "promoted" for result in results):
        raise typer.Exit(3)


@command(app, "confirm", example="evolve confirm")
def confirm(
    run: RunArgument = None,
    dataset: DatasetOption = None,
    repeats: RepeatsOption = "auto",
    max_calls: MaxCallsOption = None,
    max_cost: shared.MaxCostOption = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Give an inconclusive run one more look, on new groups. Default: the newest run."""
    from evolve import optimization

    options = RunOptions(max_calls=max_calls, max_cost=max_cost, repeats=_repeats(repeats))
    with TerminalReporter() as reporter:
        result = optimization.confirm(run, options, dataset=dataset, ask=asker(yes), reporter=reporter)
    if as_json:
        print_json(as_record(result))
    else:
        show_result(result)
    next_step(result.next_step)
    if result.verdict != "promoted":
        raise typer.Exit(3)


def _repeats(text: str) -> int | Literal["auto"]:
    if text != "auto" and not (text.isascii() and text.isdigit()):
        raise UsageError(f"--repeats is {text}, and must be auto, or a whole number of at least 1.")
    return "auto" if text == "auto" else int(text)


def _run(setup: Setup, options: RunOptions, resume: str | None, yes: bool, *, quiet: bool) -> dict[str, Any]:
    from evolve import optimization

    with TerminalReporter() as reporter:
        result = optimization.run(setup, options, resume=resume, ask=asker(yes), reporter=reporter)
    if not quiet:
        show_result(result)
    next_step(result.next_step)
    return as_record(result)


def _estimate(
    setup: Setup, options: RunOptions, resume: str | None, yes: bool, *, quiet: bool
) -> dict[str, Any]:
    from databuild.workspace import Workspace
    from evolve.optimization.preflight import preflight

    with TerminalReporter() as reporter:
        start = preflight(Workspace.at(), setup, options, resume, asker(yes), reporter, dry_run=True)
    plan, job = start.plan, start.job
    models = {role: str(endpoint) for role, endpoint in job.endpoints.items()}
    if not quiet:
        say(f"{job.target.path.name} on {plan.version}, scored by {', '.join(job.scorer_names)}.")
        for role, model in models.items():
            say(f"The {role} model is {model}.")
        steps = count(plan.perturbations + start.options.max_iterations, "step")
        more = plan.holdout_calls_for(plan.most_repeats) - plan.holdout_calls
        table(
            ("", "calls"),
            [
                ("baseline and noise", plan.baseline_calls),
                (f"each of up to {steps}" if start.proposer else "the candidate", plan.step_calls),
                ("holdout, set aside first", plan.holdout_calls),
                ("a whole run, about", plan.most_calls),
                *([("for repeats if the model is noisy, up to", more)] if more else []),
                ("never more than", plan.max_calls),
            ],
        )
    next_step("the same command without --dry-run")
    return {
        "dry_run": True,
        "calls": 0,
        "target": job.workspace.relative(job.target.path),
        "models": models,
    } | asdict(plan)


def as_record(result: "RunResult") -> dict[str, Any]:
    """The content of `result.json`."""
    return {"format_version": FORMAT_VERSION, **asdict(result)}


def show_result(result: "RunResult") -> None:
    say(f"{result.verdict.upper()}. {result.summary}", f"bold {_COLOURS[result.verdict]}")
    measured = {"train sample": result.train, "val": result.val, "holdout": result.holdout}
    shared.show_changes(measured)
    for name, found in measured.items():
        if found and found.controls and found.controls.rows:
            controls = found.controls
            rows = count(len(controls.rows), "control")
            say(f"The {rows} in {name} went from {controls.before:.3f} to {controls.after:.3f}.")
    if result.holdout and result.repeats > 1:
        say(f"Each holdout row was rolled out {result.repeats} times under each prompt.")
    for line in result.explanation:
        say(line)
    for line in result.evidence:
        say(f"Bear in mind: {line}")
    cost = "" if result.cost is None else f", costing {result.cost:.4f}"
    searched = result.stop_reason != "candidate" and not result.confirms
    say(f"{count(result.calls, 'call')}{cost}{f'; stopped by {result.stop_reason}' if searched else ''}.")
    say(f"Report: {result.run_dir}/report.html")
