"""Enough of GitHub Actions to run a workflow's own `run:` steps: jobs, `if`, checkout and artifacts."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

REPOSITORY = "owner/prompts"

_GH = """#!{python} -IS
import json, os, pathlib, sys

arguments, path = sys.argv[1:], pathlib.Path({state!r})
assert os.environ["GH_TOKEN"]
state = json.loads(path.read_text())
value = lambda flag: arguments[arguments.index(flag) + 1]
if arguments[:2] == ["pr", "create"]:
    body = pathlib.Path(value("--body-file")).read_text()
    state["pulls"].append(dict(base=value("--base"), head=value("--head"), body=body))
elif "--paginate" in arguments:
    for comment in state["comments"] or [None]:
        print(json.dumps([comment] if comment else []))
else:
    body = pathlib.Path(value("--field").removeprefix("body=@")).read_text()
    if value("--method") == "POST":
        state["comments"].append(dict(id=len(state["comments"]), user=dict(login="github-actions[bot]")))
    number = -1 if value("--method") == "POST" else int(value("PATCH").rpartition("/")[2])
    state["comments"][number]["body"] = body
path.write_text(json.dumps(state))
"""


def git(folder: Path, *arguments: object) -> str:
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    done = subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@dataclass
class Job:
    result: str = "skipped"
    log: str = ""
    summary: str = ""
    variables: dict = field(default_factory=dict)
    """All that its steps were given."""


class GitHub:
    """A bare repository, a stand-in `gh`, and a `pip` that only says what it was asked."""

    def __init__(self, folder: Path, programs: Path, secrets: dict, variables: dict):
        self.origin, self._folder, self._bin = folder / "origin.git", folder, folder / "bin"
        self._bin.mkdir(parents=True)
        self._path = [self._bin, programs, Path(sys.executable).parent]
        git(folder, "init", "--quiet", "--bare", "--initial-branch=main", self.origin)
        self._state = folder / "state.json"
        self._state.write_text(json.dumps({"pulls": [], "comments": []}))
        (self._bin / "gh").write_text(_GH.format(python=sys.executable, state=str(self._state)))
        (self._bin / "pip").write_text('#!/bin/sh\necho "pip $*"\n')
        for program in self._bin.iterdir():
            program.chmod(0o755)
        self._context = {f"secrets.{name}": value for name, value in secrets.items()}
        self._context |= {f"vars.{name}": value for name, value in variables.items()}
        self._runs = 0
        self._last: tuple[dict, dict] = ({}, {})

    @property
    def pulls(self) -> list[dict]:
        return json.loads(self._state.read_text())["pulls"]

    @property
    def comments(self) -> list[dict]:
        return json.loads(self._state.read_text())["comments"]

    def add_comment(self, login: str, body: str) -> None:
        comment = {"id": len(self.comments), "user": {"login": login}, "body": body}
        self._state.write_text(json.dumps({"pulls": self.pulls, "comments": [*self.comments, comment]}))

    def run(self, workflow: str, branch="main", context=None) -> dict[str, Job]:
        self._runs += 1
        document = yaml.safe_load(git(self.origin, "show", f"{branch}:.github/workflows/{workflow}"))
        inputs = document[True].get("workflow_dispatch", {}).get("inputs", {})  # YAML reads `on` as True
        known = self._context | {f"inputs.{name}": spec["default"] for name, spec in inputs.items()}
        known |= {"github.ref_name": branch, "github.run_id": self._runs, "github.run_attempt": 1}
        known |= {"github.repository": REPOSITORY, "github.token": "made-up", "github.actor": "someone"}
        known |= {"github.server_url": "https://github.example"} | (context or {})
        jobs = {}
        for name, spec in document["jobs"].items():
            failed = "needs" in spec and jobs[spec["needs"]].result != "success"
            jobs[name] = self._job(name, spec, known) if _holds(spec.get("if"), known, failed) else Job()
            known[f"needs.{name}.result"] = jobs[name].result
        self._last = document["jobs"], known
        return jobs

    def rerun(self, name: str) -> Job:
        """One job of the last run again, with that run's artifacts, as GitHub's "Re-run job" does."""
        specs, known = self._last
        known["github.run_attempt"] += 1
        return self._job(name, specs[name], known)

    def _job(self, name: str, spec: dict, known: dict) -> Job:
        top = self._folder / f"run-{self._runs}" / f"{name}-{known['github.run_attempt']}"
        work, temp, summary = top / "work", top / "temp", top / "summary.md"
        for folder in (work, temp):
            folder.mkdir(parents=True)
        summary.touch()
        known, job = known | {"runner.temp": temp}, Job("success")
        base = {name: os.environ[name] for name in ("HOME", "XDG_CACHE_HOME")}
        base |= {"PATH": os.pathsep.join([*map(str, self._path), os.environ["PATH"]])}
        base |= {
            "RUNNER_TEMP": str(temp),
            "GITHUB_STEP_SUMMARY": str(summary),
            "GITHUB_REPOSITORY": REPOSITORY,
        }
        for step in spec["steps"]:
            if not _holds(step.get("if"), known, job.result != "success"):
                continue
            if "uses" in step:
                self._action(step["uses"], _filled(step.get("with", {}), known), work, known)
                continue
            variables = _filled(spec.get("env", {}) | step.get("env", {}), known)
            job.variables |= variables
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=work / step.get("working-directory", "."),
                env=base | variables,
                input="",
                capture_output=True,
                text=True,
            )
            job.log += done.stdout + done.stderr
            job.result = "failure" if done.returncode else job.result
        job.summary = summary.read_text()
        return job

    def _action(self, uses: str, options: dict, work: Path, known: dict) -> None:
        artifact = self._folder / f"run-{self._runs}" / f"artifact-{options.get('name')}"
        match uses.removeprefix("actions/").partition("@")[0]:
            case "checkout":
                depth = options.get("fetch-depth", "1")
                shallow = [] if depth == "0" else [f"--depth={depth}"]
                git(work, "clone", *shallow, "--branch", known["github.ref_name"], self.origin.as_uri(), ".")
            case "upload-artifact":
                shutil.copytree(options["path"], artifact)
            case "download-artifact":
                shutil.copytree(artifact, options["path"])
            case other:
                assert other == "setup-python"


def _filled(values: dict, known: dict) -> dict[str, str]:
    def look_up(found):
        return str(known.get(found[1], "") if found[1].startswith(("vars.", "secrets.")) else known[found[1]])

    return {name: re.sub(r"\$\{\{ (\S+) \}\}", look_up, str(value)) for name, value in values.items()}


def _holds(condition: str | None, known: dict, failed: bool) -> bool:
    """Conditions joined by &&. One with no status function holds only if nothing has failed."""
    terms = condition.removeprefix("${{ ").removesuffix(" }}").split(" && ") if condition else []
    comparisons = [term.split(" ") for term in terms if term not in ("always()", "!cancelled()")]
    return not (failed and len(comparisons) == len(terms)) and all(
        (known[left] == (right.strip("'") if right.startswith("'") else known[right])) == (sign == "==")
        for left, sign, right in comparisons
    )
