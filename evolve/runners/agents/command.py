"""Any program as the agent: the task on standard input, the reply on standard output."""

import re

from databuild.errors import DatabuildError
from databuild.processes import MAX_OUTPUT_BYTES, Finished
from databuild.settings import SETTINGS_FILE, Endpoint
from evolve.runners.agent import AgentOutput, AgentSetup, Invocation, as_text, events
from evolve.runners.rollout import ToolCall
from evolve.runners.stage import Stage

_TRACE_FILE = "trace.jsonl"


class Command:
    """The runner `command`."""

    inherits: tuple[str, ...] = ("LLM_*",)

    def __init__(self, setup: AgentSetup) -> None:
        settings = setup.settings
        if not (settings.command and settings.allow_writes):
            raise DatabuildError(
                "The command runner needs a program, and can't keep it read-only, while a task may be "
                "destructive. To accept that, pass --agent-command and --allow-writes, or set command and "
                f"allow_writes = true under [targets.NAME.agent] in {SETTINGS_FILE}."
            )
        self._setup = setup
        self.program = setup.program(settings.command)
        self.name = f"command, {settings.model}" if settings.model else "command"
        self.destination: Endpoint | None = None
        self.concurrency = settings.concurrency

    def launch(self, stage: Stage, prompt: str, task: str) -> Invocation:
        if self._setup.target.is_skill:
            installed = stage.install_skill(stage.work / ".agents" / "skills", prompt)
        else:
            installed = stage.write(stage.root / "prompt.md", prompt)
        paths = {
            "prompt_file": str(installed),
            "task_file": str(stage.write(stage.root / "task.txt", task)),
            "trace_file": str(stage.write(stage.root / _TRACE_FILE, "")),
        }
        slot = re.compile(rf"\{{({'|'.join(paths)})\}}")
        argv = [slot.sub(lambda found: paths[found[1]], word) for word in self.program]
        return Invocation(argv, task, {f"EVOLVE_{name.upper()}": path for name, path in paths.items()})

    def read(self, stage: Stage, finished: Finished) -> AgentOutput:
        written = stage.read(stage.root / _TRACE_FILE)
        records = list(events(written))
        trace = tuple(
            ToolCall(*(as_text(event.get(key)) for key in ("name", "arguments", "result")))
            for event in records
        )
        loads = (as_text(event.get("skill")) for event in records)
        return AgentOutput(
            reply=finished.stdout.strip() if finished.status == 0 else None,
            trace=trace,
            fault="endless" if len(written.encode()) > MAX_OUTPUT_BYTES else "",
            answered=bool(trace or finished.stdout.strip()),
            skills=tuple(dict.fromkeys(filter(None, loads))),
        )
