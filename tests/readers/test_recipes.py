"""Flags that were released as recipes for common files still read those files."""

# ruff: noqa: E501 - a recipe is one line

import json
import shlex

import pytest

RECIPES = {
    "MT-Bench single answers": "--column case_id=question_id+turn+model --column judge=judge.0 --pass-at-least 6 --missing-value=-1",
    "MT-Bench pairs": "--column case_id=question_id+turn+model_a+model_b --column label=winner --scale pairwise",
    "AlpacaEval annotations": "--column case_id=instruction+generator_2 --column judge=annotator --column score=preference --pass-at-least 1.5",
    "Langfuse numeric scores": "--column case_id=traceId --column evaluator=name --pass-at-least 0.5",
    "Langfuse categories": "--column case_id=traceId --column evaluator=name --column label=stringValue --pass-label polite",
    "A sheet with judge and person side by side": '--column "label=Judge says" --labels FILE --label-column "label=I say"',
    "A sheet with a column for each run": '--run-columns "Run 1,Run 2"',
    "A score deep in each record": "--column case_id=meta.id --column score=result.scores.tone --pass-at-least 3",
    "Several samples in one record": "--column score=samples --pass-at-least 3",
    "Cases that each hold a list of judgments": "--rows cases.judgments",
}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def single(turn, score, prompt):
    judgment = f"The answer covers turn {turn} well enough. [[{score}]]"
    return {"question_id": 81, "model": "m", "judge": ["big", prompt], "turn": turn} | {
        "judgment": judgment,
        "score": score,
    }


PAIR = {"question_id": 81, "model_a": "x", "model_b": "y", "judge": "big", "turn": 1}
ALPACA = {"instruction": "Hi", "output_1": "A", "output_2": "B", "generator_2": "m"}
LANGFUSE = "id,traceId,name,source,value,stringValue\n"
# The file, and what each of its cases is found to be.
SAMPLES = {
    "MT-Bench single answers": (
        lines(
            [single(1, 9, "one"), single(2, 3, "two"), single(1, 5, "one"), single(2, -1, "two")]
        ),
        {"81+1+m": [9, 5], "81+2+m": [3, None]},
    ),
    "MT-Bench pairs": (
        lines([{**PAIR, "winner": "model_a"}, {**PAIR, "winner": "tie"}]),
        {"81+1+x+y": ["A", "tie"]},
    ),
    "AlpacaEval annotations": (
        json.dumps([{**ALPACA, "annotator": "big", "preference": p} for p in (1.9, 1.2)]),
        {"Hi+m": [1.9, 1.2]},
    ),
    "Langfuse numeric scores": (
        LANGFUSE + "s1,t1,help,EVAL,0.9,\ns2,t1,help,EVAL,0.2,\n",
        {"t1": [0.9, 0.2]},
    ),
    "Langfuse categories": (
        LANGFUSE + "s1,t1,tone,EVAL,0,polite\ns2,t1,tone,EVAL,0,curt\n",
        {"t1": ["polite", "curt"]},
    ),
    "A sheet with judge and person side by side": (
        "ID,Judge says,I say\na,pass,fail\na,fail,fail\n",
        {"a": ["pass", "fail"]},
    ),
    "A sheet with a column for each run": ("ID,Run 1,Run 2\na,yes,no\n", {"a": ["yes", "no"]}),
    "A score deep in each record": (
        lines({"meta": {"id": "a"}, "result": {"scores": {"tone": n}}} for n in (4, 2)),
        {"a": [4, 2]},
    ),
    "Several samples in one record": (lines([{"id": "a", "samples": [4, 2]}]), {"a": [4, 2]}),
    "Cases that each hold a list of judgments": (
        json.dumps({"cases": [{"id": "a", "judgments": [{"score": 1}, {"score": 0}]}]}),
        {"a": [1, 0]},
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_recipe_finds_the_one_flip(desk, name):
    content, expected = SAMPLES[name]
    file = desk.save("results", content)
    printed = desk.built(file, *shlex.split(RECIPES[name].replace("FILE", file))).json
    values = {
        t["case_id"]: [each["label"] or each["value"] for each in t["observations"]]
        for t in desk.targets
    }
    assert (values, printed["summary"]["gate_disagreements"]) == (expected, 1)
    if "--labels" in RECIPES[name]:
        assert printed["calibration"]["judges"]["judge"]["fp"] == 1
