"""Every check that can stop a run before its first call."""

from dataclasses import dataclass, replace

from databuild.consent import Ask
from databuild.errors import Refused, UsageError
from databuild.files import read_text
from databuild.progress import Reporter
from databuild.store import Version
from databuild.store.ledger import record as ledger
from databuild.workspace import Workspace
from evolve.optimization import texts
from evolve.options import RunOptions, Setup
from evolve.prepare.estimate import Estimate, estimate_candidate, estimate_search, estimate_second_look
from evolve.prepare.gather import prepare
from evolve.prepare.job import Job
from evolve.prompts import placeholders
from evolve.prompts.constraints import Constraints
from evolve.runs import resuming
from evolve.runs.folder import Inputs, RunFolder, find_run
from evolve.verdict.reach import Seal, seal_for_size


@dataclass(frozen=True)
class Preflight:
    """A run that has passed its checks, with all that is settled before the first call."""

    job: Job
    version: Version
    folder: RunFolder
    inputs: Inputs
    baseline: str
    constraints: Constraints
    plan: Estimate
    seal: Seal | None
    """Why the holdout will stay shut, as far as is known without a call."""
    proposer: str
    """The name of the proposer, or "" when there is no search."""
    secrets: dict[str, str]
    candidate: str | None
    """The hand-written text, with its secrets masked."""

    @property
    def options(self) -> RunOptions:
        return self.inputs.options

    def unmasked(self, text: str) -> str:
        """`text` as `evolve apply` would write it."""
        return placeholders.unmask(text, self.secrets)


def preflight(
    workspace: Workspace,
    setup: Setup,
    options: RunOptions,
    resume: str | None,
    ask: Ask,
    reporter: Reporter,
    *,
    dry_run: bool = False,
) -> Preflight:
    """Writes nothing of the run's, and sends nothing."""
    folder = find_run(workspace, resume) if resume else None
    earlier = resuming.stored_inputs(folder, setup, options, ask) if folder else None
    if earlier:
        setup, options = earlier.setup, earlier.options
    searches = not options.candidate and not (earlier and earlier.confirms)
    job = prepare(workspace, setup, reflects=searches, dry_run=dry_run, ask=ask, reporter=reporter)
    if folder and earlier:
        return checked(job, folder, earlier, read_text(folder.path / "baseline.md"))

    masked = job.masked(job.target.text, job.target.path.name)
    baseline, started_from = texts.waiting_champion(job) or (masked, None)
    seeds = texts.from_lessons(job, baseline) if searches else ()
    inputs = Inputs("", setup, options, started_from, {}, seeds=seeds)
    return checked(job, RunFolder.new(workspace, job.dataset.name), inputs, baseline)


def checked(job: Job, folder: RunFolder, inputs: Inputs, baseline: str) -> Preflight:
    """The checks that a new run, a resumed one and a second look have in common."""
    version, options = job.version, inputs.options
    assert version is not None
    job.cost_limit(options.max_cost)
    masked = job.masked(job.target.text, job.target.path.name)
    secrets = placeholders.masked_values(job.target.text, masked) if masked != job.target.text else {}
    constraints = job.constraints(baseline)
    by_hand = options.candidate and not inputs.confirms
    candidate = texts.hand_written(job, options.candidate or "", secrets, constraints) if by_hand else None
    fingerprints = resuming.fingerprints(job, version, options, baseline, candidate)
    resuming.refuse_changes(folder, inputs, fingerprints, job.target.text)

    searches = not options.candidate and not inputs.confirms
    if searches and (fault := constraints.violation(baseline)):
        raise Refused(
            f"{job.target.path.name} itself breaks a constraint: {fault}. Shorten or complete it, or change "
            "the limits (--max-chars, or [targets.NAME.limits] in databuild.toml)."
        )
    if inputs.confirms:
        seal, plan = None, estimate_second_look(job, options)
    elif candidate is not None:
        seal = _seal(job, version, options, folder)
        plan = estimate_candidate(job, options, may_open=seal is None)
    else:
        seal = _seal(job, version, options, folder)
        plan = estimate_search(job, options, may_open=seal is None, seeds=len(inputs.seeds))
    for note in plan.notes:
        job.reporter.note(note)

    prompt = inputs.setup.prompt or job.workspace.relative(job.target.path)
    inputs = replace(
        inputs,
        version=version.name,
        setup=replace(inputs.setup, prompt=prompt, dataset=version.name),
        fingerprints=inputs.fingerprints | fingerprints,
    )
    proposer = _proposer(job, options) if searches else ""
    return Preflight(
        job, version, folder, inputs, baseline, constraints, plan, seal, proposer, secrets, candidate
    )


def _seal(job: Job, version: Version, options: RunOptions, folder: RunFolder) -> Seal | None:
    if options.holdout == "sealed":
        return Seal("--no-holdout was given", cause="asked")
    # A run that has opened the holdout finishes; the ledger then decides whether it was the first to.
    searched = (folder.state / "findings.json").exists()
    if not searched and (uses := ledger.earlier_uses(version, run=folder.run)):
        spent = f"The holdout of {version.name} is spent: {uses[0].describe()}."
        openers = (RunFolder(folder.workspace, use.dataset, use.run) for use in uses if use.event == "opened")
        if opener := next((other for other in openers if other.resumable), None):
            spent += f" `evolve run --resume {opener.run}` can still get its verdict."
        if options.holdout == "auto":
            raise Refused(
                f"{spent} For a fresh holdout, add rows and run `databuild split`. Or pass --no-holdout to "
                "search without a verdict, or --open-holdout for a result that is not independent and can't "
                "promote."
            )
        job.reporter.warn(f"{spent} The result will not be independent, and can't promote.")
    if options.holdout == "auto" and (seal := seal_for_size(job.holdout, is_trigger=job.is_trigger)):
        job.reporter.warn(f"The holdout stays sealed: {seal.reason}. --open-holdout overrides this.")
        return seal
    return None


def _proposer(job: Job, options: RunOptions) -> str:
    labels_only = job.scorer_names == ("label",)
    if options.proposer == "rules" and not labels_only:
        raise UsageError(f"--proposer rules needs the label scorer, not {' and '.join(job.scorer_names)}.")
    if options.proposer != "auto":
        return options.proposer
    if labels_only and "reflect" in job.endpoints and job.endpoints["reflect"].is_small:
        job.reporter.note("Using --proposer rules, which suits a label task and a small model.")
        return "rules"
    return "edit"
