"""A large document, read a row at a time, gives what a small one does."""

import json
import math
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from readers.tools.tool_files import load, read, save, save_lines

from evalarc_report import InputError
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import streaming


def rows_of(text, window=None, encoding="utf-8"):
    """The outline and the rows; streamed if a window is given."""
    with pytest.MonkeyPatch.context() as patch:
        if window:
            patch.setattr(streaming, "WHOLE_BYTES", -1)
            patch.setattr(streaming, "WINDOW", window)
        source = Source(text.encode(encoding), "a.json")
        return streaming.read_rows(source, [("rows",)], lambda row, at: (at, row), ["kept"])


def refusal(text, window=None):
    with pytest.raises(InputError) as caught:
        rows_of(text, window)
    return str(caught.value)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(VALUES, max_size=4), VALUES, st.integers(1, 300), st.sampled_from([None, 0, 2]))
def test_any_window_gives_the_same_rows(rows, other, window, indent):
    document = {"before": other, "rows": rows, "kept": other, "after": other}
    outline, found = rows_of(json.dumps(document, indent=indent), window)
    assert found == [(f"rows[{index}]", row) for index, row in enumerate(rows)]
    assert outline == {"before": None, "rows": [], "kept": other, "after": None}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_nan_long_numbers_and_lone_surrogates_are_read(encoding):
    text = '{"rows": [NaN, 123456789012345678901234567890, "é \\ud83d", "NaN"]}'
    nan, *rest = (row for _, row in rows_of(text, 7, encoding)[1])
    assert math.isnan(nan)
    assert rest == [123456789012345678901234567890, "é \\ud83d", "NaN"]


def test_misleading_indentation_changes_nothing():
    text = '{"rows": [\n {\n "a": {\n }, "b": 1}, \n {\n "c": 2}\n ]\n }'
    assert [row for _, row in rows_of(text, 999)[1]] == [{"a": {}, "b": 1}, {"c": 2}]


@pytest.mark.parametrize("window", [3, 999])
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"rows": [{}, {"a": {"b": 1, "b": 2}}]}', "rows[1].a.b: the key 'b' is repeated"),
        ('{"rows": [\n {\n  "b": 1, "b": 2\n }\n]}', "rows[0].b: the key 'b' is repeated"),
        ('{"rows": [], "rows": []}', "rows: the key 'rows' is repeated"),
        ('{"other": [{"b": 1, "b": 2}], "rows": []}', "other[0].b: the key 'b' is repeated"),
        ('{"rows": [' + "[" * 300 + "]" * 300 + "]}", "nested deeper than the limit"),
        ('{"rows": [' + "[" * 5000 + "]" * 5000 + "]}", "nested deeper than the limit"),
        ('{"rows": [1,\n 2 3], "and": "more"}', "not valid JSON at line 2, column 4"),
        ('{"rows": [1,\n {"a": x}], "and": "more"}', "not valid JSON at line 2, column 8"),
        ('{"rows": [1,], "and": "more text"}', "not valid JSON at line 1"),
        ('{"rows": []} and some more', "not valid JSON at line 1, column 14"),
    ],
    ids=lambda value: value[:30],
)
def test_the_refusals_hold(text, said, window):
    assert said in refusal(text)
    assert said in refusal(text, window)


def test_a_document_cut_anywhere_is_refused():
    text = json.dumps({"a": [1, {"b": None}], "rows": [{"c": "é"}, -1.5e30], "z": True}, indent=1)
    for length in range(1, len(text)):
        assert "cut short" in refusal(text[:length], 5), length


@pytest.mark.parametrize("name", ["promptfoo/repeat.json", "inspect/panel.json"])
def test_a_streamed_log_gives_the_same_judgments(monkeypatch, name):
    whole = read(name)
    monkeypatch.setattr(streaming, "WHOLE_BYTES", 0)
    monkeypatch.setattr(streaming, "WINDOW", 512)
    assert read(name) == whole


def test_a_lone_large_row_of_promptfoo_is_read(monkeypatch, tmp_path):
    path = save_lines(tmp_path / "a.jsonl", load("promptfoo/single.json")["results"]["results"][:1])
    small = read(path)
    monkeypatch.setattr(streaming, "WHOLE_BYTES", 0)
    assert read(path) == small


def test_a_large_log_is_never_in_memory_whole(tmp_path):
    log = load("inspect/epochs.json")
    sample = log["samples"][0] | {"store": {"filler": "x" * 50_000}}
    log["samples"] = [sample | {"id": number} for number in range(300)]
    log["reductions"] = [{"samples": [sample] * 300}]
    path = save(tmp_path / "large.json", log)
    read("inspect/epochs.json")
    tracemalloc.start()
    try:
        cases = read(path).all("case_id")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(cases) == 300
    assert peak < path.stat().st_size / 2
