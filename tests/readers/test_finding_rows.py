"""The rows and the header are found by their shape, and `--rows` can name whatever is found."""

import csv
import io
import json

import pandas
import pytest
from hypothesis import given
from readers.test_fuzzing import change_values, fuzzing, seeds
from readers.test_untidy_tables import workbook

from evalarc_report import limits
from evalarc_report.errors import InputError, LimitError
from evalarc_report.model.options import Options
from evalarc_report.readers import files
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source

KNOWN = {"id", "case_id", "score", "pass", "label", "metric", "value"}
ASKED = ["What is two and two?", "Why is the sky blue?", "Who wrote this old book?"]
ROWS = [{"asked": text, "mark": mark} for text, mark in zip(ASKED, (4, 2, 4), strict=True)]
KEYED = {f"q{number}": {"mark": number} for number in range(3)}
MARKS = {"q0": 1, "q1": 0, "q2": 1}
SHEET = [["asked", "mark"], *(list(row.values()) for row in ROWS)]


def source_of(content):
    if not isinstance(content, bytes):
        content = json.dumps(content).encode()
    return Source(content, "t")


def read(content, rows=None, context=None):
    blocks = files.read_blocks(source_of(content), KNOWN, context or Context(Options()), rows)
    return [record for block in blocks for _, record in block.records()]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


# Each is the content, the path that is found, how many rows it has, and the first of them.
FOUND = {
    "JSON in a string": (json.dumps({"out": ROWS}, indent=1), "out", 3, ROWS[0]),
    "columns": ({"asked": ASKED, "mark": [4, 2, 4]}, None, 3, ROWS[0]),
    "columns and settings": ({"seed": 1, "asked": ASKED, "mark": [4, 2, 4]}, None, 3, ROWS[0]),
    "columns inside": ({"n": 3, "out": {"asked": ASKED, "mark": [4, 2, 4]}}, "out", 3, ROWS[0]),
    "keyed": (KEYED, "{id}", 3, {"id": "q0", "mark": 0}),
    "keyed, one failed": ({**KEYED, "q3": None, "q4": {"oops": "x"}}, "{id}", 5, None),
    "keyed by number": ({"out": dict(enumerate(ROWS))}, "out.{id}", 3, {"id": "0", **ROWS[0]}),
    "keyed, with ids": (
        {"a": {"id": 7, "mark": 1}, "b": {"id": 8, "mark": 0}},
        "{key}", 2, {"key": "a", "id": 7, "mark": 1},
    ),
    "keyed marks": (MARKS, "{id}", 3, {"id": "q0", "value": 1}),
    "keyed samples": ({"q0": [1, 0], "q1": [1, 1]}, "{id}", 2, {"id": "q0", "value": [1, 0]}),
    "keyed twice": (
        {"small": KEYED, "large": KEYED},
        "{group}.{id}", 6, {"group": "small", "id": "q0", "mark": 0},
    ),
    "keyed three times": (
        {judge: {"small": KEYED, "large": KEYED} for judge in ("kind", "strict")},
        "{group}.{group2}.{id}", 12, {"group": "kind", "group2": "small", "id": "q0", "mark": 0},
    ),
    "marks beside totals": (
        {"out": {m: {"tasks": MARKS, "summary": {"rate": 0.67}} for m in ("small", "large")}},
        "out.{group}.tasks.{id}", 6, {"group": "small", "id": "q0", "value": 1},
    ),
    "sibling lists": (
        {"n": 3, "config": {"seed": 1}, "small": ROWS, "large": ROWS},
        "{group}", 6, {"group": "small", **ROWS[0]},
    ),
    "sibling lists and settings": (
        {"models": [{"name": "m"}], "a": ROWS, "b": ROWS}, "{group}", 6, {"group": "a", **ROWS[0]}
    ),
    "rows with a group of their own": (
        {m: [{"group": "easy", "mark": 1}] * 2 for m in "xy"},
        "{group}", 4, {"group": "x", "mark": 1, "row.group": "easy"},
    ),
    "keyed, beside totals": ({**KEYED, "q3": {"oops": 1}, "totals": {"mean": 1}}, "{id}", 4, None),
    "keyed by words": ({"sky": "yes", "sea": "no"}, "{id}", 2, {"id": "sky", "value": "yes"}),
    "columns and totals": ({"all": {"n": 3}, "asked": ASKED, "mark": [4, 2, 4]}, None, 3, ROWS[0]),
    "agents that hold cases": (
        {"models": [{"name": m, "out": ROWS} for m in "xy"]},
        "models.out", 6, {"name": "x", **ROWS[0]}
    ),
    "lists beside totals": (
        {m: {"score": 0.5, "out": [{"case_id": n, "mark": 1} for n in "abc"]} for m in "xy"},
        "{group}.out", 6, {"group": "x", "case_id": "a", "mark": 1},
    ),
    "a list and an excerpt": ({"worst": ROWS[1:2], "all": ROWS}, "all", 3, ROWS[0]),
    "a longer summary": (
        {"summary": [{"name": n, "mean": 0.5} for n in "abcdefgh"], "out": ROWS}, "out", 3, ROWS[0]
    ),
    "a longer list of texts": (
        {"prompts": [{"text": f"Say {n} in a few words."} for n in range(9)], "out": ROWS},
        "out", 3, ROWS[0],
    ),
    "one list, of settings": ({"models": [{"name": "m"}], "out": KEYED}, "out.{id}", 3, None),
    "cases with runs": (
        {f"q{n}": {**row, "runs": [{"mark": 1}] * 2} for n, row in enumerate(ROWS)}, "{id}", 3, None
    ),
    "bare values": (["pass", "fail"], None, 2, {"value": "pass"}),
    "lists of marks": ([[1, 0], [1, 1]], None, 2, {"value": [1, 0]}),
    "rows with no header": (
        [["a", "pass"], ["b", "pass"]], None, 2, {"column1": "a", "column2": "pass"}
    ),
    "lists of rows": ([ROWS, ROWS], None, 6, {"group": 1, **ROWS[0]}),
    "totals alone": ({"accuracy": 0.8, "f1": 0.7}, None, 1, {"accuracy": 0.8, "f1": 0.7}),
    "one sheet": (workbook(One=SHEET), None, 3, {"asked": ASKED[0], "mark": "4"}),
    "like sheets": (
        workbook(Notes=[["Read me"]], One=SHEET, Two=SHEET),
        "{sheet}", 6, {"asked": ASKED[0], "mark": "4", "sheet": "One"},
    ),
    "unlike sheets": (
        workbook(Overview=[["Metric", "Value"], ["mean", 3.3], ["n", 3]], Cases=SHEET),
        "Cases", 3, {"asked": ASKED[0], "mark": "4"},
    ),
}  # fmt: skip


@pytest.mark.parametrize("shape", FOUND)
def test_rows_are_found_by_shape_and_their_path_reads_them_again(shape):
    content, path, count, first = FOUND[shape]
    rows = read(content)
    assert (files.rows_found(source_of(content), KNOWN), len(rows)) == (path, count)
    assert first in (None, rows[0])
    assert files.peek_header(source_of(content), KNOWN) == list(rows[0])
    context = Context(Options())
    assert read(content, path, context) == rows
    assert "columns_matched" not in [notice.code for notice in context.notices]


@pytest.mark.parametrize(
    "content",
    [
        {"one": ROWS, "two": [{"text": text, "stars": 3} for text in ASKED]},
        workbook(one=SHEET, two=[["text", "stars"], *SHEET[1:]]),
    ],
    ids=["document", "workbook"],
)
def test_two_parts_with_as_good_a_claim_are_a_question(content):
    with pytest.raises(InputError) as asked:
        read(content)
    assert [choice.flags for choice in asked.value.choices] == [
        ("--rows", n) for n in ("one", "two")
    ]
    assert "stars" in read(content, "two")[0]


def test_sheets_that_were_left_out_are_named():
    context = Context(Options())
    read(FOUND["unlike sheets"][0], "Cases", context)
    assert "left out the other sheets: 'Overview'" in context.notices[0].message


def test_named_steps_become_columns():
    document = {"out": {"small": {"tasks": {"a": 1, "b": None, "c": [0, 1]}}}}
    assert read(document, "out.{agent}.tasks.{case_id}") == [
        {"agent": "small", "case_id": name, "value": value}
        for name, value in {"a": 1, "b": None, "c": [0, 1]}.items()
    ]
    assert read(document, "*.*.tasks.{case_id}")[0] == {"case_id": "a", "value": 1}


def test_a_line_hands_its_fields_to_the_rows_under_its_keys():
    line = {"id": "a", "by": {"gpt-4.1": {"tone": 4}, "mini": "timed out"}}
    assert read(lines([line, line]), "by.{judge}")[:2] == [
        {"judge": "gpt-4.1", "id": "a", "tone": 4},
        {"judge": "mini", "id": "a", "tone": None},
    ]


def test_rulings_are_not_taken_apart_by_a_path_for_the_judgments():
    rulings = [{"id": "a", "label": "pass"}, {"id": "b", "label": "fail"}]
    assert read(lines(rulings), "{agent}") == read(rulings, "{agent}") == rulings


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
def test_rows_may_lie_inside_a_column(save):
    frame = pandas.DataFrame({"id": ["a", "b"], "games": [[{"won": 1}, {"won": 0}], [{"won": 1}]]})
    saved = getattr(frame, save)(index=False)
    content = saved.encode() if isinstance(saved, str) else saved
    assert read(content, "games") == [
        {"id": n, "won": w} for n, w in [("a", 1), ("a", 0), ("b", 1)]
    ]
    source = source_of(content)
    source.read_with(Options(rows="games"))
    assert files.peek_header(source, KNOWN) == ["id", "won"]


HEADERS = {
    "titles": ("Results\nModel:,m\n\nasked,said,mark\nq,a,1\nr,b,2", "asked,said,mark"),
    "a known title": ("Score,,\nasked,said,mark\nq,a,1\nr,b,2", "asked,said,mark"),
    "a preamble as wide": ("Model,m\nasked,score\nq,1\nr,2", "asked,score"),
    "many empty rows": (",\n" * 99 + "asked,mark\nq,1\nr,2", "asked,mark"),
    "pass in the data": ("asked,outcome\nq,fail\nr,pass", "asked,outcome"),
    "score in the data": ("asked,kind,mark\nq,score,1\nr,tone,2", "asked,kind,mark"),
    "pass beside a gap": ("asked,outcome,mark\nq,pass,n/a\nr,fail,2", "asked,outcome,mark"),
    "two known words": ("asked,kind,outcome\nq,score,pass\nr,score,fail", "asked,kind,outcome"),
    "pass as a header": ("Model,m\nid,pass\na,pass\nb,fail", "id,pass"),
    "an unnamed index": (",asked,outcome\n0,q,fail\n1,r,pass", ",asked,outcome"),
    "an index of names": (",asked,outcome\na,q,good\nb,r,bad", ",asked,outcome"),
    "an unnamed note": ("asked,mark,,\nq,1,,\nr,2,odd,very", "asked,mark,,"),
    "numbers as names": ("id,1,2\na,1,0\nb,1,1", "id,1,2"),
    "two rows": (
        ",small,,large,\nid,score,why,score,why\na,1,x,0,y\nb,1,x,1,y",
        "id,small.score,small.why,large.score,large.why",
    ),
    "two rows from pandas": (
        ",small,small,large,large\n,tone,fact,tone,fact\na,1,2,3,4\nb,1,2,3,4",
        ",small.tone,small.fact,large.tone,large.fact",
    ),
    "two rows, merged down": (
        "id,asked,Marks,\n,,tone,fact\na,q,1,2\nb,r,3,4",
        "id,asked,tone,fact",
    ),
}


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize("shape", HEADERS)
def test_the_header_is_found_by_shape(shape, kind):
    text, header = HEADERS[shape]
    content = text.encode() if kind == "csv" else workbook(One=list(csv.reader(io.StringIO(text))))
    [block] = files.read_blocks(source_of(content), KNOWN, Context(Options()))
    assert (",".join(block.header), len(block.rows)) == (header, 2)
    assert block.rows[-1] == text.count("\n") + 1
    assert files.peek_header(source_of(content), KNOWN) == header.split(",")


@pytest.mark.parametrize("at", [0, 1, 2], ids=["before", "between", "after"])
@pytest.mark.parametrize("rows", [["id,score\na,1\n", "b,1\n"], ['{"id": "a"}\n', '{"id": "b"}\n']])
def test_the_limit_on_empty_rows_is_exact(rows, at, monkeypatch):
    monkeypatch.setattr(limits, "EMPTY_ROWS", 300_000)

    def with_gap(count):
        return "".join([*rows[:at], "\n" * count, *rows[at:]]).encode()

    assert len(read(with_gap(300_000))) == 2
    with pytest.raises(LimitError, match="300,000 empty rows"):
        read(with_gap(300_001))


@fuzzing
@given(rng=seeds)
def test_the_path_found_in_a_mutated_document_reads_the_same_rows(rng):
    for content, *_ in FOUND.values():
        if not isinstance(content, bytes):
            changed = change_values(json.loads(json.dumps(content)), rng)
            try:
                rows = read(changed)
            except InputError:
                continue
            assert repr(read(changed, files.rows_found(source_of(changed), KNOWN))) == repr(rows)


def test_a_table_inside_a_cell_does_not_set_the_delimiter():
    content = b'asked,mark\nq,1\n"See\n| a | score | c | d |\nabove",2\nr,3\n'
    assert [row["mark"] for row in read(content)] == ["1", "2", "3"]
