"""A proposer for label tasks that a very small model can drive.

Asked for a diagnosis and a free edit, such a model advises the customer instead. It can answer one narrow
question, "what do these messages ask for?", and the code writes the rule around its answer,
with the words that are typical of the label.
"""

import random
import re
from collections import defaultdict
from collections.abc import Sequence

from databuild.example import Example
from databuild.models import ModelClient
from databuild.text import cut
from evolve.search.proposer import MAX_FAILURES, ProposalRequest, Suggestion, with_line_ends_of
from evolve.search.proposers.keywords import keywords

_EXAMPLES_PER_RULE = 6
_MAX_WORDS = 9
_KEYWORDS = 4

_QUESTION = "Messages:\n{messages}\n\nIn a few words, what do all of these messages ask?"
_OPENING = "Each message "
_WORKED_EXAMPLE = ("will it rain in the morning", "how hot is it outside", "do I need a coat today")
_WORKED_ANSWER = "asks about the weather or temperature"


class RuleProposer:
    """A reflection writes or rewrites the rule for one label. A perturbation writes one for several."""

    def __init__(self, client: ModelClient, train: Sequence[Example]) -> None:
        self._client = client
        self._by_label: defaultdict[str, list[Example]] = defaultdict(list)
        for row in train:
            self._by_label[" ".join(row.expected_behavior.split())].append(row)
        self._keywords = keywords(
            {label: [row.task_input for row in rows] for label, rows in self._by_label.items()}
        )
        self._own_lines: defaultdict[str, set[str]] = defaultdict(set)
        self.calls = min(len(self._by_label), MAX_FAILURES)

    def __call__(self, request: ProposalRequest) -> Suggestion:
        chance = random.Random(request.seed)
        return self._mend(request, chance) if request.failures else self._describe_labels(request, chance)

    def _mend(self, request: ProposalRequest, chance: random.Random) -> Suggestion:
        missed = defaultdict(list)
        for failure in request.failures:
            missed[" ".join(failure.row.expected_behavior.split())].append(failure.row)

        def promise(label: str) -> float:
            tries = sum(old.diagnosis.startswith(_diagnosis(label, "")) for old in request.rejected)
            return len(missed[label]) / (1 + tries)

        label = max(missed, key=promise)
        # One failed row alone would be described too closely to cover any other.
        others = [row for row in self._by_label[label] if row not in missed[label]]
        chance.shuffle(missed[label])
        chance.shuffle(others)
        condition = self._condition([*missed[label], *others][:_EXAMPLES_PER_RULE], chance)
        if not condition:
            return Suggestion(_diagnosis(label, "..."), None, "the model did not say what the messages ask")
        text = self._with_rule(request.parent, label, condition, request.size_limit)
        return Suggestion(_diagnosis(label, condition), text)

    def _describe_labels(self, request: ProposalRequest, chance: random.Random) -> Suggestion:
        text, labels = request.parent, chance.sample(sorted(self._by_label), self.calls)
        for done, label in enumerate(labels):
            rows = self._by_label[label]
            condition = self._condition(chance.sample(rows, min(len(rows), _EXAMPLES_PER_RULE)), chance)
            fair_size = len(text) + (request.size_limit - len(text)) // (len(labels) - done)
            longer = self._with_rule(text, label, condition, fair_size) if condition else text
            text = longer if len(longer) <= request.size_limit else text
        return Suggestion("The prompt doesn't say what its labels mean.", text)

    def _with_rule(self, prompt: str, label: str, condition: str, size: int) -> str:
        """`prompt` with a new rule for the label, with as many keywords as `size` leaves room for.

        It replaces a rule that this search wrote. The user's lines stay, even those that look like ours.
        """
        own = self._own_lines[label]
        kept = [line for line in prompt.splitlines(keepends=True) if line.rstrip("\r\n") not in own]
        rest = "".join(kept).rstrip("\r\n")
        subject = condition.removeprefix("asks ").removeprefix("about ")
        for count in range(_KEYWORDS, -1, -1):
            words = ", ".join(self._keywords[label][:count])
            rule = f'- "{label}": {subject} ({words})' if words else f'- "{label}": {subject}'
            if rule in rest.splitlines():
                return prompt
            if len(text := rest + with_line_ends_of(prompt, f"\n{rule}\n")) <= size:
                break
        own.add(rule)
        return text

    def _condition(self, rows: Sequence[Example], chance: random.Random) -> str:
        messages = [
            {"role": "system", "content": f'Answer with one short sentence that starts "{_OPENING}asks".'},
            {"role": "user", "content": _question(_WORKED_EXAMPLE)},
            {"role": "assistant", "content": f"{_OPENING}{_WORKED_ANSWER}."},
            {"role": "user", "content": _question([row.task_input for row in rows])},
        ]
        reply = self._client.complete(
            messages,
            temperature=0.3,
            max_tokens=48 if self._client.endpoint.is_small else 1024,
            seed=chance.randrange(2**31),
            about=[row.id for row in rows],
        )
        return "" if reply.cut_off else condition_in(reply.text)


def condition_in(reply: str) -> str:
    """The "asks ..." clause of the model's sentence, shortened at a natural break."""
    found = re.search(r"\bask(?:s|ing)?\s+([^.\n]+)", reply)
    words = re.sub(r"[\"“”{}%<>]", "", found[1]).split() if found else []
    if len(words) > _MAX_WORDS:
        breaks = [
            at for at in range(2, _MAX_WORDS + 1) if words[at - 1][-1] in ",;" or words[at] in ("and", "or")
        ]
        words = words[: max(breaks, default=_MAX_WORDS)]
    return f"asks {' '.join(words).rstrip(',;:')}" if words else ""


def _question(tasks: Sequence[str]) -> str:
    return _QUESTION.format(messages="\n".join(f"- {cut(' '.join(task.split()), 300)}" for task in tasks))


def _diagnosis(label: str, condition: str) -> str:
    return f"The label {label} is missed when the message {condition}"
