"""Every test runs in a scratch folder, with a scratch home and no model configured."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from databuild.workspace import Workspace

pytest_plugins = [f"tests.support.{name}" for name in ("browser", "server", "thrift", "tripwire", "warm")]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REPOSITORY = Path(__file__).parent.parent
AMBIENT_PREFIXES = (
    "LLM_",
    "OPENAI_",
    "ANTHROPIC_",
    "CLAUDE",
    "COPILOT_",
    "HERMES_",
    "CODEX_",
    "GEMINI_",
    "GOOGLE_",
    "OPENCODE_",
    "PI_",
    "CURSOR_",
    "XDG_",
    "GITHUB_",
    "GIT_",
)


@pytest.fixture(autouse=True)
def home(new_folder, monkeypatch):
    folder = new_folder("home")
    for name in list(os.environ):
        if name.startswith(AMBIENT_PREFIXES):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(folder))
    # Downloads and compiled rules are slow to make and hold nothing of a test's, so tests share them.
    monkeypatch.setenv("XDG_CACHE_HOME", str(REPOSITORY / ".tools" / "cache"))
    return folder


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    root = tmp_path / "work"
    root.mkdir()
    monkeypatch.chdir(root)
    return Workspace.at(root)


@pytest.fixture(autouse=True)
def no_embedding_model(monkeypatch):
    """An import would rank turns by the embedding model, once an earlier test has downloaded it."""
    monkeypatch.setattr("databuild.sources.importing.job.local_embedder", lambda workspace: None)


@pytest.fixture
def shared_data():
    """Other people's data, which is not in the repository."""
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


class Program:
    """Runs a real command line in this process and checks its exit status."""

    def __init__(self, app):
        self.app = app

    def __call__(self, *arguments, status=0, input=None):
        result = CliRunner().invoke(self.app, [str(argument) for argument in arguments], input=input)
        assert status is None or result.exit_code == status, result.output
        assert "Error: Unexpected" not in result.output, f"{result.output}\nAdd --debug to the call."
        return result

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)


@pytest.fixture
def databuild():
    from databuild.cli.app import app

    return Program(app)


@pytest.fixture
def evolve():
    from evolve.cli.app import app

    return Program(app)
