"""A row is scored only by a runner that can give it a fair attempt."""

import pytest

from databuild.errors import DatabuildError
from databuild.replay import Replay
from databuild.store import open_dataset
from evolve.runners.needs import Abilities
from tests.support.cases import case, exchange, score_pool, store

COMMIT = "a" * 40
REPO = Replay(commit=COMMIT, needs=("repo",))
STEP = Replay(steps=exchange("Read", "text", file_path="a"), needs=("repo",))
CHAT, AGENT = Abilities(is_agent=False), Abilities(is_agent=True)
CLONE = Abilities(is_agent=True, has_commit=COMMIT.__eq__)


@pytest.mark.parametrize(
    ("abilities", "replay", "lack"),
    [
        (CHAT, None, None),
        (CHAT, REPO, "repo"),
        (CHAT, STEP, None),
        (AGENT, STEP, "chat"),
        (AGENT, REPO, "repo"),
        (CLONE, REPO, None),
        (CLONE, Replay(commit="b" * 40, needs=("repo",)), "clone"),
        (CLONE, Replay(needs=("repo",)), "commit"),
        (CLONE, Replay(commit=COMMIT, needs=("repo", "service")), "service"),
        (Abilities(is_agent=True, has_fixture=True), REPO, None),
    ],
)
def test_what_each_runner_lacks(abilities, replay, lack):
    assert abilities.lack(case(replay=replay), is_trigger=False) == lack


def test_rows_are_left_out_with_what_would_run_them_unless_needs_are_ignored(workspace, server, evolve):
    store(workspace, [case(0), case(1, REPO), case(2, provenance={"needs": ["service"]})])

    result = evolve("eval", "--split=pool")
    forced = evolve.json("eval", "--split=pool", "--ignore-needs")

    said = " ".join(result.output.split())
    assert "on 1 row of" in said
    assert "1 row needs the repository (pass --repo DIR" in said
    assert "1 row needs an outside service" in said
    assert forced["rows"] == 3
    assert any("--ignore-needs let in 2 rows" in line for line in forced["evidence"])


@pytest.mark.parametrize("row", [case(replay=REPO), case(expected="load", scorer="trigger")])
def test_with_no_row_left_nothing_is_called(row, workspace, server):
    store(workspace, [row])

    with pytest.raises(DatabuildError, match=r"can score no row: 1 row needs .*--runner"):
        score_pool(workspace)
    assert server.requests == []


def test_holdout_rows_are_left_out_too(workspace, server, databuild, evolve):
    rows = [case(number, REPO if number % 2 else None) for number in range(30)]
    store(workspace, rows)
    databuild("split")

    found = evolve.json("eval", "--split=holdout")

    sent = "\n".join(request.user for request in server.requests)
    tried_first = 1
    assert found["rows"] == sum(row.task_input in sent for row in rows) - tried_first > 0
    assert not any(row.task_input in sent for row in rows if row.replay)


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({}, ""),
        ({"replay": STEP}, ""),
        ({"replay": REPO}, " --runner AGENT --repo DIR"),
        ({"replay": Replay(needs=("repo",))}, " --runner AGENT --fixture DIR"),
        ({"provenance": {"needs": ["repo"]}}, " --runner AGENT --fixture DIR"),
        ({"replay": Replay(needs=("service",))}, " --runner AGENT --ignore-needs"),
        ({"scorer": "trigger", "expected": "load"}, " --runner AGENT"),
    ],
)
def test_split_suggests_a_run_that_can_attempt_the_rows(fields, options, workspace, databuild):
    store(workspace, [case(number, **fields) for number in range(8)])

    said = databuild("split").stderr

    assert said.endswith(f"Next: evolve run --dataset cases{options}\n")
    assert ("2 of 2 val rows need" in said) == bool(options)


def test_audit_suggests_the_same_and_a_remembered_clone_need_not_be_named(workspace, databuild, home):
    store(workspace, [case(number, REPO) for number in range(8)])
    open_dataset(workspace).save(repos=[home])
    databuild("split")

    assert databuild("audit").stderr.endswith("Next: evolve run --dataset cases@v1 --runner AGENT\n")
