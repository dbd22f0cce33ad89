"""The cache, the budget, structured replies and concurrency."""

import subprocess
import sys
import threading

import pytest
from pydantic import BaseModel

from databuild.errors import DatabuildError, UsageError
from databuild.models import Budget, BudgetExhausted, CallFailed, ReplyCache, Usage, run_all
from tests.support.server import Completion, Raw
from tests.support.thrift import on_every_core


class Verdict(BaseModel):
    relevant: bool


def ask(text):
    return [{"role": "user", "content": text}]


def test_a_stored_reply_is_never_bought_again_and_its_request_is_not_kept(server, connect):
    connect().complete(ask("a private question"))
    later = connect(budget=Budget(max_calls=0))

    assert later.complete(ask("a private question"), temperature=0.0).cached
    assert later.budget.usage == {"task": Usage(cached=1)}
    assert len(server.requests) == 1
    assert b"private" not in later.cache.path.read_bytes()


def test_everything_that_can_change_a_reply_changes_its_key(server, connect):
    connect().complete(ask("hi"))
    assert connect().is_cached(ask("hi"))
    for change in ({"temperature": 1}, {"max_tokens": 5}, {"seed": 1}, {"salt": "x"}, {"schema": {}}):
        assert not connect().is_cached(ask("hi"), **change)
    assert not connect("other").is_cached(ask("hi"))
    assert not connect(base_url=f"{server.url}/beta").is_cached(ask("hi"))


def test_forgetting_a_row_erases_the_bytes_of_every_reply_it_used(server, connect):
    server.script = lambda request: f"about {request.user} " * 2000
    client = connect()
    client.complete(ask("zebras"), about=["first"])
    client.complete(ask("zebras"), about=["second"])
    client.complete(ask("otters"), about=["third"])

    assert client.cache.forget(["second", "unknown"]) == 1
    assert not any(b"zebras" in path.read_bytes() for path in client.cache.path.parent.iterdir())
    assert client.is_cached(ask("otters"))


def test_processes_share_the_cache(workspace):
    program = (
        "import sys; from databuild.models.cache import *\n"
        "for n in range(20): ReplyCache(Workspace.at()).put(f'{sys.argv[1]}{n}', str(n))"
    )
    with on_every_core():
        writers = [subprocess.Popen([sys.executable, "-c", program, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert all(ReplyCache(workspace).get(f"{name}{n}") == str(n) for name in "ab" for n in range(20))


def test_a_damaged_cache_says_what_to_do(workspace):
    workspace.private_file("replies.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(DatabuildError, match="Delete it"):
        ReplyCache(workspace).get("key")


def test_the_cap_holds_under_concurrency_and_paid_replies_are_kept(server, connect):
    client = connect(budget=Budget(max_calls=5))
    with pytest.raises(BudgetExhausted) as stop:
        run_all(lambda n: client.complete(ask(str(n))), range(40), concurrency=16)

    assert stop.value.reason == "calls"
    assert len(server.requests) == sum(client.is_cached(ask(str(n))) for n in range(40)) == 5


def test_reserved_calls_come_back():
    budget = Budget(3)
    with budget.reserve(2):
        budget.charge("task")
        with pytest.raises(BudgetExhausted):
            budget.charge("judge")
    assert budget.remaining == 2


def test_a_cost_limit_stops_calls_and_needs_prices(server, connect):
    client = connect(budget=Budget(max_cost=1.5), input_price=0, output_price=1e6)
    with pytest.raises(BudgetExhausted) as stop:
        run_all(lambda n: client.complete(ask(str(n))), range(9), concurrency=1)
    assert (stop.value.reason, client.budget.cost) == ("cost", 2)

    with pytest.raises(UsageError, match="input_price"):
        connect(budget=Budget(max_cost=1), base_url="https://models.invalid")


def test_a_journal_goes_on_counting_past_a_torn_line(tmp_path):
    journal = tmp_path / "budget.jsonl"
    first = Budget(3, journal=journal)
    first.charge("task")
    first.record("task", 10, 2, 0.5)
    journal.write_bytes(journal.read_bytes() + b'\n{"role":"ta')
    Budget(3, journal=journal).charge("task")

    resumed = Budget(3, journal=journal)
    assert (resumed.remaining, resumed.usage) == (1, {"task": Usage(2, 0, 10, 2, 0.5)})


@pytest.mark.parametrize(
    "reply",
    ['{"relevant": "false"}', '```json\n{"relevant": false,}\n```', 'See [note] {x}: {"relevant": false}.'],
)
def test_a_structured_reply_is_found_and_false_stays_false(server, connect, reply):
    server.script = lambda request: reply
    assert connect().structured(ask("hi"), Verdict).relevant is False


def test_an_invalid_reply_is_corrected_within_one_call(server, connect):
    replies = [Completion('{"rele', "length"), {"relevant": "perhaps"}, {"relevant": True}]
    server.script = lambda request: replies.pop(0)
    client = connect()

    assert client.structured(ask("hi"), Verdict, max_tokens=50).relevant
    assert server.requests[1].body["max_tokens"] == 100
    assert "relevant: Input should be a valid boolean" in server.requests[2].user
    assert client.budget.calls == 1
    assert client.is_cached(ask("hi"), Verdict, max_tokens=50)


def test_a_reply_that_stays_invalid_fails_and_is_not_stored(server, connect):
    server.script = lambda request: '{"outer": {"relevant": true}, "cut'
    with pytest.raises(CallFailed, match="3 attempts"):
        connect().structured(ask("hi"), Verdict)
    assert not connect().is_cached(ask("hi"), Verdict)


def test_calls_really_overlap_and_come_back_in_order(server, connect):
    together = threading.Barrier(16, timeout=60)

    def script(request):
        together.wait()
        return Raw(400, "no") if request.user == "3" else request.user

    server.script, client, done = script, connect(), []
    results = run_all(
        lambda n: client.complete(ask(str(n))).text, range(16), concurrency=16, on_done=done.append
    )

    assert isinstance(results.pop(3), CallFailed)
    assert results == [str(n) for n in range(16) if n != 3]
    assert done == list(range(1, 17))


def test_the_same_request_from_many_threads_is_bought_once(server, connect):
    client = connect()
    run_all(lambda _: client.complete(ask("hi")), range(8), concurrency=8)
    assert len(server.requests) == 1


def test_ctrl_c_starts_nothing_new_and_keeps_what_is_in_flight(server, connect):
    client, interrupted = connect(), threading.Event()
    server.script = lambda request: "ok" if request.user == "0" or interrupted.wait(60) else "late"

    def interrupt(done):
        interrupted.set()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_all(lambda n: client.complete(ask(str(n))), range(9), concurrency=3, on_done=interrupt)
    assert [client.is_cached(ask(str(n))) for n in range(9)] == [True] * 3 + [False] * 6


@pytest.mark.skipif(sys.platform == "win32", reason="deletes an open file")
def test_a_cache_whose_file_is_deleted_starts_a_new_one(workspace):
    cache = ReplyCache(workspace)
    cache.put("old", "1")
    cache.path.unlink()
    ReplyCache(workspace).put("theirs", "2")

    cache.put("new", "3")

    assert [ReplyCache(workspace).get(key) for key in ("old", "theirs", "new")] == [None, "2", "3"]
