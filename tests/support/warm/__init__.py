"""`databuild` and `evolve` as processes of their own, without the seconds that a start spends on imports.

`server.py` imports the product once, and forks a process for each command. `client.py` is what a test or a
shell script starts: it hands over its arguments, environment, folder and streams, and ends as the fork did.
A test of how the program starts or shuts down must start it in the usual way.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.thrift import on_every_core

_HERE = Path(__file__).parent
_CAN_FORK = sys.platform == "linux"


class _Client(subprocess.Popen):
    def kill(self):
        """The client answers this with SIGKILL for the fork, and ends only once that is dead."""
        self.terminate()


class Programs:
    """`folder` holds both programs, for a PATH."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, name, *arguments, **options):
        """Like `subprocess.Popen`."""
        start = _Client if _CAN_FORK else subprocess.Popen
        return start([self.folder / name, *arguments], **options)


@pytest.fixture(scope="session")
def programs():
    if not _CAN_FORK:
        yield Programs(Path(sys.executable).parent)
        return
    # Not under pytest's folder, since a socket's path must be short.
    with tempfile.TemporaryDirectory() as scratch:
        address = str(Path(scratch, "socket"))
        for name in ("databuild", "evolve"):
            client = shlex.join([sys.executable, "-IS", str(_HERE / "client.py"), address, name])
            Path(scratch, name).write_text(f'#!/bin/sh\nexec {client} "$@"\n')
            Path(scratch, name).chmod(0o755)
        with on_every_core():
            server = subprocess.Popen(
                [sys.executable, "-P", _HERE / "server.py", address],
                cwd=scratch,
                env=os.environ | {"HOME": scratch},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        with server:
            assert server.stdout.readline() == b"ready\n"
            yield Programs(Path(scratch))
