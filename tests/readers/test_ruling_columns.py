"""A rulings table is read by its values, and by the names that the judgments use."""

import json

import pytest
from support import ROOT

import evalarc_report as er
from evalarc_report.errors import InputError
from evalarc_report.model.options import Options
from evalarc_report.readers.context import Context, JudgedInputs
from evalarc_report.readers.rulings import read as read_rulings
from evalarc_report.readers.source import open_source

LAYOUTS = ROOT / "tests" / "fixtures" / "layouts"
JUDGED = "case_id,verdict\nc0,pass\nc1,fail\nc2,pass\n"
CRITERIA = "case_id,evaluator,passed\nc0,tone,1\nc0,accuracy,0\nc1,tone,0\nc1,accuracy,1\n"


@pytest.fixture
def read(tmp_path):
    """Return the fields of each ruling that was scored, as one string each."""

    def read(judgments, rulings, *fields, **options):
        (tmp_path / "j.csv").write_text(judgments)
        labels = tmp_path / "j.csv"
        if rulings:
            labels = tmp_path / "r.txt"
            labels.write_text(rulings)
        report = er.calibrate(tmp_path / "j.csv", labels, **options)
        return ruled(report, *fields)

    return read


def ruled(report, *fields):
    rulings = {r for each in report.calibration.scored for r in each.truth.rulings}
    return sorted(" ".join(getattr(r, f) for f in ("case_id", *fields, "label")) for r in rulings)


def asked(read, *arguments, **options):
    with pytest.raises(InputError) as raised:
        read(*arguments, **options)
    return raised.value.choices


@pytest.mark.parametrize(
    "rulings",
    [
        "ticket,ok?\nc0,pass\nc1,fail\n",
        "id,ref,label\n100,c0,pass\n101,c1,fail\n",
        "id,sample,label\n100,c0,pass\n101,c1,fail\n",
        "id,judge_says,mine,seconds,topic\nc0,fail,pass,3,tax\nc1,fail,fail,4,law\n",
        "id,gpt-4o,Expert\nc0,fail,pass\nc1,fail,fail\n",
        "id,verdict,my verdict\nc0,fail,pass\nc1,fail,fail\n",
        "id,hard,human\nc0,false,pass\nc1,true,fail\n",
        '{"m": {"k": "c0"}, "r": {"ok": "pass"}}\n{"m": {"k": "c1"}, "r": {"ok": "fail"}}\n',
    ],
)
def test_the_id_and_the_ruling_are_found(read, rulings):
    assert read(JUDGED, rulings) == ["c0 pass", "c1 fail"]


def test_a_copy_of_the_judges_column_is_not_taken_for_the_rulings(read):
    sheet = "id,verdict,{}\nc0,pass,fail\nc1,fail,fail\n"
    assert read(JUDGED, sheet.format("my call")) == ["c0 fail", "c1 fail"]
    choices = asked(read, JUDGED, sheet.format("Sam"))
    assert [each.flags[1] for each in choices] == ["label=Sam", "label=verdict"]


def test_a_usual_column_that_is_no_copy_stays_the_ruling(read):
    sheet = "id,verdict,Sam,my call\nc0,fail,pass,pass\nc1,fail,fail,fail\n"
    assert read(JUDGED, sheet) == ["c0 fail", "c1 fail"]


def test_a_consensus_stays_the_ruling_though_the_judge_is_always_right(read):
    sheet = "id,verdict,rater_1,rater_2\nc0,pass,pass,fail\nc1,fail,fail,fail\n"
    assert read(JUDGED, sheet) == ["c0 pass", "c1 fail"]


@pytest.mark.parametrize("header", ["id,label,Label", "id,label,ID"])
def test_two_columns_of_one_name_are_refused(read, header):
    with pytest.raises(InputError, match="could each be"):
        read(JUDGED, f"{header}\nc0,pass,fail\n")


def test_a_pattern_takes_only_what_a_ruling_has(read):
    with pytest.raises(InputError, match="a ruling has no run_id"):
        read(JUDGED, "id,ok_1\nc0,pass\n", label_columns={"label": "ok_{run_id}"})


def test_a_few_rulings_in_a_long_sheet_are_found(read):
    sheet = "id,ok\nc0,pass\n" + "".join(f"x{n},\n" for n in range(5_000))
    assert read(JUDGED, sheet) == ["c0 pass"]


@pytest.mark.parametrize("header", ["judge_label", "gpt4", "llm score", "expected"])
def test_a_column_that_may_not_be_a_persons_is_asked_about(read, header):
    rulings = f"id,{header},mine\nc0,pass,\nc1,fail,\n"
    (choice,) = asked(read, JUDGED, rulings)
    assert choice.flags == ("--label-column", f"label={header}")
    assert "'pass', 'fail'" in choice.meaning
    assert "'pass'" not in asked(read, JUDGED, rulings, omit_text=True)[0].meaning


@pytest.mark.parametrize(
    "header", ["tone,Accuracy", "human_tone,accuracy (human)", "tone_score,accuracy_score"]
)
def test_a_column_for_each_criterion(read, header):
    rulings = f"id,{header},judge_tone\nc0,pass,fail,fail\nc1,,pass,pass\n"
    expected = ["c0 accuracy fail", "c0 tone pass", "c1 accuracy pass"]
    assert read(CRITERIA, rulings, "evaluator") == expected


def test_a_column_for_each_criterion_and_person(read):
    rulings = "id,ann_tone,bo_tone,ann_accuracy\nc0,pass,pass,fail\n"
    expected = ["c0 accuracy ann fail", "c0 tone ann pass", "c0 tone bo pass"]
    assert read(CRITERIA, rulings, "evaluator", "annotator") == expected
    pattern = {"label": "{annotator}_{evaluator}"}
    assert read(CRITERIA, rulings, "evaluator", "annotator", label_columns=pattern) == expected


@pytest.mark.parametrize("people", [("rater_1", "rater_2"), ("human_a", "human_b")])
def test_a_column_for_each_person(read, people):
    rulings = f"id,{','.join(people)}\nc0,pass,pass\n"
    assert read(JUDGED, rulings, "annotator") == [f"c0 {name} pass" for name in people]


def test_columns_that_could_be_people_or_criteria_are_asked_about(read):
    rulings = "id,ann,bo\nc0,pass,pass\n"
    together, first, _ = asked(read, JUDGED, rulings)
    assert read(JUDGED, rulings, "annotator", **together.keywords) == ["c0 ann pass", "c0 bo pass"]
    assert read(JUDGED, rulings, "annotator", **first.keywords) == ["c0 owner pass"]


@pytest.mark.parametrize(
    ("rulings", "columns"),
    [
        ("id,agent,label\nc0,alpha,pass\nc0,beta,fail\n", {}),
        ("id,model,label\nc0,alpha,pass\nc0,beta,fail\n", {}),
        ("id,alpha,beta\nc0,pass,fail\n", {}),
        ("id,ok_alpha,ok_beta\nc0,pass,fail\n", {"label": "ok_{agent}"}),
    ],
)
def test_a_ruling_names_its_agent(tmp_path, rulings, columns):
    (tmp_path / "r.csv").write_text(rulings)
    judged = JudgedInputs({"c0"}, {"default"}, {"alpha", "beta"}, set(), set(), [])
    context = Context(Options(label_columns=columns))
    found = read_rulings([open_source(tmp_path / "r.csv")], judged, context)
    assert [(each.agent, each.label) for each in found] == [("alpha", "pass"), ("beta", "fail")]


def test_numbers_that_match_numbered_cases_are_not_taken_unasked(read):
    judgments = "case_id,verdict\n1,pass\n2,fail\n3,pass\n"
    (choice,) = asked(read, judgments, "batch,label\n1,pass\n2,fail\n")
    assert choice.flags == ("--label-column", "case_id=batch")
    assert read(judgments, "ticket_id,label\n1,pass\n2,fail\n") == ["1 pass", "2 fail"]
    assert len(asked(read, judgments, "a_id,b_id,label\n1,2,pass\n2,1,fail\n")) == 2


@pytest.mark.parametrize("header", ["question", "case_id", "asked"])
def test_rulings_that_know_a_case_by_its_input_find_its_id(read, header):
    judgments = "case_id,input,output,passed\nT-1,Why?,So.,1\nT-2,How?,Thus.,0\n"
    assert read(judgments, f"{header},label\nHow?,pass\n") == ["T-2 pass"]


@pytest.mark.parametrize("header", ["human_label", "Gold"])
def test_a_persons_column_wins_in_a_table_given_as_both(read, header):
    table = f"case_id,label,{header}\nc0,pass,fail\nc1,fail,fail\n"
    assert read(table, None) == ["c0 fail", "c1 fail"]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("question,judge_ok,human\nWhy?,pass,fail\nHow?,fail,fail\n", ["How? fail", "Why? fail"]),
        ("judge_ok,human\npass,fail\nfail,pass\n", ["2 fail", "3 pass"]),
    ],
)
def test_one_table_with_no_ids_rules_on_its_own_rows(read, table, expected):
    assert read(table, None) == expected


def test_rulings_use_the_ids_that_the_judgments_were_given(read):
    long = "Why " * 40 + "not?"
    judgments = f"question,verdict\n{long},pass\nHow?,fail\n"
    (found,) = read(judgments, f"asked,ok\n{long},fail\n")
    assert found.startswith("Why Why")
    judgments = "topic,verdict\ntax,pass\ntax,fail\n"
    assert read(judgments, "case_id,label\n2,fail\n") == ["2 fail"]
    (choice,) = asked(read, judgments, "id,label\n1,fail\n2,pass\n")
    assert choice.flags == ("--label-column", "case_id=id")


@pytest.mark.parametrize("name", ["label-studio.json", "label-studio-min.json", "label-studio.csv"])
def test_label_studio_exports(name):
    report = er.calibrate(LAYOUTS / "label-studio-judgments.csv", LAYOUTS / name)
    rulings = ruled(report, "annotator")
    assert (len(rulings), len({each.split()[0] for each in rulings})) == (6, 4)
    assert rulings[:3] == ["c0 1 pass", "c0 2 pass", "c1 1 fail"]


def task(case, cancelled=False, **choices):
    result = [{"from_name": k, "value": {"choices": [v]}} for k, v in choices.items()]
    annotation = {"completed_by": 1, "was_cancelled": cancelled, "result": result}
    return {"id": 1, "data": {"id": case, "label": "fail"}, "annotations": [annotation]}


def test_label_studio_counts_neither_cancelled_annotations_nor_a_tasks_own_label(read):
    export = json.dumps([task("c0", ok="pass"), task("c1", cancelled=True, ok="pass")])
    assert read(JUDGED, export) == ["c0 pass"]


def test_label_studios_controls_name_the_evaluators(read):
    export = json.dumps([task("c0", tone="pass", accuracy="fail")])
    assert read(CRITERIA, export, "evaluator") == ["c0 accuracy fail", "c0 tone pass"]


def test_label_studios_flat_export_may_hold_the_judges_verdict(read):
    export = "annotation_id,annotator,lead_time,ref,verdict,ok\n1,1,2.5,c0,fail,pass\n"
    assert [each.flags[1] for each in asked(read, JUDGED, export)] == ["label=verdict", "label=ok"]
