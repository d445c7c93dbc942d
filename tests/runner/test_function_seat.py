"""A Python function as the judge."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from runner.judge_support import answers, read_rows

import evalarc_report as er


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tickets(count=24):
    return [
        {
            "ticket_id": f"T-{n}",
            "question": f"What is {n} doubled?",
            "answer": f"It is {2 * n + n % 2}.",
            "Sales Region": "north",
            "human_label": "fail" if n % 2 else "pass",
        }
        for n in range(count)
    ]


def doubled(input, output):
    return f"is {2 * int(input.split()[2])}." in output


def test_a_frame_is_judged_and_the_result_goes_into_audit():
    frame = pytest.importorskip("pandas").DataFrame(tickets())
    result = er.judge(frame, doubled, repeats=3, probes="all")
    assert (result.errors, result.calls) == (0, 72 + sum(result.probes.values()))
    found = er.to_dict(er.audit(result, labels=frame))
    assert found["calibration"]["judges"]["doubled"]["agreed"] == 24
    assert (found["found"]["runs"], read_rows(result.judgments)[0]["case_id"]) == (3, "T-0")


def test_a_single_parameter_gets_the_case_with_its_probe_and_without_its_ruling():
    seen = []
    er.judge(tickets(1), lambda row: seen.append(row) or True, probes="control-empty")
    assert [(row["answer"], row["output"]) for row in seen] == [("It is 0.",) * 2, ("", "")]
    assert seen[0]["Sales Region"] == "north"
    assert "pass" not in seen[0].values()


def test_parameters_take_columns_by_their_headers():
    def judge(question, /, answer, sales_region, strict=False):
        return True, f"{question} {answer} {sales_region} {strict}"

    (row,) = read_rows(er.judge(tickets(1), partial(judge, strict=True)).judgments)
    assert (row["judge"], row["explanation"]) == ("judge", "What is 0 doubled? It is 0. north True")


@pytest.mark.parametrize(
    ("judge", "message"),
    [
        (lambda output, human_label: True, "holds rulings"),
        (lambda output, expectd: True, "no case has 'expectd'.*question"),
        (lambda: True, "takes no part of a case"),
        ({}, "names no judge"),
        ({"a": "gpt-4o"}, "'a' is not the name of a function"),
        (lambda output: 1 / 0, "first 10 calls failed: the function raised ZeroDivisionError"),
        (lambda output: None, "Have the function return True or False"),
    ],
)
def test_a_judge_that_cannot_work_is_refused(judge, message):
    with pytest.raises(er.InputError, match=message):
        er.judge(tickets(), judge)


@dataclass
class Grade:
    passed: bool
    explanation: str


@pytest.mark.parametrize(
    ("returned", "saved"),
    [
        (False, {"passed": False, "score": None}),
        (np.bool_(True), {"passed": True}),
        (np.float32(0.5), {"score": 0.5}),
        ("fail", {"label": "fail"}),
        ((4, "Good"), {"score": 4, "explanation": "Good"}),
        ({"passed": np.bool_(False), "cost_usd": 0.01}, {"passed": False, "cost_usd": 0.01}),
        ('```json\n{"passed": true}\n```', {"passed": True}),
        (Grade(True, "Fine"), {"passed": True, "explanation": "Fine"}),
    ],
)
def test_what_a_function_may_return(returned, saved):
    (row,) = read_rows(er.judge(answers(1), lambda output: returned).judgments)
    assert saved.items() <= row.items()


def test_an_exception_a_nan_and_a_timeout_are_missing_verdicts():
    async def slow(case_id):
        await asyncio.sleep(60 if case_id == "c2" else 0)
        return True

    judges = {
        "raises": lambda case_id: {"c1": True, "c3": False}[case_id],
        "nan": lambda case_id: float("nan") if case_id == "c2" else 1,
        "slow": slow,
    }
    result = er.judge(answers(3), judges, timeout=0.5)
    failed = [row for row in read_rows(result.judgments) if row["error"]]
    assert [(row["case_id"], row["passed"]) for row in failed] == [("c2", None)] * 3
    assert er.to_dict(er.audit(result))["found"]["missing"] == 3


def test_async_calls_overlap_even_inside_a_running_loop():
    everyone = asyncio.Barrier(4)

    async def judge(output):
        await everyone.wait()
        return True

    async def notebook_cell():
        return er.judge(answers(4), judge, timeout=30)

    # Playwright leaves a loop running in the main thread.
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(asyncio.run, notebook_cell()).result().errors == 0


def test_a_pair_is_turned_back_after_a_swap():
    pairs = [{"case_id": "c1", "output_a": "The longer one", "output_b": "Short"}]
    result = er.judge(pairs, lambda output_a, output_b: "AB"[output_b > output_a], probes="swap")
    assert [row["label"] for row in read_rows(result.judgments)] == ["A", "A"]


def test_old_verdicts_are_reused_only_on_request_and_never_for_other_code():
    first, second = (er.judge(answers(2), doubled) for _ in range(2))
    assert (second.calls, second.judgments.parent.name) == (2, "judgments-2")
    assert er.judge(answers(2), doubled, first.judgments.parent).calls == 0
    with pytest.raises(er.InputError, match="changed since this run began"):
        er.judge(answers(2), {"doubled": lambda input, output: True}, first.judgments.parent)


@pytest.mark.parametrize("dropped", [None, "ticket_id"])
def test_audit_uses_the_labels_that_were_hidden_from_the_judge(dropped):
    rows = ({k: v for k, v in row.items() if k != dropped} for row in tickets())
    result = er.judge(rows, doubled)
    assert "--labels" not in result.next_command
    for _ in range(2):
        assert er.audit(result).calibration.judges["doubled"].agreed == 24


@pytest.mark.parametrize("column", [{"verdict": "pass"}, {"human_label": ""}])
def test_an_earlier_judges_column_or_an_empty_one_is_not_taken_for_labels(column):
    rows = [{"input": row["question"], "output": row["answer"], **column} for row in tickets()]
    assert er.audit(er.judge(rows, doubled)).calibration is None


def test_a_folder_of_other_seats_is_called_another_run():
    er.judge(tickets(2), doubled)
    with pytest.raises(er.InputError, match=r"holds another run, judged by 'doubled'.*output"):
        er.judge(tickets(2), {"other": doubled}, "judgments")
