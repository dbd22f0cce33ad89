"""Cheap finders that propose every value which could be a secret. They decide nothing."""

import re
import string
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from databuild.privacy.rules import RULES, Rule, Text, runs_of
from databuild.privacy.secrets.cues import (
    FOREIGN_LOGINS,
    FOREIGN_SECRETS,
    SECRET_ROLES,
    role_of,
    speaks_of_access,
)
from databuild.privacy.secrets.places import find_places
from databuild.privacy.secrets.shapes import Shape, is_letters, is_plain_name, shape_of, wordiness
from databuild.privacy.spans import LETTERS


class Proposal(NamedTuple):
    """A value that could be a secret, and the rule that proposed it."""

    start: int
    end: int
    rule: Rule
    shape: Shape


BEFORE, AFTER = 120, 70
"""How many characters on each side of a value count as evidence."""

_NAMES = (
    "pass|pw|pswd|pasw|secret|token|key|cred|auth|sess|_sid_|_sig|_pin_|_puk_|_pat_|salt|pepper|otp|_cv"
    "|cookie|bearer"
    f"|_sk_|_ak_|psk|licen|jwt|_sas_|seed| code|mnemonic|kennwort|wachtwoord|senha|{FOREIGN_SECRETS}"
)
_ASSIGNED = Rule(
    "named-value",
    "",
    "The value of something that is named like a password, key or token.",
    rf"""(?x)(?P<name>(?<![\w.-])[\w.-]{{2,80}}+(?:[ ]codes?\b)?|{FOREIGN_SECRETS})
    (?:\\{{0,3}}["'`]\]?|\*\*|\[?\])?+
    (?:(?:(?::[ ]?&?[A-Za-z\[\] |]{{3,24}}?|[ ]string)(?=[ ]=))?[ \t]{{0,40}}+           # a type
        (?:(?::=|=>|[!=]==?|\?=|\|\|=?|\?\?|<-|->|:-|:(?!:)|[=>|])(?:\*\*[ ])?[ \t]{{0,40}}+   # a sign
            (?:(?:[|>]-?|\()?\r?\n[ \t]{{1,40}}(?:-[ ])?(?![A-Z_]++=)(?=\S++\r?$(?<!:)))?  # on the next line
          |[,(][ ]?(?=b?["'])|[都就还]?(?:是|为|は|[改换设]置?[成为]了?)[ :]{{0,3}})
      |[,;]?\s{{1,40}}["']?(?:--)?[vV]alue["']?[ ]?[:= ][ ]?|</(?:key|name)>\s{{0,40}}<(?:string|value)>
      |[ ][^<>\n]{{1,80}}">(?=[^<\n]+</)
      |(?<=")[ ]\{{[^{{}}]{{0,200}}?default[ ]{{1,20}}=[ ]
      |(?:[ ](?:for|of|on|to|in|van|d[aeou]|del|für|von)[ ][\w .@-]{{1,40}}?)?
        (?:'s|[ ](?:(?:is|was|has[ ]been)[ ])?(?:set|changed|reset)[ ]to
          |[ ](?:is|was|ist|lautet|es|(?:c')?est|é|là|to|should[ ]be))
        (?:[ ](?:now|still|just))?:?(?:[ ]|\r?\n(?=\S++\r?$))|[ ]\((?=[^\s()]+\))|[ ]\[(?=base64:)
      |(?P<space>[ \t]{{1,40}}+(?:\\\n[ ]{{0,20}})?|(?<=[^\0-\x7f])))""",
    _NAMES.lower(),
)
_LITERAL = Rule("quoted-password", "PASSWORD", "A password in quotes, whatever signs it has.")
_OFFERED = Rule(
    "offered-password",
    "",
    "What someone says to use as a password.",
    r"\b(?:use|try|with|enter|type) ([\w-]{6,80}) (?:as|for) (?:the |your |my )?(?:\w{1,20} )?passw",
    "passw",
    reads="lower",
    reach=130,
)
_NEAR_CUE = Rule(
    "word-near-cue",
    "",
    "A word with digits or signs in it, near a word such as 'password', 'token' or 'login'.",
    "",
    f"{_NAMES.replace('|sess|', '|')}|login|log in|logged|logging in|sign in|signin|unlock|crypt"
    f"|protected|rotat|sudo|wifi|vault|identified"
    f"|admin|root|account|user |user:|username|connect|client(|hmac|wallet|get in|_vpn_|revok|expired"
    f"|unauthori|_rdp_|_ftp_|{FOREIGN_LOGINS}".lower(),
)
_ALONE = Rule(
    "random-value", "", "A value that looks like a random token or a password, whatever is near it."
)

_BARE_CHARS = f"!#-&(-_a-~{LETTERS}"
_BARE = f"[{_BARE_CHARS}]"
_VALUE = re.compile(
    r"""(?:(?:[bfruN@L]|""|''|\[|\[\]byte\(|(?:String::from|new String|Some|Secret\w{0,9}(?:::new)?)\()?"""
    r"""(?P<q>\\{0,3}["'`])(?!,? )(?P<quoted>(?:(?!(?P=q))(?:\\.|[^\n\\])){1,4096}+)(?P=q))"""
    # A quote ends a bare value, unless more of the value follows it.
    rf"""|["'`]?(?:base64:|\*\*(?=\w))?(?P<bare>(?:{_BARE}|(?<=\w)["'`](?=\w{{3}})){{1,300}}+)""",
    re.ASCII,
)
_REST = re.compile(rf"{_BARE}*+")
_PHRASE = re.compile(r"[a-z]{3,12}(?: [a-z]{3,12}){2,23}(?=[.,]?\r?$|[,)]| if | so )", re.MULTILINE)
_NEXT_SETTING = re.compile(r"[&;,](?=[A-Za-z_][\w.-]{1,40}=[^=])|;(?=[A-Z][a-z]+$)|</|\]\]>")
_OPENERS = {")": "(", "]": "[", "}": "{", ">": "<"}

_RUN = runs_of(_BARE_CHARS, 6, unless=r"[(-)+-/:-?A-\]_a-~]++")
_DIGIT_OR_SIGN = re.compile(r"[!#-&*0-9@^](?:(?<![0-9])|(?<=[^\W\d_].)|(?<=[^\W\d][.+~?_-].)|[._-]?[A-Za-z])")
"""A sign, or a digit beside a letter. Line numbers, indexes and times have neither."""
_EVERYDAY = re.compile(
    r"""(?=[$*!&.\#@vV2%-])(?:\$\{|%(?:[235][A-F]|2[02](?=[A-Za-z]))|\*\*|(?<![^(\[])[!*&](?=[A-Za-z]{2})|(?<![\w!-&*@])(?:\#[0-9]{1,5}\b|@/)
    |\.[a-z]{2,4}-[0-9]{1,5}-|(?<=[a-z/_-])[vV][0-9](?![0-9a-z])
    |20[0-9]{2}-[01][0-9]-[0-3][0-9](?:T[0-9:.]+Z?)?)""",
    re.VERBOSE,
)
"""Digits and signs that belong to code, markup, a version, a date or the output of grep."""
_PART = re.compile(r"(?!\*)[^=:;,|()\[\]{}<>&?\\]+(?:={1,2}(?![\w$%{]))?")
_NAMED = re.compile(r"[-+(\[{<$]{0,2}([A-Za-z_][\w.@-]{0,80})(?:[=:(\[<>,|/]|$)")
_SEGMENT = re.compile("[^/]{6,}")
_FOLDER = re.compile(r"(?:.{0,200}/)?(?:[a-z_.-]{4,}|[\w.-]*\.[a-z]{2,4})/")
_MIXED_CASE = re.compile(r"[A-Z](?<=[a-z].)[a-z]?[A-Z][A-Za-z_-]*+(?![\w+/])")
_NO_PASSWORD = re.compile(
    r"[0-9]{2}-[A-Za-z]{3,}-[A-Za-z-]|[a-z0-9-]+-$|(?:[a-z0-9]+[-_]){5}"  # a slug, or its start
    r"|[a-z0-9.+_-]+@[a-z-]{3,}\.[a-z.]{2,12}$|.*%2[02F].*%[0-9]"  # an address
    r"|[a-z-]{3,}@[a-z-]+$(?<=.{14})|@[a-z0-9-]{3,9}$"  # a package's source or scope
    r"|[A-Za-z_|]*\.?\*[A-Za-z_|.*]*$|u00[0-9][0-9a-f]"  # a pattern, or the rest of an escape
    r"|[-+!*@#$]*[A-Za-z_.-]+[*+]?$"  # a name and an operator
)
_PIPED = re.compile(r"""(?:[$.]\{?\w++\}?|["'][\w-]++["']|\b(?:printenv|cat) \S++)["']? ?\| ?["']?$""")
_NEXT_NAME = re.compile(r"[a-z][A-Za-z_:]{0,30}=[^=\s]")
_NAME = re.compile(r"[\w.-]{2,80}+(?![\w.-]| code)", re.ASCII)
_NAME_CHARS = f"{string.ascii_letters}{string.digits}_.-"
_WITHOUT_CUE = ("random", "generated", "signed")
_WORDS = ("word", "words", "numbered-words", "phrase")
_WITH_CUE = ("hex", "uuid", "numbered", "numbered-words")


def propose(text: Text) -> Iterator[Proposal]:
    """Those whose place says best where they end come first."""
    for place in find_places(text):
        shape = shape_of(text.raw[place.start : place.end], place.kind.lower())
        if shape.family != "harmless":
            yield Proposal(place.start, place.end, RULES[place.rule], shape)
    yield from _named_values(text)
    for offer in _OFFERED.matches(text):
        if (shape := shape_of(text.raw[slice(*offer.span(1))], "password")).family in _WORDS:
            yield Proposal(*offer.span(1), _OFFERED, shape)
    yield from _unusual_words(text)


def _named_values(text: Text) -> Iterator[Proposal]:
    done = 0
    for position in sorted(text.keywords.get(_ASSIGNED, ())):
        if position < done:
            continue
        start = _name_start(text, position)
        word = _NAME.match(text.plain, start)
        if word and word.end() > position and role_of(word[0]) not in SECRET_ROLES:
            done = word.end()
            continue
        link = _ASSIGNED.pattern.match(text.plain, start) or _ASSIGNED.pattern.match(text.plain, position)
        if not link:
            continue
        done, name = link.end("name"), link["name"]
        role = role_of(name)
        if role not in SECRET_ROLES or not (value := _read_value(text, link.end())):
            continue
        start, end, quoted = value
        if (role == "password" or "phrase" in text.before(start)) and not quoted and link["space"] is None:
            phrase = _PHRASE.match(text.plain, start)
            if phrase and {"says=sentence", "describes"}.isdisjoint(shape_of(phrase[0]).traits):
                end = phrase.end()
        shape = shape_of(text.raw[start:end], role if link["space"] is None else "")
        if not (_is_ruled_out(name, shape, quoted) or _only_follows(text, link, (start, end, quoted), shape)):
            # Reading every long value to its end, only to rule it out, would take quadratic time.
            if not quoted and end - start > 280 and (rest := _REST.match(text.plain, end)):
                end += len(_trimmed(_NEXT_SETTING.split(rest[0], maxsplit=1)[0]))
            yield _assigned(start, end, shape, quoted and role == "password" and link["space"] is None)
            done = end if end - start > 200 else done


def _only_follows(text: Text, link: re.Match[str], value: tuple[int, int, bool], shape: Shape) -> bool:
    """Whether what comes after a name is not its value, but the rest of a sentence or a command."""
    (start, end, quoted), name = value, link["name"]
    if _PIPED.search(text.before(start, 100)) or text.before(start, 8) == "!secret ":
        return True  # $TOKEN | docker login, or YAML's !secret before the name of one
    if not quoted and link[0].endswith(" is ") and {"says=sentence", "ordinary"} <= set(shape.traits):
        return True
    verb = name.lower() == "pass" and not text.before(link.start(), 4).endswith(("the ", "my ", "new "))
    if verb and shape.family in ("word", "words", "phrase") and (link["space"] or link[0].endswith(" to ")):
        return True  # Pass `repoUrl` to the header
    if link["space"] is None or quoted:
        return False
    # After a mere space, a plain word goes on with the sentence, unless the name is a flag or a setting.
    plain = shape.family in ("word", "words") or (shape.family == "hex" and text.after(end, 1) == "]")
    odd = role_of(name) == "password" and end - start > 11 and "ordinary" not in shape.traits
    setting = name[0] == "-" or not text.after(end, 1)
    return bool(_NEXT_NAME.match(text.plain, start)) or (plain and not odd and not setting)


def _assigned(start: int, end: int, shape: Shape, quoted_password: bool) -> Proposal:
    """Elsewhere brackets and commas speak for code, but not between the quotes of a password."""
    if not (quoted_password and "brackets" in shape.traits):
        return Proposal(start, end, _ASSIGNED, shape)
    traits = tuple(trait for trait in shape.traits if trait != "brackets")
    return Proposal(start, end, _LITERAL, shape._replace(traits=traits))


def _is_ruled_out(name: str, shape: Shape, quoted: bool) -> bool:
    role = role_of(name)
    if shape.family == "code":
        return not (quoted and role in ("password", "secret"))
    # A session's id is a credential only if it is random, and `PASS:` comes before the name of a test.
    if (role == "session" or name == "PASS") and shape.family in _WORDS:
        return True
    # `trailerKey = "Signed-Off"` names an entry of a map.
    entry = role == "key" and not name.isupper() and shape.family in ("word", "words")
    return shape.family == "harmless" or (entry and {"says=secret", "says=boast"}.isdisjoint(shape.traits))


def _read_value(text: Text, position: int) -> tuple[int, int, bool] | None:
    """The start and end of the value at `position`, and whether it is quoted."""
    match = _VALUE.match(text.plain, position)
    if not match:
        return None
    # Between quotes, a backslash and an `n` may be two characters of a password.
    typed = None if match["quoted"] else _VALUE.match(text.raw, position)
    if typed and typed["quoted"] and not re.search(r" |\\n$", typed["quoted"]):
        match = typed
    if match["quoted"]:
        return *match.span("quoted"), True
    start = match.start("bare")
    return start, start + len(_trimmed(_NEXT_SETTING.split(match["bare"], maxsplit=1)[0])), False


def _trimmed(value: str) -> str:
    """Without the punctuation of the sentence or the code around it."""
    value = value.rstrip(",;.:?\\|").removesuffix("**")
    for _ in range(4):
        if value[-1:] not in _OPENERS or value.count(value[-1]) <= value.count(_OPENERS[value[-1]]):
            break
        value = value[:-1].rstrip(",;.")
    return value


def _unusual_words(text: Text) -> Iterator[Proposal]:
    cues = sorted(text.keywords.get(_NEAR_CUE, ()))
    for run in _RUN.finditer(text.plain):
        for offset, length, shape in _values_in(run[1]):
            start = run.start(1) + offset
            # A digest that was cut to length has lost its cue, and no longer has a digest's length.
            if shape.family == "hex" and text.plain.endswith("[...]\n", 0, start):
                continue
            given = (
                shape.family == "hex" and length >= 32 and text.plain[start - 1 : start] in ("=", '"', "'")
            )
            if given or (
                shape.family in _WITHOUT_CUE and _could_stand_alone(text.plain[start : start + length], shape)
            ):
                yield Proposal(start, start + length, _ALONE, shape)
            elif bisect_right(cues, start - BEFORE) < bisect_right(cues, start + length + AFTER):
                around = text.plain[max(0, start - BEFORE) : start], text.after(start + length, AFTER)
                if speaks_of_access(" ".join(around)):
                    yield Proposal(start, start + length, _NEAR_CUE, shape)
    for end in _MIXED_CASE.finditer(text.plain):
        start = _name_start(text, end.start())
        word = text.plain[start : end.end()]
        whole = len(word) >= 8 and text.plain[start - 1 : start] not in ("+", "/")
        if whole and is_letters(word) and not is_plain_name(word) and shape_of(word).family == "random":
            yield Proposal(start, end.end(), _ALONE, shape_of(word))


def _could_stand_alone(value: str, shape: Shape) -> bool:
    """Words with a sign and no digit are code or markup far more often than a password."""
    joints = sum(map(value.count, "-_./"))
    if joints >= max(3, len(value) / 6) and "groups" not in shape.traits:
        return False
    if "brackets" in shape.traits and "cases" not in shape.traits:
        return False
    if shape.family != "signed" or "leet" in shape.traits:
        return True
    return bool(re.search("[0-9]", value)) and not re.fullmatch(r"[a-z-]+#[0-9]+|\w+\+1", value)


def _name_start(text: Text, position: int) -> int:
    first = max(0, position - 80)
    return first + len(text.plain[first:position].rstrip(_NAME_CHARS))


@lru_cache(maxsize=1 << 14)
def _values_in(run: str) -> list[tuple[int, int, Shape]]:
    """The offset, length and shape of each unusual value in a run of characters without spaces or quotes."""
    if not _DIGIT_OR_SIGN.search(_EVERYDAY.sub(" ", run)):
        return []
    found, position = [], 0
    while part := _PART.search(run, position):
        start, position = part.span()
        if len(run) - start < 6:
            break
        rest = _trimmed(run[start : start + 101])
        named = _NAMED.match(rest)
        if named and (wordiness(named[1]) > 0.5 or named[1].isupper() or role_of(named[1])):
            if named[0].endswith("/") and len(part[0]) < 40 and shape_of(part[0]).family != "random":
                position = start + named.end()
                found.append((start, named[1]))
                continue
        elif len(part[0]) < len(rest) <= 100:
            # A password may hold the very signs that separate the parts of a run.
            shape = shape_of(rest)
            if shape.family == "generated" or "brackets" not in shape.traits:
                found.append((start, rest))
        value = _trimmed(part[0])
        if value[:1] == "+" and shape_of(value[1:]).family != "random":  # a diff's sign, or a sum
            start, value = start + 1, value[1:]
        if "/" in value and (_FOLDER.match(part[0]) or shape_of(value).family not in _WITHOUT_CUE):
            found += [(start + piece.start(), _trimmed(piece[0])) for piece in _SEGMENT.finditer(part[0])]
        else:
            found.append((start, value))
    shaped = [(offset, len(value), shape_of(value)) for offset, value in found if _may_be_unusual(value)]
    return [item for item in shaped if item[2].family in _WITHOUT_CUE + _WITH_CUE]


def _may_be_unusual(value: str) -> bool:
    """Most parts of a run are short, or names in code, which is quicker to see than their shape."""
    if len(value) < 6 or value.isdigit() or is_plain_name(value):
        return False
    return not _NO_PASSWORD.match(value) or wordiness(value) < 0.5
