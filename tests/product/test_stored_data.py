"""A workspace written in format 1 or format 2 opens, whole, and what it remembers still holds."""

import json
import shutil
from pathlib import Path

import pytest

from databuild.sources.golden.add import task_id
from databuild.store import load_version, open_dataset
from databuild.store.records.fingerprints import row_key
from databuild.store.records.tombstones import text_keys
from tests.conftest import REPOSITORY
from tests.support import history, pools, world
from tests.support.pools import files
from tests.support.replays import replay

RELEASED = Path(__file__).with_name("format-1")


@pytest.fixture
def released(workspace):
    shutil.copytree(RELEASED, workspace.root, dirs_exist_ok=True)


def test_its_rows_are_all_there(released, databuild):
    listing = databuild.json("list")

    assert {entry["dataset"]: entry["pool"]["rows"] for entry in listing["datasets"]} == {
        "mined": 2,
        "routing": 32,
    }
    assert listing["damaged"] == []
    assert {(row.task_input, row.expected_behavior) for row in load_version("routing@v1").rows()} == {
        (world.task(number), world.TOPICS[number % 4]) for number in range(32)
    }


def test_its_turns_are_known_and_its_forgotten_turn_stays_forgotten(released, databuild, home):
    history.claude_session(home, "s1", "Explain why the nightly build fails on the linker step")
    history.copilot_session(home, "s2", "帮我总结一下这个模块的作用")
    history.hermes_session(home, "s3", "Write release notes for version two of the parser")
    history.hermes_session(home, "s4", "Rename the helper that formats dates")

    databuild("import", "--sources", "all", "--no-llm", "--dataset", "mined")

    old, new = (
        set((root / "datasets/mined/pool.jsonl").read_bytes().splitlines()) for root in (RELEASED, Path())
    )
    assert old < new
    assert [json.loads(line)["task_input"] for line in new - old] == ["Rename the helper that formats dates"]


def test_its_holdout_is_still_spent(released, databuild, evolve, server, workspace):
    assert "spent" in evolve("run", "--dataset", "routing", status=None).stderr
    assert not server.requests

    world.add_rows(databuild, workspace.root, range(32, 48), dataset="routing")
    databuild("split", "--dataset", "routing")

    before, after = load_version("routing@v1"), load_version("routing@v2")
    assert not {row.id for row in after.holdout} & {row.id for row in before.holdout + before.val}


def test_its_run_can_be_reported_and_applied(released, evolve):
    (run,) = evolve.json("history")["runs"]

    evolve("report", run["run"])
    evolve("apply", "--yes")

    assert (run["verdict"], run["champion"]) == ("promoted", "waiting")
    assert "Promoted" in Path("reports/routing", run["run"], "report.html").read_text(encoding="utf-8")
    assert all(world.rule(topic) in Path("prompt.md").read_text() for topic in world.TOPICS)


def test_the_worked_example_opens_and_is_not_taken_for_the_users_dataset(databuild, evolve, workspace):
    for folder in ("datasets", "reports"):
        shutil.copytree(REPOSITORY / folder / "examples", workspace.root / folder / "examples")
    assert databuild.json("list") == {"datasets": [], "damaged": []}

    for folder in ("datasets", "reports"):
        (workspace.root / folder / "examples" / "router").rename(workspace.root / folder / "router")
    assert load_version("router").holdout_groups >= 30
    assert len(evolve.json("history")["runs"]) == 1


def test_reading_it_changes_no_byte(released, databuild, workspace):
    for command in ("show", "audit", "diff"):
        databuild(command, "--dataset", "routing")
    databuild("repair")

    assert files(workspace.datasets) == files(RELEASED / "datasets")


@pytest.fixture
def format_2(workspace):
    """A dataset that began in format 1 with a column called replay, and was upgraded."""
    shutil.copytree(RELEASED.with_name("format-2"), workspace.root, dirs_exist_ok=True)
    return open_dataset(workspace, "cases")


def test_format_2_opens_whole_with_its_first_version(format_2, workspace):
    first, second = format_2.version(1), format_2.version(2)

    assert {(row.replay, row.extra["replay"]) for row in first.rows()} == {(None, "weekly")}
    assert sorted(second.rows(), key=lambda row: row.id) == format_2.pool()
    assert [row.replay for row in second.rows() if row.session == "t20"] == [replay(20, steps=1)]
    assert {row.scorer for row in second.rows()} == {"", "judge", "trace", "trigger"}
    assert (format_2.repos, "entire" in format_2.sources) == ((workspace.root / "app",), True)


def test_the_hashes_in_format_2_are_still_computed_the_same(format_2, workspace):
    version, ledger = format_2.version(2), format_2.ledger()
    replayed = [row for row in version.rows() if row.replay]

    assert [task_id(row.task_input, row.replay) for row in replayed] == [row.id for row in replayed]
    for event, rows in (("seen", version.train), ("reviewed", version.holdout)):
        stored = {(known.id, known.text) for entry in ledger.of(event) for known in entry.rows}
        assert stored == {(row.id, row_key(row)) for row in rows}
    repeating = pools.row(50, replay=replay(50, messages=({"role": "user", "content": pools.task(31)},)))
    assert text_keys(pools.row(31)) == set(ledger.of("forgotten")[0].texts)
    assert pools.put(workspace, [repeating], "cases").added == ()
