"""What it means for two texts to be alike, and for two alike texts to ask the same thing.

Texts are *alike* when the Jaccard similarity of their character 3-grams reaches a threshold. That is enough
to keep them in one split. Dropping one takes more: `same_request`, which looks at what the 3-grams miss.
"""

import functools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from databuild.errors import UsageError

THRESHOLD = 0.8
GRAM = 3

# Lengths are in UTF-8 bytes, which weighs a Chinese character about as much as the English it stands for.
PASTE_BYTES = 300
_SHARED_BYTES = 160
_COURTESY_BYTES = 10
_EDGE_SENTENCES = 3
_EDGE_CHARACTERS = 40
_PHRASE_WORDS = 4

_SENTENCE_END = re.compile(r"\n|(?<=[.?!:])\s|(?<=[。？！：])")
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_CJK = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_CJK}]|[^ {_CJK}]+")
_SYMMETRIC = frozenset(("and", "or", "but", "和", "或", "与"))
_SIGNS = r"+*=<>&|^~\u00b1\u00d7\u00f7\u2190-\u22ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff"
_MAY_HOLD_SYMBOLS = re.compile(rf"[-/%!#{_SIGNS}]")
_SYMBOL = re.compile(
    rf"""[{_SIGNS}]
    | (?<=[\w)\]])[ ][-/%][ ](?=[\w(])      # a - b, but not top-up, and/or or a bullet
    | (?<=\d)/(?=\d) | (?<=\b[a-z])/(?=[a-z]\b)
    | (?<![\w-])-(?=\d) | [-/%!](?==)       # -1, and -=
    | (?<![\w!?.])!(?=[a-z(])               # !ready
    | (?<=\b[a-z])\#                        # C#
    """,
    re.VERBOSE | re.IGNORECASE,
)


class _Separators(dict[int, int]):
    """A `str.translate` table that turns all but letters, digits and their marks into spaces."""

    def __missing__(self, point: int) -> int:
        character = chr(point)
        # Marks are the vowels of Hindi and Thai. Those from U+FE00 to U+FE0F only restyle an emoji.
        is_mark = unicodedata.category(character) in ("Mn", "Mc") and not 0xFE00 <= point <= 0xFE0F
        self[point] = point if character.isalnum() or is_mark else ord(" ")
        return self[point]


_SEPARATORS = _Separators()
_ASCII_SEPARATORS = bytes(_SEPARATORS[point] for point in range(128)).lower().ljust(256)


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise UsageError(f"The threshold is {threshold}. Give a number above 0 and up to 1, such as 0.8.")


def normalise(text: str) -> str:
    """`text` without differences of case, character width, spacing or punctuation."""
    if text.isascii():  # the same result in a third of the time
        return b" ".join(text.encode().translate(_ASCII_SEPARATORS).split()).decode()
    return " ".join(_narrow(text).casefold().translate(_SEPARATORS).split())


def grams(normalised: str) -> set[str]:
    """The 3-grams of a text. A shorter text is its own single gram."""
    return {normalised[start : start + GRAM] for start in range(max(1, len(normalised) - GRAM + 1))}


def similarity(one: str, other: str) -> float:
    left, right = grams(normalise(one)), grams(normalise(other))
    return len(left & right) / len(left | right)


@functools.lru_cache(maxsize=1024)  # a kept text is held against each of its duplicates
def symbols(text: str) -> str:
    """The operators and emoji of `text` in order, or all of a text that has no words."""
    text = _narrow(text)
    if not any(map(str.isalnum, text)):
        return "".join(text.split())
    found = _SYMBOL.findall(text) if _MAY_HOLD_SYMBOLS.search(text) else []
    # With no other operator about, a spaced hyphen is as likely a dash as a minus.
    return "".join(found).replace(" ", "") if set(found) - {" - "} else ""


def same_request(one: str, other: str, threshold: float) -> bool:
    """Whether two alike texts have the same symbols and word roles and, over a shared paste, one question."""
    if symbols(one) != symbols(other) or words_swapped(one, other):
        return False
    if "```" in one and "```" in other:
        return _same_question(one, other, threshold)
    if min(_size(one), _size(other)) < _SHARED_BYTES:
        return True
    shared = set(sentences(one)).intersection(sentences(other))
    if sum(map(_size, shared)) >= _SHARED_BYTES and not _same_question(one, other, threshold):
        return False
    # A question may run straight into its paste, with no line break or full stop between them.
    left, right = normalise(one), normalise(other)
    return _same_ending(left, right, threshold) and _same_ending(left[::-1], right[::-1], threshold)


def words(text: str) -> list[str]:
    """The words of `text`, normalised. Each Chinese or Japanese character counts as one."""
    plain = normalise(text)
    return plain.split() if plain.isascii() else _WORD.findall(plain)


def words_swapped(one: str, other: str) -> bool:
    """Whether words have traded places, as in "from a to b" and "from b to a", or numbers their order.

    Both orders have nearly the same 3-grams. Moving one phrase, such as "please", is not a swap.
    """
    left, right = words(one), words(other)
    common = set(left).intersection(right)
    left, right = [word for word in left if word in common], [word for word in right if word in common]
    if left == right:
        return False
    # A word that one text has more often than the other has no certain counterpart.
    in_left, in_right = Counter(left), Counter(right)
    shared = {word for word, times in in_left.items() if in_right[word] == times} - _SYMMETRIC
    left, right = ([word for word in own if word in shared] for own in (left, right))
    if left == right:
        return False
    if list(filter(str.isdigit, left)) != list(filter(str.isdigit, right)):
        return True
    places = _counterparts(left, right)
    back = sorted(range(len(places)), key=places.__getitem__)
    return _has_three_reversed(places) and _has_three_reversed(back)


def _counterparts(left: list[str], right: list[str]) -> list[int]:
    """The place in `right` of each word of `left`. A repeated word is paired by the phrase around it."""
    paired: dict[int, int] = {}
    taken: set[int] = set()
    for size in range(_PHRASE_WORDS, 0, -1):
        places: dict[tuple[str, ...], list[int]] = {}
        for start in reversed(range(len(right) - size + 1)):
            places.setdefault(tuple(right[start : start + size]), []).append(start)
        for at in range(len(left) - size + 1):
            if any(word in paired for word in range(at, at + size)):
                continue
            starts = places.get(tuple(left[at : at + size]), [])
            while starts and not taken.isdisjoint(range(starts[-1], starts[-1] + size)):
                starts.pop()
            if starts:
                for here, there in zip(range(at, len(left)), range(starts.pop(), len(right)), strict=False):
                    if here in paired or there in taken or left[here] != right[there]:
                        break
                    paired[here] = there
                    taken.add(there)
    return [paired[at] for at in range(len(left))]


def _has_three_reversed(places: list[int]) -> bool:
    """Two phrases that swap around a third leave three in a row reversed. One moved phrase never does."""
    starts = [place for at, place in enumerate(places) if not at or place != places[at - 1] + 1]
    return any(starts[at] > starts[at + 1] > starts[at + 2] for at in range(len(starts) - 2))


def sentences(text: str) -> list[str]:
    """The lines and sentences of `text`, normalised."""
    return [sentence for sentence in map(normalise, _SENTENCE_END.split(text)) if sentence]


def passages(text: str) -> Iterator[bytes]:
    """The `PASTE_BYTES` that follow each sentence's start. Texts over one paste have some in common."""
    if _size(text) < PASTE_BYTES:
        return
    parts = [sentence.encode() for sentence in sentences(text)]
    whole, start = b" ".join(parts), 0
    for sentence in parts:
        if start + PASTE_BYTES > len(whole):
            return
        yield whole[start : start + PASTE_BYTES]
        start += len(sentence) + 1


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _narrow(text: str) -> str:
    # NFKC would change these two marks too, but without them most Chinese passes its quick check.
    return unicodedata.normalize("NFKC", text.replace("，", ",").replace("？", "?"))


def _same_ending(one: str, other: str, threshold: float) -> bool:
    common = os.path.commonprefix([one, other])  # noqa: RUF071 (these are texts, not paths)
    start = len(common) - _EDGE_CHARACTERS
    return _size(common) < PASTE_BYTES or similarity(one[start:], other[start:]) >= threshold


def _same_question(one: str, other: str, threshold: float) -> bool:
    left, right = _own_question(one, other), _own_question(other, one)
    if not left or not right:
        return _size(left + right) <= _COURTESY_BYTES
    return similarity(left, right) >= threshold


def _own_question(text: str, other: str) -> str:
    """The sentences where a question can stand in `text`, less those that `other` has too."""
    if "```" in text:
        asked = sentences(_FENCED.sub("\n", text))
    else:
        parts = [part.strip() for part in _SENTENCE_END.split(text) if normalise(part)]
        middle = range(_EDGE_SENTENCES, len(parts) - _EDGE_SENTENCES)
        asked = [normalise(part) for at, part in enumerate(parts) if at not in middle or part[-1] in "?？"]
    shared = set(sentences(_FENCED.sub("\n", other) if "```" in text else other))
    return " ".join(sentence for sentence in asked if sentence not in shared)
