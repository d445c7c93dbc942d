"""Tables that were not made for us are read by their values, or a question is asked."""

# ruff: noqa: E501 - the tables read best with one a line

import json

import pytest
from support import ROOT

import evalarc_report as er
from evalarc_report.model.flags import fields_and_headers, flags_among
from evalarc_report.model.found import found_in
from evalarc_report.model.options import Options
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source

TOOLS = ROOT / "tests" / "fixtures" / "layouts"
CASES = range(8)


def question(n):
    return f"What is the answer to question {n}?"


def answer(n, by=""):
    return f"It is the answer {by} to question {n}."


def why(n, on=""):
    return f"The answer to question {n} is fair {on} enough."


def word(n):
    return "pass" if n % 3 else "fail"


def side(n):
    return "A" if n % 3 else "B"


def csv_of(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [rows[0], *(r.values() for r in rows)])


def lines_of(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def each_case(make):
    return [make(n) for n in CASES]


# Each table, with the counts that differ from 8 verdicts on 8 cases by one of everything.
TABLES = {
    "a column for each criterion": (
        each_case(lambda n: {"Question": question(n), "Depth": n % 5 + 1, "Wit": n % 3 + 2, "Pace": n % 4, "Tokens": 90 + 7 * n}),
        {"verdicts": 24, "evaluators": 3},
    ),
    "computed scores and a case's level are no verdicts": (
        each_case(lambda n: {"question": question(n), "level": n % 3, "rouge": n / 9, "llm_score": n % 2}),
        {},
    ),
    "a pass flag that follows its score": (
        each_case(lambda n: {"prompt": question(n), "llm_rating": n % 5, "is_passed": n % 5 > 2}),
        {},
    ),
    "judge and person side by side": (
        each_case(lambda n: {"id": n, "Judge verdict": word(n), "My verdict": word(n + n // 7)}),
        {"rulings": 8},
    ),
    "label beside judge_label": (
        each_case(lambda n: {"id": n, "label": word(n), "judge_label": word(n + 1)}),
        {"rulings": 8},
    ),
    "a person for each criterion": (
        each_case(lambda n: {"id": n, "judge_tone": n % 2, "human_tone": 1, "judge_facts": 1, "human_facts": n % 2}),
        {"verdicts": 16, "evaluators": 2, "rulings": 16},
    ),
    "people as rows": (
        [{"item": n, "rater": who, "rating": (n + len(who)) % 5} for n in CASES for who in ("gpt-4o", "human_1")],
        {"rulings": 8},
    ),
    "agents as rows": (
        [{"question": question(n), "model": m, "response": answer(n, m), "score": n % 2} for m in "xy" for n in CASES],
        {"verdicts": 16, "agents": 2},
    ),
    "judges as rows": (
        [{"id": n, "model": m, "response": answer(n), "score": n % 2} for m in "xy" for n in CASES],
        {"verdicts": 16, "judges": 2},
    ),
    "agents in the headers": (
        each_case(lambda n: {"q": question(n), "rag_tone": n % 2, "rag_depth": 1, "plain_tone": 0, "plain_depth": n % 2}),
        {"verdicts": 32, "agents": 2, "evaluators": 2},
    ),
    "judges in the headers": (
        each_case(lambda n: {"id": n, "answer": answer(n), "gpt-4.1_score": n % 2, "claude_score": 1}),
        {"verdicts": 16, "judges": 2},
    ),
    "runs in the headers": (
        each_case(lambda n: {"id": n, "Run 1": word(n), "Run 2": word(n + 1)}),
        {"verdicts": 16, "runs": 2},
    ),
    "the mean of the runs is no evaluator": (
        each_case(lambda n: {"qid": n, "grade_run1": n % 5, "grade_run2": 4, "mean": n % 5 / 2 + 2}),
        {"verdicts": 16, "runs": 2},
    ),
    "a run id for each case is no run": (
        [{"scenario": f"s{n}", "run_id": n, "dimension": d, "judge_score": n % 5} for n in CASES for d in ("tone", "depth")],
        {"verdicts": 16, "evaluators": 2},
    ),
    "people are marked in a column of their own": (
        [{"paper_id": n, "evaluator_id": who, "evaluator_type": kind, "tone_score": n % 2} for n in CASES for who, kind in (("p1", "human"), ("m1", "llm"))],
        {"rulings": 8},
    ),
    "whether the judge chose rightly is no verdict": (
        each_case(lambda n: {"id": n, "correct_choice": side(n), "judge_choice": side(n + n // 6), "is_correct": side(n) == side(n + n // 6)}),
        {"rulings": 8},
    ),
    "an error in the place of the reason": (
        each_case(lambda n: {"question": question(n), "rating": n % 5, "reason": why(n) if n else "Error: 429"}),
        {"verdicts": 7, "missing": 1},
    ),
    "a column called judge holds its verdict": (
        each_case(lambda n: {"id": n, "judge": word(n), "rater_1": word(n), "rater_2": word(n + 1)}),
        {"rulings": 16},
    ),
    "a set of cases called manual is no person": (
        each_case(lambda n: {"id": n, "evaluator": "Manual" if n > 3 else "GPT-made", "score": n % 2}),
        {"evaluators": 2},
    ),
    "a prediction beside a judge is the agent's": (
        each_case(lambda n: {"id": n, "label": n % 2, "prediction": n // 4, "judge_result": word(n)}),
        {},
    ),
    "answers under any name show the agents": (
        [{"doc": f"d{n}", "model": m, "summary": answer(n, m), "llm_rating": n % 5} for m in "xy" for n in CASES],
        {"verdicts": 16, "agents": 2},
    ),
    "turns are cases": (
        [{"question_id": n, "turn": turn, "score": n % 2} for n in range(4) for turn in (1, 2)],
        {},
    ),
    "no id": (each_case(lambda n: {"verdict": word(n), "why": why(n)}), {}),
    "ratings out of five": (each_case(lambda n: {"id": n, "Quality": f"{n % 5}/5"}), {}),
    "a final mark in the reply": (
        each_case(lambda n: {"id": n, "raw": f"{why(n)} Score: {n % 5}" if n else why(n)}),
        {"verdicts": 7, "missing": 1},
    ),
    "both orders as columns": (
        each_case(lambda n: {"id": n, "winner_ab": side(n), "winner_ba": "B" if n % 3 else "A"}),
        {"verdicts": 16},
    ),
    "both orders as rows": (
        [{"qid": n, "model_a": a, "model_b": b, "winner": "x" if n % 3 else "y"} for n in CASES for a, b in ("xy", "yx")],
        {"verdicts": 16, "agents": 2},
    ),
    "a row of averages": (
        [*each_case(lambda n: {"id": n, "score": n % 2}), {"id": "Average", "score": 0.5}],
        {},
    ),
    "other answers to one question are no repeats": (
        [{"question": question(n), "answer": answer(n, k), "grade": n % 2} for n in range(4) for k in "ab"],
        {},
    ),
}  # fmt: skip
NESTED = {
    "JSON in the reply": (
        each_case(lambda n: {"id": n, "response": "```json\n" + json.dumps({"tone": n % 5, "reason": why(n)}) + "\n```"}),
        {},
    ),
    "a score for each of two answers": (
        each_case(lambda n: {"question_id": n, "answer1_id": f"x{n}", "answer2_id": f"y{n}", "score": [n, 9 - n]}),
        {"verdicts": 16, "agents": 2},
    ),
    "a score for each turn": (
        each_case(lambda n: {"qid": n, "questions": [question(n), "Why?"], "scores": [n, 9 - n]}),
        {"verdicts": 16, "evaluators": 2},
    ),
    "a list of criteria": (
        each_case(lambda n: {"id": n, "checks": [{"name": c, "score": n % 4, "reason": why(n, c)} for c in ("tone", "clarity")]}),
        {"verdicts": 16, "evaluators": 2},
    ),
    "retrieved passages are no judgments": (
        each_case(lambda n: {"query": question(n), "judge_says": word(n), "hits": [{"score": 0.3}, {"score": 0.6}]}),
        {},
    ),
}  # fmt: skip
ONE = {"verdicts": 8, "missing": 0, "cases": 8, "rulings": 0}
ONE |= dict.fromkeys(("evaluators", "judges", "agents", "runs"), 1)
TEXTS = {name: (csv_of(rows), counts) for name, (rows, counts) in TABLES.items()}
TEXTS |= {f"{name}, as JSON": (lines_of(r), c) for name, (r, c) in (TABLES | NESTED).items()}


def found(desk, text, **options):
    report = er.audit(desk.folder / desk.save("table", text), **options)
    return found_in(report)._asdict()


def read(content, *flags):
    """Read a table with these flags. Return its judgments, its rulings and its layout."""
    given = {}
    for flag, value in flags_among(flags):
        given.setdefault(flag, []).append(value)
    options = Options(
        columns=fields_and_headers(given.get("--column", []), "--column"),
        value_meanings=given.get("--value-means", []),
        rows=given.get("--rows", [None])[0],
    )
    source, context = Source(content, "table"), Context(options)
    judgments = list(formats.read(formats.detect([source], context), context))
    return judgments, context.rulings, source.layout


@pytest.mark.parametrize("name", TEXTS)
def test_a_table_is_read_with_no_flags(desk, name):
    text, counts = TEXTS[name]
    assert found(desk, text) == ONE | counts


@pytest.mark.parametrize("name", TEXTS)
def test_the_layouts_flags_read_the_table_in_the_same_way(name):
    content = TEXTS[name][0].encode()
    judgments, rulings, layout = read(content)
    assert read(content, *layout.flags())[:2] == (judgments, rulings)


@pytest.mark.parametrize(
    ("file", "verdicts", "missing", "rulings", "agents"),
    [
        ("arena-hard-v0.1.jsonl", 11, 1, 0, 1),
        ("arena-hard-v2.jsonl", 11, 1, 0, 2),
        ("azure-ai-evaluation-older.json", 11, 1, 0, 1),
        ("azure-ai-evaluation.json", 16, 2, 0, 1),
        ("bedrock-model.jsonl", 11, 1, 0, 1),
        ("bedrock-rag.jsonl", 11, 1, 0, 1),
        ("google-adk.evalset_result.json", 11, 1, 0, 1),
        ("langfuse-api-v3.json", 17, 0, 4, 1),
        ("langfuse-api.json", 17, 0, 4, 1),
        ("langfuse-export.csv", 17, 0, 4, 1),
        ("langfuse-export.json", 17, 0, 4, 1),
        ("langsmith-export.csv", 11, 1, 0, 1),
        ("langsmith-to-pandas.csv", 11, 1, 0, 1),
        ("openai-batch-chat.jsonl", 5, 1, 0, 1),
        ("openai-batch-responses.jsonl", 5, 1, 0, 1),
        ("phoenix-annotations.csv", 5, 0, 4, 1),
        ("phoenix-evals.csv", 11, 1, 0, 1),
        ("phoenix-evals.jsonl", 11, 1, 0, 1),
        ("trulens-records.csv", 22, 2, 0, 2),
        ("vertex-evaluation-result.json", 11, 1, 0, 2),
        ("vertex-metrics-table.csv", 11, 1, 0, 1),
        ("vertex-pairwise-table.csv", 5, 1, 0, 1),
    ],
)
def test_a_tools_file_is_read_with_no_flags(desk, file, verdicts, missing, rulings, agents):
    counts = found(desk, (TOOLS / file).read_text())
    wanted = {"verdicts": verdicts, "missing": missing, "rulings": rulings, "agents": agents}
    assert counts == counts | wanted | {"judges": 1, "runs": 1}


def asked(desk, text, **options):
    with pytest.raises(er.InputError) as raised:
        found(desk, text, **options)
    return raised.value.choices


def test_models_with_no_answers_are_asked_about_and_every_answer_works(desk):
    text = csv_of([{"task_id": n, "model": m, "passed": n % 2} for n in CASES for m in "xyz"])
    counts = [found(desk, text, **each.keywords) for each in asked(desk, text)]
    keys = ("agents", "judges", "evaluators", "runs", "cases")
    assert [[key for key in keys if each[key] != ONE[key]] for each in counts] == [
        [k] for k in keys
    ]


def test_cases_keyed_above_their_criteria(desk):
    document = {f"q{n}": {key: {"score": n % 2} for key in ("tone", "accuracy")} for n in CASES}
    assert found(desk, json.dumps(document)) == ONE | {"verdicts": 16, "evaluators": 2}


def test_criteria_that_only_some_cases_have_are_asked_about(desk):
    text = lines_of(each_case(lambda n: {"id": n, "scores": {("tone", "safety")[n % 2]: n % 3}}))
    counts = [found(desk, text, **each.keywords) for each in asked(desk, text)]
    assert [(each["verdicts"], each["missing"]) for each in counts] == [(8, 0), (8, 8)]


def test_numbered_columns_are_asked_about(desk):
    text = csv_of(each_case(lambda n: {"id": n, "score_1": n % 2, "score_2": 1}))
    counts = [found(desk, text, **each.keywords) for each in asked(desk, text)]
    keys = ("agents", "judges", "evaluators", "runs")
    assert [each[key] for each, key in zip(counts, keys, strict=True)] == [2] * 4


def test_two_columns_with_unknown_names_are_asked_about(desk):
    text = csv_of(each_case(lambda n: {"id": n, "Richter": n % 2, "Mensch": n // 4}))
    counts = [found(desk, text, **each.keywords) for each in asked(desk, text)]
    assert [(each["evaluators"], each["rulings"]) for each in counts] == [(2, 0), (1, 8), (1, 8)]


def test_a_judge_that_always_says_a_is_not_taken_to_be_steady(desk):
    text = csv_of(each_case(lambda n: {"id": n, "winner": "A", "winner_swapped": "A"}))
    assert [each.flags[-1].rpartition("=")[2] for each in asked(desk, text)] == [
        "swap-as-shown",
        "swap",
    ]


def test_a_gate_asks_where_two_columns_could_be_the_verdict(desk):
    text = TEXTS["label beside judge_label"][0]
    choices = asked(desk, text, max_missing=0.1)
    rulings = [found(desk, text, max_missing=0.1, **each.keywords)["rulings"] for each in choices]
    assert rulings == [8, 0, 0]


def test_an_agent_that_begins_late_in_a_long_file_is_never_a_run(desk):
    rows = [{"id": n, "model": m, "output": m, "score": n % 2} for m in "xy" for n in range(6000)]
    (choice,) = asked(desk, csv_of(rows))
    assert found(desk, csv_of(rows), **choice.keywords)["agents"] == 2


def test_an_error_that_first_occurs_late_counts_and_verifies(desk):
    rows = [{"id": n, "score": 1} for n in range(30_000)] + [
        {"id": "x", "score": 0, "error": "429"}
    ]
    er.write_report(er.audit(desk.folder / desk.save("t.jsonl", lines_of(rows))), desk.report)
    assert json.loads((desk.report / "manifest.json").read_text())["inputs"][0]["layout"]
    assert found(desk, lines_of(rows))["missing"] == 1
    assert er.verify(desk.report).verified


def test_verify_reads_by_the_stored_layout_and_decides_nothing(desk, monkeypatch):
    table = desk.folder / desk.save("t.csv", TEXTS["agents in the headers"][0])
    er.write_report(er.audit(table), desk.report)
    monkeypatch.delattr("evalarc_report.readers.layout.deciding.start")
    assert er.verify(desk.report).verified


def test_a_persons_column_that_cannot_be_used_is_left_out_with_a_warning(desk):
    text = csv_of(each_case(lambda n: {"id": n, "passed": n % 2, "human_rating": n % 5 + 2}))
    report = er.audit(desk.folder / desk.save("t.csv", text))
    assert "rulings_unused" in [warning.code for warning in report.warnings]
    assert found(desk, text) == ONE


@pytest.mark.parametrize("rows", [3_999, 4_001, 4_200])
def test_a_file_that_ends_just_past_the_sample(desk, rows):
    table = [{"id": n, "score": n % 2} for n in range(rows)]
    for text in (csv_of(table), json.dumps(table)):
        assert found(desk, text)["verdicts"] == rows


def test_codes_name_the_cases_as_they_do_for_judge():
    rows = [{"Ticket": f"T-{n}", "Question": question(n), "Verdict": word(n)} for n in range(20)]
    assert read(csv_of(rows).encode())[0][1].case_id == "T-1"
