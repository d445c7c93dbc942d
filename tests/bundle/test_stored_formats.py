"""What a release stored opens in every later one. The folders are never rebuilt."""

import json
import shutil

import pytest
from support import ROOT, cli

from evalarc_report.version import FORMAT_VERSION

FORMATS = ROOT / "tests" / "fixtures" / "formats"
REPORTS = sorted(path.parent for path in FORMATS.glob("*/*/manifest.json"))


def name_of(path):
    return f"{path.parent.name}-{path.name}"


def inputs_of(report, role):
    entries = json.loads((report / "manifest.json").read_text("utf-8"))["inputs"]
    return [report / entry["file"] for entry in entries if entry["role"] == role]


def test_every_format_version_is_kept():
    assert {report.parent.name for report in REPORTS} == {
        f"v{version}" for version in range(1, FORMAT_VERSION + 1)
    }


@pytest.mark.parametrize("report", REPORTS, ids=name_of)
def test_a_stored_report_verifies(report):
    result = cli("verify", report)
    assert (result.code, result.json["differences"]) == (0, [])
    assert result.json["recomputed"] == (report / "inputs").exists()
    if result.json["recomputed"]:
        assert cli("verify", report / "index.html").json["verified"]


@pytest.mark.parametrize("version", sorted(FORMATS.glob("v*")), ids=lambda path: path.name)
@pytest.mark.parametrize("baseline", ["stability", "omitted"])
def test_a_stored_report_is_a_stability_baseline(version, baseline, tmp_path):
    inputs = inputs_of(version / "stability", "judgments")
    result = cli("trace-stability", *inputs, "--baseline", version / baseline, cwd=tmp_path)
    assert result.json["baseline"] == {
        "newly_flipped": 0, "settled": 0, "added": 0, "removed": 0, "compared": 5,
        "reversed": 0, "steady": 3,
    }  # fmt: skip


@pytest.mark.parametrize("version", sorted(FORMATS.glob("v*")), ids=lambda path: path.name)
def test_stored_judgments_and_rulings_give_the_stored_calibration(version, tmp_path):
    report = version / "panel"
    (labels,), (runs,) = inputs_of(report, "labels"), inputs_of(report, "counterexamples")
    files = ("--labels", labels, "--counterexamples", runs, "--baseline", report)
    result = cli("panel", *inputs_of(report, "judgments"), *files, cwd=tmp_path)
    stored = json.loads((report / "calibration.json").read_text("utf-8"))["judges"]["panel"]
    panel = result.json["calibration"]["judges"]["panel"]
    assert (panel["n"], panel["kappa"]) == (stored["n"], stored["kappa"])
    assert (panel["baseline"]["n"], panel["baseline"]["difference"]) == (stored["n"], 0)


@pytest.mark.parametrize("version", sorted(FORMATS.glob("v*")), ids=lambda path: path.name)
def test_a_stored_site_takes_more_reports_and_keeps_its_own(version, tmp_path):
    site = shutil.copytree(version / "site", tmp_path / "site")
    assert cli("site", version / "panel", "--name", "later", "-o", site).code == 0
    index = (site / "index.html").read_text("utf-8")
    assert "reports/first/index.html" in index
    assert "reports/later/index.html" in index
    assert cli("verify", site / "reports" / "first").code == 0
