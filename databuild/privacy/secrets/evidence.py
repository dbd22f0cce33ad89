"""The evidence about a proposed value: its shape, the name that it is given to, and the words around it."""

import re
from collections.abc import Sequence

from databuild.privacy.rules import Text
from databuild.privacy.secrets.cues import ACCESS_ROLES, SECRET_ROLES, WORD, WRAPPING, role_of
from databuild.privacy.secrets.proposals import AFTER, BEFORE, Proposal
from databuild.privacy.secrets.shapes import Shape
from databuild.privacy.spans import words

_SMALL_WORDS = words(
    """with and or use using try tried typed typing in into on at for from by of the a my since after it one
    as is was to but -p -w -a -k"""
)
_LINKS = {
    "env": r"=",
    "empty": r"= +",
    "compare": r"[^\n]*[=!]=+ ?",
    "fallback": r"[^\n]*(?:\|\||\?\?|:-).*",
    "assign": r"[^\n,]*(?:=|<-)[^\n,]*",
    "colon": r"[\]*?]* ?(?::[ *][^\n,]*|:?[ ]*->? )",
    "pair": r":| ?/ ?",
    "call": r"[(\[{)]+",
    "comma": r"[^\n]*, ?",
    "tag": r"[^\n]*>[<!\[]*",
    "space": r" +\(?",
    "cell": r" *\| *",
    "below": r"(?s: ?[:=][ |>(-]*\r?\n[\s-]*)",
    "line": r"(?s:.*\n.*)",
}
_LINK = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _LINKS.items()))
_ENDING = re.compile(
    r"""["'`\\]*(?:(?P<line>[ \r]*(?:$|\n| \#))|(?P<name> ?[:=(\[])|(?P<list>[,;)\]}])|(?P<path>[/@-]|\.\w)"""
    r"""|(?P<stop>[.?!])|(?P<word> [a-z]))"""
)
_QUOTES = str.maketrans("", "", "\"'`\\")
_STRING = re.compile(r""""[^"]*"|(?<!\w)'[^']*'|`[^`]*`""")
_STATEMENT = re.compile(r"[\w>]\(|=>|:=|[{};,(]\s*$|&&|\|\|")
_ABOUT = (" count", " usage", " limit", " name")
_GROUPS = {"pass": "password", "secret": "token", "qualified": "token"}
"""Roles that count as another role when they are only near a value."""


def features(shape: Shape, context: Sequence[str]) -> list[str]:
    """Each piece of evidence by itself, and for this family of value, since a cue matters more to some."""
    evidence = ["always", *shape.traits, *context]
    found = [f"{group} {item}" for group in ("any", shape.family) for item in evidence]
    places = [context[0], "quoted"] if "quoted" in context else context[:1]
    return found + [f"{place} {trait}" for place in places for trait in shape.traits]


def context_of(text: Text, proposal: Proposal) -> list[str]:
    """What stands around a value. The first item is the role of the name that it is given to."""
    start, end, rule, _ = proposal
    if rule.kind:
        return ["name=place", f"place={rule.kind}"]
    # Words alternate with what lies between them, and the last item touches the value.
    before = WORD.split(text.plain[max(0, start - BEFORE) : start])
    lead = text.before(start, BEFORE)
    after = text.plain[end : end + AFTER]
    quoted = before[-1][-1:] in ("'", '"', "`")
    at, said = len(before) - 2, False
    at -= 2 * (before[-2:] == ["base64", ":"])
    while at > 1 and (before[at].lower() in WRAPPING or role_of(before[at]) == "linking"):
        said |= role_of(before[at]) == "linking" and (before[at] != "s" or before[at - 1] == "'")
        at -= 2
    name, role = (before[at], _role_at(before, at)) if at > 0 else ("", "")
    between = "".join(before[max(at + 1, 0) :: 2]).translate(_QUOTES)
    matched = _LINK.fullmatch(between)
    link = "said" if said else (matched and matched.lastgroup) or "other"
    link = "flag" if name[:1] == "-" and link in ("space", "env", "comma") else link
    ending = _ENDING.match(after)
    position = f"{link}{'-quoted' * quoted}"
    # A bare `key` is mostly a dictionary's, and `MAPS_KEY` is not.
    named = "some-key" if role == "key" and len(name) > 4 else role
    context = [f"name={named}", f"link={position}", f"end={ending and ending.lastgroup}", rule.name]
    if role in SECRET_ROLES:
        context += [f"secret-name={position}", f"{_GROUPS.get(role, role)}-name={link}"]
    context += ["quoted"] * quoted + ["capitals"] * (name.isupper() and len(name) > 4)
    context += ["name-first"] * (at > 0 and not "".join(before[:at]).rpartition("\n")[2].strip(" \t\"'#+-"))
    context += ["in-url"] * bool(re.search(r"(?:://|\w\.[a-z]{2,3}/)\S*$", lead))
    if before[-1][-1:] in ("/", "@", "#", "-", ".", "$", "\\", "^"):
        context.append("in-path" if before[-1][-1] == "/" and link != "pair" else "attached")
    if re.search(r"""["'], ?["']$""", before[-1]):
        context.append("next-string")
    if len(before) > 1 and before[-2].lower() in _SMALL_WORDS:
        context.append(f"after={before[-2].lower()}")
    rest = after.partition("\n")[0]
    cues = _cues(before, at, WORD.split(rest), link)
    if role in ("password", "secret", "token") and link in ("env", "assign", "colon", "pair", "flag"):
        # In `{"version": "1.2", "token": ...}`, the neighbour says nothing about the token.
        cues = [cue for cue in cues if cue.rpartition("=")[2] not in ("digest", "id", "harmless")]
    if not (role in ACCESS_ROLES or any(cue.rpartition("=")[2] in ACCESS_ROLES for cue in cues)):
        context.append("no-cue")
    if between.count("\n") and between.lstrip(" ").startswith(":") and cues:
        context.append("announced")  # "...with this password:", and the value below
    return [*context, f"line={_kind_of_line(lead, rest)}", *cues]


def _kind_of_line(lead: str, rest: str) -> str:
    """Outside the strings of a statement, a word can only be a name."""
    if lead.lstrip(" \t+-").startswith("|"):
        return "table"
    outside = _STRING.sub("", lead)
    statement = _STATEMENT.search(_STRING.sub("", f"{lead}x{rest}"))
    if quote := re.search(r"""["`]|(?<!\w)'""", outside):
        return "argument" if statement else "markup" if quote[0] == "`" else "quotation"
    return "statement" if statement else "alone" if not f"{lead}{rest}".strip(" \t+-") else "other"


def _role_at(parts: Sequence[str], at: int) -> str:
    """In prose, a name can be two words: "public key", "access token", "log in"."""
    role = role_of(parts[at])
    if role in ("login", "user", "client") and (parts[at - 1][-1:] == "/" or parts[at].count("_") > 1):
        return ""
    if role in ("token", "secret") and "".join(parts[at + 1 : at + 3]) in _ABOUT:
        return ""
    ends_a_name = role in ("key", "token") or parts[at] in ("in", "into", "code", "codes")
    if ends_a_name and at > 1 and parts[at - 1] == " ":
        return role_of(f"{parts[at - 2]}_{parts[at]}") or role
    return role


def _cues(before: Sequence[str], name_at: int, after: Sequence[str], link: str) -> list[str]:
    """The roles of the other words on the line, and of those on the line above."""
    found, nearest, where = set(), "", "near"
    for at in range(len(before) - 2, 0, -2):
        if "\n" in before[at + 1] or where == "above":
            where = "above"
        elif name_at - at > 8 or ". " in before[at + 1]:
            where = "far"
        role = _role_at(before, at)
        if role and role != "linking" and at != name_at:
            found.add(f"{where}={_GROUPS.get(role, role)}")
        if not nearest and role in SECRET_ROLES and where != "above":
            nearest = _GROUPS.get(role, role)
            found |= {f"cue={nearest}", f"cue-link={link}"}
    for at in range(1, len(after), 2):
        if (role := _role_at(after, at)) and role != "linking":
            found.add(f"later={_GROUPS.get(role, role)}")
    if len(after) > 1 and after[1] in ("as", "is", "was"):
        found |= {f"called-{cue}" for cue in found if cue.startswith("later=")}
    return sorted(found)
