"""From the findings to a result: the holdout, the decision, its evidence and the next step."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime

from databuild.errors import Refused
from databuild.example import Example
from databuild.files import sha256
from databuild.models import Budget
from databuild.store.ledger import record as ledger
from databuild.store.versions.options import SplitOptions
from evolve import evidence
from evolve.optimization.finding import Findings
from evolve.optimization.preflight import Preflight
from evolve.result import RoleUsage, RunResult
from evolve.runs import resuming, standing
from evolve.runs.next_step import Circumstances, with_next_step
from evolve.scoring.gain import all_rows
from evolve.scoring.harness import Harness
from evolve.search.history import text_hash
from evolve.verdict import decision as decisions
from evolve.verdict.advice import explain
from evolve.verdict.decision import Decision
from evolve.verdict.holdout import Examination, open_rows
from evolve.verdict.reach import Seal, seal_for_size


def judge(start: Preflight, findings: Findings, harness: Harness, budget: Budget) -> RunResult:
    job, version, folder = start.job, start.version, start.folder
    confirms = start.inputs.confirms
    first_look = standing.current_result(replace(folder, run=confirms)) if confirms else None
    decision, judged = _decide(start, findings, harness, first_look)

    target, best = job.workspace.relative(job.target.path), findings.winner or start.baseline
    used = ledger.holdouts_used(job.workspace, target, run=folder.run) - bool(confirms)
    by_hand = start.options.candidate and decision.holdout
    doubts = (
        *evidence.of_scores(job, judged),
        *evidence.of_judge(job),
        *evidence.of_gain(decision.holdout or findings.val),
        *evidence.of_champions(job, start.inputs.started_from, harness.runner.name),
        *evidence.of_exam(noise=findings.survey.noise, independent=decision.independent, holdouts_used=used),
        *(evidence.of_hand_written(job.workspace, start.baseline, best, judged) if by_hand else ()),
        *(evidence.of_version(version) if decision.holdout else ()),
    )
    models = {str(role): endpoint.name for role, endpoint in job.endpoints.items()}
    result = RunResult(
        verdict=decision.verdict,
        summary=decision.summary,
        applicable=decision.verdict == "promoted",
        stop_reason=findings.search.stop_reason,
        calls=budget.calls,
        run_dir=job.workspace.relative(folder.path),
        run=folder.run,
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
        target=target,
        target_sha256=sha256(job.target.text),
        baseline_sha256=sha256(start.baseline),
        best_sha256=sha256(best),
        best_hash=text_hash(best),
        started_from=start.inputs.started_from,
        version=version.name,
        version_digest=version.digest,
        runner=harness.runner.name,
        scorers=job.scorer_names,
        options=_options(start, first_look),
        baseline_val=findings.survey.val,
        noise=findings.survey.noise,
        train=findings.train,
        val=findings.val,
        holdout=decision.holdout,
        independent=decision.independent,
        outage=decision.outage,
        groups_needed=decision.groups_needed,
        evidence=doubts,
        holdouts_used=used,
        explanation=explain(decision, findings.search, findings.train, findings.val),
        warnings=(),
        usage=tuple(
            RoleUsage(role, models.get(role, harness.runner.name), **asdict(usage))
            for role, usage in sorted(budget.usage.items())
        ),
        cost=budget.cost,
        repeats=findings.repeats,
        confirms=confirms,
        sealed_for=decision.seal.cause if decision.seal else None,
    )
    result = standing.with_reason_to_force(folder, result, start.unmasked(best), job.target.text)
    return with_next_step(result, _circumstances(start, findings, decision, budget))


def _decide(
    start: Preflight, findings: Findings, harness: Harness, first_look: RunResult | None
) -> tuple[Decision, Sequence[Example]]:
    """The decision, and the rows that it rests on."""
    job, version, folder = start.job, start.version, start.folder
    if findings.winner is None or findings.val is None:
        return decisions.unchanged(findings.val), job.val
    if findings.seal:
        return decisions.sealed(findings.val, findings.seal), job.val

    _refuse_another_scorer(start)
    with job.workspace.lock():
        if start.options.holdout != "open" and (uses := ledger.earlier_uses(version, run=folder.run)):
            seal = Seal(f"it was used during the search ({uses[0].describe()})", cause="spent")
            return decisions.sealed(findings.val, seal), job.val
        if first_look and set(ledger.second_looks(job.workspace, first_look.run)) - {folder.run}:
            raise Refused(f"The run {first_look.run} has had its second look meanwhile. There is no third.")
        opening = open_rows(
            version,
            target=job.workspace.relative(job.target.path),
            run=folder.run,
            purpose="confirm" if first_look else "run",
            confirms=start.inputs.confirms or "",
        )
    rows = [row for row in opening.rows if job.can_score(row)]
    examination = Examination(
        harness, findings.winner, rows, version.group_of, job.scorer_name, findings.repeats, folder.state
    )
    decision = examination.decide(
        folder.run,
        start.options.min_improvement,
        independent=not opening.earlier and (first_look is None or first_look.independent),
        first_look=first_look.holdout if first_look else None,
    )
    _refuse_another_scorer(start)
    scored = {row.id for row in all_rows(decision.holdout)} if decision.holdout else set()
    return decision, [row for row in rows if row.id in scored or decision.outage]


def _refuse_another_scorer(start: Preflight) -> None:
    """The score command reads its files at every row, so an edit in mid-run would change the exam."""
    now = resuming.scorer_fingerprint(start.job.scorer_files)
    resuming.refuse_changes(start.folder, start.inputs, now, start.job.target.text)


def _options(start: Preflight, first_look: RunResult | None) -> dict[str, object]:
    options, root = start.options, start.job.workspace
    return asdict(options) | {
        "max_calls": start.plan.max_calls,
        "proposer": first_look.options["proposer"] if first_look else start.proposer or None,
        "candidate": options.candidate and root.relative(root.locate(options.candidate)),
    }


def _circumstances(start: Preflight, findings: Findings, decision: Decision, budget: Budget) -> Circumstances:
    job, version, setup = start.job, start.version, start.inputs.setup
    ratios = SplitOptions.from_dict(version.manifest["options"]).ratios
    spent = not decision.seal or bool(ledger.earlier_uses(version))
    too_small = seal_for_size(job.holdout, is_trigger=job.is_trigger) or findings.survey.out_of_reach
    return Circumstances(
        has_flags=resuming.has_flags(setup, start.options),
        runs_commands=resuming.runs_commands(setup),
        rows=len(version.sides),
        shares=(ratios[0] / sum(ratios), ratios[1] / sum(ratios), ratios[2] / sum(ratios)),
        holdout_rows=version.holdout_rows,
        holdout_groups=job.holdout.gain_groups,
        holdout_is_spent=spent,
        groups_for_a_verdict=(too_small.groups_needed or 2 * job.holdout.gain_groups) if too_small else 0,
        calls_per_row=job.calls_per_row,
        calls_to_resume=budget.calls + start.plan.holdout_calls_for(findings.repeats),
    )
