"""JSON of any shape is read with no conversion, or refused with the cause."""

import json
from contextlib import suppress

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import rows_of

import evalarc_report as api
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk
from evalarc_report.readers.layout.readings import each_distinct
from evalarc_report.readers.source import Source

ROWS = rows_of({"a": [1, 0], "b": [1, 1]})
VOTES = {"a": "PR", "b": "PP"}
FRAME = pandas.DataFrame(ROWS)
NESTED = [
    {"case_id": name, "score": 0.5, "output": "Hi", "runs": [{"value": v} for v in values]}
    for name, values in {"a": [1, 0], "b": [1, 1]}.items()
]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def saved(desk, document):
    return desk.save("t.json", document if isinstance(document, str) else json.dumps(document))


SHAPES = {
    **{o: (FRAME.to_json(orient=o), "") for o in ("columns", "split", "index", "table")},
    "filtered frame": (FRAME.set_axis([3, 5, 8, 9]).to_json(indent=1), ""),
    "columns as lists": (FRAME.to_dict("list"), ""),
    "header and rows": ([list(FRAME), *FRAME.to_numpy().tolist()], ""),
    "under a key": ({"passed": 3, "score": 0.75, "tags": ["x"], "results": ROWS}, ""),
    "deep": ({"data": {"items": ROWS}, "models": [{"name": "m"}]}, ""),
    "named": ({"old": ROWS[:1], "new": {"rows": ROWS}}, "--rows new.rows"),
    "by position": ({"sets": [{"rows": ROWS[:1]}, {"rows": ROWS}]}, "--rows sets[1].rows"),
    "runs inside cases": ({"cases": NESTED}, "--rows cases.runs"),
    "runs inside lines": (lines(NESTED), "--rows runs"),
    "runs inside lines, unasked": (
        lines([{"id": c["case_id"], "runs": c["runs"]} for c in NESTED]),
        "",
    ),
    "a path through a list": (lines(NESTED), "--column score=runs.value"),
    "a list of scores": ([{"id": "a", "score": [1, 0]}, {"id": "b", "score": [1, 1]}], ""),
    "a list in a cell": ('id,score,passed\na,"[1, 0]",true\nb,"[1, 1]",true\n', ""),
    "keyed by case": ({"a": {"score": [1, 0]}, "b": {"score": [1, 1]}}, ""),
    "an object in a cell": (
        "id,r\n" + "".join(f"{r['case_id']},{{'s': {r['score']}}}\n" for r in ROWS),
        "--column score=r.s",
    ),
    "positions": (
        [{"k": [r["case_id"], 0], "r": {"a.b": [r["score"]]}} for r in ROWS],
        "--column case_id=k.0 --column score=r.a.b[-1]",
    ),
    "an exact header first": (
        [{"a+b": r["case_id"], "a": 1, "b": 2, "r.s": r["score"], "r": {"s": 9}} for r in ROWS],
        "--column case_id=a+b --column score=r.s",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_gives_the_plain_result(desk, shape):
    document, options = SHAPES[shape]
    assert desk.votes(saved(desk, document), *options.split()) == VOTES
    assert api.verify(desk.report).verified


@pytest.mark.parametrize(
    ("document", "options", "cause"),
    [
        ({"old": ROWS, "new": [{"id": n, "pass": 1} for n in "wxyz"]}, "", "--rows new"),
        ({"id": "e1", "score": 0.75, "results": ROWS}, "", "could be one row"),
        ({"results": ROWS}, "--rows result", "no rows at 'result'. Correct --rows; the lists"),
        ([{"id": "a", "r": {"s": 1}}], "--column score=r.t", "the columns are 'id', 'r', 'r.s'"),
        ({"rows": [{"user": "al", "age": 31}]}, "", "the columns are 'user', 'age'"),
        ([{"id": "a", "score": [1, 0], "passed": [True]}], "", "differ in length"),
        (lines([{"settings": 1}, *ROWS]), "", "row 1: run_id is empty"),
        ("".join(json.dumps(row, indent=1) for row in ROWS), "", "jq -c"),
    ],
)
def test_what_is_unclear_is_refused_with_the_cause(desk, document, options, cause):
    assert cause in desk.refused(saved(desk, document), *options.split())


def test_a_list_that_pandas_wrote_into_a_cell_may_hold_nan(desk):
    assert desk.votes(saved(desk, 'id,score\na,"[1.0, nan, 0.0]"\n')) == {"a": "P-R"}


KEYS = st.sampled_from(
    ["id", "case_id", "score", "label", "success", "r", "0", "columns", "data", "index", "error"]
)
LEAVES = st.sampled_from([None, 0, 1, 0.5, True, "a", "pass", "[1, 0]", "{1: {2}, 'r': ()}", "9%"])
DOCUMENTS = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4)
)
OPTIONS = [{}, {"rows": "r"}, {"rows": "r.0"}, {"columns": {"score": "r.r", "case_id": "id+r.0"}}]


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.dictionaries(KEYS, DOCUMENTS, min_size=1), st.sampled_from(OPTIONS), st.integers(1, 2))
def test_any_document_is_read_with_an_id_on_each_row_or_is_refused(document, options, count):
    context = Context(api.Options(**options))
    source = Source(lines([document] * count).encode(), "t.json")
    with suppress(api.InputError):
        assert all(
            each.case_id for each in formats.read(formats.detect([source], context), context)
        )


def test_two_columns_never_run_together_in_an_id(desk):
    rows = [{"x": "a+b", "y": "c", "score": [1, 1]}, {"x": "a", "y": "b+c", "score": [0, 0]}]
    assert sorted(desk.votes(saved(desk, rows), "--column", "case_id=x+y").values()) == ["PP", "RR"]


def test_reasons_are_spread_with_their_scores_and_never_repeated(desk):
    rows = [
        {"id": "a", "score": [1, 0], "reason": ["Good", "Bad"]},
        {"id": "b", "score": [1, None], "reason": "Only one"},
    ]
    desk.built(saved(desk, rows))
    reasons = [each.get("explanation") for t in desk.targets for each in t["observations"]]
    assert reasons == ["Good", "Bad", "Only one", None]


def test_the_judge_named_beside_the_rows_is_theirs(desk):
    printed = desk.built(saved(desk, {"judge_model": "m", "results": ROWS})).json
    assert list(printed["by_judge"]) == ["m"]


def test_rulings_take_paths_and_need_not_share_the_rows_option(desk):
    ruled = [{"k": {"id": name}, "human": [{"says": "pass"}]} for name in "ab"]
    labels = ("--label-column", "case_id=k.id", "--label-column", "label=human.0.says")
    document = saved(desk, {"old": ROWS, "new": ROWS})
    result = desk.built(document, "--rows", "new", "--labels", desk.save("r.json", ruled), *labels)
    assert result.json["calibration"]["judges"]["judge"]["tp"] == 2


def test_a_folder_of_one_record_files_is_one_table(desk):
    for row in ROWS:
        record = {"id": row["case_id"], "score": row["score"], "input": [{"role": "user"}]}
        desk.save(f"runs/{row['run_id']}/{row['case_id']}.json", json.dumps(record, indent=1))
    assert desk.votes("runs") == VOTES
    assert api.verify(desk.report).verified


def test_a_summary_beside_the_runs_is_not_another_run(desk):
    desk.save("runs/all.csv", ROWS)
    desk.save("runs/summary.json", json.dumps({"worst": [{"case_id": "a", "score": 0}]}))
    assert desk.votes("runs") == VOTES
    assert "summary.json" in desk.run("runs").stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("user,age\nal,31\n", "the columns are 'user', 'age'"),
        ("<!DOCTYPE html>\n<html>", "HTML or XML"),
        (b"SQLite format 3\0", "SQLite"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_file_in_no_format_is_called_what_it_is(desk, content, cause):
    assert cause in desk.refused(desk.save("t.dat", content))


def test_a_data_set_with_no_scores_is_cases_to_rule_on(desk):
    table = desk.save("t.csv", "user_input,response,reference\nWhere?,Lyon,Paris\n")
    report = api.audit(desk.folder / table)
    assert "nothing_judged" in [warning.code for warning in report.warnings]


def test_verdicts_inside_a_row_that_has_its_own_are_pointed_out(desk):
    result = desk.built(saved(desk, lines(NESTED * 2)), "--pass-at-least", "1")
    assert "more verdicts in 'runs'" in result.stderr


def test_true_is_not_read_as_the_1_of_an_earlier_block():
    def versions(cell):
        block = TableChunk(Source(b"", "t.jsonl"), ["version"], [1], lambda _: [cell])
        return each_distinct(block, [0], str)

    assert [versions(cell) for cell in (1, True, 1.0, [1])] == [["1"], ["true"], ["1"], ["[1]"]]
