"""What git knows of a merge: the commits that it joins, and each side of the files that conflict."""

import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from databuild.errors import DatabuildError

BASE, OURS, THEIRS = 1, 2, 3
"""git's numbers for the common ancestor and the two sides."""


@dataclass(frozen=True)
class GitMerge:
    """The merge that is going on in a working folder, or else its last one. Outside git it is empty."""

    root: Path
    is_repository: bool
    unmerged: Mapping[Path, Mapping[int, str]]
    """For each conflicted file, the blob of each side that has it."""
    commits: Mapping[int, str]
    in_progress: bool = False
    published: int = OURS
    """The side that other people may have already."""

    def blob(self, name: str) -> bytes:
        return _git(self.root, "cat-file", "blob", name, check=True)

    def tree(self, side: int, path: Path) -> dict[Path, str]:
        """The blob of each file at or under `path` in one side's commit."""
        if side not in self.commits:
            return {}
        listing = _git(self.root, "ls-tree", "-r", "-z", self.commits[side], "--", self._spelled(path))
        return {self.root / name: facts[2] for facts, name in _entries(listing) if facts[1] == "blob"}

    def content(self, side: int, path: Path) -> bytes | None:
        """One side's copy of a file, or None if it has none or git does not know."""
        name = self.unmerged[path].get(side) if path in self.unmerged else self.tree(side, path).get(path)
        return self.blob(name) if name else None

    def stage(self, paths: Iterable[Path]) -> None:
        """Tell git that the conflicts at or under `paths` are resolved."""
        known = [
            path for path in paths if path.exists() or any(p.is_relative_to(path) for p in self.unmerged)
        ]
        if self.is_repository and known:
            _git(self.root, "add", "--all", "--", *map(self._spelled, known), check=True)

    def stage_removals(self, folder: Path) -> None:
        """Tell git of the files under `folder` that were deleted."""
        gone = _git(self.root, "ls-files", "--deleted", "-z", "--", self._spelled(folder))
        _git(self.root, "update-index", "--remove", "-z", "--stdin", check=True, feed=gone)

    def _spelled(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def find_merge(root: Path) -> GitMerge:
    if not (shutil.which("git") and _git(root, "rev-parse", "--git-dir")):
        return GitMerge(root, is_repository=False, unmerged={}, commits={})
    unmerged: dict[Path, dict[int, str]] = {}
    for facts, name in _entries(_git(root, "ls-files", "-u", "-z", "--", "datasets", "reports", check=True)):
        unmerged.setdefault(root / name, {})[int(facts[2])] = facts[1]

    def ask(*question: str) -> str:
        return _git(root, *question).decode().strip()

    def commit(name: str) -> str:
        return ask("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")

    def sides(ours: str, theirs: str, base: str = "") -> dict[int, str]:
        found = {BASE: base or ask("merge-base", ours, theirs), OURS: ours, THEIRS: theirs}
        return {side: name for side, name in found.items() if name}

    head = commit("HEAD")
    if theirs := commit("MERGE_HEAD"):
        pulled = ask("merge-base", theirs, "@{upstream}") == theirs
        return GitMerge(root, True, unmerged, sides(head, theirs), True, THEIRS if pulled else OURS)
    if unmerged:
        # A conflict from `git stash pop` has no commit on its other side.
        theirs = commit("CHERRY_PICK_HEAD") or commit("REBASE_HEAD")
        return GitMerge(
            root, True, unmerged, sides(head, theirs, commit(f"{theirs}^")) if theirs else {}, True
        )
    # A finished rebase leaves no merge commit, but the branch's former tip leads to where it forked.
    if (former := commit("ORIG_HEAD")) and (fork := ask("merge-base", head, former)) not in (
        "",
        former,
        head,
    ):
        return GitMerge(root, True, {}, {BASE: fork})
    parents = ask("log", "--merges", "-1", "--format=%P").split()
    return GitMerge(root, True, {}, sides(*parents[:2]) if parents else {})


def _entries(listing: bytes) -> list[tuple[list[str], str]]:
    pairs = (
        entry.decode(errors="surrogateescape").partition("\t") for entry in listing.split(b"\0") if entry
    )
    return [(facts.split(), name) for facts, _, name in pairs]


def _git(root: Path, *arguments: str, check: bool = False, feed: bytes = b"") -> bytes:
    """The output of a git command. Without `check`, a failure means that there is no answer."""
    done = subprocess.run(
        ["git", "--literal-pathspecs", *arguments], cwd=root, input=feed, capture_output=True, check=False
    )
    if done.returncode and check:
        raise DatabuildError(
            f"git {arguments[0]} failed in {root}: {done.stderr.decode(errors='replace').strip()}"
        )
    return b"" if done.returncode else done.stdout
