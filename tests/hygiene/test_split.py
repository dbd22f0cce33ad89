"""Grouping and dealing. What the store adds to rules 6 and 7 is tested with the store."""

import json
import os
import random
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.jaccard_truth import true_pairs
from benchmarks.split_truth import quality, simulate
from databuild.errors import DatabuildError, Refused, UsageError
from databuild.example import SPLITS, Example
from databuild.hygiene.balance import assign
from databuild.hygiene.dedupe import dedupe
from databuild.hygiene.groups import ALIKE, PASTE, SCENARIO, find_groups, group_rows
from databuild.hygiene.split import split
from tests.support.texts import chain, edited_families, paste, sentence


def row(number, task="", **fields):
    return Example(f"r{number:03}", task or sentence(number), "done", **fields)


def rows(number, **fields):
    return [row(at, **fields) for at in range(number)]


def sides(result):
    return {each.id: name for name, own in result.splits.items() for each in own}


def sizes(result):
    return list(map(len, result.splits.values()))


def mixed_rows():
    dice = random.Random(0)
    return [
        row(
            at,
            text,
            session=f"s{at // 2}" if at % 4 < 2 else "",
            category=f"c{int(5 * dice.random() ** 2)}",
            difficulty=dice.choice(["easy", "hard"]),
            extra={"team": f"t{at % 3}" if at < 9 else None},
        )
        for at, text in enumerate([*edited_families(12), *map(sentence, range(100, 160))])
    ]


@pytest.mark.parametrize(
    ("related", "by", "tie"),
    [
        (rows(3, session="s"), [], "a value of session"),
        (rows(3, project="p"), ["project"], "a value of project"),
        ([row(at, extra={"pr": pr}) for at, pr in enumerate((7, "7", 7.0))], ["pr"], "a value of pr"),
        (rows(3, provenance={"scenario": "refund"}), [], SCENARIO),
        ([row(at, f"{paste(at + 1)}\n{paste(0, 10)}") for at in range(3)], [], PASTE),
        ([row(at, text) for at, text in enumerate(chain(8))], [], ALIKE),
    ],
)
def test_rule_4_each_kind_of_tie_makes_one_group(related, by, tie):
    strangers = [row(100 + at, extra={"pr": empty}) for at, empty in enumerate(("", " ", None, None, [], []))]
    groups = sorted(find_groups(strangers + related, by), key=lambda group: len(group.rows))
    assert [len(group.rows) for group in groups] == [1] * len(strangers) + [len(related)]
    assert groups[-1].reasons == (tie,)


def test_several_columns_join_rows_that_share_any_of_them():
    given_rows = [row(at, extra={"a": a, "b": b}) for at, (a, b) in enumerate(["xp", "xq", "yq", "px"])]
    assert sorted(len(group.rows) for group in find_groups(given_rows, ["a", "b"])) == [1, 3]


def test_a_groups_id_survives_growth():
    grown = group_rows([row(1, session="s"), row(0, session="s"), row(2)])
    assert grown["r001"] == group_rows([row(1, session="s")])["r001"] != grown["r002"]


@pytest.mark.parametrize("seed", range(3))
def test_rule_4_nothing_related_straddles_splits(seed):
    given_rows = mixed_rows()
    side = sides(split(given_rows, group_by=["team"], seed=seed))
    assert sorted(side) == [each.id for each in given_rows]
    for column in ("session", "team"):
        places = {(each.column(column), side[each.id]) for each in given_rows if each.column(column)}
        assert len(places) == len(dict(places))
    pairs = true_pairs([each.task_input for each in given_rows], 0.8)
    assert len(pairs) > 10
    assert all(side[given_rows[one].id] == side[given_rows[other].id] for one, other in pairs)


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(
            st.integers(1, 9), st.sampled_from("abc"), st.sampled_from([None, None, 0, 1, 2]), st.booleans()
        ),
        min_size=3,
        max_size=9,
    ),
    st.tuples(*[st.integers(1, 98)] * 3),
)
def test_rules_5_and_7_pins_and_bars_hold_and_no_side_is_needlessly_empty(groups, ratios):
    names = [str(at) for at, (size, *_) in enumerate(groups) for _ in range(size)]
    pinned = {str(at): pin for at, (_, _, pin, _) in enumerate(groups) if pin is not None}
    barred = {str(at) for at, (_, _, pin, bar) in enumerate(groups) if bar and pin != 2}
    dealt = assign(
        names, [[groups[int(name)][1] for name in names]], ratios=ratios, pinned=pinned, barred=barred
    )
    assert dealt.keys() == set(names)
    assert pinned.items() <= dealt.items()
    assert all(dealt[name] != 2 for name in barred)
    free, wanting = dealt.keys() - pinned.keys(), {0, 1, 2} - set(pinned.values())
    if len(free) >= len(wanting) and (2 not in wanting or free - barred):
        assert set(dealt.values()) == {0, 1, 2}


def test_rule_5_a_holdout_too_small_for_a_verdict_is_warned_of():
    assert sizes(split(rows(3))) == sizes(split(rows(3), ratios=(98, 1, 1))) == [1, 1, 1]
    (warning,) = split(rows(16)).warnings
    assert "The holdout has 4 groups, and no verdict is possible" in warning
    assert split(rows(20)).warnings == ()


def test_rule_6_the_order_of_rows_and_options_changes_nothing_and_the_seed_does():
    given_rows = mixed_rows()
    first = split(given_rows, stratify=["category", "difficulty"])
    assert split(reversed(given_rows), stratify=["difficulty", "category"]) == first
    assert sides(split(given_rows, stratify=["category", "difficulty"], seed=1)) != sides(first)


def test_rule_6_the_hash_seed_changes_no_drop_and_no_side():
    code = """
import json, sys
from databuild.example import Example
from databuild.hygiene.dedupe import dedupe
from databuild.hygiene.split import split
rows = list(map(Example.from_dict, json.load(sys.stdin)))
print(ascii(dedupe(rows).dropped), ascii(split(rows, group_by=["team"])))
"""
    given_rows = mixed_rows()
    records = json.dumps([each.to_dict() for each in given_rows])
    here = f"{dedupe(given_rows).dropped!a} {split(given_rows, group_by=['team'])!a}\n"
    for seed in ("1", "2"):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        assert (
            subprocess.check_output([sys.executable, "-c", code], input=records, env=environment, text=True)
            == here
        )


def test_rule_7_groups_keep_their_side_and_new_rows_even_out_the_rest():
    old = [row(at, session=f"s{at}") for at in range(20)]
    before = sides(split(old))
    later_turns = [row(100 + at, session=f"s{at}") for at in range(20)]
    result = split([*old, *later_turns, *map(row, range(200, 240))], pinned=before, seed=5)
    after = sides(result)
    assert all(
        after[one.id] == after[turn.id] == before[one.id] for one, turn in zip(old, later_turns, strict=True)
    )
    assert sizes(result) == [40, 20, 20]


def test_rule_7_a_seen_row_takes_its_group_and_its_near_duplicates_out_of_the_holdout():
    related = [row(100, session="s"), row(101, session="s"), row(102, f"{sentence(100)} ok")]
    result = split(
        [*rows(24), *related], pinned={"r101": "holdout", "r102": "holdout"}, barred={"r100", "gone"}
    )
    assert {sides(result)[each.id] for each in related} in ({"train"}, {"val"})
    assert "1 group left the holdout" in result.warnings[0]


@pytest.mark.parametrize(("other", "side"), [("train", "train"), ("val", "val")])
def test_rule_7_groups_that_merge_leave_the_holdout(other, side):
    merged = [row(100, session="s"), row(101, session="s")]
    result = split([*rows(24), *merged], pinned={"r100": "holdout", "r101": other})
    assert sides(result)["r100"] == sides(result)["r101"] == side
    assert "now related" in result.warnings[0]


def test_the_holdout_is_filled_first_from_the_rows_that_may_enter_it():
    result = split(rows(40), barred={each.id for each in rows(30)})
    assert [each.id for each in result.holdout] == [f"r{at:03}" for at in range(30, 40)]
    assert sizes(result) == [20, 10, 10]


def test_each_stratified_column_is_balanced():
    given_rows = [
        row(
            at,
            category="abc"[at % 3],
            difficulty=("easy", "hard")[at < 24],
            source=("golden", "hermes")[at % 2],
        )
        for at in range(96)
    ]
    result = split(given_rows)
    for column in ("category", "difficulty", "source"):
        whole = Counter(each.column(column) for each in given_rows)
        for own, share in zip(result.splits.values(), (0.5, 0.25, 0.25), strict=True):
            held = Counter(each.column(column) for each in own)
            assert all(abs(held[value] - share * total) <= 1 for value, total in whole.items())


def test_rare_strata_are_spread_and_do_not_upset_the_sizes():
    assert sizes(split(row(at, category=f"c{at}") for at in range(40))) == [20, 10, 10]
    assert sizes(split(row(at, category=f"c{at // 2}") for at in range(40))) == [20, 10, 10]
    given_rows = [replace(each, category="rare") if at < 4 else each for at, each in enumerate(rows(40))]
    for seed in range(5):
        side = sides(split(given_rows, seed=seed))
        assert {side[each.id] for each in given_rows[:4]} == set(SPLITS)


def test_sizes_and_categories_come_close_on_simulated_sessions():
    results = []
    for session, category in map(simulate, range(1000, 1060)):
        names = list(map(str, session))
        dealt = assign(names, [list(map(str, category))])
        results.append(quality(session, category, np.array([dealt[name] for name in names])))
    assert fmean(each.size_error for each in results) <= 2.5
    assert fmean(each.category_error for each in results) <= 14


@pytest.mark.parametrize(
    ("given_rows", "options", "cause"),
    [
        ([], {}, "there are 0 rows"),
        (rows(2), {}, "there are 2 rows, and at least 3 are needed, one for each split, and about 20"),
        (rows(30, session="s"), {}, "30 rows form 1 group.*tied by a value of session"),
        (
            [*rows(90, project="p"), *map(row, range(90, 100))],
            {"group_by": ["project"]},
            "One giant group.*90 of the 100 rows, tied by a value of project.*finer column",
        ),
        ([row(at, f"{paste(0, 10)}\n{paste(at + 1, 9)}") for at in range(9)], {}, "a long paste.*template"),
        (rows(9), {"barred": {each.id for each in rows(9)}}, "for holdout: 9 groups may not enter a holdout"),
        (
            rows(9),
            {"pinned": {each.id: "train" for each in rows(9)}},
            "for val or holdout: 9 groups must stay",
        ),
    ],
)
def test_a_refusal_names_its_cause(given_rows, options, cause):
    with pytest.raises(Refused, match=cause):
        split(given_rows, **options)


def test_a_large_group_that_is_not_refused_is_blamed_for_uneven_sizes():
    (warning,) = split([*rows(70, session="s"), *map(row, range(70, 100))]).warnings
    assert "far from the ratios 50/25/25. The largest group holds 70 of the 100 rows" in warning


@pytest.mark.parametrize(
    "options", [{"group_by": ["tem"]}, {"stratify": ["tem"]}, {"ratios": (1, 1)}, {"ratios": (1, 1, 0)}]
)
def test_a_wrong_option_is_named_with_the_choices(options):
    with pytest.raises(UsageError, match=r"'tem', which no row has.*team|three whole numbers above 0"):
        split(rows(9, extra={"team": "a"}), **options)


def test_rows_with_one_id_are_an_error():
    with pytest.raises(DatabuildError, match="2 rows have the id 'r000'"):
        split([*rows(9), row(0, sentence("other"))])


def test_labels_that_paraphrases_gather_into_a_few_groups_reach_every_split():
    # The largest groups are dealt first, while train lacks the most rows. All of them have one label.
    layout = [("gathered", 10)] * 4 + [(f"c{label}", 1) for label in range(60) for _ in range(4)]
    sets = [
        [row(100 * number + at, category=label) for at in range(size)]
        for number, (label, size) in enumerate(layout)
    ]
    result = split(
        [each for own in sets for each in own], paraphrases=([each.id for each in own] for own in sets)
    )
    assert [sum(each.category == "gathered" for each in own) for own in result.splits.values()] == [
        20,
        10,
        10,
    ]
