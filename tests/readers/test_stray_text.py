"""Text that looks like structure stays text, and no output replaces a file that is not its own."""

import json

import pytest
from support import CONTROLS, cli

from evalarc_report.render.page.text import Prose


def test_quotation_marks_in_unquoted_tsv_neither_merge_rows_nor_stop_it(tmp_path):
    reasons = ['"Opens here', 'ends here"', '"Good" answer', '"quoted ""properly"""']
    lines = [f"c{n // 2}\t{n % 2}\ttrue\t{reason}\n" for n, reason in enumerate(reasons)]
    (tmp_path / "t.tsv").write_text("case_id\trun_id\tpassed\texplanation\n" + "".join(lines))
    assert cli("trace-stability", "t.tsv", cwd=tmp_path).code == 0
    cases = json.loads((tmp_path / "report" / "stability.json").read_text())["cases"]
    read = [o["explanation"] for case in cases for o in case["targets"][0]["observations"]]
    assert read == [*reasons[:3], 'quoted "properly"']


@pytest.mark.parametrize("source", ["- " * 8 + "deep words", "> " * 14 + "deep words"])
def test_markdown_nested_too_deep_is_shown_as_written(source):
    assert Prose().markdown([source]) == [source]


@pytest.mark.parametrize("path", ["scores.csv", "report/index.html", "report/inputs/a.xml", "."])
def test_junit_replaces_nothing_but_junit(tmp_path, path):
    (tmp_path / "scores.csv").write_text("case_id,score\n")
    result = cli("trace-stability", *CONTROLS, "--junit", path, cwd=tmp_path)
    assert (result.code, "--junit" in result.stderr) == (2, True)
    assert [file.name for file in tmp_path.iterdir()] == ["scores.csv"]
    assert (tmp_path / "scores.csv").read_text() == "case_id,score\n"


@pytest.mark.parametrize("path", ["junit.xml", "report/junit.xml"])
def test_junit_can_be_written_again(tmp_path, path):
    for _ in range(2):
        result = cli("trace-stability", *CONTROLS, "--junit", path, "--overwrite", cwd=tmp_path)
        assert result.code == 0
    assert "<testsuite" in (tmp_path / path).read_text()
