"""Each finding, from one change to splits that are otherwise sound."""

import json
import math
from dataclasses import replace

import pytest
from scipy.stats import binom

from databuild.audit.splits import audit, smallest_gain
from databuild.example import Example
from databuild.hygiene.giveaway import gives_away
from databuild.privacy import Anonymizer, ScanFailed
from tests.support.texts import paste, sentence

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
EMAIL = "wen.okafor@fastmail.com"
RUBRIC = "Explains that refunds take five working days and links to the returns page."


ALWAYS = ("paraphrases_unchecked", "holdout_size")


def sound():
    return {
        split: [Example(f"{split[0]}{at}", sentence(f"{split}{at}"), "done") for at in range(size)]
        for split, size in (("train", 10), ("val", 5), ("holdout", 5))
    }


def changed(**changes):
    return {
        split: [replace(row, **changes.get(row.id, {})) for row in rows] for split, rows in sound().items()
    }


def task_of(row_id):
    return next(row.task_input for rows in sound().values() for row in rows if row.id == row_id)


def findings(splits, **options):
    """All but the two notes that are always there."""
    found = audit(splits, **options).findings
    return [each for each in found if each.severity != "note" or each.kind not in ALWAYS]


def both(one, other, **fields):
    return {one: fields, other: fields}


ALL = [row.id for rows in sound().values() for row in rows]
FIRING = {
    "session": (both("t0", "h0", session="s"), "shared_groups", "error", ["h0"]),
    "scenario": (both("t0", "v0", provenance={"scenario": "x"}), "shared_groups", "error", ["v0"]),
    "paste": (
        {name: {"task_input": f"{paste(0, 10)}\n{paste(name)}"} for name in ("t0", "h0")},
        "shared_groups",
        "error",
        ["h0"],
    ),
    "train in holdout": ({"t0": {"task_input": f"{task_of('h1')} ok"}}, "near_duplicates", "error", ["h1"]),
    "train in val": ({"t0": {"task_input": f"{task_of('v1')} ok"}}, "near_duplicates", "error", ["v1"]),
    "val in holdout": ({"v0": {"task_input": task_of("h1").upper()}}, "near_duplicates", "error", ["h1"]),
    "secret": (both("t0", "t1", task_input=f"push with {TOKEN}"), "secrets", "error", ["t0", "t1"]),
    "secret in a column": ({"h0": {"extra": {"note": [TOKEN]}}}, "secrets", "error", ["h0"]),
    "e-mail": ({"v0": {"task_input": f"请发给{EMAIL}谢谢"}}, "personal_data", "warning", ["v0"]),
    "rubric": (
        {"h0": {"task_input": f"Where is my refund? {RUBRIC}", "expected_behavior": RUBRIC}},
        "given_away",
        "warning",
        ["h0"],
    ),
    "label": (
        {"t0": {"task_input": "Is it over? The answer is done.", "scorer": "label"}},
        "given_away",
        "warning",
        ["t0"],
    ),
    "two answers": (
        {"h0": {"task_input": task_of("h1"), "expected_behavior": "no"}},
        "conflicting_answers",
        "warning",
        ["h0", "h1"],
    ),
    "no answer": ({"h0": {"expected_behavior": " "}}, "unlabelled", "warning", ["h0"]),
    "unreviewed": (
        {
            name: {"source": "hermes", "review": "" if name == "t0" else "edited"}
            for name in ("t0", "v0", "h0")
        },
        "unreviewed",
        "warning",
        ["t0"],
    ),
    "common category": ({f"t{at}": {"category": "tax"} for at in range(4)}, "coverage_gap", "warning", []),
    "rare difficulty": ({"h0": {"difficulty": "hard"}}, "coverage_gap", "note", []),
    "synthetic": (
        {name: {"source": "synthetic", "review": "accepted"} for name in ALL},
        "synthetic_holdout",
        "warning",
        ALL[-5:],
    ),
}

QUIET = {
    "nothing": {},
    "a session within a split": both("t0", "t1", session="s"),
    "a project, which was not asked about": both("t0", "h0", project="p"),
    "near-duplicates within a split": {"t0": {"task_input": f"{task_of('t1')} ok"}},
    "placeholders": {"t0": {"task_input": "mail <EMAIL_1> about os.system in rpc.py"}},
    "an extracted value": {
        "t0": {"task_input": f"Note: {RUBRIC}", "expected_behavior": RUBRIC, "scorer": "exact"}
    },
    "a rare category in each split": {name: {"category": "tax"} for name in ("t0", "v0", "h0")},
    "a real holdout": both("t0", "v0", source="synthetic", review="accepted"),
    "some synthetic rows": {
        name: {"source": "synthetic", "review": "accepted"} for name in ("t0", "v0", "h0")
    },
}


@pytest.mark.parametrize("is_version", [True, False])
@pytest.mark.parametrize("case", FIRING)
def test_a_fault_is_found_with_examples_and_a_fix_and_nothing_private(case, is_version):
    changes, kind, severity, rows = FIRING[case]
    splits = changed(**changes)
    result = audit(splits, is_version=is_version)
    # A second answer is also a label that one split lacks.
    beside = (*ALWAYS, "coverage_gap") if case == "two answers" else ALWAYS
    (found,) = (each for each in result.findings if each.kind not in beside)
    assert (found.kind, found.severity, list(found.rows)) == (kind, severity, rows)
    assert found.examples
    assert found.fix
    assert result.passed == (severity != "error")
    said = json.dumps(result.to_dict(), ensure_ascii=False).lower()
    for private in (TOKEN[4:16], EMAIL[:10], *(row.task_input[:30] for row in splits["holdout"])):
        assert private.lower() not in said


@pytest.mark.parametrize("case", QUIET)
def test_what_is_no_fault_is_not_reported(case):
    assert findings(changed(**QUIET[case])) == []


def test_a_likeness_of_a_holdout_row_is_quoted_only_from_files_that_are_not_sealed():
    likeness = f"{task_of('h0')[:-4]} too"
    splits = changed(t0={"task_input": likeness})
    assert likeness in findings(splits, is_version=False)[0].examples[0]
    assert findings(splits)[0].examples[0].endswith("like train t0")


def test_a_strict_threshold_does_not_lift_the_seal():
    splits = changed(t0={"task_input": f"{task_of('h0')} ok", "expected_behavior": ""})
    assert [each.examples for each in findings(splits, threshold=1)] == [("train t0",)]


def test_rows_over_a_holdout_rows_paste_are_not_quoted():
    changes = {name: {"task_input": f"{paste(0, 10)}\n{paste(name)}"} for name in ("t0", "h0")}
    changes["t0"]["expected_behavior"] = ""
    assert findings(changed(**changes), is_version=False)[1].examples == ("train t0",)


def test_only_equal_texts_are_called_identical():
    splits = changed(
        t0={"task_input": "go go go"}, h0={"task_input": "go go go go"}, t1={"task_input": task_of("h1")}
    )
    assert (
        "2 of 5 in holdout (40.0%). Identical but for case and punctuation: 1." in findings(splits)[0].message
    )


def test_the_fix_is_one_that_would_change_the_split():
    (found,) = findings(changed(**both("t0", "h0", project="p")), group_by=["session", "project"])
    assert found.fix == "Run: databuild split --group-by session,project"
    (found,) = findings(changed(t0={"task_input": task_of("h0")[:45]}), threshold=0.6)
    assert "databuild review" in found.fix


def test_a_category_is_named_without_its_secret_and_is_not_split_by_a_placeholder():
    splits = changed(**both("t0", "t1", category=f"key {TOKEN}"))
    secrets, gap = findings(splits)
    assert (secrets.kind, gap.count) == ("secrets", 1)
    assert TOKEN[4:16] not in gap.examples[0]


def test_a_row_that_cannot_be_scanned_fails_the_audit_and_is_not_quoted():
    class Failing(Anonymizer):
        def clean_row(self, row, **options):
            if row.id == "t0":
                raise ScanFailed("too long")
            return super().clean_row(row, **options)

    unscanned, gap = findings(changed(t0={"category": "private"}), anonymizer=Failing())
    assert (unscanned.kind, unscanned.severity, unscanned.examples) == ("unscanned", "error", ("train t0",))
    assert "private" not in gap.examples[0]


def test_the_holdout_is_measured_in_groups_and_its_uses_are_listed():
    result = audit(changed(**both("h0", "h1", session="s")), uses=["run 1 opened it"])
    assert (result.holdout_groups, result.smallest_gain, result.passed) == (4, None, True)
    used, size, _ = result.findings
    assert (used.kind, used.examples) == ("holdout_used", ("run 1 opened it",))
    assert "5 rows in 4 groups, and no verdict is possible" in size.message


@pytest.mark.parametrize("split", ["train", "val", "holdout"])
def test_a_missing_split_is_named(split):
    (found,) = findings(sound() | {split: []})
    assert found.message.startswith(f"There is no {split} split")


@pytest.mark.parametrize("groups", [8, 15, 30, 60, 200, 1000])
def test_the_smallest_gain_is_found_about_four_times_in_five(groups):
    """On pass-or-fail scores the sign-flip test is the sign test, whose power is a sum of binomials."""
    gain = smallest_gain(groups) / 100
    differ = max(0.3, gain)
    power = math.fsum(
        binom.pmf(moved, groups, differ)
        * binom.sf(binom.isf(0.04, moved, 0.5), moved, (1 + gain / differ) / 2)
        for moved in range(1, min(groups, 400) + 1)
    )
    assert 0.7 <= power <= 0.93


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        (f"Where is my refund? {RUBRIC.lower()}", RUBRIC),
        (
            f"Where is my refund? {RUBRIC}",
            f"Apologises once for the delay, in plain words. {RUBRIC} Stays short.",
        ),
        ("Which team takes this ticket? (Correct label: billing)", "billing"),
        ("这条消息属于哪一类？正确答案是退款", "退款"),
        (
            "退款怎么还没到？请说明退款需要五个工作日，并给出退货页面的链接。",
            "说明退款需要五个工作日，并给出退货页面的链接。",
        ),
        (
            "Rewrite this. The reply should keep every number and stay formal.",
            "The reply should keep every number and stay formal.",
        ),
    ],
    ids=range(6),
)
def test_a_task_that_holds_its_answer_gives_it_away(task, expected):
    assert gives_away(task, expected)


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("Where is my refund? I sent it back five working days ago.", RUBRIC),
        ("The answer is 42.", ""),
        ("The answer is yes or no: is 7 prime?", "yes"),
        ("Label it billing, shipping or other: my invoice is wrong", "billing"),
        ("My card payment had the wrong exchange rate", "card_payment_wrong_exchange_rate"),
        (
            "Which page? See https://docs.example.org/guides/setup/linux",
            "https://docs.example.org/guides/setup/linux",
        ),
        (
            "Where to? Ship to 14 Harbour View Road, Port Ellen, Isle of Islay.",
            "14 Harbour View Road, Port Ellen, Isle of Islay",
        ),
        ("收货地址是哪里？请寄到杭州市西湖区文三路90号东部软件园", "杭州市西湖区文三路90号东部软件园"),
        (
            "Extract the complaint: hello, the parcel arrived late and soaked through",
            "the parcel arrived late and soaked through",
        ),
        ("Order 7 of blue ceramic flower pots, large", '{"item": "blue ceramic flower pots, large"}'),
        (
            'Fix "connection reset by peer during the handshake"',
            'Explains "connection reset by peer during the handshake"',
        ),
    ],
    ids=range(11),
)
def test_a_value_from_the_task_is_no_leak(task, expected):
    assert not gives_away(task, expected)


@pytest.mark.parametrize("stray", ["CAFÉ", "café.", "cafe\u0301", "ｃａｆé"])
@pytest.mark.parametrize("column", ["category", "project"])
def test_a_value_that_is_spelled_two_ways_is_reported(column, stray):
    values = {"t0": "café", "t1": "café", "h0": stray, "v0": "C++", "v1": "C#"}
    splits = changed(**{row_id: {column: value} for row_id, value in values.items()})

    [found] = (each for each in findings(splits, group_by=["project"]) if each.kind == "mixed_spellings")

    assert (found.rows, found.examples) == (("h0",), ("holdout h0 differs from train t0",))
