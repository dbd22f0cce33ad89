"""Walks rows and JSON values, so that every text in them is cleaned and their structure keeps working."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, NamedTuple

from databuild.example import Example
from databuild.files import fingerprint
from databuild.privacy.rules import RULES
from databuild.privacy.secrets.cues import SECRET_ROLES, role_of
from databuild.privacy.secrets.shapes import UNUSUAL_WORD
from databuild.privacy.spans import PLACEHOLDER, ScanFailed

MAX_NESTING = 100

_IDENTIFIERS = ("id", "session", "project")
_OUR_HASH = re.compile(r"(?:s-)?[0-9a-f]{16}|[0-9a-f]{64}|p-[0-9a-f]{6}-[0-9a-f]{12}")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_HOLDS_A_VALUE = re.compile(r"(?i)(?:value|default|^text)$")
_HOLDS_A_NAME = re.compile(r"(?i)(?:name|key|^element|^label|^field|^selector)$")
_FORM_FIELD = re.compile(r"(?i)(?: (?:field|input|text|textbox|box)){0,3}\W{0,9}$")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_ROLES = ("system", "user", "assistant", "tool")


class Piece(NamedTuple):
    """One text of a structure, and how to read it."""

    text: str
    label: str = ""
    """The key or column that holds the text, which may be the only sign that it is private."""
    secrets_only: bool = False
    kept: bool = True
    """False for a text that is only read, to find values that other pieces hold without a cue."""


Change = Callable[[Piece], str]


def map_row(row: Example, change: Change) -> Example:
    """`row` with `change` applied to each text. A field that is not named here is walked like any value."""
    changed: dict[str, Any] = {}
    for field in fields(row):
        value = getattr(row, field.name)
        if field.name in _IDENTIFIERS:
            # Placeholders start at 1 in every row, so one here would join rows that are unrelated.
            kept = change(Piece(value, "id", secrets_only=True)) == value
            changed[field.name] = value if kept else fingerprint(field.name, value)
        elif field.name == "provenance":
            changed[field.name] = {
                change(Piece(key)): map_value(item, _sparing_hashes(change), key if key == "doubts" else "")
                for key, item in value.items()
            }
        else:
            changed[field.name] = map_value(value, change)
    return replace(row, **changed)


def map_value(value: Any, change: Change, label: str = "", depth: int = 0) -> Any:
    """A JSON-like value or a dataclass with `change` applied to each text, keys included."""
    if depth > MAX_NESTING:
        raise ScanFailed(f"A row is nested more than {MAX_NESTING} levels deep, so it is not used.")
    if isinstance(value, str):
        return change(Piece(value, label))
    if isinstance(value, Mapping):
        return {
            map_value(key, change, "", depth): _map_member(value, key, change, label, depth + 1)
            for key in value
        }
    if isinstance(value, list | tuple):
        return _map_items(value, change, label, depth + 1)
    if is_dataclass(value) and not isinstance(value, type):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        return replace(value, **{key: _map_member(members, key, change, "", depth + 1) for key in members})
    if type(value) is int and (changed := change(Piece(str(value), label))) != str(value):
        return changed  # a spreadsheet keeps phone numbers and PINs as numbers
    return value


def pieces_of(text: str) -> list[Piece]:
    """The texts inside a tool call's JSON arguments, free of escapes, or else `text` itself."""
    return collect(lambda change: _map_json(text, change, 0))[0] if text.startswith('{"') else [Piece(text)]


def collect(walk: Callable[[Change], Any]) -> tuple[list[Piece], Any]:
    """The different pieces that a walk meets, in order, and its result when none of them changes."""
    pieces: dict[Piece, None] = {}
    unchanged = walk(lambda piece: pieces.setdefault(piece) or piece.text)
    return list(pieces), unchanged


def _map_member(parent: Mapping[Any, Any], key: Any, change: Change, label: str, depth: int) -> Any:
    value = parent[key]
    if isinstance(value, str):
        if (key == "role" and value in _ROLES) or (key == "commit" and _COMMIT.fullmatch(value)):
            return value
        if key == "tool_call_id" or (key == "id" and "function" in parent):
            return _as_identifier(change(Piece(value, "id", secrets_only=True)))
        if key == "name" and (label == "function" or parent.get("role") == "tool"):
            return _as_identifier(change(Piece(value)))
        if key == "arguments":
            return _map_json(value, change, depth)
        if key == "content" and "role" in parent:
            return change(Piece(value))
    return map_value(value, change, _label_of(parent, key, label), depth)


def _label_of(parent: Mapping[Any, Any], key: Any, outer: str) -> str:
    """What a member is called: by its key, by a sibling such as `Name`, or by the key of its parent."""
    own, value, labels = str(key), parent[key], [str(key)]
    if _HOLDS_A_VALUE.search(own):
        siblings = sorted(filter(_HOLDS_A_NAME.search, map(str, parent)), key=lambda k: (k != "name", len(k)))
        names = [name for name in map(parent.get, siblings) if name and isinstance(name, str)]
        labels = [*(_FORM_FIELD.sub("", name[-200:]) for name in names), own]
    if own.lower() == "value" or (
        isinstance(value, str) and UNUSUAL_WORD.fullmatch(value) and not role_of(own)
    ):
        labels.append(outer)
    return next((label for label in labels if role_of(label) in SECRET_ROLES), labels[0])


def _map_items(items: Sequence[Any], change: Change, label: str, depth: int) -> Any:
    if label == "doubts" and all(isinstance(item, str) and item in RULES for item in items):
        return items  # the doubts of an earlier pass
    if len(items) > 1 and all(isinstance(item, str) and "\n" not in item for item in items):
        change(Piece(" ".join(items), secrets_only=True, kept=False))  # they may be the words of a command
    changed = [map_value(item, change, label, depth) for item in items]
    return tuple(changed) if isinstance(items, tuple) else changed


def _map_json(text: str, change: Change, depth: int) -> str:
    """Texts are cleaned inside the JSON, so that it stays valid."""
    repeated = False

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal repeated
        repeated |= len(dict(pairs)) < len(pairs)
        return dict(pairs)

    try:
        value = json.loads(text, object_pairs_hook=members)
    except (ValueError, RecursionError):
        return change(Piece(text))
    # A member's cue may be any neighbour. Long members are read well enough by themselves.
    outline = _STRING.sub(lambda string: string[0] if len(string[0]) < 400 else '""', text)
    change(Piece(outline, secrets_only=True, kept=False))
    changed = map_value(value, change, "", depth)
    # Of a key that is repeated only the last value has been read, so the others can't be kept.
    return text if changed == value and not repeated else json.dumps(changed, ensure_ascii=False)


def _as_identifier(text: str) -> str:
    """Model providers refuse angle brackets in the id of a call or the name of a tool."""
    return PLACEHOLDER.sub(r"\1_\2", text)


def _sparing_hashes(change: Change) -> Change:
    """One of our hashes may consist of digits alone, and pass for a card number."""
    return lambda piece: change(Piece(piece.text, "id", True) if _OUR_HASH.fullmatch(piece.text) else piece)


def relative_to(project: str) -> Callable[[str], str]:
    """A function that makes the paths inside the folder `project` relative, wherever a text has them."""
    parts = re.split(r"[\\/]+", project.rstrip("\\/"))
    if len(parts) < 2:
        return lambda text: text
    slash = r"(?:\\{0,2}/|\\{1,4})"
    spellings = [slash.join(map(re.escape, parts))]
    if len(parts) > 3 and parts[1] in ("home", "Users"):
        spellings.append(slash.join(["~", *map(re.escape, parts[3:])]))
    inside = slash if parts[0] else r"\\{0,2}/"
    pattern = re.compile(
        rf"(?:file://)?(?:(?<![\w.~/-])|(?<=\\[nt]))(?:{'|'.join(spellings)})"
        rf"(?:(?P<inside>{inside})(?=[\w.@\[(*])|(?![\w@+~-]|\.\w))|file://{spellings[0]}(?=/)"
    )
    return lambda text: (
        pattern.sub(lambda match: "" if match["inside"] else ".", text) if parts[-1] in text else text
    )
