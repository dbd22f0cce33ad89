"""Nothing raw leaves or lands: private values in every field of every store, from import to verdict."""

import json
import os
import random
import re
import string
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

from databuild.privacy import Anonymizer
from databuild.privacy.anonymizer import Cleaned
from databuild.store import open_dataset
from importers import read_turns
from importers.registry import STORES
from tests.support import history as h
from tests.support import world
from tests.support.agent_history import WRITERS, Work

MAX_CHARS = 900
FRAGMENT = 10
RULE = "Name the failing service."
IMPORT = ("import", "--sources", "all", "--skill", "SKILL.md", "--max-chars", MAX_CHARS)


class Planter:
    """Makes a fresh value each time, so that a leak names the field that it came from."""

    def __init__(self):
        self._dice = random.Random(0)
        self._thirds = list(range(100, 250))
        self.fields = {}
        """Each value, with where it was put."""

    def _made(self, field, length, alphabet=string.ascii_lowercase, prefix=""):
        value = prefix + "".join(self._dice.choices(alphabet, k=length))
        self.fields[value] = field
        return value

    def token(self, field):
        return "ghp" + "_" + self._made(field, 36, string.ascii_letters + string.digits)

    def prose(self, field, words=20):
        """For text that is passed on, where the anonymizer must find the values."""
        password = self._made(field, 14, string.ascii_letters + string.digits)
        phone = self._made(field, 8, string.digits, prefix="138")
        # Every fragment holds the third number, which no two addresses share.
        address = f"81.{self._dice.randint(100, 250)}.{self._thirds.pop()}.{self._dice.randint(100, 250)}"
        self.fields[address] = field
        return (
            f"{self.filler(words)} deploy with {self.token(field)} {self.filler(4)} DB_PASSWORD={password} "
            f"{self.filler(4)} 发给{self._made(field, 12)}@fastmail.com，电话{phone} {self.filler(4)} "
            f"ssh {address} cat /home/{self._made(field, 12)}/app.log"
        )

    def name(self, field):
        """For what is never passed on. It opens with a code name that no detector could know."""
        return f"{self._made(field, 12)}-{self.token(field)}-{self._made(field, 12)}@fastmail.com"

    def filler(self, words):
        return " ".join("".join(self._dice.choices(string.ascii_lowercase, k=6)) for _ in range(words))

    def found_in(self, text):
        """The fields of which `text` holds a value, or a fragment of one, in any case."""
        words = set(re.findall(rf"[a-z0-9.]{{{FRAGMENT},}}", text.lower()))
        pieces = {word[at : at + FRAGMENT] for word in words for at in range(len(word))}
        return {
            field
            for value, field in self.fields.items()
            if any(value[at : at + FRAGMENT].lower() in pieces for at in range(len(value) - FRAGMENT + 1))
        }


def plant_claude(home, prose, name, token):
    transcript = h.claude_session(
        home,
        name("session id"),
        {"type": "ai-title", "aiTitle": name("title")},
        {"type": "summary", "summary": name("summary")},
        h.claude_user(
            f"<ide_selection>{name('selection')}</ide_selection>{prose('prompt')}",
            uuid=name("record id"),
            gitBranch=name("branch"),
            forkedFrom={"sessionId": name("parent session")},
        ),
        h.claude_assistant({"type": "thinking", "thinking": name("thinking")}, prose("reply")),
        h.claude_assistant(h.tool_use("terminal", command=prose("tool call", 0))),
        h.claude_user([h.tool_result(name("tool result"))], toolUseResult=name("tool details")),
        h.claude_skill(token("skill")),  # an argument of a tool call, which is passed on
        h.claude_user(name("skill body"), isMeta=True),
        h.claude_user([h.tool_result(f"the user said:\n{prose('refusal', 0)}", is_error=True)]),
        h.claude_queued(prose("queued prompt")),
        h.claude_command(name("command"), prose("command arguments")),
        f'{{"type":"user","message":{{"content":"{name("bad line")}\n'.encode(),
        # If it were cut first, half of the token would be left, and no longer look like one.
        f"deploy {'it again and ' * 100}"[: MAX_CHARS - 30] + f" {token('prompt at the cut')} and so on" * 2,
        project=f"/work/{name('folder')}",
    )
    h.write_lines(transcript.with_name("agent-1.jsonl"), h.claude_records("a", name("subagent")))
    h.write_lines(home / ".claude/paste-cache/ab12.txt", [prose("cached paste").encode()])
    pastes = [{"content": prose("inline paste")}, {"contentHash": "ab12"}]
    h.claude_recall(
        home,
        prose("recalled prompt"),
        *({"display": "[Pasted text #1] why?", "pastedContents": {"1": paste}} for paste in pastes),
        session=name("session id"),
        project=f"/work/{name('folder')}",
    )


def plant_copilot(home, prose, name):
    def where():
        return {"project": f"/work/{name('folder')}"}

    def events(store):
        call = {"name": "bash", "arguments": {"command": prose("tool call", 0)}}
        return (
            h.event("session.resume", context={"branch": name("branch"), "repository": name("repository")}),
            h.event("user.message", content=prose(f"{store} prompt"), transformedContent=name("wrapped")),
            h.event("skill.invoked", name=name("skill"), path=name("skill path")),
            h.event("assistant.message", content=prose(f"{store} reply"), toolRequests=[call]),
            h.event("tool.execution_complete", result=name("tool result")),
            h.event("session.task_complete", summary=prose(f"{store} closing summary", 0)),
        )

    log = h.copilot_session(home, name("session id"), *events("cli"), project=None)
    log.with_name("workspace.yaml").write_text(f"cwd: /work/{name('folder')}\nsummary: {name('title')}\n")
    h.copilot_session(home, name("session id"), *events("flat cli"), flat=True, **where())
    h.vscode_transcript(home, name("session id"), *events("transcript"), workspace=name("storage"), **where())
    h.copilot_legacy_session(home, name("session id"), *chat("old cli", prose, name))
    for store in ("vscode", "vscode log"):
        parts = (
            {"kind": "inlineReference", "inlineReference": {"path": f"/{name('referenced folder')}/a.py"}},
            {"kind": "toolInvocationSerialized", "toolId": "run", "invocationMessage": prose("tool call", 0)},
            prose(f"{store} reply"),
        )
        asked = h.request(prose(f"{store} prompt"), *parts, requestId=name("record id"))
        h.vscode_session(home, name("session id"), asked, log="log" in store, workspace=store, **where())
    h.vscode_session(home, "cut-off", "?").write_text(f'{{"requests": ["{name("bad file")}')


def plant_hermes(home, prose, name):
    def columns():
        return {"git_repo_root": name("repository"), "model_config": {"base_url": name("model settings")}}

    invoked = (
        f'[IMPORTANT: The user has invoked the "{name("skill")}" skill.]\n\n{name("skill body")}\n\n'
        f"alongside the skill invocation: {prose('skill arguments')}"
        f"\n\n--- Attached Context ---\n{name('attachment')}"
    )
    steer = f"[OUT-OF-BAND USER MESSAGE]\n{prose('steering')}\n[/OUT-OF-BAND USER MESSAGE]"
    h.hermes_session(
        home,
        name("session id"),
        *chat("database", prose, name),
        h.message("user", invoked, api_content=name("wrapped")),
        h.message("tool", f"{name('tool result')}\n\n{steer}"),
        h.message("user", name("undone prompt"), active=0),
        h.message("user", f"[CONTEXT SUMMARY]: {name('summary')}"),
        project=f"/work/{name('folder')}",
        **columns(),
    )
    shared = f"[{name('sender')[:70]}] {prose('shared chat prompt')}"
    h.hermes_session(home, name("session id"), shared, source="discord", root=".hermes/profiles/team")
    h.hermes_snapshot(home, name("session id"), *chat("snapshot", prose, name))
    gateway = [{"role": "session_meta", "model": name("model settings")}, *chat("gateway", prose, name)]
    h.write_lines(home / f".hermes/sessions/{name('session id')}.jsonl", gateway)
    export = h.hermes_exported(name("session id"), *chat("export", prose, name), title=name("title"))
    h.write_lines(home / f".hermes/{name('file name')}.jsonl", [export | columns()])


def chat(store, prose, name):
    return (
        h.message("user", [h.text_block(prose(f"{store} prompt"))]),
        h.tool_call("terminal", command=prose("tool call", 0)),
        h.tool_call("skill_view", name=prose("tool call", 0)),
        h.message("tool", name("tool result")),
        h.message("assistant", prose(f"{store} reply")),
    )


def model(request):
    """Plays every role, and repeats what it is shown, so that what was sent also reaches the files."""
    if request.system.startswith("You turn messages"):
        record = json.loads(request.user)
        rubric = f"Says which service fails. Unlike: {record['old_reply']} {record['next_message']}"
        return {"relevant": True, "standalone": True, "expected_behavior": rubric}
    return world.model(
        task=lambda request: f"{request.system} {request.user}",
        reflect=lambda request: world.edit(RULE),
        judge=lambda request: grade(json.loads(request.user)["reply"]),
    )(request)


def grade(reply):
    scores = dict.fromkeys(("correctness", "procedure", "conciseness"), float(RULE in reply))
    return scores | {"passed": RULE in reply, "feedback": reply}


@pytest.fixture
def planted(home, workspace, server):
    planter = Planter()
    plant_claude(home, planter.prose, planter.name, planter.token)
    plant_copilot(home, planter.prose, planter.name)
    plant_hermes(home, planter.prose, planter.name)
    for store, write in WRITERS.items():
        said = {"reply": planter.prose(f"{store} reply"), "tool": "shell"}
        done = {
            "command": planter.token(f"{store} tool call"),
            "result": planter.token(f"{store} tool result"),
        }
        write(home, f"s-{store}", [Work(planter.prose(f"{store} prompt"), **said, **done)])
    (workspace.root / "SKILL.md").write_text(
        f"---\nname: deploy\ndescription: Deploy as {planter.token('skill description')}\n---\n"
        f"Log in with {planter.token('skill text')} and read the log.\n"
    )
    server.script = model
    return planter


def passed_on(planted):
    """The fields that are a turn's own words, its reply or the words after it."""
    said = (f"{turn.text}\n{turn.reply}\n{turn.after}" for turn in read_turns())
    return planted.found_in("\n".join(said))


def received(server):
    """All of every request but the header that is meant to hold the key."""
    return "\n".join(f"{r.path} {r.headers | {'authorization': ''}} {r.body}" for r in server.requests)


def written_since(start, folders):
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    fresh = [path for path in files if path.stat().st_mtime_ns > start and path.suffix != ".gguf"]
    return {path: f"{path}\n{path.read_bytes().decode(errors='replace')}" for path in fresh}


def test_no_planted_value_is_sent_stored_or_printed(
    planted, databuild, evolve, server, home, workspace, tmp_path, monkeypatch
):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    monkeypatch.setenv("LLM_API_KEY", key := planted.token("the key"))
    start = time.time_ns()

    results = [
        databuild(*IMPORT, "--dry-run"),
        databuild(*IMPORT, "--no-llm", "--max-examples", 5),
        databuild(*IMPORT),
        databuild(*IMPORT, "--json"),
        databuild("split", "--ratios", "25/25/50"),
        databuild("report"),
        evolve("run", "SKILL.md", "--max-iterations", 1, "--perturbations", 0),
        *(databuild("export", "--holdout", "--format", form) for form in ("jsonl", "csv")),
    ]

    files = written_since(start, (home, tmp_path, os.environ["XDG_CACHE_HOME"]))
    assert planted.found_in(received(server)) == set()
    assert {path: fields for path, text in files.items() if (fields := planted.found_in(text))} == {}
    assert planted.found_in("\n".join(result.output for result in results)) == set()

    # None of that would show anything if the turns had been dropped on the way.
    turns, pool = list(read_turns()), open_dataset(workspace, "deploy").pool()
    assert {turn.store for turn in turns} == {store.name for store in STORES if store.source != "entire"}
    assert {row.id for row in pool} == {turn.id for turn in turns}
    assert all("deploy" in row.task_input and "<" in row.task_input for row in pool)
    assert {world.role(request) for request in server.requests} == {"task", "judge", "reflect"}
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {key}"}
    assert world.openings(workspace, "deploy")
    names = {path.name for path in files}
    assert names >= {"pool.jsonl", "replies.sqlite", "holdout.csv", "best.md", "report.html", "history.jsonl"}


def test_without_the_anonymizer_the_same_search_finds_them(planted, databuild, server, tmp_path, monkeypatch):
    monkeypatch.setattr(Anonymizer, "_clean", lambda self, texts, *_: Cleaned(tuple(texts), Counter()))
    start, fields = time.time_ns(), passed_on(planted)

    printed = databuild(*IMPORT, "--dry-run").output
    databuild(*IMPORT)

    calls = {field for field in planted.fields.values() if field.endswith("tool call")}
    calls.add("skill")  # the argument of the call that loads one
    kinds = ("prompt", "reply", "paste", "arguments", "closing summary", "refusal", "steering", "at the cut")
    assert fields == {field for field in planted.fields.values() if field.endswith(kinds)} - {"undone prompt"}
    assert planted.found_in(received(server)) == fields | calls | {"skill description", "skill text"}
    assert planted.found_in("\n".join(written_since(start, [tmp_path]).values())) == fields
    assert "skill text" in planted.found_in(printed)
