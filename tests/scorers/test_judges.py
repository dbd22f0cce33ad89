"""What a judge is shown, and how its answer is read."""

import json

import pytest

from databuild.example import Example
from databuild.models import Budget, CallFailed, ModelClient, ReplyCache
from databuild.replay import Replay
from databuild.replay.judging import STEP_INSTRUCTIONS
from databuild.settings import load_settings
from evolve.runners.rollout import Rollout, ToolCall
from evolve.scorers.judge import pass_judge
from evolve.scorers.rubric import rubric_judge

PASS, FAIL = (f'{{"feedback": "Fine.", "passed": {word}}}' for word in ("true", "false"))
ROW = Example("a", "Commit it", "Runs the tests first")
EARLIER = ({"role": "user", "content": "Fix the parser"}, {"role": "assistant", "content": "Fixed."})


@pytest.fixture
def client(workspace, server):
    server.script = lambda request: PASS
    endpoint = load_settings(workspace.root).endpoint("judge")
    return ModelClient(endpoint, "judge", cache=ReplyCache(workspace), budget=Budget())


@pytest.mark.parametrize(
    "reply",
    [
        f"Draft: {PASS}\nOn a closer look:\n```json\n{FAIL}\n```",
        f'{PASS}\n{{"feedback": "No, it',
        f"{PASS}\n\n**Final verdict:** FAIL",
        f"{PASS} Wait, the tests were never run.",
    ],
)
def test_a_draft_is_not_the_verdict(client, server, reply):
    server.script = lambda request: reply
    with pytest.raises(CallFailed):
        pass_judge(client)(ROW, Rollout("Done."), "")

    server.script = lambda request: FAIL if "can't be used" in request.text else reply
    assert pass_judge(client)(ROW, Rollout("Done."), "").value == 0


@pytest.mark.parametrize("reply", [f"{PASS}\nIt ran the tests, and none failed.", f"{PASS}\n{PASS}"])
def test_reasons_after_a_verdict_leave_it_standing(client, server, reply):
    server.script = lambda request: reply

    assert pass_judge(client)(ROW, Rollout("Done."), "").value == 1


def test_a_step_is_judged_with_its_conversation_and_never_its_provenance(client, server):
    replay = Replay(EARLIER, tools=({"function": {"name": "Bash"}},))
    row = Example("a", ROW.task_input, ROW.expected_behavior, provenance={"feedback": "oops"}, replay=replay)
    trace = (ToolCall("Read", "path: Makefile", "test: pytest"), ToolCall("Bash", "command: make test"))

    pass_judge(client)(row, Rollout("Testing first.", trace), "")

    [request] = server.requests
    material = json.loads(request.user)
    assert request.system.startswith(STEP_INSTRUCTIONS)
    assert "Fix the parser" in material["earlier"]
    assert material["next_step"].splitlines() == [
        "CALL Read: path: Makefile",
        "RESULT: test: pytest",
        "AGENT: Testing first.",
        "CALL Bash: command: make test",
    ]
    assert "oops" not in request.text


def test_a_whole_job_is_judged_with_its_diff_and_the_end_of_a_long_trace(client, server):
    server.script = lambda request: {"feedback": "", "correctness": 1, "procedure": 1, "conciseness": 1}
    trace = tuple(ToolCall("Bash", f"command: step {number}") for number in range(500))
    row = Example("a", ROW.task_input, ROW.expected_behavior, replay=Replay(EARLIER))

    rubric_judge(client, "Be careful.")(row, Rollout("Done.", trace, diff="+new line"), "")

    material = json.loads(server.requests[0].user)
    assert (material["diff"], material["tool_calls"][-1]["arguments"]) == ("+new line", "command: step 499")
    assert "Fix the parser" in material["earlier"]
