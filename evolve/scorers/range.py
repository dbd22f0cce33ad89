"""The scorer `range`: the reply gives a number that lies in a range."""

import math
import re
from decimal import Decimal

from databuild.example import Example
from evolve.runners.rollout import Rollout
from evolve.scorers.reading.numbers import DIGITS, decimal, number_in
from evolve.scorers.score import BadAnswer, Score, Scorer, ScorerContext, pass_or_fail

_NUMBER = rf"[-+]?{DIGITS}"
_BETWEEN = re.compile(rf"({_NUMBER})\s*(?:\.\.|to|[-–~])\s*({_NUMBER})")
_PAIR = re.compile(r"\[\s*([-+.\deE]{1,40})\s*,\s*([-+.\deE]{1,40})\s*\]")
_AROUND = re.compile(rf"({_NUMBER})\s*(?:±|\+/?-)\s*({_NUMBER})")
_BOUND = re.compile(rf"(>=|<=|)\s*({_NUMBER})")


def build(context: ScorerContext) -> Scorer:
    return in_range


def in_range(row: Example, rollout: Rollout, salt: str) -> Score:
    """The number that the reply gives as its answer lies in the answer's range, ends included."""
    low, high = _range(row.expected_behavior.strip().replace("−", "-"))
    if (number := number_in(rollout.reply)) is None:
        return Score(0.0, "The reply should give one number, alone or on its last line.")
    return pass_or_fail(low <= number <= high, f"The number should be {row.expected_behavior}.")


def _range(answer: str) -> tuple[Decimal, Decimal]:
    try:
        if found := _BOUND.fullmatch(answer):
            edge = decimal(found[2])
            low = Decimal(-math.inf) if found[1] == "<=" else edge
            high = Decimal(math.inf) if found[1] == ">=" else edge
        elif found := _AROUND.fullmatch(answer):
            low, high = decimal(found[1]) - decimal(found[2]), decimal(found[1]) + decimal(found[2])
        elif found := _PAIR.fullmatch(answer) or _BETWEEN.fullmatch(answer):
            low, high = decimal(found[1]), decimal(found[2])
        else:
            raise ArithmeticError
    except ArithmeticError:
        raise BadAnswer("it is not a range such as 3..5, [3, 5], 4 ± 1, >=3 or 4") from None
    if low > high:
        raise BadAnswer("its range ends before it starts")
    return low, high
