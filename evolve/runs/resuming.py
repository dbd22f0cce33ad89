"""Going on from an earlier run: resuming it, giving it a second look, or only borrowing its flags.

A resumed run is the same run. It takes its old options, and refuses any input that has changed.
"""

from dataclasses import asdict, fields, replace
from typing import TypeVar

from databuild.consent import Ask
from databuild.errors import DatabuildError, Refused
from databuild.files import fingerprint, sha256
from databuild.settings import FORMER_DEFAULT_MODEL, Role, TargetSettings, load_settings
from databuild.store import Dataset, Version
from databuild.workspace import Workspace
from evolve.options import RunOptions, Setup
from evolve.prepare.job import Job
from evolve.runs.folder import Inputs, RunFolder, find_run, load
from evolve.runs.line_ends import has_digest

Choices = TypeVar("Choices", Setup, RunOptions)

_MAY_CHANGE = ("max_calls", "max_cost")
_PROMPT, _VERSION = "the prompt file", "the dataset version"
_RUNNER = "the runner (its program, model file, fixture or the skill's other files)"
_COMMANDS = ("score_command", "test_command", "agent_command")
_FIRST_AGENT_KEYS = frozenset(
    (
        "command",
        "model",
        "fixture",
        "allow_writes",
        "timeout",
        "max_turns",
        "pass_env",
        "context_length",
        "temperature",
    )
)
_MODEL_FLAGS: dict[Role, str] = {"task": "model", "judge": "judge_model", "reflect": "reflect_model"}


def stored_inputs(folder: RunFolder, setup: Setup, options: RunOptions, ask: Ask) -> Inputs:
    """The run's inputs, overlaid with whatever was given again."""
    if folder.finished and not folder.result().outage:
        raise Refused(f"The run {folder.run} has finished. See it with: evolve report {folder.run}")
    inputs = _approved(folder, setup, ask, "resumed")
    # A merge may have given the version another number.
    version = Dataset(folder.workspace, folder.dataset).version_with(inputs.fingerprints.get(_VERSION, ""))
    stored = replace(inputs.setup, dataset=version.name if version else inputs.setup.dataset)
    given = replace(setup, dataset=None) if setup.dataset == folder.dataset else setup
    merged = _with_former_default(folder.workspace, _overlaid(stored, given), inputs.fingerprints)
    return replace(inputs, setup=merged, options=_overlaid(inputs.options, options))


def for_second_look(first: RunFolder, options: RunOptions, ask: Ask) -> Inputs:
    """The inputs of `first`. Its rows, the caps and the repeats may differ, and nothing else."""
    inputs = _approved(first, Setup(), ask, "confirmed")
    given = RunOptions(max_calls=options.max_calls, max_cost=options.max_cost, repeats=options.repeats)
    free = (_VERSION, "the option repeats", "the option holdout")
    return replace(
        inputs,
        options=replace(_overlaid(inputs.options, given), holdout="auto"),
        fingerprints={name: value for name, value in inputs.fingerprints.items() if name not in free},
        confirms=first.run,
    )


def like(
    workspace: Workspace, run: str, setup: Setup, options: RunOptions, ask: Ask
) -> tuple[Setup, RunOptions]:
    """`--like`: the flags of `run` for a new command on the newest version, under those that were given."""
    folder = find_run(workspace, run)
    inputs = _approved(folder, setup, ask, "given to --like")
    return (
        _overlaid(replace(inputs.setup, dataset=folder.dataset), setup),
        _overlaid(replace(inputs.options, holdout="auto", candidate=None), options),
    )


def has_flags(setup: Setup, options: RunOptions) -> bool:
    """Whether there is more to repeat than the prompt and the dataset."""
    plain = replace(setup, prompt=None, dataset=None), replace(options, holdout="auto", candidate=None)
    return plain != (Setup(), RunOptions())


def runs_commands(setup: Setup) -> bool:
    return any(getattr(setup, name) for name in _COMMANDS)


def fingerprints(
    job: Job, version: Version, options: RunOptions, baseline: str, candidate: str | None = None
) -> dict[str, str]:
    """A hash for each thing that shapes the run, under the name that an error gives it."""
    # Validating again makes a default of 300 the 300.0 that the same number in the file would be.
    validated = TargetSettings.model_validate(job.config.model_dump())
    config = validated.model_dump(exclude={"prompt": True, "dataset": True, "agent": {"concurrency"}})
    # A newer key gets a hash of its own, so that its table still has the hash that an older run stored.
    config |= {f"agent.{key}": config["agent"].pop(key) for key in set(config["agent"]) - _FIRST_AGENT_KEYS}
    flags = {name: value for name, value in asdict(options).items() if name not in _MAY_CHANGE}
    found = {
        _PROMPT: sha256(job.target.text),
        "baseline.md": sha256(baseline),
        _VERSION: version.digest,
        "the scorers": fingerprint(job.scorer_names),
        **scorer_fingerprint(job.scorer_files),
        **{f"the setting {name}": fingerprint(value) for name, value in config.items()},
        **{f"the option {name}": fingerprint(value) for name, value in flags.items()},
    }
    for role, model in job.endpoints.items():
        found[f"the {role} model"] = fingerprint(model.model, model.base_url)
        settings = (model.max_tokens, model.reasoning, dict(model.extra_body))
        found[f"the {role} model's settings"] = fingerprint(*settings)
    return found | ({} if candidate is None else {"the candidate's file": sha256(candidate)})


def scorer_fingerprint(file_hashes: dict[str, str]) -> dict[str, str]:
    return {"the score command's own files": fingerprint(file_hashes)}


def with_runner(folder: RunFolder, inputs: Inputs, identity: str) -> Inputs:
    """`inputs` with one more hash, known only once the runner is made, which a dry run never does."""
    if inputs.fingerprints.get(_RUNNER, identity) != identity:
        raise _changed(folder, inputs, [_RUNNER])
    return replace(inputs, fingerprints=inputs.fingerprints | {_RUNNER: identity})


def refuse_changes(folder: RunFolder, inputs: Inputs, now: dict[str, str], prompt: str) -> None:
    before = inputs.fingerprints
    changed = [name for name, value in now.items() if before.get(name, value) != value]
    if _PROMPT in changed and has_digest(prompt, before[_PROMPT]):
        changed.remove(_PROMPT)
    if changed:
        raise _changed(folder, inputs, changed)


def _changed(folder: RunFolder, inputs: Inputs, names: list[str]) -> Refused:
    is_new = inputs.confirms and not folder.path.exists()
    what = f"{inputs.confirms} can't be confirmed" if is_new else f"{folder.run} can't be resumed"
    return Refused(
        f"The run {what}, because this has changed: {', '.join(names)}. Put it back, or start a new run; "
        "stored replies are not bought again."
    )


def _approved(folder: RunFolder, setup: Setup, ask: Ask, verb: str) -> Inputs:
    """The stored inputs, once the user has agreed to each command in them that `setup` doesn't replace."""
    if not (folder.state / "inputs.json").exists():
        raise DatabuildError(
            f"The run {folder.run} was started in another clone, and can only be {verb} there."
        )
    inputs = load(folder.state / "inputs.json", Inputs)
    for name in _COMMANDS:
        command = getattr(inputs.setup, name)
        if (
            command
            and not getattr(setup, name)
            and not ask(f"This run executes `{command}`. Allow it again?")
        ):
            raise DatabuildError(f"The run executes `{command}`. Pass --yes to approve that.")
    return inputs


def _with_former_default(workspace: Workspace, setup: Setup, before: dict[str, str]) -> Setup:
    """A run that the first release started on its default model goes on with that model."""
    settings = load_settings(workspace.root)
    former = {
        flag: FORMER_DEFAULT_MODEL
        for role, flag in _MODEL_FLAGS.items()
        if not getattr(setup, flag)
        and before.get(f"the {role} model") == fingerprint(FORMER_DEFAULT_MODEL, settings.base_url(role))
    }
    return replace(setup, **former)  # type: ignore[arg-type]


def _overlaid(stored: Choices, given: Choices) -> Choices:
    chosen = {f.name: getattr(given, f.name) for f in fields(given) if getattr(given, f.name) != f.default}
    return replace(stored, **chosen)
