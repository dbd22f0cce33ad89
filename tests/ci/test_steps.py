"""The workflows' own steps, in a scratch repository, against the scripted server."""

import json
import os
import shutil

import pytest

from databuild.example import Example
from databuild.files import fingerprint
from databuild.store import open_dataset
from databuild.target import load_target
from databuild.workspace import Workspace
from tests.support.actions import REPOSITORY, GitHub, git
from tests.support.agents import put
from tests.support.server import Raw

pytestmark = pytest.mark.skipif(
    os.name == "nt" or not all(map(shutil.which, ("bash", "git", "jq"))), reason="needs bash, git and jq"
)

FOLDER = "my prompts"
PROMPT = f"{FOLDER}/分类 $(touch x).md"
LEDGER = f"{FOLDER}/datasets/sort/ledger.jsonl"
RULE = "Reply with the label alone."
KEY = "made-up-key"


def model(holdout=(), *, on_holdout=None):
    """Gets a task right only under the rule, which is also the edit it proposes."""

    def script(request):
        if "diagnosis" in request.system:
            return {"diagnosis": "It explains itself.", "old": "", "new": RULE}
        if on_holdout is not None and request.user in holdout:
            return on_holdout
        return request.user.split()[0] if RULE in request.system else "I am not sure."

    return script


@pytest.fixture
def github(request, workspace, tmp_path, server, databuild, evolve, programs, monkeypatch):
    """A repository whose workspace is a folder inside it, pushed to the stand-in for GitHub."""
    root = workspace.root
    hub = GitHub(
        tmp_path / "github",
        programs.folder,
        {"LLM_API_KEY": KEY},
        {"LLM_BASE_URL": server.url, "LLM_MODEL": "scripted"},
    )
    git(root, "init", "--quiet", "--initial-branch=main")
    git(root, "remote", "add", "origin", hub.origin)
    prompt = put(root / PROMPT, "Sort the message.\n")
    monkeypatch.chdir(prompt.parent)
    put(prompt.with_name("databuild.toml"), f'[targets.sort]\nprompt = "{prompt.name}"\nscorer = "exact"\n')
    dataset = open_dataset(Workspace.at(), "sort", target=load_target(prompt), create=True)
    tasks = [f"{('red', 'blue')[n % 2]} {fingerprint(n)} {fingerprint(-n)}" for n in range(32)]
    source = getattr(request, "param", "golden")
    dataset.save_pool([Example(fingerprint(task), task, task.split()[0], source=source) for task in tasks])
    databuild("split")
    evolve("ci", "--install-from", "https://git.example/tools/evolve@v1", "--fail-under", "0.5")
    git(root, "add", ".")
    git(root, "commit", "-m", "Start")
    git(root, "push", "origin", "main")
    hub.holdout = {row.task_input for row in open_dataset(Workspace.at(), "sort").version().holdout}
    server.script = model()
    return hub


def pull_request(github, root, text, head=REPOSITORY):
    """GitHub checks out the pull request merged into its base."""
    git(root, "switch", "-C", "change", "main")
    put(root / PROMPT, text)
    git(root, "commit", "-am", "Reword")
    git(root, "switch", "-C", "merge", "main")
    git(root, "merge", "--no-ff", "-m", "Merge", "change")
    git(root, "push", "--force", "origin", "merge")
    event = {"github.event.pull_request.number": 7, "github.event.pull_request.head.repo.full_name": head}
    return github.run("prompt-eval.yml", "merge", event)


def results(jobs):
    print(*(job.log for job in jobs.values()))
    return [job.result for job in jobs.values()]


def openings(github, branch="main"):
    entries = map(json.loads, git(github.origin, "show", f"{branch}:{LEDGER}").splitlines())
    return [entry for entry in entries if "opened" in entry.values()]


def test_a_pull_request_is_compared_with_its_base_in_one_comment(github, workspace, server):
    github.add_comment("someone", "<!-- evolve eval --> quoted by a person")
    github.add_comment("github-actions[bot]", "Another workflow's comment")

    jobs = pull_request(github, workspace.root, f"Sort the message. {RULE}\n")

    assert results(jobs) == ["success", "success", "skipped"]
    assert "pip install databuild-evolve @ git+https://git.example/tools/evolve@v1" in jobs["evaluate"].log
    assert "+100" in jobs["evaluate"].summary
    assert github.comments[2]["body"] == "<!-- evolve eval -->\n" + jobs["evaluate"].summary
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert not github.holdout & {request.user for request in server.requests}
    assert KEY not in jobs["comment"].variables.values()

    jobs = pull_request(github, workspace.root, "Sort it.\n")

    assert results(jobs) == ["failure", "success", "skipped"]
    assert [comment["body"] for comment in github.comments[1:]] == [
        "Another workflow's comment",
        "<!-- evolve eval -->\n" + jobs["evaluate"].summary,
    ]


def test_a_fork_gets_no_key_and_is_told_so(github, workspace, server):
    jobs = pull_request(github, workspace.root, "Anything.\n", head="stranger/prompts")

    assert results(jobs) == ["skipped", "skipped", "success"]
    assert "forks" in jobs["not-evaluated"].summary
    assert server.requests == []


def test_a_promotion_becomes_a_pull_request_unless_the_prompt_has_moved_on(github, workspace):
    jobs = github.run("prompt-evolve.yml")

    assert results(jobs) == ["success", "success"]
    [pull] = github.pulls
    assert pull["base"] == "main"
    assert "promoted" in pull["body"].lower()
    assert git(github.origin, "diff", "-z", "--name-only", "main", pull["head"]) == f"{PROMPT}\0"
    assert RULE in git(github.origin, "show", f"{pull['head']}:{PROMPT}")
    assert RULE not in git(github.origin, "show", f"main:{PROMPT}")
    assert len(openings(github)) == 1
    assert KEY not in jobs["publish"].variables.values()

    git(workspace.root, "pull", "--ff-only", "origin", "main")
    put(workspace.root / PROMPT, "A newer wording.\n")
    git(workspace.root, "commit", "-am", "Reword")
    git(workspace.root, "push", "origin", "main")
    again = github.rerun("publish")

    assert again.result == "failure"
    assert "changed during the run" in again.log
    assert (len(github.pulls), len(openings(github))) == (1, 1)


def test_a_run_that_fails_on_the_holdout_still_spends_it(github, server):
    server.script = model(github.holdout, on_holdout=Raw(401, {"error": {"message": "revoked"}}))

    jobs = github.run("prompt-evolve.yml")

    assert results(jobs) == ["failure", "success"]
    assert len(openings(github)) == 1
    assert github.pulls == []


def test_nothing_is_promoted_and_a_protected_branch_still_remembers(github, server):
    hook = put(github.origin / "hooks/update", '#!/bin/sh\n[ "$1" != refs/heads/main ]\n')
    hook.chmod(0o755)
    server.script = model(github.holdout, on_holdout="wrong")

    jobs = github.run("prompt-evolve.yml")

    assert results(jobs) == ["success", "success"]
    assert "rejected" in jobs["evolve"].summary
    assert "evolve/ledger-1-1" in jobs["publish"].summary
    assert len(openings(github, "evolve/ledger-1-1")) == 1

    server.requests.clear()
    again = github.run("prompt-evolve.yml")

    assert "is spent" in again["evolve"].summary
    assert (again["evolve"].result, server.requests, github.pulls) == ("failure", [], [])


@pytest.mark.parametrize("github", ["synthetic"], indirect=True)
def test_a_promotion_that_would_need_force_opens_no_pull_request(github):
    jobs = github.run("prompt-evolve.yml")

    assert results(jobs) == ["success", "success"]
    assert "promoted" in jobs["evolve"].summary
    assert (github.pulls, len(openings(github))) == ([], 1)
