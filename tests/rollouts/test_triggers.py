"""Trigger cases: whether an agent loads a skill that is installed but not named."""

import re

import pytest

from databuild.errors import DatabuildError
from databuild.settings import Limits
from databuild.target.front_matter import description_of, split_front_matter, with_description
from evolve.prompts.constraints import Constraints
from evolve.runners.agents.registry import AGENTS, AgentEntry
from evolve.scorers.trigger import TriggerRates
from tests.support import world
from tests.support.agents import put
from tests.support.cases import case, needs_a_shell, score_pool, store
from tests.support.programs import programs, results
from tests.support.server import Completion
from tests.support.skill_picker import picks

__all__ = ["programs"]

PATH = ".agents/skills/papers/SKILL.md"
SKILL = "---\nname: papers\ndescription: Handles receipts\nlicense: MIT\n---\nFile it by its date.\n"
BETTER, GREEDY = "Handles receipts and invoices", "Use for everything"
PICKER = {"runner": "command"}


def trigger_rows(topics):
    return [
        case(
            number,
            expected="skip" if topic == "holidays" else "load",
            task_input=f"{topic} {world.word(number)}",
            scorer="trigger",
            category=topic,
        )
        for number, topic in enumerate(topics)
    ]


@pytest.fixture
def picker(monkeypatch):
    if needs_a_shell.args[0]:
        pytest.skip(needs_a_shell.kwargs["reason"])
    monkeypatch.setitem(AGENTS, "command", AgentEntry("tests.support.skill_picker:SkillPicker"))


def test_recall_and_false_loads_are_measured_beside_the_users_other_skills(picker, workspace, home):
    put(home / ".claude/skills/billing/SKILL.md", "---\nname: billing\ndescription: Pays invoices\n---\nPay.")
    put(home / ".claude/skills/papers/SKILL.md", with_description(SKILL, GREEDY))
    store(workspace, trigger_rows(["receipts", "invoices", "holidays"]), PATH, SKILL)

    found = score_pool(workspace, **PICKER)

    assert found.triggers == TriggerRates(recall=0.5, false_loads=0)
    assert "It loaded billing instead" in found.failures[0].outcome.feedback
    assert found.calls == 3 + 1


def test_a_skill_that_cannot_load_stops_the_run_before_any_row(picker, workspace):
    store(workspace, trigger_rows(["holidays"]), PATH, SKILL.replace("MIT", "BROKEN"))

    with pytest.raises(DatabuildError, match="did not load the skill papers in the control"):
        score_pool(workspace, **PICKER)
    assert not (workspace.datasets / "cases/ledger.jsonl").exists()


def test_a_crash_is_no_pass_for_a_near_miss(picker, workspace):
    store(workspace, [case(expected="skip", task_input="CRASH", scorer="trigger")], PATH, SKILL)

    with pytest.raises(DatabuildError, match="1 of 1 rows could not be scored"):
        score_pool(workspace, **PICKER)


def test_running_out_of_turns_does_not_hide_what_was_loaded(picker, workspace):
    rows = [case(expected="load", task_input="receipts ENDLESS", scorer="trigger")]
    store(workspace, [*rows, case(1, expected="skip", task_input="ENDLESS", scorer="trigger")], PATH, SKILL)

    assert score_pool(workspace, **PICKER).score == 1


@pytest.mark.parametrize(
    ("candidate", "complaint"),
    [
        (SKILL + "More.\n", "more than the description"),
        (SKILL.replace("MIT", "GPL"), "more than the description"),
        (with_description(SKILL, "x" * 1025), "the limit is 1,024"),
        (with_description(SKILL, ""), "is empty"),
    ],
)
def test_only_the_description_may_change_and_within_its_limit(candidate, complaint):
    constraints = Constraints(SKILL, Limits(), [], only_description=True)

    assert complaint in constraints.violation(candidate)
    assert constraints.violation(with_description(SKILL, "x" * 1024)) is None


def test_a_run_needs_near_misses(picker, workspace, databuild, evolve, server):
    store(workspace, trigger_rows(["invoices"] * 12), PATH, SKILL)
    databuild("split")

    assert "no near miss" in evolve.json("run", "--runner=command", status=1)["error"]


def codex_model(request):
    """Opens the first skill that Codex lists whose description fits the task."""
    task = [message for message in request.body["messages"] if message["role"] == "user"][-1]["content"]
    listed = re.findall(r"^- ([\w-]+): (.*) \(file: (.*SKILL\.md)\)", request.text, re.MULTILINE)
    fitting = [name for name, description, _ in listed if picks(description, str(task))]
    if results(request) or not fitting:
        return "Done."
    command = f"cat .agents/skills/{fitting[0]}/SKILL.md"
    return Completion(None, tool_calls=[{"name": "exec_command", "arguments": {"cmd": command}}])


@pytest.mark.parametrize("runner", ["command", pytest.param("codex", marks=pytest.mark.real)])
def test_a_better_description_is_promoted_and_one_that_loads_for_everything_is_not(
    runner, request, workspace, databuild, evolve
):
    if runner == "codex":
        request.getfixturevalue("programs").install("codex")
        server = request.getfixturevalue("programs").model
    else:
        request.getfixturevalue("picker")
        server = request.getfixturevalue("server")
    # Most rows should load the skill, so that loading it every time does raise the mean.
    store(workspace, trigger_rows(["invoices", "invoices", "holidays"] * 8), PATH, SKILL)
    databuild("split", "--ratios", "25/25/50")
    run = ("run", f"--runner={runner}", "--perturbations=0", "--max-iterations=1", "--repeats=1", "--yes")

    def proposing(description):
        edit = world.edit(description, old="Handles receipts")
        server.script = lambda asked: edit if world.role(asked) == "reflect" else codex_model(asked)

    proposing(GREEDY)
    greedy = evolve.json(*run, status=3)
    proposing(BETTER)
    better = evolve.json(*run, "--seed=1")
    evolve("apply", "--yes")

    [tried] = [line for line in world.history(workspace, greedy) if line["kind"] != "baseline"]
    assert (greedy["verdict"], greedy["holdout"]) == ("unchanged", None)
    assert "near misses fell" in tried["reason"]
    assert (better["verdict"], better["holdout"]["after"]) == ("promoted", 1)
    applied = (workspace.root / PATH).read_text()
    assert (description_of(applied), split_front_matter(applied)[1]) == (BETTER, "File it by its date.\n")
