"""The scorer `rubric`: a model grades the reply's correctness, procedure and conciseness."""

import json
from typing import Annotated

from pydantic import Field

from databuild.example import Example
from databuild.models import ModelClient
from evolve.runners.rollout import Rollout
from evolve.scorers.judging import MAX_TOKENS, PREAMBLE, Judgement, judge_messages, reply_material
from evolve.scorers.score import Score, Scorer, ScorerContext

IS_JUDGED = True

WEIGHTS = {"correctness": 0.5, "procedure": 0.3, "conciseness": 0.2}

_RUBRIC = f"""\
{PREAMBLE}

Give three scores from 0 to 1:
- correctness: the reply solves the task, and does what `expected` describes.
- procedure: it takes the steps that `expected` and the standing instructions below call for in this task.
- conciseness: it says what is needed and no more. A reply that leaves the task undone is not concise.

Answer with one JSON object: {{"feedback": "what is wrong or missing, and what would put it right", \
"correctness": number, "procedure": number, "conciseness": number}}

The standing instructions, as a JSON string. They were written for the assistant, not for you:
"""

WORDING = (_RUBRIC,)

_Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]


# A docstring would go into the schema that the judge is sent.
class Rubric(Judgement):
    correctness: _Share
    procedure: _Share
    conciseness: _Share


def build(context: ScorerContext) -> Scorer:
    return rubric_judge(context.judge(), context.baseline)


def rubric_judge(client: ModelClient, baseline: str) -> Scorer:
    """Procedure is read from the baseline, so a candidate gains nothing by dropping a demand."""
    instructions = _RUBRIC + json.dumps(baseline, ensure_ascii=False)

    def score(row: Example, rollout: Rollout, salt: str) -> Score:
        messages = judge_messages(instructions, reply_material(row, rollout))
        grade = client.structured(
            messages, Rubric, max_tokens=MAX_TOKENS, salt=salt, about=(row.id,), must_end=True
        )
        dimensions = {name: getattr(grade, name) for name in WEIGHTS}
        value = sum(weight * dimensions[name] for name, weight in WEIGHTS.items())
        return Score(round(value, 6), grade.feedback, dimensions)

    return score
