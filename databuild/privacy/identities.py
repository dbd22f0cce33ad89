"""What is known to be private before any text is read: who the user is, and their two lists."""

import getpass
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from databuild.errors import DatabuildError
from databuild.files import read_text
from databuild.privacy.lexicon import is_distinctive
from databuild.privacy.personal.accounts import home_users
from databuild.privacy.rules import RULES, Rule, Text
from databuild.privacy.spans import HAN, Span
from databuild.workspace import Workspace

DENY_LIST = "deny.txt"
ALLOW_LIST = "allow.txt"
MAX_TERMS = 10_000
MAX_TERM_CHARS = 200
MAX_INCLUDES = 20

_OWN = Rule("own-identity", "USER", "Your git name, e-mail address or login.")
_DENIED = Rule("deny-list", "PRIVATE", f"A term in {DENY_LIST}.")
_WORD_START = f"(?:(?<![a-z0-9])|(?=[{HAN}]))"
_WORD_END = f"(?:(?![a-z])|(?<=[{HAN}]))"
_GIT_SETTING = re.compile(
    r"""\[\s*([\w.-]+)[^\]\n]*\]|^[ \t]*(\w+)[ \t]*=[ \t]*(?:"([^"\n]*)"|([^#;\n]*))""", re.MULTILINE
)


@dataclass(frozen=True, repr=False)
class Identities:
    """The user's own names and logins, and the terms on their deny and allow lists."""

    names: frozenset[str] = frozenset()
    emails: frozenset[str] = frozenset()
    logins: frozenset[str] = frozenset()
    denied: frozenset[str] = frozenset()
    allowed: frozenset[str] = frozenset()
    """In lower case. `rule:NAME` switches a rule off."""

    @classmethod
    def read(cls, workspace: Workspace, homes: Sequence[Path]) -> Self:
        """The owners of `homes`, or without any, the user who runs this."""
        files = [
            home / name for home in homes or [Path.home()] for name in (".gitconfig", ".config/git/config")
        ]
        logins = set()
        if not homes:
            files.append(workspace.root / ".git" / "config")
            if folder := os.environ.get("XDG_CONFIG_HOME"):
                files.append(Path(folder, "git", "config"))
            with suppress(KeyError, OSError):  # a container's user may have no name
                logins.add(getpass.getuser())
        settings = [pair for file in files for pair in _git_identity(file, homes or [Path.home()])]
        emails = {value for key, value in settings if key == "email" and "@" in value}
        logins |= {value for key, value in settings if key in ("user", "username")}
        logins |= {email.partition("@")[0].rpartition("+")[2] for email in emails}
        return cls(
            names=frozenset(value for key, value in settings if key == "name"),
            emails=frozenset(emails),
            logins=frozenset(logins),
            denied=_read_list(workspace.private / DENY_LIST),
            allowed=frozenset(term.lower() for term in _read_list(workspace.private / ALLOW_LIST)),
        ).with_paths(str(home.resolve()) for home in homes or [Path.home()])

    def with_paths(self, paths: Iterable[str]) -> Self:
        seen = {login for path in paths for login in home_users(path)}
        return self if seen <= self.logins else replace(self, logins=self.logins | seen)

    def find(self, text: Text) -> Iterator[Span]:
        for kind, pattern in self._patterns:
            for match in pattern.finditer(text.lower):
                if kind != "PRIVATE" or _stands_alone(text.plain, *match.span()):
                    yield Span(*match.span(), kind, (_DENIED if kind == "PRIVATE" else _OWN).name)

    def find_allowed(self, text: Text) -> list[tuple[int, int]]:
        return [match.span() for match in self._allowed.finditer(text.lower)]

    @cached_property
    def _allowed(self) -> re.Pattern[str]:
        return re.compile(_any_of(self.allowed))

    @cached_property
    def _patterns(self) -> list[tuple[str, re.Pattern[str]]]:
        # A login such as "dev", or the "Mark" of a full name, would take ordinary words with it.
        parts = {part for name in self.names for part in name.split() if is_distinctive(part)}
        whole = {name for name in self.names if " " in name}
        logins = {login for login in self.logins if is_distinctive(login)}
        found = [
            (kind, re.compile(f"{_WORD_START}(?:{_any_of(terms)}){_WORD_END}"))
            for kind, terms in (("EMAIL", self.emails), ("NAME", whole | parts), ("USER", logins))
            if terms
        ]
        return [*found, ("PRIVATE", re.compile(_any_of(self.denied)))] if self.denied else found


def _any_of(terms: Iterable[str]) -> str:
    """The longest first; the words of a term may be joined as in an identifier or a host name."""
    spellings = {unicodedata.normalize(form, term) for term in terms for form in ("NFC", "NFD")}
    ordered = sorted({Text(term).lower for term in spellings}, key=lambda term: (-len(term), term))
    return "|".join(r"[\s._-]{0,3}".join(map(re.escape, term.split())) for term in ordered)


def _stands_alone(text: str, start: int, end: int) -> bool:
    """A whole word, or one hump of a camel-case identifier."""
    for edge in (start, end):
        pair = text[edge - 1 : edge + 1] if edge else ""
        if re.fullmatch("[a-z]{2}|[A-Z]{2}|[A-Z][a-z]", pair) and not re.match(
            "[A-Z][a-z]|s(?![a-z])", text[edge : edge + 2]
        ):
            return False
    return True


def _git_identity(first: Path, homes: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Read without git, which may be missing. Conditional includes all count: each is an identity."""
    files = [first]
    home = next((home for home in homes if first.is_relative_to(home)), homes[0])
    for file in files:
        if not file.is_file():
            continue
        section = ""
        for header, key, quoted, bare in _GIT_SETTING.findall(file.read_text("utf-8-sig", "replace")):
            section, key, value = header.lower() or section, key.lower(), (quoted or bare).strip()
            if value and section in ("user", "author", "committer", "github", "credential"):
                yield key, value
            elif key == "path" and section in ("include", "includeif") and len(files) < MAX_INCLUDES:
                files.append(home / value[2:] if value.startswith("~/") else file.parent / value)


def _read_list(path: Path) -> frozenset[str]:
    if not path.exists():
        return frozenset()
    terms = set()
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        if not 2 <= len(line) <= MAX_TERM_CHARS or not line.replace("\t", " ").isprintable():
            raise DatabuildError(
                f"{path}, line {number}: a term has 2 to {MAX_TERM_CHARS} printable characters. "
                "Write one term a line, in UTF-8."
            )
        if path.name == ALLOW_LIST and line.lower().startswith("rule:") and line[5:].lower() not in RULES:
            raise DatabuildError(
                f"{path}, line {number}: there is no rule of this name. "
                "databuild anonymize --explain names the rule behind each placeholder."
            )
        terms.add(" ".join(line.split()))
    if len(terms) > MAX_TERMS:
        raise DatabuildError(f"{path} has {len(terms):,} terms, and the limit is {MAX_TERMS:,}. Shorten it.")
    return frozenset(terms)
