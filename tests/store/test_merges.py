"""Two people work on one dataset, and the merge keeps the work of both."""

import json
import os
import random
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from databuild.errors import Refused
from databuild.files import write_record
from databuild.privacy import Anonymizer
from databuild.review import Decision, decide
from databuild.store import open_dataset
from databuild.store.forget.erase import forget
from databuild.store.ledger import record as ledger
from databuild.store.merging.repair import repair
from tests.support import world
from tests.support.clones import Clone
from tests.support.pools import files, frozen, ids, put, row, rows, search, task
from tests.support.replays import replay


def review(clone, row_id, verdict="", **edits):
    shown = next(each for each in clone.dataset.pool() if each.id == row_id)
    return decide(clone.dataset, shown, Decision(verdict, edits), Anonymizer()).row


def pool(clone):
    return {each.id: each for each in clone.dataset.pool()}


def unmarked(joined):
    """Without the record of the copies that it replaced."""
    assert joined.provenance["revises"]
    return replace(joined, provenance={})


def never(question):
    raise AssertionError(f"asked about {question.subject}")


def without_union(clone):
    """As in a dataset that was committed by the first release, or a host that ignores merge drivers."""
    (clone.root / ".git/info").mkdir(exist_ok=True)
    (clone.root / ".git/info/attributes").write_text("*.jsonl merge=text\n")


@pytest.fixture
def clones(workspace, tmp_path):
    ours = Clone.start(workspace.root)
    frozen(ours, rows(0, 12))
    return ours, ours.fork(tmp_path / "theirs")


def test_adding_and_reviewing_merge_cleanly(clones, databuild):
    ours, theirs = clones
    put(ours, rows(20, 40))
    put(theirs, rows(40, 60))
    reviews = [review(ours, "r2", "accept"), review(theirs, "r3", expected_behavior="new")]

    assert ours.pull(theirs)

    assert pool(ours).keys() == ids([*rows(0, 12), *rows(20, 60)])
    assert [pool(ours)[each.id] for each in reviews] == reviews
    databuild("split")
    assert databuild.json("audit")["passed"]


@pytest.mark.parametrize(
    "how", ["merge", "rebase", "no union", "markers committed", "no git", "ours restored"]
)
def test_two_versions_of_one_number_are_both_kept(clones, databuild, how):
    ours, theirs = clones
    made = [frozen(ours, rows(20, 40)), frozen(theirs, rows(40, 60))]
    before = [files(version.folder) for version in made]
    ledger.open_holdout(made[1], run="their-run", purpose="run")
    reviews = [review(ours, "r2", "accept"), review(theirs, "r2", category="billing")]
    if how != "merge":
        without_union(ours)

    assert not ours.pull(theirs, "--rebase" if how == "rebase" else "--no-rebase")
    for command in (["split"], ["show"], ["audit"], ["export"], ["diff"], ["list"], ["forget", "r0"]):
        assert "databuild repair" in databuild(*command, status=1).stderr
    if how == "markers committed":
        ours.commit()
    elif how == "no git":
        shutil.rmtree(ours.root / ".git")
    elif how == "ours restored":
        ours.git("checkout", "--ours", "datasets")
    printed = databuild.json("repair")

    (repaired,) = printed["datasets"]
    assert (repaired["rows"], repaired["renumbered"], printed["kept"]) == (52, {"v2": "v3"}, {})
    assert unmarked(pool(ours)["r2"]) == reviews[1]
    found = [ours.dataset.version_with(version.digest) for version in made]
    assert [version.number for version in found] == ([3, 2] if how == "rebase" else [2, 3])
    assert [files(version.folder) for version in found] == before
    assert [use.run for use in ledger.earlier_uses(found[1])] == ["their-run"]
    if how not in ("no git", "markers committed"):
        assert ours.git("diff", "--name-only").stdout == b""
        ours.git("rebase" if how == "rebase" else "merge", "--continue")
    assert "Nothing needs repair" in databuild("repair").stdout
    assert databuild.json("split")["version"] == "tasks@v4"
    assert databuild.json("audit")["passed"]


def test_the_published_numbers_stay_and_the_others_keep_their_order(clones):
    published, mine = clones
    theirs = frozen(published, rows(20, 24))
    own = [frozen(mine, rows(30, 34)), frozen(mine, rows(34, 38))]
    published.commit()
    mine.commit()
    mine.git("pull", "--no-rebase", check=False)

    repair(mine, never)

    assert [mine.dataset.version_with(each.digest).number for each in (theirs, *own)] == [2, 4, 5]
    assert mine.dataset.version_numbers() == [1, 2, 4, 5]


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_edits_to_different_fields_are_joined_without_a_question(clones, databuild, how):
    ours, theirs = clones
    review(ours, "r2", category="billing")
    review(theirs, "r2", expected_behavior="new")
    assert ours.pull(theirs, how)
    assert "databuild repair" in databuild("split", status=1).stderr

    databuild("repair")

    assert unmarked(pool(ours)["r2"]) == row(
        2, session="s1", category="billing", expected_behavior="new", review="edited"
    )


@pytest.mark.parametrize("edit", [{"verdict": "reject"}, {"expected_behavior": "new"}])
def test_a_second_review_stands_however_many_merges_come_before_repair(clones, edit):
    ours, theirs = clones
    ids = [each.id for each in ours.dataset.pool()]
    for row_id in ids:
        review(ours, row_id, "accept")
    theirs.pull(ours)
    put(theirs, rows(40, 60))
    reviews = [review(ours, row_id, **edit) for row_id in ids]
    assert ours.pull(theirs)
    assert theirs.pull(ours)
    for clone, name in zip(clones, "ab", strict=True):
        (clone.root / name).write_text("Notes\n")
    assert ours.pull(theirs)
    assert len(ours.dataset.folder.joinpath("pool.jsonl").read_text().splitlines()) > 32

    assert [pool(ours)[row_id] for row_id in ids] == reviews
    repair(ours, never)
    assert [pool(ours)[row_id] for row_id in ids] == reviews


@pytest.mark.parametrize("where", ["ours", "theirs, after another rebase"])
def test_an_edit_back_to_the_default_stands_after_a_rebase(clones, where):
    ours, theirs = clones
    ids = [each.id for each in ours.dataset.pool()]
    for row_id in ids:
        review(ours, row_id, difficulty="hard")
    theirs.pull(ours, "--rebase")
    put(theirs, rows(40, 60))
    reviews = [review(ours, row_id, difficulty="medium") for row_id in ids]
    assert theirs.pull(ours, "--rebase")
    if where == "ours":
        ours.git("pull", "--ff-only", theirs.root, "main")
    else:
        assert theirs.pull(ours, "--rebase")
        ours = theirs
    assert len(ours.dataset.folder.joinpath("pool.jsonl").read_text().splitlines()) > 32

    assert [pool(ours)[row_id] for row_id in ids] == reviews
    repair(ours, never)
    assert [pool(ours)[row_id] for row_id in ids] == reviews


def test_it_asks_where_git_can_no_longer_tell_who_changed_a_field(clones):
    ours, theirs = clones
    review(ours, "r2", difficulty="hard")
    theirs.pull(ours, "--rebase")
    review(ours, "r2", category="billing")
    review(theirs, "r2", difficulty="medium")
    assert theirs.pull(ours, "--rebase")
    ours.git("pull", "--ff-only", theirs.root, "main")
    asked = []

    repair(ours, lambda question: asked.append(question.subject) or "theirs")

    assert "tasks, row r2, difficulty" in asked


def test_the_rows_of_both_versions_keep_their_sides_in_the_next_split(clones):
    ours, theirs = clones
    versions = frozen(ours, rows(20, 50)), frozen(theirs, rows(50, 80))
    before = {**versions[0].sides, **versions[1].sides}
    ours.pull(theirs)
    repair(ours, never)

    joined = frozen(ours, [])

    assert joined.sides == before
    inputs = {joined.manifest["parent"]["digest"], *joined.manifest["merged"]}
    assert inputs == {version.digest for version in versions}
    assert "merged" not in frozen(ours, rows(80, 84)).manifest


@pytest.mark.parametrize("keep", ["ours", "theirs"])
def test_it_asks_about_one_field_changed_twice_and_about_two_champions(clones, databuild, keep):
    for name, clone in zip(("ours", "theirs"), clones, strict=True):
        review(clone, "r2", expected_behavior=name)
        write_record(clone.reports / "tasks/champion.json", {"run": name})
        (clone.reports / "tasks/dataset.html").write_text(name)
    ours, theirs = clones
    assert not ours.pull(theirs)
    before = files(ours.datasets), files(ours.reports)["tasks/champion.json"]

    assert "row r2, expected_behavior" in databuild("repair", status=3).stderr
    # The page is withdrawn even so, since either side's may quote a sealed row.
    assert (files(ours.datasets), files(ours.reports)["tasks/champion.json"]) == before
    printed = databuild.json("repair", "--keep", keep)

    assert list(printed["kept"]) == ["tasks, row r2, expected_behavior", "reports/tasks/champion.json"]
    assert pool(ours)["r2"].expected_behavior == keep
    assert {name: json.loads(text)["run"] for name, text in files(ours.reports).items()} == {
        "tasks/champion.json": keep
    }
    ours.git("merge", "--continue")


def test_what_one_side_forgot_goes_from_the_others_pool_and_version(clones, databuild):
    ours, theirs = clones
    forget(ours.dataset, ["s0"])
    kept = frozen(ours, rows(20, 24))
    review(theirs, "r0", "accept")
    frozen(theirs, [*rows(30, 34), row(40, session="s0")])
    ours.pull(theirs)

    databuild("repair")

    held = b"".join(files(ours.datasets).values())
    assert not any(task(number).encode() in held for number in (0, 1, 40))
    assert pool(ours).keys() == ids([*rows(2, 12), *rows(20, 24), *rows(30, 34)])
    assert [ours.dataset.version(number).digest for number in ours.dataset.version_numbers()] == [kept.digest]
    assert ours.git("diff", "--name-only").stdout == b""


def test_settings_are_joined_and_an_own_replay_column_survives_an_upgrade(clones, databuild):
    ours, theirs = clones
    put(ours, [row(20, replay=replay(0))], sources=["codex"])
    put(theirs, [row(21, extra={"replay": "weekly"})], sources=["pi"], scorer="exact")
    assert not ours.pull(theirs)
    assert "databuild repair" in databuild("show", status=1).stderr

    assert "is now original_replay" in databuild("repair").stderr

    dataset = ours.dataset
    assert (dataset.format_version, dataset.scorer) == (2, "exact")
    assert {"codex", "pi"} < set(dataset.sources)
    assert (pool(ours)["r20"].replay, pool(ours)["r21"].extra) == (replay(0), {"original_replay": "weekly"})


def test_two_clones_that_mine_the_same_turn_need_no_repair(clones):
    ours, theirs = clones
    for clone, rubric in zip(clones, ("One wording.", "Another."), strict=True):
        put(clone, [row(20, source="entire", expected_behavior=rubric)])
    assert ours.pull(theirs)
    assert pool(ours)["r20"].expected_behavior == "One wording."


def test_a_commit_found_by_one_side_survives_the_others_review(clones):
    ours, theirs = clones
    put(ours, [row(20, source="entire", replay=replay(0), review="accepted")])
    put(theirs, [row(20, source="entire", replay=replay(0, commit="a" * 40))])
    ours.pull(theirs)
    assert (pool(ours)["r20"].review, pool(ours)["r20"].replay.commit) == ("accepted", "a" * 40)


@pytest.mark.parametrize("field", ["task_input", "expected_behavior", "category"])
def test_an_edit_by_hand_survives_the_others_acceptance(clones, databuild, field):
    ours, theirs = clones
    first, *rest = theirs.dataset.pool()
    review(ours, first.id, "accept")
    theirs.dataset.save_pool([replace(first, **{field: "typed by hand"}), *rest])
    ours.pull(theirs)
    databuild("repair")
    assert unmarked(pool(ours)[first.id]) == replace(first, review="accepted", **{field: "typed by hand"})


@pytest.mark.parametrize("attributes", [True, False])
def test_a_clone_with_autocrlf_behaves_like_any_other(clones, tmp_path, attributes):
    ours, _ = clones
    search(ours.dataset.version())
    if not attributes:
        (ours.datasets / ".gitattributes").unlink()
    windows = ours.fork(tmp_path / "windows", "--config=core.autocrlf=true")
    assert (b"\r\n" in (windows.datasets / "tasks/v1/train.jsonl").read_bytes()) != attributes

    assert frozen(windows).number == 1
    for clone in (ours, windows):
        review(clone, "r2", "accept")
    assert files(frozen(windows, rows(20, 24)).folder) == files(frozen(ours, rows(20, 24)).folder)


WORK = st.lists(
    st.tuples(
        st.sampled_from(["add", "accept", "reject", "answer", "category", "split", "split", "run", "forget"]),
        st.integers(0, 5),
    ),
    min_size=2,
    max_size=6,
)


def work(clone, name, steps):
    """Do the steps, and return the ids forgotten. Both clones draw new rows from one small range."""
    forgotten = set()
    for at, (action, number) in enumerate(steps):
        chosen = sorted(pool(clone))[number]
        if action == "add":
            put(
                clone,
                [
                    row(20 + number),
                    row(30 + at + 10 * (name == "ours"), replay=replay(at) if number > 3 else None),
                ],
            )
        elif action in ("accept", "reject"):
            review(clone, chosen, action)
        elif action in ("answer", "category"):
            review(clone, chosen, **{"expected_behavior" if action == "answer" else action: f"{name} {at}"})
        elif action == "forget":
            forgotten |= set(forget(clone.dataset, [chosen])[0].rows)
        elif action == "split":
            try:
                frozen(clone, seed=number)
            except Refused:
                continue
        elif clone.dataset.version_numbers():
            search(clone.dataset.version(), f"{name}-{at}")
    return forgotten


def lines_of(clone):
    path = clone.datasets / "tasks/ledger.jsonl"
    return set(path.read_bytes().splitlines()) if path.exists() else set()


def test_random_work_loses_no_row_review_version_or_ledger_line(clones, tmp_path):
    """MERGE_EXAMPLES=300 makes a longer search."""
    origin, _ = clones
    base = pool(origin)

    @settings(
        max_examples=int(os.environ.get("MERGE_EXAMPLES", "12")),
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(WORK, WORK, st.sampled_from(["--no-rebase", "--rebase"]), st.booleans())
    def check(our_steps, their_steps, how, union):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        ours, theirs = (Clone(shutil.copytree(origin.root, folder / name)) for name in "ab")
        forgotten = work(ours, "ours", our_steps) | work(theirs, "theirs", their_steps)
        pools, ledgers = (pool(ours), pool(theirs)), lines_of(ours) | lines_of(theirs)
        versions = [
            c.dataset.version(number) for c in (ours, theirs) for number in c.dataset.version_numbers()
        ]
        kept = [(v.digest, files(v.folder)) for v in versions if forgotten.isdisjoint(v.sides)]
        if not union:
            without_union(ours)
        asked = []

        ours.pull(theirs, how)
        repair(ours, lambda question: asked.append(question.subject) or "ours")

        merged = pool(ours)
        assert merged.keys() == (pools[0].keys() | pools[1].keys()) - forgotten
        assert ledgers <= lines_of(ours)
        assert not ours.git("ls-files", "--unmerged").stdout
        assert not any(
            task(int(gone[1:])).encode() in b"".join(files(ours.datasets).values()) for gone in forgotten
        )
        for digest, content in kept:
            assert files(ours.dataset.version_with(digest).folder) == content
        for row_id, result in merged.items():
            was = base.get(row_id, row(0))
            for field in ("expected_behavior", "category", "review"):
                changes = {getattr(p[row_id], field) for p in pools if row_id in p} - {getattr(was, field)}
                changes -= {"accepted"} if "edited" in changes else set()
                assert getattr(result, field) in (changes or {getattr(was, field)})
                assert (f"tasks, row {row_id}, {field}" in asked) == (len(changes) > 1)

    check()


def test_a_run_still_finds_its_version_under_the_new_number(clones, databuild, evolve, server):
    ours, theirs = clones
    server.script = world.model()
    moved = world.freeze(databuild, ours, dataset="routing", rows=32)
    promoted = evolve.json("run", "prompt.md", "--dataset", "routing", "--perturbations", 0)
    frozen(theirs, rows(20, 32), "routing")
    ours.pull(theirs, "--rebase")

    databuild("repair", "--keep", "theirs")

    assert open_dataset(ours, "routing").version_with(moved.digest).number == 2
    assert promoted["verdict"] == "promoted"
    assert databuild.json("show", "routing@v2")["shown"]["holdout"] == "spent"
    assert databuild.json("show", "routing@v1")["shown"]["holdout"] == "sealed"
    evolve("report", promoted["run"], "--dataset", "routing")
    evolve("apply", "--dataset", "routing", "--yes")
    assert Path("prompt.md").read_text() != world.PROMPT


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
@pytest.mark.parametrize("seed", range(3))
def test_people_who_review_their_own_rows_again_and_again_lose_nothing(clones, how, seed):
    (ours, theirs), dice, latest = clones, random.Random(seed), {}
    edits = [{"difficulty": "hard"}, {"difficulty": "medium"}, {"verdict": "accept"}, {"verdict": "reject"}]
    for _ in range(5):
        for first, clone in enumerate(clones):
            for number in dice.choices(range(first, 6, 2), k=3):
                latest[f"r{number}"] = review(clone, f"r{number}", **dice.choice(edits))
        assert theirs.pull(ours, how)
        if dice.random() < 0.5:
            ours.git("pull", "--ff-only", theirs.root, "main")

    repair(theirs, never)

    joined = pool(theirs)
    assert all(
        replace(joined[key], provenance={}) == replace(row, provenance={}) for key, row in latest.items()
    )
