"""Each limit, lowered so that a small file is past it, and input made to stall a build."""

import gzip
import io
import json
import zipfile

import pytest
from readers.test_untidy_tables import CLEAN, FORMS, LINES
from samples import put, rows_of, trace
from support import CONTROLS, ROOT

import evalarc_report as api
from evalarc_report import limits
from evalarc_report.render.page import text

EVAL = ROOT / "tests" / "fixtures" / "tools" / "inspect" / "scored-three-times.eval"


def refusal(desk, *names, **options):
    with pytest.raises(api.LimitError) as caught:
        api.trace_stability([desk.folder / name for name in names], api.Options(**options))
    assert any(str(name) in caught.value.where for name in names)
    return caught.value.found


def test_the_limits_are_the_documented_ones():
    assert (limits.FILE_BYTES, limits.UNPACKED_BYTES) == (2 * 2**30, 8 * 2**30)
    assert (limits.EXPECTED_JUDGMENTS, limits.RUNS) == (20_000_000, 1_000)
    assert (limits.NESTING, limits.TEXT_BYTES) == (200, 10_000_000)


def test_a_file_past_the_size_limit(desk, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", len(CLEAN.encode()))
    desk.built(desk.save("t.csv", CLEAN))
    assert "2 GiB" in refusal(desk, desk.save("t.csv", CLEAN + "\n"))


PACKED = {
    "t.csv.gz": gzip.compress(CLEAN.encode() * 50),
    "t.jsonl.gz": gzip.compress(LINES.encode() * 50),
    "t.json.gz": gzip.compress(CONTROLS[0].read_bytes()),
    "t.xlsx": FORMS["workbook"],
    "t.parquet": FORMS["parquet"],
    "t.eval": EVAL.read_bytes(),
}


@pytest.mark.parametrize("name", PACKED)
def test_a_file_that_unpacks_past_the_limit(desk, monkeypatch, name):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 300)
    assert "8 GiB" in refusal(desk, desk.save(name, PACKED[name]))


def test_a_zip_is_judged_by_its_declared_sizes_before_it_is_unpacked(desk):
    saved = io.BytesIO(FORMS["workbook"])
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr("xl/padding.xml", "")
        archive.getinfo("xl/padding.xml").file_size = 9 * 2**30
    assert "8 GiB" in refusal(desk, desk.save("t.xlsx", saved.getvalue()))


@pytest.mark.parametrize("form", ["clean", "json lines", "json array", "workbook", "parquet"])
def test_too_many_judgments(desk, monkeypatch, form):
    monkeypatch.setattr(limits, "EXPECTED_JUDGMENTS", 4)
    desk.built(desk.save("table", FORMS[form]))
    monkeypatch.setattr(limits, "EXPECTED_JUDGMENTS", 3)
    assert "20 million" in refusal(desk, "table")


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_rows_are_counted_before_they_are_kept_and_lines_are_not_rows(desk, monkeypatch, name):
    monkeypatch.setattr(limits, "EXPECTED_JUDGMENTS", 100)
    desk.built(desk.save(name, rows_of({n: [1, 0] for n in range(50)}, explanation="a\nb\nc")))
    desk.save(name, rows_of({n: [1, 0] for n in range(100)}))
    assert "more rows than the limit" in refusal(desk, name)


def test_few_rows_that_expect_too_many_judgments(desk, monkeypatch):
    monkeypatch.setattr(limits, "EXPECTED_JUDGMENTS", 100)
    rows = [{"case_id": n, "run_id": n // 2, "passed": True} for n in range(20)]
    assert "in every run makes 200" in refusal(desk, desk.save("t.csv", rows))


@pytest.mark.parametrize("columns", [{}, {"run_id": ""}], ids=["declared", "inferred"])
def test_a_thousand_runs_and_no_more(desk, columns):
    table = desk.folder / desk.table({"a": [True] * 1000}, "passed")
    report = api.trace_stability(table, api.Options(columns=columns))
    assert api.to_dict(report)["summary"]["repetitions"] == 1000
    assert "1,000 runs" in refusal(
        desk, desk.table({"a": [True] * 1001}, "passed"), columns=columns
    )


def test_a_run_id_on_every_row_of_a_long_table(desk):
    rows = [{"case_id": n // 5, "run_id": f"u{n}", "passed": True} for n in range(5000)]
    assert "unique per row" in desk.refused(desk.save("t.csv", rows))


def nested(depth):
    return "[" * depth + "]" * depth


NESTED = {
    "rows.jsonl": LINES + '{"case_id": "b", "run_id": 1, "output": DEEP}\n',
    "first-row.jsonl": '{"output": DEEP, "case_id": "b", "run_id": 1, "score": null}\n' + LINES,
    "array.json": '[{"output": DEEP, "case_id": "b", "score": 1}]',
    "trace.json": json.dumps(put(trace("one"), "dataset.extra", "DEEP")).replace('"DEEP"', "DEEP"),
    "bare.json": "DEEP",
}


@pytest.mark.parametrize("depth", [205, 100_000])
@pytest.mark.parametrize("name", NESTED)
def test_deep_nesting(desk, name, depth):
    assert "limit of 200" in refusal(
        desk, desk.save(name, NESTED[name].replace("DEEP", nested(depth)))
    )


def test_nesting_within_the_limit_is_reported_and_verified(desk):
    deep = json.loads(nested(195))
    desk.built(*desk.traces(put(trace(run), "dataset.extra", deep) for run in "ab"))
    assert api.verify(desk.report).verified


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
@pytest.mark.parametrize(
    "field", ["case_id", "explanation", "error", "output", "evaluator", "judge", "run_id", "label"]
)
def test_a_long_text_field(desk, monkeypatch, name, field):
    monkeypatch.setattr(limits, "TEXT_BYTES", 1000)
    rows = rows_of({"a": [True, True]}, "passed", evaluator="tone")
    rows[1][field] = "é" * 501
    assert "10 MB" in refusal(desk, desk.save(name, rows))


def test_a_quote_that_swallows_a_long_table(desk):
    content = 'case_id,score,reason\na,1,"open\n' + "b,1,fine\n" * 1_200_000
    assert "10 MB" in refusal(desk, desk.save("t.csv", content))


@pytest.mark.parametrize("start", [CLEAN, LINES], ids=["csv", "jsonl"])
def test_a_line_that_would_fill_the_memory(desk, monkeypatch, start):
    monkeypatch.setattr(limits, "LINE_BYTES", 2**20)
    packed = gzip.compress(start.encode() + b"x" * 3 * 2**20, 1)
    assert "64 MiB" in refusal(desk, desk.save("t.gz", packed))


@pytest.mark.parametrize("start", [CLEAN, LINES], ids=["csv", "jsonl"])
def test_endless_empty_rows(desk, monkeypatch, start):
    monkeypatch.setattr(limits, "EMPTY_ROWS", 5000)
    assert "empty rows" in refusal(
        desk, desk.save("t.gz", gzip.compress(start.encode() + b"\n" * 3 * 2**20))
    )


PATHOLOGICAL = [
    "[" * 15_000,
    "[a](" * 4_000,
    "*a _" * 4_000,
    "> " * 8_000 + "a",
    "`a``" * 4_000,
    "|a" * 4_000 + "\n" + "|-" * 4_000 + "\n|" * 1_000,
    "[a]: http://example.com/" + "x" * 9_000 + "\n\n" + "[a] " * 900,
    "[" * 1_900,
]


def test_pathological_markdown_reaches_the_parser_only_within_a_budget(desk, monkeypatch):
    parsed, render = [], text._render
    monkeypatch.setattr(text, "_render", lambda source: parsed.append(source) or render(source))
    monkeypatch.setattr(text, "MARKDOWN_BUDGET", 10_000)
    rows = [
        {"case_id": f"{n}-{kind}", "passed": True, "explanation": f"*{n} {run}*\n\n{source}"}
        for n in range(5)
        for kind, source in enumerate(PATHOLOGICAL)
        for run in range(2)
    ]
    desk.built(desk.save("t.jsonl", rows), "--notes", desk.save("notes.md", "[" * 500_000))
    assert 0 < sum(source.count("[") + source.count("*") for source in parsed) < 15_000
    assert len(desk.page) < 4_000_000
    assert desk.targets[0]["observations"][0]["explanation"] == rows[0]["explanation"]


def test_the_notes_of_rulings_share_one_markdown_budget(tmp_path, monkeypatch):
    parsed, render = [], text._render
    monkeypatch.setattr(text, "_render", lambda source: parsed.append(source) or render(source))
    monkeypatch.setattr(text, "MARKDOWN_BUDGET", 10_000)
    rows = [{"case_id": n, "passed": True} for n in range(30)]
    labels = [{"case_id": n, "label": "pass", "note": f"*{n}* " + "[" * 1_900} for n in range(30)]
    api.write_report(api.calibrate(rows, labels), tmp_path / "report")
    assert 0 < sum(source.count("[") for source in parsed) < 15_000
