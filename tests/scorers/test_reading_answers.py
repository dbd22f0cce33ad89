"""Answers as models write them: in Markdown, in LaTeX, with working before and reasons after."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from databuild.example import Example
from evolve.runners.rollout import Rollout
from evolve.scorers.exact import exact
from evolve.scorers.json import json_shape
from evolve.scorers.label import label_scorer
from evolve.scorers.range import in_range
from evolve.scorers.regex import matches

LETTERS = label_scorer("ABCD")
TEAMS = label_scorer(["billing", "shipping", "pay_bill", "C", "C++", "yes", "no", "__other__"])


def score(scorer, expected, reply):
    return scorer(Example("a", "the task", expected), Rollout(reply), "").value


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        ("(B)", "B"),
        ("**B**", "B"),
        ("### B", "B"),
        ("B) Paris", "B"),
        ("(A) Paris", "A"),
        ("**A** - Paris", "A"),
        ("(A) or (B)", None),
        ("A. Paris is a city.", "A"),
        ("Option B", "B"),
        ("B is correct.", "B"),
        ("A because it is the only prime.", "A"),
        ("B\n\nA is wrong because it is even.", "B"),
        ("B\n\nA: wrong, it is even.\nC: wrong too.", "B"),
        ("B. A is tempting, but even.", "B"),
        ("B, and A is wrong", "B"),
        ("B, a prime number", "B"),
        ("A careful reading points to C.", "C"),
        ("A is wrong. The answer is C.", "C"),
        ("A is tempting.\nIt is even, though.\n\nC", "C"),
        ("A) even\nB) prime\nC) odd\n\n**Answer:** B", "B"),
        ("**Answer: B**\n\nSome might say the answer is A.", "B"),
        ("The answer is A. Wait, that is even. The answer is (D).", "D"),
        ("Final answer: C\n\nThe answer is A only for even numbers.", "C"),
        (r"So $\boxed{\text{C}}$.", "C"),
        (r"The answer is \(\textbf{(D)}\)", "D"),
        ("## Answer\n\nB", "B"),
        ("<think>A? No.</think>\n<answer>B</answer>", "B"),
        ("答案是 B。", "B"),
        ("**B. Paris**\n\nA. London is in England.", "B"),
        ("A) Paris\n\nB) London is incorrect.", "A"),
        ("Option A is wrong, option B is right.", "B"),
        ("So B is the correct answer.", "B"),
        ("Answer - B", "B"),
        ("Two is even. Therefore, B.", "B"),
        ("Let me think.\n\n**B**\n\nIt is the only prime.", "B"),
        ("A.\n\nWait, actually B.", "B"),
        (r"$\boxed{B}$ or $\boxed{C}$", None),
        ("A good question.", None),
        ("The answer is a matter of taste.", None),
        ("The answer is not A.", None),
        ("A or B", None),
        ("A/B", None),
        ("The answer is A or C.", None),
        ("A (or maybe B)", None),
        ("A\nB\nC\nD", None),
        ("A) even\nB) prime", None),
        ("A? I can't tell.", None),
        ("<think>The answer is A", None),
    ],
)
def test_the_letter_that_a_reply_gives(reply, letter):
    assert [one for one in "ABCD" if score(LETTERS, one, reply)] == ([letter] if letter else [])


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("<thought>shipping, perhaps</thought>billing", "billing"),
        ("<reasoning>\nshipping?\n</reasoning>\n\n`billing`", "billing"),
        ("shipping, perhaps</think>billing", "billing"),
        ("billing\n<reasoning>The label is shipping for parcels.</reasoning>", "billing"),
        ("```text\nbilling\n```", "billing"),
        ("- _billing_", "billing"),
        ('{"label": "billing", "reason": "not shipping"}', "billing"),
        ("**Category:** billing", "billing"),
        ("billing team", "billing"),
        ("Team: billing", "billing"),
        ("✅ Yes", "yes"),
        ("billing\n\nShipping handles parcels only.", "billing"),
        (r"pay\_bill", "pay_bill"),
        ("__other__", "__other__"),
        ("C++ is best", "C++"),
        ("No, it is not.", "no"),
        ("Billing questions like this belong to shipping.", "shipping"),
        ("Billing isn't right here.", None),
        ("No idea.", None),
        ("I doubt whether it is billing.", None),
    ],
)
def test_the_label_that_a_reply_gives(reply, label):
    labels = ("billing", "shipping", "pay_bill", "C", "C++", "yes", "no", "__other__")
    assert [one for one in labels if score(TEAMS, one, reply)] == ([label] if label else [])


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        *(
            (reply, "-35")
            for reply in ("-$35.00", "$-35", "−€35", "–35", "($35.00)", "minus 35", r"-\$35", "-USD 35")
        ),
        ("- 35", "35"),
        ("(35)", "35"),
        ("\u201135", "-35"),
        ("It was -$35.00 on 2024-03-01.", "-35"),
        ("There are 64 squares.\n\nThat is because each of 8 rows has 8.", "64"),
        ("Total -> 64", "64"),
        ("<b>64</b>", "64"),
        ("**64**", "64"),
        ("$64$", "64"),
        (r"8 \times 8 = \boxed{64}, by step 2", "64"),
        (r"\[ \boxed{1{,}024} \]", "1024"),
        (r"$-\frac{3}{4}$", "-0.75"),
        (r"2\frac{1}{2}", "2.5"),
        ("1½ cups", "1.5"),
        (r"$1.5 \times 10^{3}$", "1500"),
        ("10³", "1000"),
        ("12 m²", "12"),
        ("1.2 million", "1200000"),
        ("1\u202f200", "1200"),
        ("8 rows of 8.\n#### 64", "64"),
        ("First 8 * 8 = 64.", "64"),
        ("64\n\nThat takes 2 steps.", "64"),
        ("64, because 8 times 8 is that.", "64"),
        ("The answer is 64 (8 rows of 8).", "64"),
        ("Answer: 8 × 8 = 64\n\nCheck it in 2 ways.", "64"),
        ("With 8 rows of 8, there are **64** squares.\n\nHope that helps with question 3!", "64"),
        ("1. Take 8.\n2. Square it.\n\nSo there are 64.", "64"),
        ("<think>Is it 63?</think>64", "64"),
    ],
)
def test_the_number_that_a_reply_gives(reply, number):
    assert score(in_range, number, reply) == 1


@pytest.mark.parametrize(
    "reply",
    [
        *("<64", "> 64", "≤64", ">=64", r"$\le 64$", "&lt;64", "< **64**", "less than 64", "at least $64"),
        *("64+", "64 or more", "not 64", "It isn't 64.", "x != 64", "-64", "64k", "64/2", "2^64", "60-64"),
        *(r"\sqrt{64}", r"64\pi", "64 or 65", "64, or 65", "The answer is 64, maybe 65", r"\boxed{<64}"),
        *("**64** or **65**", "It might be 64.\nFinal answer: 65", "<think>64", "64/0"),
    ],
)
def test_a_bound_a_hedge_or_another_number_is_not_the_answer(reply):
    assert score(in_range, "64", reply) == 0


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (
            '{"minimum": 3, "maximum": 9}',
            ['{"maximum": 9, "minimum": 3}', "5"],
            ['{"minimum": 1, "maximum": 2}', "{}", '"five"', "null", "10"],
        ),
        ('{"pattern": "a+", "title": "A"}', ['{"pattern": "a+", "title": "A"}'], ['{"pattern": "b"}', "[]"]),
        ('{"required": ["n"]}', ['{"n": 1}', '{"required": ["n"]}'], ['{"required": ["m"]}', "1"]),
        ('{"properties": {"on": true}}', ['{"properties": {"on": true}}'], ['{"properties": {"on": false}}']),
        (
            '{"n": 1}',
            [
                '<think>{"n": 2}?</think>{"n": 1}',
                'Here it is:\n```json\n{"n": 1}\n```\nI counted.',
                'Here it is:\n{\n  "n": 1\n}\nI counted.',
            ],
            ['```json\n{"n": 1}\n```\nor\n```json\n{"n": 2}\n```', '{"n": 1}\n{"n": 2}', '{"n": true}'],
        ),
    ],
)
def test_json_values_are_not_mistaken_for_schemas(expected, right, wrong):
    assert [reply for reply in right + wrong if score(json_shape, expected, reply)] == right


def test_exact_and_regex_look_past_thinking_and_markup():
    for reply in ("**Oslo**", "```\nOslo\n```", r"$\boxed{\text{Oslo}}$", "<thinking>Rome?</thinking> Oslo"):
        assert score(exact, "Oslo", reply) == 1
    assert score(exact, "*.py*", ".py") == 0
    assert score(exact, "**kwargs", "`**kwargs`") == 1
    assert score(matches, "Rome", "<thought>Rome?</thought>Oslo") == 0
    assert score(matches, "^<think>", "<think>Rome?</think>Oslo") == 1


PIECES = [*"AB64019 \n.,/^$*_{}()<>=-", "answer is ", r"\boxed{", r"\frac", "</think>", " or ", "e999", "²"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_reply_is_an_error_or_passes_for_two_answers(reply):
    assert sum(score(LETTERS, letter, reply) for letter in "ABCD") <= 1
    assert score(in_range, "64", reply) + score(in_range, "6", reply) <= 1
