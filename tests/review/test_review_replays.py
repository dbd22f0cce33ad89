"""Review shows replays and doubts, tells the ledger of holdout rows, and refuses a damaged sheet."""

import csv
from pathlib import Path

import pytest

from databuild.store import open_dataset
from tests.support.pools import files, frozen, ids, put, row, rows
from tests.support.replays import replay, step, talk

CASE = row(
    0,
    replay=replay(0, steps=4, needs=("repo",)),
    provenance={"case": "correction", "feedback": "No, test it first", "recorded_step": step(9)[0]},
)


def sheet(name="s.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def reviewed(dataset):
    return {known.id for entry in dataset.ledger().of("reviewed") for known in entry.rows}


def test_the_terminal_shows_the_latest_steps_and_all_on_request(workspace, databuild):
    put(workspace, [CASE])

    brief, whole = (databuild("review", input=keys).stderr for keys in ("q", "wq"))

    for text in (talk(0)[0]["content"], "make part3", "make part9", "No, test it first", "Needs: repo"):
        assert text in brief
    assert "make part0" not in brief
    assert "make part0" in whole


def test_a_sheet_shows_the_replay_and_applying_it_keeps_it(workspace, databuild):
    put(workspace, [CASE])
    databuild("review", "--export", "s.csv")
    (line,) = sheet()
    Path("s.csv").write_bytes(Path("s.csv").read_bytes().replace(b'"r0",""', b'"r0",accept', 1))

    said = databuild("review", "--apply", "s.csv").stderr

    assert talk(0)[0]["content"] in line["conversation_before"]
    assert "make part0" in line["steps_after"]
    assert [(each.review, each.replay) for each in open_dataset(workspace).pool()] == [
        ("accepted", CASE.replay)
    ]
    assert "did not read" not in said


def test_show_finds_text_in_a_replay_and_hides_one_that_repeats_the_holdout(workspace, databuild):
    held = frozen(workspace, rows(10, 22)).holdout[0]
    put(workspace, [CASE, row(1, session=held.session, replay=replay(1))])

    assert [each["id"] for each in databuild.json("show", "--find", "make part2")["rows"]] == ["r0"]
    assert "make part0" in databuild("show", "--row", "r0").stdout
    assert talk(1)[0]["content"] not in databuild("show", "--row", "r1", "--json").stdout
    assert held.task_input not in databuild("show", "--row", held.id).stdout


def test_only_the_holdout_rows_that_were_shown_are_recorded(workspace, databuild):
    version = frozen(workspace, rows(0, 12))
    order = sorted(ids(version.rows()))
    first = min(map(order.index, ids(version.holdout)))

    said = databuild("review", input="s" * first + "q").stderr
    assert reviewed(version.dataset) == {order[first]}
    assert "Upgraded tasks to format 2" in said

    databuild("review", "--export", "s.csv")
    assert reviewed(version.dataset) == ids(version.holdout)
    assert databuild.json("show")["shown"]["holdout"] == "sealed"


def test_doubtful_rows_can_be_listed_and_accepting_settles_them(workspace, databuild):
    put(workspace, [row(0), row(1, provenance={"doubts": ["assigned-value"]})])

    databuild("review", "--doubts", "--export", "s.csv")
    assert [(line["id"], "assigned-value" in line["doubt"]) for line in sheet()] == [("r1", True)]
    assert "assigned-value" in databuild("review", "--doubts", input="a").stderr
    assert not any(each.doubts for each in open_dataset(workspace).pool())


@pytest.mark.parametrize(
    ("task", "saved"),
    [
        ("请帮我总结这个模块", lambda text: text.encode("cp1252", "replace")),
        ("Ship it 🚀 today", lambda text: text.encode("ascii", "replace")),
        ("Explain 这个 flag", lambda text: text.replace("Explain", "Describe").encode("ascii", "replace")),
        ("Résumé of the café", lambda text: text.encode("cp1252").decode(errors="replace").encode()),
        ("Résumé of the café", lambda text: text.encode().decode("cp1252").encode()),
        ("billing", lambda text: text.replace("billing", "账单问题").encode("cp1252", "replace")),
    ],
    ids=["ansi", "emoji", "edited too", "read as utf-8", "read as ansi", "typed in"],
)
def test_a_sheet_that_lost_characters_is_refused_with_the_cause(workspace, databuild, task, saved):
    put(workspace, [row(0, task_input=task)])
    databuild("review", "--export", "s.csv")
    before = files(workspace.datasets)
    Path("s.csv").write_bytes(saved(Path("s.csv").read_text("utf-8-sig")))

    assert "ANSI" in databuild("review", "--apply", "s.csv", status=1).stderr
    assert files(workspace.datasets) == before


def test_a_translation_with_a_question_mark_is_an_edit(workspace, databuild):
    put(workspace, [row(0, task_input="这个模块做什么？")])
    Path("s.csv").write_text("id,task_input\nr0,What does this module do?\n")
    assert databuild.json("review", "--apply", "s.csv")["edited"] == 1
