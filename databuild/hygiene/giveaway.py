"""Whether a task hands the model its own answer."""

import re

from databuild.hygiene.similarity import normalise, sentences

# In UTF-8 bytes: about six English words or ten Chinese characters. A shorter answer is a value or a label.
_RUBRIC_BYTES = 30
_CRITERION_BYTES = 45
_RUN_BYTES = 8

_STRUCTURED = re.compile(r"\s*(\{\s*[\"']|\[.*\]\s*\Z|```)", re.DOTALL)
_QUOTED = re.compile(r'"[^"\n]*"|`[^`\n]*`|“[^“”\n]*”|「[^「」\n]*」')
_ANNOUNCED = re.compile(
    r"\b(?:the answer is|(?:correct|expected|right) (?:answer|label|output|reply)(?: is)?)\b"
    r"|答案是|正确答案[是为]?"
)
_ASKS_FOR_A_COPY = re.compile(
    r"\b(?:extract|quote|copy|repeat|proofread|reformat|rewrite|typos?|grammar|spelling|verbatim|passage)\b"
    r"|\baccording to th|提取|抽取|摘录|复述|校对|改写|原文"
)
# A label, path or address in one piece; or one Chinese phrase with a number in it, such as a street address.
_ONE_PIECE = re.compile(r"[!-~]+|(?=.*\d)[\w-]+")
_JUDGES = re.compile(r"\b(?:should|must|rubric|(?:good|ideal) (?:answer|reply|response))\b|应该|应当|必须")


def gives_away(task: str, expected: str) -> bool:
    """Whether `task` announces the answer, or repeats the rubric or one whole criterion of it.

    A value that is to be extracted from the task is no leak, nor is what the rubric quotes.
    """
    if announces(task, expected):
        return True
    asked = normalise(task)
    if _STRUCTURED.match(expected):
        return False
    if not _JUDGES.search(normalise(expected)) and (_ASKS_FOR_A_COPY.search(asked) or _is_value(expected)):
        return False
    criteria = [sentence.encode() for sentence in sentences(_QUOTED.sub(" ", expected))]
    rubric = b" ".join(criteria)
    if len(rubric) < _RUBRIC_BYTES:
        return False
    given = _runs(normalise(_QUOTED.sub(" ", task)).encode()) | _runs(asked.encode())
    return _share(rubric, given) >= 0.7 or any(
        len(criterion) >= _CRITERION_BYTES and _share(criterion, given) >= 0.9 for criterion in criteria
    )


def announces(task: str, expected: str) -> bool:
    """Whether `task` says outright that `expected` is the answer, which is a leak under any scorer."""
    asked = normalise(task)
    cues = list(_ANNOUNCED.finditer(asked))
    if not (cues and (answer := normalise(expected))):
        return False
    stated = re.compile(rf" ?{re.escape(answer)}(?![a-z0-9]| or )")
    return any(stated.match(asked, cue.end()) for cue in cues)


def _is_value(expected: str) -> bool:
    """Names, titles and addresses are mostly capitals and numbers, and a rubric is mostly plain words."""
    words = expected.split()
    marked = sum(word[0].isupper() or word[0].isdigit() for word in words)
    return bool(_ONE_PIECE.fullmatch(expected.strip())) or (len(words) > 2 and 3 * marked >= 2 * len(words))


def _runs(text: bytes) -> set[bytes]:
    return {text[start : start + _RUN_BYTES] for start in range(len(text) - _RUN_BYTES + 1)}


def _share(text: bytes, given: set[bytes]) -> float:
    own = _runs(text)
    return len(own & given) / len(own)
