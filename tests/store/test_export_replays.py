"""Every export carries a row's replay, and promptfoo's checks score as our scorers do."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from databuild.store import open_dataset
from databuild.store.export.formats import FORMATS
from databuild.store.export.promptfoo import PromptfooCases
from databuild.target import load_target
from evolve.runners.rollout import Rollout
from evolve.scorers.exact import exact
from evolve.scorers.label import label_scorer
from tests.support.pools import files, frozen, row, rows, task
from tests.support.replays import replay, step, talk


@pytest.fixture
def version(workspace):
    return frozen(workspace, [row(n, replay=replay(n, steps=1, needs=("repo",))) for n in range(8)])


@pytest.mark.parametrize("form", sorted(FORMATS.keys() - {"parquet"}))
def test_no_format_loses_the_conversation(databuild, version, form):
    printed = databuild.json("export", "--format", form, "--out", "out", "--no-holdout")

    written = b"".join(files(Path("out")).values()).decode()
    assert all(each.replay.messages[0]["content"] in written for each in version.train)
    assert not any(each.replay.messages[0]["content"] in written for each in version.holdout)
    assert "make part0" in written
    assert any("6 rows can be answered fairly only with the repository" in w for w in printed["warnings"])


@pytest.mark.parametrize("form", ["parquet", "jsonl", "csv"])
def test_a_table_can_be_added_again_with_its_replays(workspace, databuild, version, form):
    databuild("export", "--format", form, "--out", "out", "--holdout")
    databuild("add", "out", "--dataset", "again", "--map", "replay=replay")

    again = {each.task_input: each.replay for each in open_dataset(workspace, "again").pool()}
    assert again == {each.task_input: each.replay for each in version.rows()}


@pytest.mark.real
def test_inspect_reads_the_conversation_as_messages(databuild, version):
    dataset = pytest.importorskip("inspect_ai.dataset")
    databuild("export", "--format", "inspect", "--out", "out")

    sample = dataset.json_dataset("out/train.jsonl")[0]

    assert [message.role for message in sample.input] == ["user", "assistant", "user", "assistant", "tool"]
    assert sample.input[3].tool_calls[0].arguments == {"command": "make part0"}
    assert sample.metadata["replay"]["needs"] == ["repo"]


def test_promptfoo_finds_no_template_in_a_conversation():
    case = row(0, replay=replay(0, messages=(*talk(0), *step(0, result="{{{ env.KEY }} {% x %} {# y"))))

    text = PromptfooCases([case], "").case(case)["vars"]["messages"]

    assert not any(opening in text for opening in ("{{", "{%", "{#"))
    assert json.loads(text) == [*case.replay.messages, {"role": "user", "content": task(0)}]


LABELS = ["pay", "pay bill", "Straße", '"); throw 1; ("', "退款"]
REPLIES = [
    "pay",
    " PAY\n",
    '"Pay"',
    "pay bill",
    "payment",
    "pay or 退款",
    "ＰＡＹ",
    "STRASSE",
    "退款",
    "",
    LABELS[3],
]


@pytest.mark.skipif(not shutil.which("node"), reason="promptfoo's checks are JavaScript")
@pytest.mark.parametrize(
    ("name", "ours", "more"),
    [
        ("exact", exact, ["**Pay**", "```text\npay\n```", r"$\boxed{pay}$", "<answer>pay</answer>", "*pay"]),
        ("label", label_scorer(LABELS), ["**Pay**", "pay.", "pay: it is due"]),
    ],
)
def test_promptfoo_scores_as_we_do(name, ours, more):
    cases = [row(n, expected_behavior=label) for n, label in enumerate(LABELS)]
    export = PromptfooCases(cases, name)
    pairs = [(case, reply) for case in cases for reply in (*REPLIES, *more)]
    checks = [(export.case(case)["assert"][0]["value"], reply) for case, reply in pairs]
    script = (
        "const checks = JSON.parse(require('fs').readFileSync(0));"
        "console.log(JSON.stringify(checks.map(([code, reply]) => new Function('output', code)(reply))))"
    )

    ran = subprocess.run(
        ["node", "-e", script], input=json.dumps(checks), text=True, capture_output=True, check=True
    )

    assert json.loads(ran.stdout) == [ours(case, Rollout(reply), "").value == 1 for case, reply in pairs]


def test_skill_creator_gets_the_front_matters_name_and_its_own_file_of_triggers(workspace, databuild):
    skill = workspace.root / "folder" / "SKILL.md"
    skill.parent.mkdir()
    skill.write_text("---\nname: release-notes\ndescription: Writes notes.\n---\nWrite notes.\n")
    open_dataset(workspace, "tasks", target=load_target(skill), create=True).save()
    frozen(workspace, [*rows(0, 8), row(9, scorer="trigger", expected_behavior="load")])

    databuild("export", "--format", "skill-creator", "--out", "out", "--holdout")

    evals = json.loads(Path("out/evals/evals.json").read_text())
    assert (evals["skill_name"], len(evals["evals"])) == ("release-notes", 8)
    triggers = json.loads(Path("out/evals/trigger_evals.json").read_text())
    assert triggers == [{"query": task(9), "should_trigger": True}]
