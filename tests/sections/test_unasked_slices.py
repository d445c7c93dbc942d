"""`audit` slices by the columns that suit when it is given no `--by`."""

from sections.section_support import judged, rulings

import evalarc_report as er

RULED = "PPPR" * 30


def table(**columns):
    """A judge that rejects two thirds of the good billing answers, and is otherwise right."""
    rows = judged(RULED)
    for n, row in enumerate(rows):
        row["topic"] = "billing" if n < 32 else "shipping" if n < 80 else "returns"
        row["passed"] = row["passed"] and (n >= 32 or n % 4 == 0)
        row |= {name: make(n, row) for name, make in columns.items()}
    return rows


def fields(report):
    slices = report.result("slices")
    return [field.name for field in slices.fields] if slices else []


def test_a_weak_topic_is_found_without_a_flag(desk):
    result = desk.run("audit", table(), "--labels", rulings(RULED))
    (standout,) = result.json["slices"]["standouts"]
    assert (standout["value"], standout["count"], standout["n"]) == ("billing", 16, 24)
    assert desk.verify().code == 0


def test_no_gate_changes():
    plain = [{"case_id": row["case_id"], "passed": row["passed"]} for row in table()]
    with_topic, without = (
        er.audit(rows, labels=rulings(RULED), require="ships", max_missing=0.1)
        for rows in (table(), plain)
    )
    assert (with_topic.gates, with_topic.exit_code) == (without.gates, 0)


def test_under_omit_text_only_a_named_column_is_published(tmp_path):
    report = er.audit(table(), labels=rulings(RULED), omit_text=True)
    folder = er.write_report(report, tmp_path / "out").parent
    assert fields(report) == []
    assert not any(b"billing" in file.read_bytes() for file in folder.iterdir())
    assert fields(er.audit(table(), labels=rulings(RULED), omit_text=True, by="topic")) == ["topic"]


def test_a_column_that_restates_the_results_is_no_slice():
    rows = table(
        bucket=lambda n, row: "kept" if row["passed"] else "dropped",
        review=lambda n, row: "same" if row["passed"] == (RULED[n] == "P") else "differs",
    )
    assert fields(er.audit(rows, labels=rulings(RULED))) == ["topic"]


def test_a_column_that_changes_between_runs_is_passed_over_in_silence():
    rows = [row | {"run_id": run, "region": f"eu-{run}"} for run in (1, 2) for row in table()]
    report = er.audit(rows, labels=rulings(RULED))
    assert fields(report) == ["topic"]
    assert "slice_field_changes" not in [warning.code for warning in report.warnings]


def test_names_are_chosen_before_numbers_and_only_a_few():
    words = {name: lambda n, row, k=k: f"w{n % k}" for name, k in [("team", 5), ("region", 7)]}
    rows = table(year=lambda n, row: 2020 + n % 3, **words)
    assert fields(er.audit(rows, labels=rulings(RULED))) == ["topic", "team", "region"]
