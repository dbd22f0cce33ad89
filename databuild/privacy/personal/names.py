"""Names in Latin letters. The less a word looks like a name, the clearer the cue that it needs."""

import keyword
import re
from collections.abc import Iterator
from functools import lru_cache

from databuild.privacy.lexicon import fold, is_ordinary, is_tool, listed, names
from databuild.privacy.personal.name_cues import ROLES, Cue, cue_around, cue_before
from databuild.privacy.rules import Rule, Text
from databuild.privacy.spans import ACCENTS, Span, words

_UPPER = "A-ZÀ-ÖØ-ÞĀĆČĐĞİŁŌŘŚŞŠŻŽА-Я"
_LOWER = f"a-zß-öø-ÿā-žșțạ-ỹа-яё{ACCENTS}"
_SYLLABLES = "jin|jun|ho|woo|min|hee|young|soo|yeon|hyun|ji|eun|su|won|hoon|kyung|seo|jung|ming|wei|ling|hua"
_WORD = (
    rf"(?:[OD]'|Ma?c|D[ei]|L[ae]|[ae]l-)?[{_UPPER}][{_LOWER}]{{1,20}}+(?:-[{_UPPER}][{_LOWER}]{{1,20}}+"
    rf"|-(?:{_SYLLABLES})\b)?"
)
_PARTICLES = words("van von de der den del della di da dos du la le bin binti ibn al el ter ten das do ó ní")
_RUN = re.compile(
    rf"(?<![0-9_{_UPPER}{_LOWER}\\/$])(?<!\w\.)(?:[A-Z]\. ){{0,2}}{_WORD}"
    rf"(?: (?:(?:{'|'.join(sorted(_PARTICLES))}|v\.|[A-Z]\.?) ){{0,2}}{_WORD}){{0,7}}"
    rf"(?![0-9_{_UPPER}{_LOWER}(]|\.[a-z_]|::|'t\b)",
    re.ASCII,
)
_CAPITALIZED = re.compile(
    rf"[{_UPPER}](?<![0-9_{_UPPER}{_LOWER}\\/$].)(?<!\w\..)(?:[{_LOWER}]"
    rf"|'(?=[A-Z]))[{_UPPER}{_LOWER}-]{{0,48}}+(?![0-9_(])"
)
_NAME = Rule("name", "NAME", "A person's name, by lists of names and the words around it.")
_NO_NAME = frozenset("-p")

_FAMILY_ENDING = re.compile(
    r".{3}(?:sson|[rnl]sen|[sc]k(?:i|y|aya)|[oe]va|[oe]vi[ct]c?h?|enko|chuk|escu|oglu|poulos|akis|dottir"
    r"|zadeh|shvili|berg|strom"
    r"|qvist|mann|elli|etti|ucci|[aeiou][rnl]ez|murthy|swamy|krishnan|moto|[ai]wa|[ai]yama)$"
)
_MONTHS_AND_DAYS = words(
    "january february march april may june july august september october november december jan feb mar apr "
    "jun jul aug sep sept oct "
    "nov dec monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun"
)


def find_names(text: Text) -> Iterator[Span]:
    # Most capitals only start a sentence or a part of an identifier, which a far simpler pattern can tell.
    done = 0
    for word in _CAPITALIZED.finditer(text.plain):
        if word.start() >= done and _shape(word[0]) not in _NO_NAME:
            start = max(
                done, text.plain.rfind("\n", max(0, word.start() - 60), word.start()), word.start() - 60
            )
            done = text.plain.find("\n", word.end()) % (len(text.plain) + 1)
            for run in _RUN.finditer(text.plain, start, done):
                if not _NO_NAME.issuperset(map(_shape, run[0].split(" "))) and not _in_licence(
                    text, run.start()
                ):
                    yield from _in_run(text, run)
    yield from _in_other_cases(text)
    yield from _logins(text)


def _in_licence(text: Text, position: int) -> bool:
    """The holder in a licence's copyright line is published with it, and has to stay with copies."""
    if "copyright" not in text.before(position, 48):
        return False
    around = text.lower[max(0, position - 300) : position + 300]
    return re.search("licen[cs]e|permission to|is hereby granted|all rights reserved", around) is not None


@lru_cache(maxsize=1 << 14)
def _shape(word: str) -> str:
    """One letter for what the lists say of a word.

    G given name, F family name, U unknown, w a word that is also a usual name, t a tool that is also a
    given name, p a particle or initial, - anything else.
    """
    lower = fold(word)
    if lower in _PARTICLES or len(lower.rstrip(".")) == 1:
        return "p"
    known, parts = names(), lower.split("-")
    if lower in listed("examples") or lower in listed("accounts"):
        return "-"
    if is_tool(lower) or lower in _MONTHS_AND_DAYS:
        return "t" if lower in known.frequent else "-"
    if (
        len(parts) > 1
        and (lower.replace("-", "") in known.given or re.search(f"-(?:{_SYLLABLES})$", lower))
        and not is_ordinary(parts[0])
    ):
        return "G"
    if any(map(is_ordinary, parts)) and not all(part in known.given for part in parts[1:] or ["?"]):
        return "w" if lower in known.frequent or lower in listed("family") else "-"
    if parts[0] in known.given:
        return "G"
    return "F" if any(part in known.family for part in parts) or _FAMILY_ENDING.search(lower) else "U"


def _shapes(text: Text, offset: int, parts: list[str]) -> str:
    """A rare name that is also a word counts beside a clear one: "Marina Johansson", "Fabrizia Pace"."""
    shapes = list(map(_shape, parts))
    for index, part in enumerate(parts):
        if shapes[index] != "-" or len(parts) > 3 + (shapes[0] == "-"):
            continue
        if (word := fold(part)) in listed("examples"):
            # With a family name, Alice and Bob are somebody.
            if word in names().frequent and shapes[index + 1 : index + 2] in (["F"], ["G"], ["U"]):
                shapes[index] = "t"
            continue
        before, start = "".join(shapes[:index]), _extent(offset, parts, index, index + 1)[1] + 1
        if re.search("(?:G|Fp)$", before) and index == len(parts) - 1:
            shapes[index] = (
                "w" if word in names().family or (before[-1] == "p" and word in names().given) else "-"
            )
        elif shapes[index + 1 : index + 2] == ["F"] and word in names().given:
            shapes[index] = "w" if cue_before(text, start) == Cue.NONE else "-"
    return "".join(shapes)


# Which sequences of shapes are a name, for each strength of cue.
_FULL = r"(?:[GF]|[wt](?=p*[GF])|U(?=p*[GF]))(?:p*[GFU]){1,3}w?|Gp*[wt]|Fp+w"
_NAME_SHAPES = {
    Cue.THING: re.compile(r"Gp*[GF]+"),
    Cue.NONE: re.compile(rf"{_FULL}|[wt]w|G"),
    Cue.AGENT: re.compile(rf"{_FULL}|[wt]p*[wU]|Up*[Uw]|[GFUw]"),
    Cue.PERSON: re.compile(r"[GFUwt](?:p*[GFUwt]){1,3}|[GFUwt]"),
    Cue.FIELD: re.compile(r"[GFUwt](?:p*[GFUwt]){0,4}"),
}


def _in_run(text: Text, run: re.Match[str]) -> Iterator[Span]:
    parts = run[0].split(" ")
    shapes = _shapes(text, run.start(), parts)
    for stretch in re.finditer(r"[GFUwt](?:p*[GFUwt])*", shapes):
        start, end = _extent(run.start(), parts, *stretch.span())
        initials = stretch.start() > 0 and set(shapes[: stretch.start()]) == {"p"} and parts[0].endswith(".")
        start = run.start() if initials else start
        cue = cue_around(text, start, end)
        if initials and stretch[0] in ("F", "G") and cue != Cue.THING:
            cue = Cue.PERSON
        if cue == Cue.FIELD and stretch[0][0] in "Gw" and len(parts) - stretch.start() == 2:
            end = run.end()  # a family name can be any word
        for name in _NAME_SHAPES[cue].finditer(stretch[0]):
            first, last = stretch.start() + name.start(), stretch.start() + name.end()
            span = _NAME.span(*_extent(run.start(), parts, first, last))
            titled = last < len(parts) or first > 1
            if cue >= Cue.PERSON:
                if _is_addressed(parts[first:last], name[0], cue, titled):
                    yield _NAME.span(start, end)
            elif _is_plausible(text, span, parts[first:last], name[0], cue, titled):
                yield span


def _extent(offset: int, parts: list[str], first: int, last: int) -> tuple[int, int]:
    start = offset + sum(len(part) + 1 for part in parts[:first])
    return start, start + len(" ".join(parts[first:last]))


def _is_addressed(parts: list[str], shape: str, cue: Cue, titled: bool) -> bool:
    if shape == "t" or "-".join(parts).lower() in listed("eponyms"):
        return cue == Cue.FIELD and parts[0].lower() != "claude"
    return not (titled and shape in ("U", "w") and cue < Cue.FIELD) and parts[0].lower() != "claude"


def _is_plausible(text: Text, span: Span, parts: list[str], shape: str, cue: Cue, titled: bool) -> bool:
    """`titled`: it is part of a longer capitalized phrase, as in "Grace Period" or a heading."""
    first = fold(parts[0])
    article = re.search(r"\b(?:el|la|los|las|de|von) $", text.before(span.start, 5))
    whole = "-".join([*(article[0].split() if article else ()), *map(fold, parts)])
    if whole in listed("eponyms") or first == "claude":
        return False
    if len(parts) > 1:
        both_words = shape in ("ww", "tw")
        return not both_words or (first in names().frequent and fold(parts[1]) in listed("family"))
    if titled or text.after(span.end, 1) in ("-", "/", "[") or text.before(span.start, 1) == "-":
        return False
    if shape == "w":
        # "Will you", "Mark has": a word is a name only where its capital letter has no other reason.
        told = re.match(r"'s | (?:said|says|wants|asked|wrote|suggested|prefers)\b", text.after(span.end))
        return first in names().frequent and bool(told or re.search(r"[a-z] $", text.before(span.start)))
    if shape in "FU":
        asked = re.search(r"\b(?:ask|tell|told|ping|remind)(?:ed)? $", text.before(span.start))
        about = shape == "F" or re.match(r" (?:about|whether|if|and s?he)\b", text.after(span.end))
        return bool((asked and about) or re.match(r" (?:said|asked|wrote|noticed)\b", text.after(span.end)))
    if cue == Cue.NONE and re.match(
        r" (?:the|an?|it|this|all|[A-Z]{2,5})\b", text.plain[span.end : span.end + 7]
    ):
        return not re.search(r"(?:^|[.!?] )$", text.before(span.start))  # a verb or a product
    platform = text.before(span.start, 4).endswith(" on ")
    return cue == Cue.AGENT or (len(first) >= 5 and not platform) or first in names().frequent


_ANY_CASE = rf"[{_UPPER}{_LOWER}][{_UPPER}{_LOWER}'-]{{1,24}}+"
_SMALL_WORD = re.compile(
    rf"(?<![\w{_LOWER}./\\@$=<-])(?:[{_LOWER}]{{3,20}}+|[{_UPPER}]{{3,20}}+)(?![\w(/=@-]|\.\w)", re.ASCII
)
_ACCENTED = re.compile("[\u00c0-\u04ff\u1ea0-\u1ef9]")
_NEXT_WORD = re.compile(rf",? ({_ANY_CASE})(?![\w(/=@]|\.\w)", re.ASCII)
_HANDLE = Rule(
    "mention",
    "USER",
    "A person's handle after an @.",
    r"(?<![\w@./\"'`])@([A-Za-z][\w-]{1,30}+(?:\.[a-z]{1,20}+)?)(?![\w(/]|\.\w)",
    "@",
)
_LOGIN_FIELD = Rule(
    "login-field",
    "USER",
    "A login that is built from a name, after a word such as 'user'.",
    rf"""(?:\b(?:(?:db_)?user(?:_?name)?|login|{ROLES}|by|as|todo)\\?["']?(?: ?[:=(] ?| is | )\\?["']?"""
    r"|(?:用户名?|账号)[是为: ]{0,2}| -u )"
    r"([a-z][a-z0-9]{1,24}+(?:[._-][a-z0-9]{1,24}+)?)(?![\w(@\[/-]|\.\w)",
    f"user |user:|user=|user\"|user\\|user(|user'|username"
    f'|_user_name|login|{ROLES}|by |by:|by=|by"|_as_|todo|用户|账号| -u',
    reads="lower",
    reach=12,
)


def _places(text: str, part: str) -> Iterator[int]:
    position = -1
    while (position := text.find(part, position + 1)) >= 0:
        yield position


def _in_other_cases(text: Text) -> Iterator[Span]:
    """Names typed in lower case or in capitals."""
    if not text.raw.isascii() and _ACCENTED.search(text.plain):
        starts = [word.start() for word in _SMALL_WORD.finditer(text.plain)]
    else:
        present = names().every.intersection(text.outline.replace("_", " ").split())
        starts = [
            start for name in present if _shape(name) in "GF" for start in _places(text.outline, f"_{name}_")
        ]
    for word in filter(None, (_SMALL_WORD.match(text.plain, start) for start in sorted(starts))):
        if (shape := _shape(word[0])) not in "GF" or keyword.iskeyword(word[0]):
            continue
        start, end = word.span()
        following = _NEXT_WORD.match(text.plain, end)
        second = _shape(following[1]) if following and following[1].isupper() == word[0].isupper() else "-"
        cue = cue_around(text, start, end)
        usual = shape == "G" and fold(word[0]) in names().frequent
        if following and second in "GFUw" and following[0][0] == " ":
            whole = cue_around(text, start, following.end())
            if (whole >= Cue.PERSON and second != "w") or (
                usual and second in "GF" and len(following[1]) > 2
            ):
                yield _NAME.span(start, following.end())
                continue
        if (usual and cue >= Cue.AGENT) or (shape == "G" and cue >= Cue.PERSON and len(word[0]) > 3):
            yield _NAME.span(start, end)


def _logins(text: Text) -> Iterator[Span]:
    for handle in _HANDLE.matches(text):
        before, after = text.before(handle.start()), text.after(handle.end())
        asked = re.search(
            r"\b(?:cc|ping|thanks|ask|by|to|hey|hi|from|with|fyi):? (?:@\S+ )*$", before
        ) or re.match(r",? (?:can|could|please|ptal|said|wrote)\b", after)
        decorator = not before.strip() and not after.strip()
        decorator = decorator or all(map(is_ordinary, handle[1].split("_")))
        if not decorator and (_is_login(handle[1]) or (asked and _shape(handle[1]) not in "-t")):
            yield _HANDLE.span(*handle.span(1))
    for field in _LOGIN_FIELD.matches(text):
        if text.plain.startswith(field[1], field.start(1)) and _is_login(field[1]):
            yield _LOGIN_FIELD.span(*field.span(1))


def _is_login(login: str) -> bool:
    """Built from a name: `priya`, `priya.patel`, `ppatel`, `priyapatel`, `priya92`."""
    parts = re.findall(r"[a-z]+", login.lower())
    shapes = "".join(map(_shape, parts))
    if re.fullmatch(r"G[GFUwp]?|[pwU][GF]|F[GF]", shapes):
        return len(login) > 3 and not re.search("[0-9][a-z]", login)
    if shapes not in ("U", "F") or len(word := parts[0]) < 5:
        return False
    halves = (_shape(word[:cut]) + _shape(word[cut:]) for cut in range(4, len(word) - 3))
    return (_shape(word[1:]) in "GF" and word[1:] in names().family) or not {"GF", "FG", "GG"}.isdisjoint(
        halves
    )
