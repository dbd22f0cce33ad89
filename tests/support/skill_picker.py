"""An agent with no model, which loads every installed skill whose description fits the task."""

import re

from databuild.target import load_target
from evolve.runners.agent import AgentOutput, Invocation


def picks(description, task):
    """Whether they share a long word, or the description asks to be used for everything."""
    offered, asked = (set(re.findall(r"[a-z]{8,}", text.lower())) for text in (description, task))
    return bool(offered & asked) or "everything" in offered


class SkillPicker:
    name, program, inherits, destination, concurrency = "skill picker", ("echo",), (), None, 1

    def __init__(self, setup):
        pass

    def launch(self, stage, prompt, task):
        assert stage.is_trigger
        stage.install_skill(stage.work / "skills", prompt)
        return Invocation(["echo", task])

    def read(self, stage, finished):
        task = finished.stdout
        skills = map(load_target, sorted(stage.work.glob("skills/*/SKILL.md")))
        loaded = tuple(
            one.name for one in skills if "BROKEN" not in one.text and picks(one.description, task)
        )
        if "CRASH" in task:
            return AgentOutput()
        return (
            AgentOutput(fault="endless", skills=loaded)
            if "ENDLESS" in task
            else AgentOutput("Done.", skills=loaded)
        )
