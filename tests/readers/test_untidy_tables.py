"""Tables as people save them give the clean table's result, or a message that names the cause."""

import gzip
import io
import json
import sys

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from samples import rows_of
from support import cli

HEADER = ["case_id", "evaluator", "run_id", "score", "threshold", "explanation"]
ROWS = [
    ["007", "tone", 1, 0.62, 0.6, "Café; polite, and short"],
    ["007", "tone", 2, 0.58, 0.6, 'Said "no"'],
    ["7", "tone", 1, 0.7, 0.7, "Fine"],
    ["7", "tone", 2, None, 0.7, "Timed out"],
]
EXPECTED = [
    ("007", "tone", "1", 0.62, True, "Café; polite, and short"),
    ("007", "tone", "2", 0.58, False, 'Said "no"'),
    ("7", "tone", "1", 0.7, True, "Fine"),
    ("7", "tone", "2", None, None, "Timed out"),
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def delimited(separator=",", point=".", header=HEADER, rows=ROWS):
    def cell(value):
        if isinstance(value, str) and set(value) & set('",;'):
            return '"' + value.replace('"', '""') + '"'
        return "" if value is None else str(value).replace(".", point)

    return "".join(separator.join(map(cell, row)) + "\n" for row in [header, *rows])


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def parquet(**types):
    table, saved = pyarrow.Table.from_pylist(RECORDS), io.BytesIO()
    schema = [(field.name, types.get(field.name, field.type)) for field in table.schema]
    pyarrow.parquet.write_table(table.cast(pyarrow.schema(schema)), saved)
    return saved.getvalue()


CLEAN = delimited()
FORMS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": delimited("\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "semicolons and decimal commas": delimited(";", ","),
    "sep line": "sep=;\r\n" + delimited(";", ","),
    "pipes": delimited("|"),
    "title rows": "Judge export, March\nscore\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "stray spaces": delimited(", ").replace("tone", "tone  ").replace("score", "score "),
    "header case": delimited(header=["Case ID", "EVALUATOR", "runId", *map(str.title, HEADER[3:])]),
    "usual names": delimited(header=["id", "metric", "trial", "value", "threshold", "reason"]),
    "index column": delimited(header=["", *HEADER], rows=[[n, *r] for n, r in enumerate(ROWS)]),
    "two files joined": delimited(rows=ROWS[:2]) + "\ufeff" + delimited(rows=ROWS[2:]),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "json lines": LINES,
    "json lines from windows": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "json array": json.dumps(RECORDS).encode("utf-8-sig"),
    "numbers as strings": json.dumps([{k: str(v) for k, v in r.items()} for r in RECORDS]),
    "run ids as floats": json.dumps([{**r, "run_id": float(r["run_id"])} for r in RECORDS]),
    "workbook": workbook(Results=[HEADER, *ROWS]),
    "untidy workbook": workbook(Notes=[["Read me"]], Results=[["March"], [], HEADER, [], *ROWS]),
    "parquet": parquet(),
    "parquet of float32": parquet(score=pyarrow.float32()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_result_whatever_the_file_is_called(desk, form):
    desk.built(desk.save("export.dat", FORMS[form]))
    fields = ("run_id", "value", "accepted", "explanation")
    assert [
        (target["case_id"], target["evaluator"], *map(observation.get, fields))
        for target in desk.targets
        for observation in target["observations"]
    ] == EXPECTED


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (FORMS["windows-1252"], "encoding_assumed"),
        (CLEAN.replace(",Fine", ""), "short_rows"),
        (CLEAN.replace("7,tone,2", "7,Tone,2"), "similar_names"),
        (CLEAN.replace("007,tone,2", "007,tone,2.0"), "similar_names"),
        (CLEAN.replace("tone,1", "toné,1").replace("tone,2", "tone\u0301,2"), "similar_names"),
    ],
)
def test_what_had_to_be_assumed_is_said(desk, content, code):
    assert code not in desk.built(desk.save("t.csv", CLEAN)).warnings
    assert code in desk.built(desk.save("t.csv", content)).warnings


def test_labels_that_differ_only_in_case_are_pointed_out(desk):
    result = desk.built(desk.table({"a": ["Good", "good"]}, "label"), "--pass-label", "good")
    assert "the labels 'Good' and 'good'" in result.stderr
    assert desk.targets[0]["passed"] == 2


UNCLEAR = {
    "could each be case_id": "id,sample,score\na,b,1\na,c,1\n",
    "could each be score": "case_id,score,Score\na,1,0\n",
    "line 6 has bytes that are not UTF-8": CLEAN.encode() + b"b,tone,1,1,1,caf\xe9\n",
    "zip file is damaged or cut short": FORMS["workbook"][:-50],
    "compressed data is damaged or cut short": FORMS["gzip"][:-20],
    "Parquet file cannot be read": FORMS["parquet"][:-20],
    "'```json' stands before the JSON": f"```json\n{LINES}```\n",
    "row 4: text follows a cell's closing quotation mark": CLEAN.replace("Fine", '"Fine" really'),
    "an old Excel workbook": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500),
}


@pytest.mark.parametrize("cause", UNCLEAR)
def test_what_is_unclear_is_refused_with_the_cause(desk, cause):
    assert cause in desk.refused(desk.save("export.dat", UNCLEAR[cause]))


def test_a_nul_in_a_text_does_not_make_the_table_binary(desk):
    assert desk.votes(desk.save("t.csv", "id,score,reason\na,1,Fine\0\na,0,Bad\n")) == {"a": "PR"}


def test_a_row_of_header_like_words_is_not_taken_for_the_header(desk):
    table = desk.save("t.csv", "id,passed,kind,topic\nsample,pass,question,reason\nsample,fail,,\n")
    assert desk.votes(table) == {"sample": "PR"}


def test_parquet_without_pyarrow_names_the_extra(desk, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "evalarc-report[parquet]" in desk.refused(desk.save("t.parquet", FORMS["parquet"]))


def test_a_columns_own_name_wins_and_an_option_wins_over_that(desk):
    table = desk.save("t.csv", "id,case_id,score,Final mark\n1,a,1,0\n2,a,0,1\n")
    assert desk.votes(table) == {"a": "PR"}
    assert desk.votes(table, "--column", "score=final mark") == {"a": "RP"}


def test_a_key_that_first_appears_late_in_json_lines_is_read(desk):
    rows = rows_of({n: [1, 0] for n in range(1500)}, padding="x" * 400)
    rows[-1]["error"] = "Timeout"
    assert desk.votes(desk.save("t.jsonl", rows))["1499"] == "P-"


def test_row_numbers_count_title_and_empty_rows_far_into_a_file(desk):
    text = "Title\n\ncase_id,passed\n" + "".join(f"{n},true\n\n" for n in range(2000)) + "x,maybe\n"
    assert "t.csv, row 4004:" in desk.refused(desk.save("t.csv", text))


WIDE = [["id", "Run 1", "Run 2", "Run 3"], ["a", "pass", "FAIL", None], ["b", *["pass"] * 3]]


@pytest.mark.parametrize(
    "content", [delimited(header=WIDE[0], rows=WIDE[1:]), workbook(S=WIDE)], ids=["csv", "xlsx"]
)
def test_a_wide_table_has_a_column_for_each_run(desk, content):
    table = desk.save("wide", content)
    assert desk.votes(table, "--run-columns", "Run 1, run 2,Run 3") == {"a": "PR-", "b": "PPP"}
    assert desk.votes(table) == {"a": "PR-", "b": "PPP"}
    assert "no 'Run 4' column" in desk.refused(table, "--run-columns", "Run 1,Run 4")


@pytest.mark.parametrize("columns", ["Run 1,Run 1", "Run 1,run_1"])
def test_one_column_is_not_two_runs(desk, columns):
    table = desk.save("wide.xlsx", workbook(S=WIDE))
    assert "twice" in desk.refused(table, "--run-columns", columns)


def test_a_folder_is_read_at_any_depth_and_its_other_files_are_named(desk):
    desk.save("runs/1/results.csv", "case_id,score\na,1\n")
    desk.save("runs/2/results.csv", "case_id,score\na,0\n")
    desk.save("runs/3.jsonl.gz", gzip.compress(b'{"case_id": "a", "score": 1}\n'))
    others = {"README.md": "# Runs", "plot.png": b"\x89PNG\r\n\x1a\n\0\xff", "config.json": "{}"}
    for name, content in {**others, ".DS_Store": b"\0", "~$results.xlsx": b"\0"}.items():
        desk.save(f"runs/{name}", content)
    assert desk.votes("runs") == {"a": "PRP"}
    assert "3 files with no results: config.json, plot.png, README.md" in desk.run("runs").stderr


def test_a_folder_with_no_results_or_a_truncated_run_is_refused(desk):
    (desk.folder / "runs").mkdir()
    assert "holds no files" in desk.refused("runs")
    desk.save("runs/README.md", "# Runs")
    assert "none of these files holds judgments" in desk.refused("runs")
    desk.save("runs/1.jsonl", LINES)
    desk.save("runs/2.jsonl", LINES[:12])
    assert "cut short" in desk.refused("runs")


def test_rulings_and_decisions_may_be_as_untidy(desk):
    rulings = desk.save("rulings.xlsx", workbook(S=[["Mine"], ["ID", "Verdict"], ["007", " FAIL"]]))
    judge = desk.built(desk.save("t.csv", CLEAN), "--labels", rulings).json["calibration"]["judges"]
    assert [(each["n"], each["fp"]) for each in judge.values()] == [(1, 1)]
    text = "sep=;\r\nID;Failure Class\r\n\r\nd1; Café \r\nd2;Café\r\n"
    decisions = desk.save("decisions.csv", text.encode("cp1252"))
    found, *_ = cli("failures", decisions, "-o", "f", cwd=desk.folder).json["failures"]["classes"]
    assert (found["name"], found["count"]) == ("Café", 2)
