import pytest

from evalarc_report import limits
from evalarc_report.errors import LimitError
from evalarc_report.readers import jsondata
from evalarc_report.readers.source import Source

MOST = 300_000


def line_of(length):
    return b'{"a":"' + b"x" * (length - 8) + b'"}'


def count_rows(content):
    return sum(len(rows) for _, rows, _ in jsondata.line_batches(Source(content, "a.jsonl")))


@pytest.mark.parametrize("ending", [b"", b"\n", b"\r\n"])
def test_the_limit_on_a_line_is_exact(monkeypatch, ending):
    monkeypatch.setattr(limits, "LINE_BYTES", MOST)
    assert count_rows(b"{}\n" + line_of(MOST) + ending) == 2
    with pytest.raises(LimitError, match="one line"):
        count_rows(b"{}\n" + line_of(MOST + 1) + ending)


def test_a_document_without_indents_is_not_a_long_line(monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", MOST)
    assert not jsondata.is_lines(Source(line_of(MOST + 1) + b"\n", "a.json"))
    assert jsondata.is_lines(Source(line_of(MOST + 1) + b"\n{}", "a.jsonl"))


@pytest.mark.parametrize("after", [b"", b"{}\n"])
def test_the_limit_on_empty_rows_is_exact(after):
    assert count_rows(b"{}\n" + b"\n" * limits.EMPTY_ROWS + after) == 1 + bool(after)
    with pytest.raises(LimitError, match=r"row 2: .* empty rows"):
        count_rows(b"{}\n" + b"\n" * (limits.EMPTY_ROWS + 1) + after)
