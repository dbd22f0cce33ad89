"""Files from the Hugging Face hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import hf_hub_download, list_repo_files
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import tqdm

from databuild.models.errors import ModelError
from databuild.progress import Reporter


class Repository:
    """A model's files on the Hugging Face hub."""

    def __init__(self, name: str, reporter: Reporter) -> None:
        self._name, self._reporter = name, reporter
        reporter.note(f"Fetching {name} from the Hugging Face hub. This happens once.")

    def files(self) -> list[str]:
        with self._explained("its list of files"):
            return list_repo_files(self._name)

    def download(self, file: str, into: Path | None = None) -> Path:
        """The file, in the hub's own cache or the folder `into`."""
        reporter = self._reporter

        class Progress(tqdm):
            def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
                super().__init__(total=total, initial=initial, disable=True)  # type: ignore[no-untyped-call]

            def update(self, n: float | None = 1) -> None:
                self.n += n or 0
                reporter.progress(
                    f"Downloading {file} (MB)", int(self.n) >> 20, (self.total or 0) >> 20 or None
                )

        with self._explained(file):
            return Path(hf_hub_download(self._name, file, local_dir=into, tqdm_class=Progress))

    @contextmanager
    def _explained(self, wanted: str) -> Iterator[None]:
        try:
            yield
        except (LocalEntryNotFoundError, httpx2.TransportError, ConnectionError):
            raise ModelError(
                f"Can't get {wanted} from {self._name} on the hub. Check the name and the network; "
                "only a model's first use needs it."
            ) from None
        except (HfHubHTTPError, EntryNotFoundError, ValueError):
            raise ModelError(
                f"{self._name} is no folder here, and the hub won't give {wanted}. Check the name; "
                "a gated model also needs HF_TOKEN."
            ) from None
