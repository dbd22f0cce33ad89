"""Which part of the target a proposer may rewrite."""

from collections.abc import Callable
from dataclasses import dataclass

from databuild.target.front_matter import description_of, split_front_matter, with_description
from evolve.prompts.constraints import MAX_DESCRIPTION_CHARS, Constraints
from evolve.search.proposer import ProposalRequest, with_line_ends_of


@dataclass(frozen=True)
class Scope:
    """How to take the editable part out of a prompt, and how to put a new one in its place."""

    read: Callable[[str], str]
    write: Callable[[str, str], str]
    note: str = ""
    """What the reflection model must know about that part."""
    max_chars: int | None = None

    def limit(self, request: ProposalRequest) -> int:
        """The most characters that the new part may have."""
        return self.max_chars or request.size_limit - len(request.parent) + len(self.read(request.parent))


def _body(prompt: str) -> str:
    return split_front_matter(prompt)[1].strip()


def _with_body(prompt: str, body: str) -> str:
    front, old = split_front_matter(prompt)
    before, after = old[: len(old) - len(old.lstrip())], old[len(old.rstrip()) :]
    return front + before + with_line_ends_of(prompt, body) + after


BODY = Scope(_body, _with_body)
DESCRIPTION = Scope(
    lambda prompt: description_of(prompt).strip(),
    with_description,
    "Only the skill's description may change this time. An agent reads it, and nothing else of the skill, to "
    'decide whether to load the skill. A task that expects "load" must load it, and one that expects "skip" '
    "must not. Say what the skill does, when to use it and when not to, in one paragraph of at most "
    f"{MAX_DESCRIPTION_CHARS:,} characters. A description that loads for everything loses.",
    MAX_DESCRIPTION_CHARS,
)


def scope_of(constraints: Constraints) -> Scope:
    return DESCRIPTION if constraints.only_description else BODY
