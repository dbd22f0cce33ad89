"""Two git clones of one working folder."""

import subprocess

from databuild.store import open_dataset
from databuild.workspace import Workspace

_SETTINGS = (
    "user.name=Test",
    "user.email=test@example.com",
    "core.editor=true",
    "gc.auto=0",
    "maintenance.auto=false",
)


class Clone(Workspace):
    @classmethod
    def start(cls, folder):
        folder.mkdir(exist_ok=True)
        clone = cls(folder)
        clone.git("init", "--initial-branch=main", "--template=")
        return clone

    @property
    def dataset(self):
        return open_dataset(self, "tasks")

    def git(self, *arguments, check=True):
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        done = subprocess.run(["git", *settings, *map(str, arguments)], cwd=self.root, capture_output=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=Work")

    def fork(self, folder, *options):
        self.commit()
        self.git("clone", "--template=", *options, ".", folder)
        return Clone(folder)

    def pull(self, other, how="--no-rebase"):
        """Commit both clones and merge the other's work into this one. True if git did so cleanly."""
        self.commit()
        other.commit()
        return self.git("pull", how, other.root, "main", check=False).returncode == 0
