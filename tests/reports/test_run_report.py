"""The parts of a run's report that need no browser."""

import json

from hypothesis import given
from hypothesis import strategies as st

from databuild.replay import Replay
from evolve.report import rows
from evolve.report.difference import difference
from evolve.report.family import family_tree
from evolve.report.wording import Measured
from evolve.result import Proposal
from tests.support import pools
from tests.support.reports import comparison, proposals

prompts = st.lists(st.sampled_from(["", "a b c d", "a b c e", "退款", "- x"]), max_size=30).map(
    lambda lines: "".join(f"{line}\n" for line in lines)
)


@given(prompts, prompts)
def test_the_diff_holds_both_prompts_whole(before, after):
    lines = [line for stretch in difference(before, after) for line in stretch.lines]

    assert [(line.old, line.text) for line in lines if line.old] == list(enumerate(before.splitlines(), 1))
    assert [(line.new, line.text) for line in lines if line.new] == list(enumerate(after.splitlines(), 1))


def test_the_trunk_of_the_tree_leads_to_the_winner():
    history = proposals()

    def steps(lineage):
        return [(member.line.step, *map(steps, member.branches)) for member in lineage]

    assert steps(family_tree(history, history[4].hash)) == [(0, [(1, [(5,)])]), (2, [(3,)]), (4, [(6,)])]
    assert [member.line.step for member in family_tree(history, "aside")] == [0, 1]


def test_a_line_of_thousands_of_candidates_needs_no_nesting():
    history = [Proposal(n, "reflection", str(n - 1), str(n), "", True, "", n) for n in range(3000)]

    assert len(family_tree(history, "2999")) == 3000


def test_texts_are_cut_only_when_the_page_would_be_too_large():
    def listed(size):
        return rows.listing([Measured("val", "", comparison(fixed=size, text="x" * 15_000))])

    assert listed(10).cut_at is None
    assert listed(250).cut_at == 5000
    assert listed(250).rows[0]["task"].endswith("[cut]")


def test_a_real_run_leaves_reports_that_can_be_written_again(workspace, evolve, server):
    rule = "Answer with the word done."
    (workspace.root / "prompt.md").write_text("You close tickets for a small team, briefly and politely.\n")
    pools.frozen(workspace, pools.rows(0, 48))
    server.script = lambda request: (
        {"diagnosis": "It never says <done>.", "old": "", "new": rule}
        if request.model == "reflect"
        else "done"
        if rule in request.system
        else "maybe"
    )
    options = ("prompt.md", "--scorer=exact")

    evolve("eval", *options, "--markdown", "comment.md")
    result = evolve.json("run", *options, "--reflect-model=reflect", "--perturbations=0", "--proposer=edit")

    folder = workspace.root / result["run_dir"]
    first = pools.files(folder)
    assert "**Score 0.000**" in (workspace.root / "comment.md").read_text("utf-8")
    assert f"+{rule}" in first["report.md"].decode()
    assert "It never says &lt;done&gt;." in first["report.html"].decode()
    assert json.loads(first["result.json"])["verdict"] == "promoted"
    (folder / "report.html").unlink()
    evolve("report")
    assert pools.files(folder) == first


def test_a_run_that_changes_nothing_shows_no_holdout_text(workspace, evolve, server):
    (workspace.root / "prompt.md").write_text("You close tickets.\n")
    version = pools.frozen(workspace, pools.rows(0, 48))
    server.script = lambda request: {"diagnosis": "Tone.", "old": "", "new": "Be kind."}

    result = evolve.json("run", "prompt.md", "--scorer=exact", "--proposer=edit", status=3)

    for name in ("report.html", "report.md"):
        text = (workspace.root / result["run_dir"] / name).read_text("utf-8")
        assert "Nothing beat the baseline on val" in text
        assert not any(row.task_input in text for row in version.holdout)


def test_a_run_that_leaves_the_holdout_sealed_hides_it_in_other_rows(workspace, evolve, server):
    (workspace.root / "prompt.md").write_text("You close tickets.\n")
    (workspace.root / "other.md").write_text("You close tickets kindly.\n")
    sides = ("holdout", "train", "val")
    said = (
        {"role": "user", "content": f"Again: {pools.task(0)}"},
        {"role": "assistant", "content": "Noted."},
    )
    echo = pools.row(50, replay=Replay(said), provenance={"split": "val"})
    pools.frozen(workspace, [*(pools.row(n, provenance={"split": sides[n % 3]}) for n in range(18)), echo])

    evolve("run", "prompt.md", "--candidate=other.md", "--scorer=exact", "--no-holdout", status=3)

    page = next(workspace.reports.glob("*/*/report.html")).read_text("utf-8")
    assert "Noted." in page
    assert pools.task(0) not in page
