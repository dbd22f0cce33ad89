"""Word lists: which words are names of people, and which are ordinary or name a tool."""

import importlib
import pkgutil
import re
import unicodedata
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from databuild.privacy.spans import HAN, words

_INFLECTIONS = (("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"))
_HAN_WORD = re.compile(f"[{HAN}]{{2,}}")


class Names(NamedTuple):
    """The given and family names that the anonymizer knows."""

    given: frozenset[str]
    family: frozenset[str]
    every: frozenset[str]
    frequent: frozenset[str]
    """Given names that are usual in the United States or among developers, even words such as "Grace"."""


def fold(word: str) -> str:
    """In lower case and without accents, as names are often typed."""
    if word.isascii():
        return word.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", word.lower()) if not unicodedata.combining(c))


@cache
def listed(name: str) -> frozenset[str]:
    """One of the lists in `words/`."""
    content = files("databuild.privacy").joinpath("words", f"{name}.txt").read_text("utf-8")
    return words(re.sub(r"(?m)^#.*", "", content))


@cache
def names() -> Names:
    """Faker's lists for every locale that it spells in Latin or Cyrillic letters, and our additions."""
    person = importlib.import_module("faker.providers.person")
    given, family = set(listed("given")), set(listed("family"))
    for locale in pkgutil.iter_modules(person.__path__):
        provider = importlib.import_module(f"{person.__name__}.{locale.name}").Provider
        for attribute, values in vars(provider).items():
            if re.match("(?:first|last|.*_last|.*_first)_(?:romanized_)?names", attribute) and not isinstance(
                values, property
            ):
                latin = (fold(value) for value in values if isinstance(value, str) and value < "\u0500")
                (given if "first" in attribute else family).update(latin)
    american = importlib.import_module(f"{person.__name__}.en_US").Provider
    frequent = listed("given") | set(map(fold, american.first_names))
    return Names(frozenset(given), frozenset(family), frozenset(given | family), frequent)


@cache
def _ordinary() -> frozenset[str]:
    lorem = importlib.import_module("faker.providers.lorem.en_US").Provider
    english = [*lorem.word_list, *(word for part in lorem.parts_of_speech.values() for word in part)]
    return frozenset(word.lower() for word in english) | listed("ordinary")


def is_ordinary(word: str) -> bool:
    """Whether a lower-case word is everyday English, or everyday to a programmer."""
    known = _ordinary()
    if word in known or not word.endswith(("s", "ed", "ing")):
        return word in known
    return any(
        word.endswith(ending) and len(word) > len(ending) + 3 and word.removesuffix(ending) + stem in known
        for ending, stem in _INFLECTIONS
    )


def is_tool(word: str) -> bool:
    """Whether a lower-case word names a product, a method, or a person in an example."""
    return word in listed("tools")


def is_distinctive(word: str) -> bool:
    """Whether a name or login can be replaced wherever it stands, without taking other words with it."""
    if _HAN_WORD.fullmatch(word):
        return True
    lower = fold(word)
    return len(word) >= 3 and not (
        word.isdigit() or is_ordinary(lower) or is_tool(lower) or lower in listed("accounts")
    )
