"""Cases from tables and from saved judgments."""

import json

import pytest
from runner.judge_support import claim

from evalarc_report.errors import InputError
from evalarc_report.model.options import Options
from evalarc_report.readers.cases import read_cases
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import find_sources


@pytest.fixture
def read(tmp_path):
    def cases_and_warnings(text, **options):
        path = tmp_path / "cases.txt"
        path.write_text(text if isinstance(text, str) else json.dumps(text))
        context = Context(Options(**options))
        cases = read_cases(find_sources([path]), tmp_path, context)
        return cases, [notice.code for notice in context.notices]

    return cases_and_warnings


def test_text_is_kept_exactly_and_an_empty_output_is_a_case(read):
    cases, _ = read(
        'case_id,Q,A\n007,why?,"  so\n"\n7,how?,\n', columns={"input": "Q", "output": "A"}
    )
    assert [case.shown_to_seats() for case in cases] == [
        {"case_id": "007", "evaluator": "default", "input": "why?", "output": "  so\n"},
        {"case_id": "7", "evaluator": "default", "input": "how?", "output": ""},
    ]


def test_a_counterexample_in_a_csv_cell(read):
    cases, _ = read('id,claim,lines,counterexample\na,x,y,"{""command"": [""true""]}"\nb,x,y,\n')
    assert cases[0].counterexample.command == ["true"]
    assert [case.subject.has_counterexample for case in cases] == [True, False]


@pytest.mark.parametrize("name", ["../up", "/etc/x", "a/../../up", "a//b", "", ".", "a\\b", "a\0"])
def test_a_file_name_cannot_leave_the_folder(read, name):
    with pytest.raises(InputError, match=r"row 1, at counterexample\.files"):
        read([claim(counterexample={"command": ["true"], "files": {name: ""}})])


@pytest.mark.parametrize(
    ("counterexample", "message"),
    [
        ("pytest -x", "Write it as JSON"),
        ({"command": "pytest -x"}, r"counterexample\.command"),
        ({"command": []}, r"counterexample\.command"),
        ({"command": ["true"], "network": True}, r"counterexample\.network"),
        ({"command": ["true"], "image": "--privileged"}, r"counterexample\.image"),
        ({"command": ["true"], "files": {"a": "", "a/b": ""}}, "also given as a file"),
    ],
)
def test_a_malformed_counterexample(read, counterexample, message):
    with pytest.raises(InputError, match=message):
        read([claim(counterexample=counterexample)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case_id,output\na,x\na,x\n", r"row 3: the case 'a' is also at .*row 2"),
        ("case_id,input\na,x\n", "no output or claim column"),
        ("case_id,claim,output\na,x,\nb,,\n", "row 3: this case has neither"),
        ("case_id,score\na,1\n", "no judged output is recorded"),
        ("case_id,output,score\na,x,1\na,y,1\n", r"row 3: the output of the case 'a' differs"),
        ("case_id,input,output,score\na,p,x,1\na,q,x,1\n", "the input of the case 'a' differs"),
    ],
)
def test_a_table_that_cannot_be_judged(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_saved_judgments_give_each_case_once_and_no_verdict(read):
    rows = [
        {"case_id": "a", "run_id": 1, "error": "timeout"},
        {"case_id": "a", "run_id": 2, "output": "x", "score": 1, "explanation": "Fine."},
        {"case_id": "a", "run_id": 3, "output": "x\n", "score": 0},
        {"case_id": "b", "run_id": 1, "error": "the agent crashed"},
    ]
    (case,), warnings = read(rows)
    assert case.shown_to_seats() == {"case_id": "a", "evaluator": "default", "output": "x"}
    assert warnings == ["cases_without_output"]


def test_evaluators_are_separate_cases_and_can_be_chosen(read):
    text = "case_id,evaluator,output\na,tone,x\na,facts,x\n"
    cases, warnings = read(text)
    assert (len(cases), warnings) == (2, ["several_evaluators"])
    (case,), warnings = read(text, evaluators=["facts"])
    assert (case.key.evaluator, warnings) == ("facts", [])
    with pytest.raises(InputError, match="The evaluators are tone, facts"):
        read(text, evaluators=["style"])


def test_a_folder_is_read_and_its_other_files_are_named(tmp_path):
    (tmp_path / "a.csv").write_text("case_id,output\na,x\n")
    (tmp_path / "notes.md").write_text("Some notes.\n")
    context = Context(Options())
    assert len(read_cases(find_sources([tmp_path]), tmp_path, context)) == 1
    assert "notes.md" in context.notices[0].message
