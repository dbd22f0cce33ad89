"""What each scorer sees of an agent's reply, and what a broken score script means."""

import json
import sys

import pytest

from databuild.privacy import Anonymizer
from evolve.runners.rollout import Rollout, ScoringFailed, ToolCall
from evolve.scorers.command import CommandScorer, file_hashes
from evolve.scoring.concealment import LEFT_OUT, without_prompt
from tests.support.agents import put
from tests.support.cases import case, needs_a_shell, score_pool, store

ADDRESS = "mei.lin@acme-corp.io"
AGENT = {"runner": "command", "agent_command": "sh agent.sh", "allow_writes": True}


@needs_a_shell
def test_a_built_in_scorer_sees_the_raw_reply_which_no_file_holds(workspace):
    put(workspace.root / "agent.sh", f"echo '{json.dumps({'email': ADDRESS})}'")

    def score(answer):
        store(workspace, [case(expected=json.dumps({"email": answer}), scorer="json")])
        found = score_pool(workspace, **AGENT)
        assert ADDRESS not in repr([row.outcome for row in found.failures])
        return found.score, found.calls

    assert [score(ADDRESS), score(ADDRESS)] == [(1, 1), (1, 0)]
    assert [score("ann@acme-corp.io"), score("ann@acme-corp.io"), score(ADDRESS)] == [(0, 1), (0, 0), (1, 0)]
    assert not any(
        ADDRESS.encode() in path.read_bytes() for path in workspace.private.rglob("*") if path.is_file()
    )


@needs_a_shell
def test_a_reply_that_cleaning_left_alone_serves_any_answer(workspace):
    put(workspace.root / "agent.sh", "echo done")
    store(workspace, [case(expected="other")])
    score_pool(workspace, **AGENT)
    store(workspace, [case(expected="done")])

    found = score_pool(workspace, **AGENT)

    assert (found.score, found.calls) == (1, 0)


@needs_a_shell
def test_judges_and_commands_get_cleaned_text(workspace, server):
    put(workspace.root / "agent.sh", f"echo Write to {ADDRESS}")
    store(workspace, [case(0, scorer="judge"), case(1, scorer="command")])
    server.script = lambda request: {
        "feedback": "",
        "passed": "<EMAIL" in request.text and ADDRESS not in request.text,
    }

    assert score_pool(workspace, **AGENT, score_command="grep -q '<EMAIL'").score == 1


def scored_by(script, folder):
    put(folder / "check.py", script)
    return CommandScorer(f"'{sys.executable}' -S check.py", folder, Anonymizer())(
        case(), Rollout("a"), ""
    ).value


@pytest.mark.parametrize("script", ["raise SystemExit(1)", "raise SystemExit(2)", "assert input() == 'b'"])
def test_a_script_that_says_no_fails_the_reply(script, tmp_path):
    assert scored_by(script, tmp_path) == 0


@pytest.mark.parametrize(
    "script",
    [
        "import no_such_module",
        "def (",
        "raise SystemExit(127)",
        pytest.param("import os; os.abort()", marks=needs_a_shell),
    ],
)
def test_a_script_that_crashes_is_an_outage(script, tmp_path):
    with pytest.raises(ScoringFailed, match="crashed"):
        scored_by(script, tmp_path)


def test_a_score_commands_own_files_include_what_it_imports(tmp_path):
    put(tmp_path / "checks/run.py", "import json, rules\nfrom lib import limits\n")
    names = ["checks/rules.py", "lib/limits.py", "limits.toml"]
    for name in [*names, "unrelated.py"]:
        put(tmp_path / name, "")

    assert set(file_hashes("python checks/run.py --config=limits.toml {reply}", tmp_path)) == {
        "checks/run.py",
        *names,
    }


def test_only_what_gives_the_candidate_away_is_kept_from_the_judge():
    baseline = "".join(f"Rule number {number} holds.\n" for number in range(12)) + "if err != nil {\n"
    prompt = baseline + "Always ask first.\n"
    results = ["if err != nil {", baseline, "9: Always ask first."]
    rollout = Rollout("", tuple(ToolCall("read", "", text) for text in results), diff="+Always ask first.\n")

    shown = without_prompt(rollout, prompt, baseline)

    assert [call.result for call in shown.trace] == [results[0], LEFT_OUT, LEFT_OUT]
    assert shown.diff == f"+{LEFT_OUT}\n"
