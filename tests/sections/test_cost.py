"""What the judgments cost reaches the page and the JSON, with or without rulings."""

import pytest

import evalarc_report as api


def rows(passing=6, **measures):
    return [
        {"case_id": f"c{n}", "run_id": run, "passed": n < passing, **measures}
        for n in range(10)
        for run in (1, 2)
    ]


@pytest.mark.parametrize("command", [api.audit, api.trace_stability, api.panel])
def test_a_report_without_rulings_shows_the_measures(command, tmp_path):
    report = command(rows(cost_usd=0.002, latency_ms=300))
    cost = api.to_dict(report)["cost"]["judges"]["judge"]
    assert (cost["judgments"], cost["usd_per_1000"]) == (20, 2)
    assert cost["means"] == {"cost_usd": 0.002, "latency_ms": 300}
    page = api.write_report(report, tmp_path / "report")
    assert "$2.00 per 1,000 judgments (20 of 20 priced)" in page.read_text("utf-8")
    assert api.verify(page.parent).verified


def test_calibration_shows_the_cost_in_place_of_a_tab(tmp_path):
    labels = [{"case_id": f"c{n}", "label": n < 5} for n in range(10)]
    report = api.audit(rows(latency_ms=300), labels=labels)
    assert "cost" not in report.sections
    assert "a median of 300 ms" in api.write_report(report, tmp_path / "report").read_text("utf-8")


def test_a_comparison_counts_both_sides():
    report = api.compare(rows(input_tokens=100), rows(7, input_tokens=300))
    assert api.to_dict(report)["cost"]["judges"]["judge"]["mean_input_tokens"] == 200


def test_a_report_without_measures_has_no_such_section():
    report = api.audit(rows())
    assert "cost" not in report.sections and "cost" not in api.to_dict(report)
