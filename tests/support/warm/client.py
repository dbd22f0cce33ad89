"""Stands for a program that the server forks. Usage: client.py SOCKET PROGRAM [ARGUMENT]..."""

import marshal
import os
import signal
import socket
import sys

with socket.socket(socket.AF_UNIX) as server:
    server.connect(sys.argv[1])
    socket.send_fds(server, [b"!"], [0, 1, 2])
    server.sendall(marshal.dumps((sys.argv[2:], dict(os.environ), os.getcwd())))  # noqa: PTH109
    answers = server.makefile()
    fork = int(answers.readline())
    signal.signal(signal.SIGTERM, lambda *_: os.kill(fork, signal.SIGKILL))
    status = int(answers.readline())
sys.exit(status if status >= 0 else 128 - status)
