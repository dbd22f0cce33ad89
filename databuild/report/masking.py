"""Masking what a report quotes.

Golden rows keep their names and addresses in the dataset, and a report travels further than a dataset does.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

from databuild.privacy import Anonymizer, ScanFailed
from databuild.replay import Replay
from databuild.report.sealed_tasks import SealedTasks
from databuild.settings import load_settings
from databuild.workspace import Workspace

UNSCANNED = "Not shown: it could not be scanned for private data."


class Masker:
    """Replaces private values with placeholders in the texts of one report, and hides `sealed` tasks."""

    def __init__(self, anonymizer: Anonymizer, sealed: SealedTasks | None = None) -> None:
        self.anonymizer = anonymizer
        self._sealed = sealed or SealedTasks()
        # Labels, categories and feedback recur in thousands of rows, and are scanned once.
        self._harmless = {""}

    @classmethod
    def for_workspace(cls, workspace: Workspace, sealed: SealedTasks | None = None) -> Self:
        spacy_model = load_settings(workspace.root).privacy.spacy_model
        return cls(Anonymizer.for_workspace(workspace, spacy_model=spacy_model), sealed)

    def row(
        self, texts: Mapping[str, str], replay: Replay | None = None
    ) -> tuple[dict[str, str], Replay | None]:
        """The texts of one row and its replay, with the same placeholder for a value wherever it occurs."""
        try:
            # One by one, since a key may be a text too, and must stay as it is.
            texts = {key: self._sealed.hide_in(text) for key, text in texts.items()}
            replay = self._sealed.hide_in(replay)
            if replay is None and self._are_harmless(texts.values()):
                return dict(texts), None
            conversation = [list(replay.messages), list(replay.steps)] if replay else [[], []]
            masked: Any = self.anonymizer.clean_values([list(texts.values()), *conversation]).values
        except ScanFailed:
            return {key: UNSCANNED if text else "" for key, text in texts.items()}, None
        return (
            dict(zip(texts, masked[0], strict=True)),
            replay and replace(replay, messages=tuple(masked[1]), steps=tuple(masked[2])),
        )

    def each(self, texts: Iterable[str]) -> dict[str, str]:
        """What to show for each of some texts that belong together. Different people stay different."""
        return self.row({text: text for text in texts})[0]

    def _are_harmless(self, texts: Iterable[str]) -> bool:
        new = tuple(text for text in dict.fromkeys(texts) if text not in self._harmless)
        if new and self.anonymizer.clean(new).texts != new:
            return False
        self._harmless.update(new)
        return True
