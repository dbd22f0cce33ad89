"""What a tool call does, whichever agent made it: it runs commands, edits files or reads them."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from databuild.replay.messages import json_object
from evolve.scorers.trace.shell import Words, commands, program, spellings

Verb = Literal["ran", "edited", "read", "used"]

_TOOLS: dict[Verb, str] = {
    "ran": "bash shell sh powershell terminal exec execcommand shellcommand localshell localshellcall "
    "containerexec runshellcommand runterminalcmd runterminalcommand runinterminal executecommand runcommand",
    "edited": "edit multiedit write notebookedit patch applypatch create createfile writefile writetofile "
    "editfile replace strreplace searchreplace replacestringinfile multireplacestringinfile "
    "inserteditintofile delete deletefile filechange",
    "read": "read view readfile viewfile readmanyfiles notebookread",
}
_VERB_OF = {tool: verb for verb, tools in _TOOLS.items() for tool in tools.split()}
_EDITORS_THAT_ALSO_VIEW = ("strreplaceeditor", "strreplacebasededittool")

_COMMAND_KEYS = ("command", "cmd", "script")
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "target_file", "notebook_path", "paths")
_OTHER_KEYS = (
    r"description|timeout\w*|workdir|cwd|dir_path|directory|\w*[bB]ackground|justification|explanation|mode"
    r"|yield_time_ms|max_output_tokens|login|shell|tty|\w*[sS]andbox\w*|with_escalated_permissions"
    r"|prefix_rule|initial_wait|sessionId|shellId"
)
_COMMAND_LINES = re.compile(
    rf"^(?:{'|'.join(_COMMAND_KEYS)}): (.*?)(?=\n(?:{_OTHER_KEYS}): |\Z)", re.DOTALL | re.MULTILINE
)
_SHELL_ARGV = re.compile(r"\S*sh\n-[a-z]*c\n")
_PATH_LINE = re.compile(rf"^(?:{'|'.join(_PATH_KEYS)}): (.+)", re.MULTILINE)
_PATCHED = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\n]+)")
_PRINTERS = ("cat", "head", "tail", "less", "more", "bat", "nl", "sed")


@dataclass(frozen=True)
class Action:
    """One thing done. `words` holds a command's words, a file's path or a tool's name."""

    verb: Verb
    words: Words


def actions_of(tool: str, arguments: str) -> list[Action]:
    """`arguments` is JSON in a replay, and `key: value` lines in a rollout."""
    name, lines = tool_key(tool), _as_lines(arguments)
    verb = _VERB_OF.get(name)
    if name in _EDITORS_THAT_ALSO_VIEW:
        verb = "read" if re.search("^command: view$", lines, re.MULTILINE) else "edited"
    used = Action("used", (tool,))
    if verb == "ran":
        return [used, *_shell_actions(_command(name, lines))]
    if verb:
        patched = _PATCHED.findall(lines) if "patch" in name else []
        paths = patched or _PATH_LINE.findall(lines)[:1] or [lines.partition("\n")[0]]
        return [used, *(Action(verb, (path.strip(),)) for path in paths)]
    return [used]


def tool_key(tool: str) -> str:
    """A tool's name without its case, its punctuation or OpenAI's prefix."""
    return re.sub(r"[\W_]", "", tool.casefold().removeprefix("functions."))


def _as_lines(arguments: str) -> str:
    if (values := json_object(arguments)) is None:
        return arguments
    command = next((values[key] for key in _COMMAND_KEYS if key in values), None)
    if command is not None:
        values = {key: values[key] for key in _PATH_KEYS if key in values}
        values["command"] = shlex.join(map(str, command)) if isinstance(command, list) else command
    ordered = sorted(values, key=lambda key: key not in _PATH_KEYS)
    return "\n".join(f"{key}: {values[key]}" for key in ordered)


def _command(tool: str, lines: str) -> str:
    command = found[1] if (found := _COMMAND_LINES.search(lines)) else lines
    # Codex gives a command as a list, of which each item has become a line.
    if wrapped := _SHELL_ARGV.match(command):
        return command[wrapped.end() :]
    return command.replace("\n", " ") if tool.endswith("shell") and " " not in command else command


def _shell_actions(line: str) -> Iterator[Action]:
    for words, written in commands(line):
        if words:
            yield Action("ran", words)
            *_, inner = spellings(words)
            name, files = program(inner), [word for word in inner[1:] if not word.startswith("-")]
            in_place = name in ("sed", "perl") and any(
                re.match(r"-[a-z]?i|--in-place", word) for word in inner
            )
            if in_place or name in ("tee", "apply_patch"):
                written = (*written, *(_PATCHED.findall(line) or files[in_place:]))
            elif name in _PRINTERS:
                yield from (Action("read", (path,)) for path in files)
        # Output that is thrown away, or kept as a log, changes no source.
        yield from (
            Action("edited", (path,))
            for path in written
            if not path.startswith(("/dev/", "/tmp/")) and not path.endswith(".log")
        )
