"""The rules on groups, versions and holdouts, over many more histories than the real commands have time for.

Tasks of one family are near-duplicates of each other. So are two follow-ups to one conversation.
"""

import os
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import combinations

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from databuild.errors import Refused
from databuild.example import SPLITS
from databuild.privacy import Anonymizer
from databuild.sources.admit import admit
from databuild.store import open_dataset
from databuild.store.forget.erase import forget
from databuild.store.ledger import record as ledger
from databuild.store.versions.freeze import freeze
from databuild.workspace import Workspace
from tests.support.pools import files, row, search, task
from tests.support.replays import replay

PICK = st.integers(0, 999)
SELDOM = st.sampled_from([False, False, True])
BATCH = st.lists(st.tuples(SELDOM, SELDOM, SELDOM, PICK), min_size=3, max_size=6)
OPTIONS = st.sampled_from([{}, {}, {}, {"seed": 1}, {"ratios": (20, 20, 60)}])


class NothingToClean(Anonymizer):
    def clean_row(self, row, **_):
        return row, Counter()


def relatives(rows):
    return {key for row in rows for key in (row.extra["family"], row.session)}


class Store(RuleBasedStateMachine):
    def __init__(self, parent, reached):
        super().__init__()
        self.dataset = open_dataset(Workspace.at(tempfile.mkdtemp(dir=parent)), "tasks", create=True)
        self.reached, self.made, self.frozen = reached, 0, {}
        self.seen, self.forgotten = set(), set()

    @initialize(reopens=st.booleans())
    def begin(self, reopens):
        self.round([(False, n % 4 == 3, False, n) for n in range(10)], {}, opens=True)
        self.run(-1, reopens)

    @rule(batch=BATCH, options=OPTIONS, opens=st.booleans())
    def round(self, batch, options, opens):
        self.add(batch)
        self.split(options)
        self.run(-1, opens)

    @rule(batch=BATCH)
    def add(self, batch):
        offered = []
        for repeats, continues, follows_up, pick in batch:
            self.made += 1
            family, session = (pick % self.made if again else self.made for again in (repeats, continues))
            # Different answers keep near-duplicates in the pool, where the split has to deal with them.
            fields = {"expected_behavior": f"answer {self.made}", "session": f"s{session}"}
            if follows_up:
                fields |= {
                    "task_input": "go on",
                    "replay": replay(family),
                    "extra": {"family": f"talk {family}"},
                }
            else:
                fields |= {"task_input": task(family) + " ok" * (pick % 2), "extra": {"family": family}}
            offered.append(row(self.made, **fields))
        admit(self.dataset, offered, anonymizer=NothingToClean(), secrets_only=True)

    @rule(pick=PICK)
    def reject(self, pick):
        pool = self.dataset.pool()
        chosen = pool[pick % len(pool)]
        assert self.dataset.replace_row(chosen, replace(chosen, review="rejected"))

    @rule(pick=PICK, whole_session=st.booleans())
    def forget(self, pick, whole_session):
        if len(pool := self.dataset.pool()) > 8:
            named = [pool[pick % len(pool)].id]
            plan, _ = forget(self.dataset, *(([], named) if whole_session else (named, [])))
            self.forgotten |= {*named, *plan.rows}
            self.frozen = {
                number: kept for number, kept in self.frozen.items() if number not in plan.versions
            }
            self.reached["forgot a frozen row"] += bool(plan.versions)

    @rule(options=OPTIONS)
    def split(self, options):
        before = self.dataset.version() if self.frozen else None
        try:
            made = freeze(self.dataset, anonymizer=NothingToClean(), **options)
        except Refused:
            return
        version = made.version
        assert all(map(version.rows, SPLITS))
        for one, other in combinations(SPLITS, 2):
            assert not relatives(version.rows(one)) & relatives(version.rows(other))
        assert not relatives(version.holdout) & self.seen
        if not made.created:
            return
        assert version.number not in self.frozen
        self.frozen[version.number] = files(version.folder)
        self.reached["froze a replay"] += any(each.replay for each in version.rows())
        is_parent = before and before.digest == version.manifest["parent"]["digest"]
        if is_parent and before.manifest["options"] == version.manifest["options"]:
            for row_id, side in version.sides.items():
                assert SPLITS.index(side) <= SPLITS.index(before.sides.get(row_id, side))

    @rule(pick=st.sampled_from([-1, -1, 0]), opens=st.booleans())
    def run(self, pick, opens):
        if not self.frozen:
            return
        version, self.made = self.dataset.version(sorted(self.frozen)[pick]), self.made + 1
        spent = bool(relatives(version.holdout) & self.seen)
        search(version, f"run-{self.made}")
        self.seen |= relatives((*version.train, *version.val))
        if opens:
            opening = ledger.open_holdout(version, run=f"run-{self.made}", purpose="run")
            assert opening.earlier or not spent
            self.seen |= relatives(version.holdout)
            self.reached["opened a spent holdout" if spent else "opened a fresh holdout"] += 1

    @invariant()
    def versions_never_change_and_the_forgotten_stays_gone(self):
        assert {number: files(path) for number, path in self.dataset.version_folders().items()} == self.frozen
        assert self.forgotten.isdisjoint(each.id for each in self.dataset.stored_rows())


def test_the_rules_hold_under_any_mix_of_changes(tmp_path):
    """STATEFUL_EXAMPLES=500 makes a longer search."""
    reached = Counter()

    run_state_machine_as_test(
        lambda: Store(tmp_path, reached),
        settings=settings(
            max_examples=int(os.environ.get("STATEFUL_EXAMPLES", "30")),
            stateful_step_count=8,
            derandomize=True,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )

    assert {case for case, times in reached.items() if times >= 3} == {
        "forgot a frozen row",
        "froze a replay",
        "opened a fresh holdout",
        "opened a spent holdout",
    }
