"""No page or Markdown file on disk quotes a sealed row, whatever happened since it was written."""

from dataclasses import replace

import pytest

from databuild.replay import Replay
from databuild.report.dataset import write_dataset_report
from databuild.store import open_dataset
from databuild.store.ledger import record as ledger
from tests.support import pools, replays


def on_disk(workspace):
    return b"\n".join(pools.files(workspace.reports).values()).decode()


def quoted(workspace, rows):
    text = on_disk(workspace)
    return {row.id for row in rows if row.task_input in text}


def newest(workspace):
    return open_dataset(workspace, "tasks").version()


def test_a_split_with_new_options_rewrites_the_page(workspace, databuild):
    old = pools.frozen(workspace, pools.rows(0, 40, source="hermes"))
    databuild("report")
    assert quoted(workspace, old.rows()) == pools.ids(old.train + old.val)

    result = databuild("split", "--seed", "5")

    new = newest(workspace)
    assert pools.ids(new.holdout) & pools.ids(old.train)
    assert quoted(workspace, new.rows()) == pools.ids(new.train + new.val)
    assert "Brought reports/tasks/dataset.html up to date with tasks@v2" in result.stderr


def test_a_split_from_python_withdraws_the_page(workspace):
    old = pools.frozen(workspace, pools.rows(0, 40))
    write_dataset_report(old.dataset)

    pools.frozen(workspace, seed=5)

    assert not quoted(workspace, old.rows())
    assert on_disk(workspace).count("This report was withdrawn") == 2


def test_a_pool_is_not_quoted_before_its_first_split(workspace, databuild):
    rows = pools.rows(0, 20)
    pools.put(workspace, rows)

    databuild("report")

    assert "No row is listed before" in on_disk(workspace)
    assert not quoted(workspace, rows)


def test_a_row_that_another_dataset_seals_leaves_the_page(workspace, databuild):
    ours = pools.frozen(workspace, pools.rows(0, 40))
    databuild("report")
    pools.put(workspace, [replace(row, id=f"copy-{row.id}") for row in ours.rows()], "other")

    databuild("split", "--dataset", "other", "--seed", "5")

    sealed = {row.id.removeprefix("copy-") for row in open_dataset(workspace, "other").version().holdout}
    assert sealed & pools.ids(ours.train)
    assert quoted(workspace, ours.rows()) == pools.ids(ours.train + ours.val) - sealed


def test_a_holdout_stays_sealed_when_forget_deletes_its_version(workspace, databuild):
    old = pools.frozen(workspace, pools.rows(0, 40))
    new = pools.frozen(workspace, [pools.row(99)], seed=5)
    databuild("forget", "r99", "--yes")

    databuild("report")

    assert pools.ids(new.holdout) & pools.ids(old.train)
    assert quoted(workspace, old.rows()) == pools.ids(old.train + old.val) - pools.ids(new.holdout)


@pytest.mark.parametrize("before", ["", "As I said before: "])
def test_a_sealed_task_is_not_quoted_from_another_rows_conversation(workspace, before):
    asked = {"role": "user", "content": before + pools.task(0)}
    echo = pools.row(50, replay=Replay((*replays.talk(1), asked, replays.talk(2)[1])))
    sides = ("holdout", "train", "val")
    rows = [pools.row(n, provenance={"split": sides[n % 3]}) for n in range(18)]
    version = pools.frozen(workspace, [*rows, replace(echo, provenance={"split": "train"})])
    assert (version.sides["r0"], version.sides["r50"]) == ("holdout", "train")

    write_dataset_report(version.dataset)

    assert quoted(workspace, [rows[0], echo]) == {"r50"}
    assert replays.talk(1)[0]["content"] in on_disk(workspace)


def test_the_page_says_spent_once_the_holdout_was_opened(workspace, databuild):
    version = pools.frozen(workspace, pools.rows(0, 40))
    databuild("report")
    assert "holdout (sealed)" in on_disk(workspace)

    databuild("export", "--holdout")

    assert ledger.earlier_uses(version)
    assert "holdout (spent)" in on_disk(workspace)
    assert "groups, sealed" not in on_disk(workspace)
    assert not quoted(workspace, version.holdout)


def test_a_spent_holdout_is_listed_once_it_has_moved_to_train_and_val(workspace, databuild):
    old = pools.frozen(workspace, pools.rows(0, 40))
    ledger.open_holdout(old, run="run-1", purpose="run")
    new = pools.frozen(workspace, pools.rows(40, 80))

    databuild("report")

    assert quoted(workspace, new.rows()) == pools.ids(new.train + new.val) >= pools.ids(old.holdout)


def test_a_page_that_is_current_is_left_alone(workspace, databuild):
    pools.frozen(workspace, pools.rows(0, 20))
    databuild("report")

    assert "up to date" not in databuild("split").stderr
