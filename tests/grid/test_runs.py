"""Rows that only look like runs: a few duplicates, and ids that name batches."""

import pytest
from support import write_csv

import evalarc_report as er


def audited(tmp_path, rows, name="j.csv"):
    return er.audit(write_csv(tmp_path / name, rows))


def cases(count, **more):
    return [{"case_id": f"c{n}", "passed": n % 4 > 0, **more} for n in range(count)]


def codes(report):
    return {warning.code for warning in report.warnings}


def test_a_stray_duplicate_is_a_case_of_its_own(tmp_path):
    again = {"case_id": "c5", "passed": False}
    report = audited(tmp_path, [*cases(20), again, again])
    grid = report.judgments
    assert list(grid.case_ids[20:]) == ["c5 #2", "c5 #3"]
    assert grid.votes == "RPPP" * 5 + "RR"
    assert "runs_inferred" not in codes(report)
    (message,) = (w.message for w in report.warnings if w.code == "stray_duplicates")
    assert "1 case (c5; see j.csv" in message


def test_a_stray_never_takes_the_id_of_another_case(tmp_path):
    rows = [*cases(20), {"case_id": "c5 #2", "passed": True}, {"case_id": "c5", "passed": False}]
    assert list(audited(tmp_path, rows).judgments.case_ids[20:]) == ["c5 #2", "c5 #2 #2"]


@pytest.mark.parametrize(("repeated", "runs", "missing"), [(9, 1, 0), (10, 2, 10), (20, 2, 0)])
def test_half_of_the_targets_make_a_second_run(tmp_path, repeated, runs, missing):
    grid = audited(tmp_path, cases(20) + cases(repeated)).judgments
    assert len(grid.series[0].runs) == runs
    assert grid.votes.count("m") == missing


def test_a_judge_that_was_repeated_keeps_its_runs_beside_others_that_were_not(tmp_path):
    rows = [row for judge in "aabcd" for row in cases(20, judge=judge)]
    grid = audited(tmp_path, rows + cases(1, judge="d")).judgments
    assert [len(series.runs) for series in grid.series] == [2, 1, 1, 1]
    assert "m" not in grid.votes


def test_a_duplicate_in_each_file_is_one_case_with_a_run_for_each_file(tmp_path):
    files = [write_csv(tmp_path / name, cases(20) + cases(1)) for name in ("a.csv", "b.csv")]
    grid = er.audit(files).judgments
    assert grid.series[0].runs == ("a", "b")
    assert grid.votes == "RRPPPPPP" * 5 + "RR"


def test_a_declared_second_run_of_one_case_leaves_the_rest_missing(tmp_path):
    grid = audited(tmp_path, cases(20, run_id="1") + cases(1, run_id="2")).judgments
    assert grid.votes.count("m") == 19


def test_runs_that_share_almost_no_cases_are_refused(tmp_path):
    rows = [{**row, "run_id": f"r{n % 1000}"} for n, row in enumerate(cases(19_000))]
    with pytest.raises(er.InputError, match="19,000,000 judgments, and there are 19,000") as error:
        audited(tmp_path, rows)
    assert 'ignore them with columns={"run_id": ""}' in error.value.fix


def test_many_runs_with_gaps_are_read(tmp_path):
    rows = [row for run in range(50) for row in cases(20, run_id=run)[run % 4 :: 4]]
    assert audited(tmp_path, rows).judgments.votes.count("m") == 750
