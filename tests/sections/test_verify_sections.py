"""`verify` on each kind of report."""

import shutil

import pytest
from support import ROOT, SUPPORT

PANEL = ROOT / "demo_data" / "panel"
LABELS = ("--labels", SUPPORT / "rulings.csv", "--evaluator", "helpfulness")
COMMANDS = {
    "stability": ("trace-stability", SUPPORT / "judge-v2.csv", *LABELS, "--baseline", "old"),
    "calibration": ("calibrate", SUPPORT / "judge-v2.csv", *LABELS, "--baseline", "old"),
    "panel": (
        "panel", PANEL / "judgments.jsonl", "--counterexamples", PANEL / "counterexamples.jsonl",
        "--labels", [{"case_id": "empty-mean", "label": "uphold"}],
    ),
    "failures": ("failures", SUPPORT / "decisions.csv", "--classes", "unused"),
}  # fmt: skip
FIGURES = {
    "stability": b'"settled": ',
    "calibration": b'"tp": ',
    "panel": b'"upheld": ',
    "failures": b'"count": ',
}


def build(desk, section, *options):
    if "old" in COMMANDS[section]:
        desk.run("calibrate", SUPPORT / "judge-v1.csv", *LABELS, to="old")
    assert desk.run(*COMMANDS[section], *options).code == 0
    shutil.rmtree(desk.folder / "old", ignore_errors=True)
    return desk.folder / "report"


@pytest.mark.parametrize("section", COMMANDS)
def test_a_report_verifies_until_a_figure_or_an_input_is_edited(desk, section):
    folder = build(desk, section)
    for path in (folder, shutil.copy(folder / "index.html", desk.folder)):
        result = desk.verify(path)
        assert (result.code, result.json["verified"], result.json["recomputed"]) == (0, True, True)
    figures, last_input = folder / f"{section}.json", max((folder / "inputs").iterdir())
    for file, old, new in (
        (figures, FIGURES[section], FIGURES[section] + b"1"),
        (last_input, b"\n", b"\n\n"),
    ):
        kept = file.read_bytes()
        file.write_bytes(kept.replace(old, new, 1))
        result = desk.verify()
        assert result.code == 2
        assert file.name in result.stderr
        file.write_bytes(kept)


@pytest.mark.parametrize("section", COMMANDS)
def test_without_text_it_is_checked_but_not_recomputed(desk, section):
    folder = build(desk, section, "--omit-text")
    result = desk.verify()
    assert (result.code, result.json["recomputed"]) == (0, False)
    file = folder / f"{section}.json"
    file.write_bytes(file.read_bytes().replace(FIGURES[section], FIGURES[section] + b"1", 1))
    assert desk.verify().code == 2
