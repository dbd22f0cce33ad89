"""The anonymizer, which replaces what is private in texts, JSON values or a row by placeholders."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from databuild.example import Example
from databuild.privacy.detectors import Detector
from databuild.privacy.identities import Identities
from databuild.privacy.placeholders import Numbering, Replacement, replaceable
from databuild.privacy.repeats import Repeats
from databuild.privacy.secrets.prose import is_plain_prose
from databuild.privacy.spans import SECRET_TYPES, ScanFailed, Span
from databuild.privacy.structure import Change, Piece, collect, map_row, map_value, pieces_of, relative_to
from databuild.workspace import Workspace

MAX_PASSES = 12


@dataclass(frozen=True)
class Cleaned:
    """Texts after cleaning, and what was replaced in them."""

    texts: tuple[str, ...]
    findings: Counter[str]
    """How many values of each type were replaced. The values themselves are kept nowhere."""
    replacements: tuple[Replacement, ...] = ()


@dataclass(frozen=True)
class CleanedValues:
    """JSON-like values after cleaning, in the shape in which they came."""

    values: Any
    findings: Counter[str]
    doubts: tuple[str, ...] = ()
    """The rules that replaced a value which may have been harmless."""
    replacements: tuple[Replacement, ...] = ()


@dataclass(frozen=True)
class Anonymizer:
    """Replaces secrets and personal data. It is cheap to build and to pickle: rules load on first use."""

    identities: Identities = field(default_factory=Identities)
    spacy_model: str | None = None
    known: Repeats = field(default_factory=Repeats, repr=False, compare=False)
    """Secrets that were found elsewhere in the session. They stay in memory."""
    scans: dict[Piece, list[Span]] | None = field(default=None, repr=False, compare=False)
    """What was found in each text of the session so far, since its rows share most of their messages."""

    @classmethod
    def for_workspace(
        cls, workspace: Workspace, *, homes: Iterable[str | Path] = (), spacy_model: str | None = None
    ) -> Self:
        """With the workspace's lists, and the identities of `homes` or, without any, of this user."""
        return cls(Identities.read(workspace, [Path(home) for home in homes]), spacy_model)

    def with_paths(self, paths: Iterable[str | Path]) -> Self:
        """Also know the user names in these paths, wherever they turn up."""
        identities = self.identities.with_paths(map(str, paths))
        if identities is self.identities:
            return self
        return replace(self, identities=identities, scans=None if self.scans is None else {})

    def knowing(self, texts: Iterable[str], *, project: str = "") -> Self:
        """An anonymizer for one session, which removes the secrets in `texts` wherever they recur.

        Given the `project` that its rows are cleaned with, it scans their shared messages only once.
        """
        unusual = (text for text in dict.fromkeys(texts) if not is_plain_prose(text))
        pieces = [piece for text in unusual for piece in pieces_of(text)]
        found = ((piece.text[s.start : s.end], s) for piece in pieces for s in self._find(piece, True))
        return replace(self.with_paths([project]), known=Repeats(found, self.known.known), scans={})

    def clean(self, texts: Sequence[str], *, secrets_only: bool = False) -> Cleaned:
        """Clean texts that belong together. Raises `ScanFailed`; then none of them may be used."""
        if isinstance(texts, str):
            raise TypeError("clean takes a list of texts; for one text, use anonymize")
        return self._clean(texts, [Piece(text) for text in texts], secrets_only)

    def count(self, texts: Sequence[str]) -> Counter[str]:
        return self.clean(texts).findings

    def clean_values(self, values: Any, *, project: str = "", secrets_only: bool = False) -> CleanedValues:
        """Clean JSON-like values that belong together. Paths inside the folder `project` become relative."""
        return self._clean_structure(partial(map_value, values), project, secrets_only)

    def clean_row(
        self, row: Example, *, secrets_only: bool = False, project: str = ""
    ) -> tuple[Example, Counter[str]]:
        """Clean every text of a row, however deep it lies. `provenance["doubts"]` names doubtful rules."""
        cleaned = self._clean_structure(partial(map_row, row), project, secrets_only)
        result: Example = cleaned.values
        if cleaned.doubts:
            doubts = sorted({*cleaned.doubts, *result.provenance.get("doubts", ())})
            result = replace(result, provenance={**result.provenance, "doubts": doubts})
        return row if result == row else result, cleaned.findings

    def _clean_structure(self, walk: Callable[[Change], Any], project: str, only: bool) -> CleanedValues:
        relative, (pieces, values) = relative_to(project), collect(walk)
        anonymizer = self.with_paths([project]) if project else self
        cleaned = anonymizer._clean([relative(piece.text) for piece in pieces], pieces, only)
        if cleaned.texts != tuple(piece.text for piece in pieces):
            values = walk(dict(zip(pieces, cleaned.texts, strict=True)).__getitem__)
        doubts = sorted({replaced.rule for replaced in cleaned.replacements if replaced.doubtful})
        return CleanedValues(values, cleaned.findings, tuple(doubts), cleaned.replacements)

    def _clean(self, texts: Sequence[str], pieces: Sequence[Piece], secrets_only: bool) -> Cleaned:
        detector = Detector(self.identities, self.spacy_model)
        current, numbering = list(texts), Numbering(texts)
        unsettled, sought = list(range(len(current))), [self.known]
        # A placeholder changes what its neighbours look like. Going on until a pass finds nothing is
        # what makes a second anonymization change nothing.
        for _ in range(MAX_PASSES):
            if not unsettled:
                return Cleaned(tuple(current), numbering.findings, tuple(numbering.replacements.values()))
            found = {i: self._find(Piece(current[i], *pieces[i][1:]), secrets_only) for i in unsettled}
            if not any(found.values()) and not any(repeats.known for repeats in sought):
                unsettled = []
                continue
            sought.append(Repeats((current[i][s.start : s.end], s) for i in found for s in found[i]))
            unsettled = []
            for index, (text, piece) in enumerate(zip(current, pieces, strict=True)):
                spans = found.get(index, [])
                again = [span for repeats in sought for span in repeats.find(text)]
                if again := [span for span in again if span.kind in SECRET_TYPES or not piece.secrets_only]:
                    spans = replaceable(text, [*spans, *detector.unless_allowed(text, again)])
                if spans and piece.kept:
                    current[index] = numbering.replace(text, spans)
                    unsettled.append(index)
            sought = []
        raise ScanFailed(f"A text still had private data after {MAX_PASSES} passes, so it is not used.")

    def _find(self, piece: Piece, secrets_only: bool) -> list[Span]:
        piece = piece._replace(secrets_only=True) if secrets_only else piece
        scans = {} if self.scans is None else self.scans
        if piece not in scans:
            scans[piece] = Detector(self.identities, self.spacy_model).find(*piece[:3])
        return scans[piece]


_WITHOUT_IDENTITIES = Anonymizer()


def anonymize(text: str) -> str:
    """`text` with placeholders for its secrets and personal data. It knows no identities or lists."""
    return _WITHOUT_IDENTITIES.clean([text]).texts[0]
