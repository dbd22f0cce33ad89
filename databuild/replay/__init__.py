"""What a row needs beside its task to be run again: the conversation, the agent's steps and the commit."""

from databuild.replay.fitting import DEFAULT_REPLAY_CHARS, fit
from databuild.replay.messages import Message, calls_of, declare_tools, render
from databuild.replay.replay import NEEDS, Need, Replay, needs_of

__all__ = [
    "DEFAULT_REPLAY_CHARS",
    "NEEDS",
    "Message",
    "Need",
    "Replay",
    "calls_of",
    "declare_tools",
    "fit",
    "needs_of",
    "render",
]
