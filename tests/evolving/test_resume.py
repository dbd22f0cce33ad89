import json
import subprocess
import threading

import pytest

from tests.support import world
from tests.support.server import Raw
from tests.support.world import RUN


def one_topic_at_a_time(request):
    return world.edit(world.reflect(request)["new"].split(".")[0] + ".")


def killed_run(programs, server, workspace, at_request):
    """Start the real program, and kill it while its request number `at_request` is in flight."""
    (workspace.root / "databuild.toml").write_text("[models.default]\nconcurrency = 1\n")
    script, reached, dead = world.model(reflect=one_topic_at_a_time), threading.Event(), threading.Event()

    def until_killed(request):
        if len(server.requests) == at_request:
            reached.set()
            dead.wait(60)
        return script(request)

    server.script = until_killed
    with programs.start("evolve", *RUN, stderr=subprocess.DEVNULL) as process:
        in_time = reached.wait(120)
        process.kill()
    dead.set()
    assert in_time
    return next((workspace.reports / "default").iterdir()).name


@pytest.mark.parametrize("at_request", [5, 35, 90, 150])
def test_a_killed_run_resumes_and_repeats_no_finished_call(
    evolve, workspace, version, server, programs, at_request
):
    run = killed_run(programs, server, workspace, at_request)
    assert evolve.json("history")["runs"][0]["verdict"] == "unfinished"

    result = evolve.json("run", "--resume", run)

    bodies = [json.dumps(request.body) for request in server.requests]
    del bodies[at_request - 1]
    assert len(bodies) - len(set(bodies)) == 6 + 3, "only the samples for noise and drift are sent twice"
    assert (result["verdict"], result["holdout"]["after"]) == ("promoted", 1)
    assert result["calls"] == len(server.requests)
    calls = [line["calls"] for line in world.history(workspace, result)]
    assert calls == sorted(set(calls))
    assert len(world.openings(workspace)) == 1


def test_resuming_refuses_changed_inputs(evolve, workspace, version, server, programs):
    run = killed_run(programs, server, workspace, 40)
    sent = len(server.requests)

    assert "the option seed" in evolve("run", "--resume", run, "--seed", 9, status=3).stderr
    assert "the task model" in evolve("run", "--resume", run, "--model", "other", status=3).stderr
    (workspace.root / "prompt.md").write_text("Something else.")
    assert "the prompt file" in evolve("run", "--resume", run, status=3).stderr
    assert len(server.requests) == sent

    (workspace.root / "prompt.md").write_bytes(world.PROMPT.encode())
    evolve(*RUN, "--resume", run)
    assert "has finished" in evolve("run", "--resume", run, status=3).stderr


def test_a_full_disk_at_any_write_leaves_a_run_that_can_be_finished(
    evolve, workspace, version, server, monkeypatch
):
    from pathlib import Path

    replace, failed = Path.replace, set()

    def full_once_for_each_file(draft, path):
        if "default" in path.parts and "datasets" not in path.parts and path.name not in failed:
            failed.add(path.name)
            raise OSError(28, "No space left on device")
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", full_once_for_each_file)
    for _ in range(12):
        runs = evolve.json("history")["runs"]
        attempt = evolve(*RUN, *(("--resume", runs[0]["run"]) if runs else ()), status=None)
        if attempt.exit_code == 0:
            break
        assert "No space left" in attempt.stderr

    assert {"history.jsonl", "findings.json", "champion.json", "result.json"} <= failed
    assert [(run["verdict"], run["champion"]) for run in evolve.json("history")["runs"]] == [
        ("promoted", "waiting")
    ]
    assert len(world.openings(workspace)) == 1


def test_of_two_runs_at_once_only_one_opens_the_holdout(workspace, version, server, programs):
    both_started, script, first_requests = threading.Barrier(2), world.model(), set()

    def together(request):
        if world.role(request) == "reflect" and request.model not in first_requests:
            first_requests.add(request.model)
            both_started.wait(120)
        return script(request)

    server.script = together
    commands = [["evolve", *RUN, "--json", "--model", name] for name in ("one", "two")]
    processes = [
        programs.start(*words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for words in commands
    ]
    results = [json.loads(process.communicate()[0]) for process in processes]

    assert sorted(result["verdict"] for result in results) == ["inconclusive", "promoted"]
    assert len(world.openings(workspace)) == 1


def out_of_credit_on(rows):
    def task(request):
        refused = any(world.marker(row) in request.user for row in rows)
        return Raw(402, {"error": {"message": "no credit"}}) if refused else world.answer_task(request)

    return world.model(task=task)


def test_a_run_that_stops_on_the_holdout_is_named_as_the_way_on(evolve, version, server):
    server.script = out_of_credit_on(version.holdout)
    error = evolve(*RUN, status=1).stderr.partition("Error:")[2]
    [run] = evolve.json("history")["runs"]

    assert f"evolve run --resume {run['run']}" in error
    assert f"evolve run --resume {run['run']}" in evolve(*RUN, status=3).stderr


def test_a_cap_given_on_resuming_holds_from_then_on_even_if_it_is_the_default(evolve, version, server):
    server.script = out_of_credit_on(version.val)
    evolve(*RUN, "--max-calls", 3000, status=1)
    [run] = evolve.json("history")["runs"]
    evolve("run", "--resume", run["run"], "--max-calls", 1500, status=1)
    server.script = world.model()

    assert evolve.json("run", "--resume", run["run"])["options"]["max_calls"] == 1500
