"""Forks a program for each client, until its standard input closes. Usage: server.py SOCKET"""

import gc
import marshal
import os
import select
import socket
import socketserver
import sys
import traceback
from importlib import import_module
from importlib.metadata import entry_points

from databuild.privacy import lexicon

_SLOW_TO_IMPORT = (
    "databuild.models.backends.http.connection",
    "databuild.sources.golden.add",
    "databuild.sources.mining.tasks",
    "evolve.evaluation",
    "evolve.optimization",
    "evolve.report",
    "evolve.search.engine",
    "httpcore2",
)


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    pass


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        """Tell the client the program's process id, and then how it ended."""
        streams = socket.recv_fds(self.request, 1, 3)[1]
        words, environment, folder = marshal.load(self.request.makefile("rb"))
        if not (program := os.fork()):
            os._exit(_run(words, environment, folder, streams))
        self.request.sendall(b"%d\n" % program)
        self.request.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(program, 0)[1]))


def _run(words, environment, folder, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    # The server's own objects remember what kind of file each stream was.
    sys.stdin, sys.stdout, sys.stderr = (os.fdopen(n, mode, closefd=False) for n, mode in enumerate("rww"))
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv = words
    try:
        _APPS[words[0]](prog_name=words[0])
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


if __name__ == "__main__":
    _APPS = {name: entry_points(group="console_scripts")[name].load() for name in ("databuild", "evolve")}
    for module in _SLOW_TO_IMPORT:
        import_module(module)
    lexicon.names()  # which takes as long as the imports of a short command
    gc.freeze()
    with _Server(sys.argv[1], _Handler) as server:
        print("ready", flush=True)
        while 0 not in select.select([0, server], [], [])[0]:
            server.handle_request()
            server.collect_children()
