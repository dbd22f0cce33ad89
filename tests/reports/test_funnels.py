"""The dataset report's funnels and coverage."""

import re
from dataclasses import replace

from databuild.report.dataset import write_dataset_report
from databuild.report.facts.funnel import pool_funnel, source_funnels
from databuild.store import Intake, open_dataset
from databuild.store.records.intake_log import distinct
from tests.support import pools
from tests.support.history import claude_session


def report_on(workspace):
    return write_dataset_report(open_dataset(workspace)).report


def test_two_imports_of_one_history_count_each_turn_once(workspace, databuild, home):
    for number in range(6):
        claude_session(home, f"s{number}", (pools.task(number), "Done."), "thanks")
    databuild("import", "--no-llm", "--max-examples", "2")
    databuild("import", "--no-llm")

    history, pool = report_on(workspace).funnels

    assert (history.found, history.kept, history.dropped) == (12, 6, {"only an acknowledgement": 6})
    assert "2 kept rows were in the pool already" in history.note
    assert (pool.found, pool.kept) == (6, 6)


def test_imports_of_other_agents_or_cases_have_funnels_of_their_own():
    def imported(found, **details):
        return Intake("import", found, kept=found, **details)

    intakes = [imported(1, agents=("hermes",)), imported(2, agents=("pi",))]
    intakes.append(imported(3, agents=("pi",), cases="corrections"))

    assert [funnel.found for funnel in source_funnels(intakes)] == [1, 2, 3]
    both = imported(4, agents=("hermes", "pi"))
    assert [funnel.found for funnel in source_funnels([*intakes, both])] == [3, 4]


def test_added_files_are_named_and_forgotten_rows_have_a_line(workspace, databuild):
    for name, numbers in (("june.csv", range(4)), ("july.csv", range(4, 7)), ("june.csv", (0, 1, 2, 3, 9))):
        (workspace.root / name).write_text(
            "input,expected\n" + "".join(f"{pools.task(n)},ok\n" for n in numbers)
        )
        databuild("add", name)
    databuild("forget", open_dataset(workspace).pool()[0].id, "--yes")

    july, june, pool = report_on(workspace).funnels

    assert [(each.title, each.found) for each in (july, june)] == [
        ("Added from july.csv", 3),
        ("Added from june.csv", 5),
    ]
    assert list(pool.steps()) == [("forgotten", 1, 7)]


def test_a_line_that_a_merge_kept_in_two_forms_counts_once():
    intake = Intake("add", 3, kept=3, added=("a", "b", "c"), key="k")

    merged = distinct([intake, intake.without({"a"})])

    assert pool_funnel(merged, pools.rows(0, 2), {"a", "its turn"}, None).dropped["forgotten"] == 1


def test_doubtful_rows_are_counted_and_the_report_is_dated(workspace):
    pools.put(workspace, [*pools.rows(0, 3), *pools.rows(3, 5, provenance={"doubts": ["password"]})])

    markdown = write_dataset_report(open_dataset(workspace)).markdown.read_text("utf-8")

    assert "2 rows lost a value that may have been harmless" in markdown
    assert "2 rows are doubtful" in markdown
    assert re.search(r"Written on \d{4}-\d\d-\d\d \d\d:\d\d UTC", markdown)


def test_a_label_that_the_holdout_lacks_is_named(workspace):
    rows = [pools.row(n, expected_behavior=("billing", "sales")[n % 2]) for n in range(24)]
    rare = [
        replace(row, expected_behavior="fraud", provenance={"split": "train"}) for row in pools.rows(30, 32)
    ]
    pools.frozen(workspace, [*rows, *rare])

    report = report_on(workspace)

    assert (report.coverage[0].column, report.coverage[0].rows[0]) == ("label", ("fraud", (2, 0, 0)))
    assert any("No holdout row has the label `fraud`" in notice for notice in report.notices)
