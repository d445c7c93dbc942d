"""The source lines that go with a SARIF result."""

import pytest
from readers.tools.tool_files import save

from evalarc_report import InputError, Options
from evalarc_report.readers import sarif
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import find_sources


@pytest.fixture
def lines_of(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "app.py").write_text("import os\n")
    (tmp_path / "wide.ps1").write_text("exit 1\n", encoding="utf-16")

    def read(uri, line=1, **fields):
        place = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
        result = {"message": {"text": "Bad."}, "locations": [{"physicalLocation": place}]}
        run = {"tool": {"driver": {"name": "lint"}}, "results": [result], **fields}
        log = save(tmp_path / "log.sarif", {"version": "2.1.0", "runs": [run]})
        ((_, case),) = sarif.read(find_sources([log])[0], tmp_path, Context(Options()))
        return case.subject.lines

    return read


def test_a_relative_path_with_backslashes(lines_of):
    assert lines_of("src\\app.py") == "1 | import os"


def test_a_file_in_utf_16(lines_of):
    assert lines_of("wide.ps1") == "1 | exit 1"


def test_a_result_about_a_whole_file(lines_of):
    assert lines_of("src/app.py", line=None) == "1 | import os"


def test_a_file_that_only_the_log_holds(lines_of):
    artifacts = [{"location": {"uri": "gone.py"}, "contents": {"text": "x = 1\n"}}]
    assert lines_of("gone.py", artifacts=artifacts) == "1 | x = 1"


@pytest.mark.parametrize(
    ("uri", "line", "cause"),
    [
        ("src/app.py", 300, "do not reach those lines"),
        (None, None, "no result names a file"),
        ("file:///usr/lib/site-packages/other/src/app.py", 1, "--source-root"),
    ],
)
def test_why_there_are_no_lines(lines_of, uri, line, cause):
    with pytest.raises(InputError, match=cause):
        lines_of(uri, line)
