"""The first release, taken from git and installed with its own locked dependencies."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RELEASE = "f118686"
REPOSITORY = Path(__file__).parent.parent


@contextmanager
def released_python() -> Iterator[str]:
    """An interpreter that imports the first release. It needs libraries that this one has dropped."""
    if not (uv := os.environ.get("UV") or shutil.which("uv")):  # `uv run` sets the variable.
        raise SystemExit("Installing the first release needs uv. Run the benchmark with make bench.")
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=REPOSITORY, check=True, capture_output=True)
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
        install = [uv, "sync", "--quiet", "--locked", "--no-dev", "--python", sys.executable]
        environment = Path(folder, ".venv")
        variables = dict.fromkeys(("UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"), str(environment))
        subprocess.run(install, cwd=folder, env=os.environ | variables, check=True)
        yield str(environment / "bin" / "python")
