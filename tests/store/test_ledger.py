"""Each test is a way in which a holdout could be used twice, or be filled with what a run has seen."""

import shutil
import subprocess
from dataclasses import replace

import pytest

from databuild.errors import DatabuildError, Refused
from databuild.example import SYNTHETIC
from databuild.hygiene.similarity import similarity
from databuild.store import load_version, open_dataset
from databuild.store.forget.erase import forget
from databuild.store.ledger import record as ledger
from databuild.store.records.fingerprints import resemblances, sketch
from tests.support.pools import frozen, ids, put, reworded, row, rows, search, task

GREEDY = {"ratios": (1, 1, 98)}
"""Puts into the holdout whatever is allowed there."""


def spend(version, run="run-1"):
    return ledger.open_holdout(version, run=run, purpose="run", target="prompt.md")


def test_a_search_leaves_the_holdout_sealed_and_an_opening_spends_it(workspace):
    version = frozen(workspace, rows(0, 24))
    search(version)
    assert ledger.earlier_uses(version) == ()

    assert spend(version) == ledger.Opening(version.holdout, ())

    [use] = spend(version, "run-2").earlier
    assert use.describe() == "run run-1 opened the holdout of tasks@v1, which covers 6 rows of this holdout"
    stored = (version.dataset.folder / "ledger.jsonl").read_text()
    assert not any(each.task_input[:12] in stored for each in version.rows())


def test_resuming_is_the_same_opening_whatever_came_after(workspace):
    version = frozen(workspace, rows(0, 24))
    spend(version)
    spend(version, "run-2")
    before = version.dataset.ledger()
    assert spend(version).earlier == ()
    assert spend(version, "run-2").earlier != ()
    assert version.dataset.ledger() == before


def test_the_next_split_moves_a_spent_holdout_out_or_refuses(workspace):
    first = frozen(workspace, rows(0, 24))
    search(first)
    spend(first)
    for changes in ({}, {"seed": 1}, GREEDY):
        with pytest.raises(Refused, match="No group is left for holdout"):
            frozen(workspace, **changes)

    second = frozen(workspace, rows(24, 32))

    assert ids(second.holdout) == ids(rows(24, 32))
    assert ids(second.rows()) == ids(rows(0, 32))
    assert spend(second, "run-2").earlier == ()
    assert ledger.holdouts_used(workspace, "prompt.md") == 2
    assert ledger.holdouts_used(workspace, "prompt.md", run="run-2") == 1
    assert ledger.holdouts_used(workspace, "other.md") == 0


def test_a_rename_a_copy_or_new_ids_do_not_reset_it(workspace):
    version = frozen(workspace, rows(0, 24))
    shutil.copytree(version.dataset.folder, workspace.datasets / "copy")
    disguised = [
        replace(each, id=f"x{each.id}", session="", task_input=reworded(each.task_input))
        for each in version.holdout
    ]
    again = frozen(workspace, disguised, "again")
    spend(version)
    version.dataset.folder.rename(workspace.datasets / "renamed (old)")

    assert ledger.earlier_uses(load_version("copy"), run="run-1")
    assert ledger.earlier_uses(again)
    assert ledger.holdouts_used(workspace, "prompt.md") == 1


def test_an_older_version_is_spent_by_what_a_newer_one_showed(workspace):
    first = frozen(workspace, rows(0, 24))
    second = frozen(workspace, ratios=(90, 5, 5))
    search(second)
    assert [(use.event, use.version) for use in ledger.earlier_uses(first)] == [("seen", 2)]
    assert ledger.earlier_uses(second) == ()


def test_a_run_on_the_pool_spends_the_holdout(workspace):
    version = frozen(workspace, rows(0, 24))
    ledger.record_seen(version.dataset, version.dataset.pool(), run="eval-1")
    assert "saw rows of the pool" in ledger.earlier_uses(version)[0].describe()


def seen_then(workspace, seen, change, arrivals, **changes):
    """The ids that reach a holdout after a run on the pool saw `seen`, and the pool was changed."""
    put(workspace, seen)
    dataset = open_dataset(workspace)
    ledger.record_seen(dataset, dataset.pool(), run="eval-1")
    change(dataset)
    sides = [row(900, provenance={"split": "train"}), row(901, provenance={"split": "val"})]
    version = frozen(workspace, [*arrivals, *sides, row(999), *rows(910, 920)], **GREEDY, **changes)
    assert ledger.earlier_uses(version) == ()
    assert ids(arrivals) <= ids(version.rows())
    # Unrelated rows do get there. Balancing the labels may deal one of them to val.
    assert len(ids([row(999), *rows(910, 920)]) - ids(version.holdout)) <= 1
    return ids(version.holdout)


CHANGES = {
    "kept": lambda dataset: None,
    "rejected": lambda dataset: dataset.save_pool(
        replace(each, review="rejected") for each in dataset.pool()
    ),
    "edited": lambda dataset: dataset.save_pool(
        replace(each, task_input=task(77), session="") for each in dataset.pool()
    ),
    "removed": lambda dataset: dataset.save_pool([]),
    "forgotten": lambda dataset: forget(dataset, ["r0"]),
}
PASTE = ". ".join(task(number) for number in range(200, 215))


@pytest.mark.parametrize("change", CHANGES)
def test_what_is_related_to_a_seen_row_stays_out_whatever_became_of_it(workspace, change):
    seen = row(0, session="chat", provenance={"scenario": "refund"})
    arrivals = [
        row(1, session="chat"),
        row(2, provenance={"scenario": "refund"}),
        row(3, task_input=reworded(task(0)), expected_behavior="other", session="later"),
        row(4, session="later"),
    ]
    assert not seen_then(workspace, [seen], CHANGES[change], arrivals) & ids([seen, *arrivals])


@pytest.mark.parametrize("change", CHANGES)
def test_another_question_over_a_seen_paste_stays_out(workspace, change):
    seen = row(0, task_input=f"What is wrong here?\n{PASTE}")
    arrival = row(1, task_input=f"Translate all this into French.\n{PASTE}", expected_behavior="other")
    assert "r1" not in seen_then(workspace, [seen], CHANGES[change], [arrival])


def test_a_better_duplicate_of_a_seen_row_stays_out(workspace):
    better = row(1, task_input=reworded(task(0)), provenance={"split": "holdout"})
    assert "r1" not in seen_then(workspace, [row(0, source=SYNTHETIC)], CHANGES["kept"], [better])
    assert "r0" not in ids(open_dataset(workspace).pool())


def test_grouping_by_project_later_bars_the_project_of_a_row_that_is_gone(workspace):
    held = seen_then(
        workspace,
        [row(0, project="shop")],
        CHANGES["removed"],
        [row(1, project="shop")],
        group_by=["project"],
    )
    assert "r1" not in held


@pytest.mark.parametrize(
    ("column", "seen", "later"), [("ticket", 7.0, "7"), ("done", True, "true"), ("scenario", "a", "a")]
)
def test_the_ledger_knows_the_values_that_a_split_would_group(workspace, column, seen, later):
    given = [row(0, extra={column: seen}, provenance={"split": "train"}), *rows(2, 14)]
    first = frozen(workspace, given, group_by=[column])
    search(first)
    first.dataset.save_pool(rows(2, 14))

    arrivals = [row(n, extra={column: value}) for n, value in ((20, later), (21, "other"))]

    assert ids(frozen(workspace, arrivals, **GREEDY).holdout) == ids(first.holdout) | {"r21"}


def test_a_users_column_called_scenario_groups_nothing_by_itself(workspace):
    version = frozen(workspace, rows(0, 24, extra={"scenario": "billing"}))
    search(version)
    assert ledger.earlier_uses(version) == ()
    assert frozen(workspace).number == 1


def test_a_group_that_a_run_saw_stays_out_under_other_options(workspace):
    first = frozen(workspace, [row(n, extra={"ticket": n // 2}) for n in range(24)], group_by=["ticket"])
    search(first)
    late = row(99, extra={"ticket": str(first.train[0].extra["ticket"])})
    second = frozen(workspace, [late, row(100)], group_by=["session"], **GREEDY)
    assert ids(second.holdout) == ids(first.holdout) | {"r100"}


def test_an_opening_fails_once_its_version_is_deleted(workspace):
    version = frozen(workspace, rows(0, 24))
    forget(version.dataset, ["r0"])
    with pytest.raises(DatabuildError, match="was deleted"):
        spend(version)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_ledgers_of_two_branches_merge_and_both_count(workspace):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.autocrlf=true"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    version = frozen(workspace, rows(0, 24))
    search(version, "shared")
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "start")
    for branch in ("left", "right"):
        git("switch", "-c", branch, "main")
        (workspace.private / "ledger.jsonl").unlink()  # as in another clone
        assert spend(version, branch).earlier == ()
        git("commit", "-am", branch)
    git("merge", "left")
    git("clone", ".", "../clone")

    uses = ledger.earlier_uses(load_version(workspace=workspace.root.parent / "clone"))
    assert {use.run for use in uses} == {"left", "right"}
    assert [use.run for use in ledger.uses_found_since(workspace, "right", version.digest)] == ["left"]


def test_a_torn_opening_still_counts_from_the_point_where_it_names_its_version(workspace, databuild):
    version = frozen(workspace, rows(0, 24))
    spend(version)
    path = version.dataset.folder / "ledger.jsonl"
    whole = path.read_bytes()
    (workspace.private / "ledger.jsonl").unlink()
    named = whole.index(b',"run"') + 1
    for length in (*range(1, 330, 3), *range(330, len(whole), 197)):
        path.write_bytes(whole[:length])
        uses = ledger.earlier_uses(version, run="run-1")
        assert length < named or [use.rows for use in uses] == [6], whole[:length]

    spend(version, "run-2")
    assert [use.run for use in ledger.earlier_uses(version)] == ["run-1", "run-2"]
    put(workspace, rows(24, 36))
    assert "line 1, is cut short" in databuild("split").stderr


@pytest.mark.parametrize(
    "damage", [b"hello", b"[]", b'{"format_version":1,"event":"other"}', b"\0\0\0", b"\xff"]
)
def test_a_damaged_ledger_anywhere_stops_an_opening(workspace, damage):
    version = frozen(workspace, rows(0, 24))
    put(workspace, rows(50, 52), "other")
    (workspace.datasets / "other" / "ledger.jsonl").write_bytes(damage + b"\n")
    with pytest.raises(DatabuildError, match=r"ledger\.jsonl, line 1, is damaged"):
        spend(version)


def test_sketches_know_near_duplicates_and_nothing_else():
    originals = [task(number) for number in range(150)] + [
        "请把上周所有客户的退款申请整理成一张表格并发给财务部门审核"
    ]
    copies = [f"{text[:-3]} ok" if text.isascii() else f"{text}吧" for text in originals]
    assert min(map(similarity, originals, copies)) >= 0.8
    assert resemblances(copies, [sketch(text) for text in originals]) == [[n] for n in range(len(originals))]
