import copy
import json
import math
import tracemalloc

import pytest
from readers.tools.tool_files import (
    DEFLATE,
    FIXTURES,
    ZSTANDARD,
    eval_members,
    load,
    read,
    save,
    save_zip,
)

from evalarc_report import InputError, LimitError

QA = "model_graded_qa"
EPOCHS = {
    ("gift-card", QA): ["C", "I", "C"],
    ("warranty", QA): ["C", "C", "error"],
    ("address-change", QA): ["C", "error", "C"],
}


def log_of(scorers, *scores, **spec):
    """One case, with an epoch for each dict of scores."""
    samples = [
        {
            "id": "a",
            "epoch": epoch,
            "output": {"completion": "Yes."},
            "scores": {k: v if "value" in str(v) else {"value": v} for k, v in values.items()},
        }
        for epoch, values in enumerate(scores, 1)
    ]
    header = {"scorers": [{"name": name, "options": options} for name, options in scorers], **spec}
    return {"version": 2, "status": "success", "eval": header, "samples": samples}


def test_epochs_are_runs_and_failures_are_not_grades():
    result = read("inspect/epochs.json")
    assert result.values() == EPOCHS
    assert {judge.model for judge in result.all("judge")} == {"openai-api/standin/judge-accuracy"}
    assert result.judgments[0].subject[:2] == (
        "Do gift cards expire?",
        "Gift cards stay valid for two years.",
    )
    assert not any(j.reading.counted_as_reject for j in result.failures())


@pytest.mark.parametrize("method", [ZSTANDARD, DEFLATE])
def test_a_zip_gives_what_the_json_log_gives(tmp_path, method):
    path = save_zip(tmp_path / "a.eval", eval_members(load("inspect/epochs.json")), method)
    assert read(path).values() == EPOCHS


def test_ids_come_from_the_sample_body():
    assert read("inspect/scored-once.eval").all("case_id") == {"returns/kettle", "7"}


def test_the_judge_comes_from_the_grader_role_and_a_code_check_is_marked():
    judges = {j.evaluator: j.judge for j in read("inspect/scored-once.eval").judgments}
    assert judges[QA].model == "scripted/judge"
    assert judges["includes"].deterministic


def test_the_old_grade_not_found_is_a_failure_counted_as_a_reject():
    result = read("inspect/legacy.json")
    assert result.values()["price-match", QA] == ["C", "C", "error"]
    rejects = [j for j in result.failures() if j.reading.counted_as_reject]
    assert [(j.case_id, j.error) for j in rejects] == [
        ("price-match", "Grade not found in model output")
    ]


def test_appended_scores_with_equal_options_are_repetitions():
    result = read("inspect/appended.json")
    assert result.values()["address-change", QA] == ["C", "error", "C"]
    assert result.all("evaluator") == {QA}
    assert "scores_appended" in result.warnings


def test_numbered_keys_with_other_options_are_other_evaluators():
    assert read("inspect/two-graders.json").values(by=["evaluator"]) == {
        QA: ["I", "error", "C"],
        QA + "1": ["C", "C", "C"],
    }


def test_a_default_written_out_does_not_make_a_second_evaluator(tmp_path):
    scorers = [(QA, {"model": "m", "partial_credit": False}), (QA, {"model": "m"})]
    log = log_of(scorers, {QA: "C", QA + "1": "I"}, {QA: "P", QA + "1": "C"})
    assert read(save(tmp_path / "a.json", log)).values() == {("a", QA): ["C", "I", "P", "C"]}


def test_appending_every_scorer_repeats_each(tmp_path):
    scorers = [("tone", {}), ("facts", {})] * 2
    log = log_of(scorers, {"tone": 1, "facts": 2, "tone1": 3, "facts1": 4})
    values = read(save(tmp_path / "a.json", log)).values(by=["evaluator"])
    assert values == {"tone": [1, 3], "facts": [2, 4]}


def test_scorers_listed_in_another_order_keep_their_names(tmp_path):
    scorers = [(QA, {"instructions": "facts"}), (QA, {"instructions": "tone"})]
    save(tmp_path / "1.json", log_of(scorers, {QA: "C", QA + "1": "I"}))
    save(tmp_path / "2.json", log_of(scorers[::-1], {QA: "I", QA + "1": "C"}))
    assert read(tmp_path).values(by=["evaluator"]) == {QA: ["C", "C"], QA + "1": ["I", "I"]}


def test_another_model_is_another_judge_and_another_rubric_another_evaluator(tmp_path):
    variations = [{"model": "a"}, {"model": "b"}, {"model": "a", "instructions": "tone"}]
    for number, options in enumerate(variations):
        save(tmp_path / f"{number}.json", log_of([(QA, options)], {QA: "C"}))
    found = [(j.evaluator, j.judge.model) for j in read(tmp_path).judgments]
    assert found == [(QA, "a"), (QA, "b"), (QA + "1", "a")]


def test_scores_carried_into_an_appended_log_count_once():
    result = read("inspect/scored-once.eval", "inspect/scored-three-times.eval")
    assert result.values() == read("inspect/scored-three-times.eval").values()
    assert len(result.values()["7", QA]) == 3
    assert "counted_once" in result.warnings


def test_a_converted_log_is_not_another_run(tmp_path):
    path = save_zip(tmp_path / "a.eval", eval_members(load("inspect/epochs.json")))
    assert read("inspect/epochs.json", path).values() == EPOCHS


def test_each_key_of_a_dict_score_is_an_evaluator():
    assert read("inspect/dict.json").values(by=["evaluator"]) == {
        "accuracy": [0.8, 0.8, "unassessed"],
        "tone": [1, 1, 1],
    }


def test_a_dict_score_that_fails_as_a_whole_fails_every_key(tmp_path):
    log = log_of([("rubric", {})], {"rubric": {"x": 1, "y": True}}, {"rubric": math.nan}, {})
    log["samples"][2]["error"] = {"message": "RuntimeError('no')"}
    assert read(save(tmp_path / "a.json", log)).values(by=["evaluator"]) == {
        "x": [1, "unassessed", "error"],
        "y": [True, "unassessed", "error"],
    }


def test_dict_keys_shared_by_two_scorers_carry_the_scorer(tmp_path):
    log = log_of([("p", {}), ("q", {})], {"p": {"x": 1}, "q": {"x": "10", "y": 3}})
    values = read(save(tmp_path / "a.json", log)).values(by=["evaluator"])
    assert values == {"p/x": [1], "q/x": [10], "y": [3]}


@pytest.mark.parametrize(
    ("score", "value"),
    [
        ({"value": "I", "reason": "grader_failed"}, "error"),
        ({"value": math.nan, "reason": "excluded"}, "skipped"),
        ({"value": "I", "reason": "no_response"}, "I"),
        ({"value": math.inf}, "unassessed"),
    ],
)
def test_the_reason_of_a_score_decides_whether_it_is_a_verdict(tmp_path, score, value):
    log = log_of([(QA, {})], {QA: score})
    assert read(save(tmp_path / "a.json", log)).values() == {("a", QA): [value]}


def test_a_panel_is_one_judgment_unless_it_is_split():
    assert read("inspect/panel.json").values(by=["case_id"]) == {
        "address-change": ["I"],
        "gift-card": ["unassessed"],
    }
    seats = read("inspect/panel.json", split_panels=True)
    assert seats.values(by=["case_id"]) == {
        "address-change": ["C", "I", "I"],
        "gift-card": ["I", "C", "error"],
    }
    assert seats.judgments[0].explanation.endswith("GRADE: C")


def test_seats_that_share_a_model_get_distinct_names(tmp_path):
    log = load("inspect/panel.json")
    log["eval"]["scorers"][0]["options"]["model"] = ["m", "m", "n"]
    judges = read(save(tmp_path / "a.json", log), split_panels=True).all("judge")
    assert {judge[:2] for judge in judges} == {("m #1", "m"), ("m #2", "m"), (None, "n")}


def test_the_mode_reducers_votes_come_from_the_replies():
    votes = read("inspect/mode.json", split_panels=True).values(by=["run"])
    assert [max("CI", key=seats.count) for seats in votes.values()] == ["C", "I", "C"]
    assert {len(seats) for seats in votes.values()} == {3}


def test_a_panel_without_votes_or_replies_stays_combined_and_says_so(tmp_path):
    log = load("inspect/mode.json")
    for sample in log["samples"]:
        sample["events"] = []
    result = read(save(tmp_path / "a.json", log), split_panels=True)
    assert len(result.judgments) == 3
    assert "votes_not_recorded" in result.warnings


def test_a_reply_read_from_the_cache_is_marked(tmp_path):
    log = load("inspect/epochs.json")
    next(e for e in log["samples"][0]["events"] if e["event"] == "model")["cache"] = "read"
    cached = [j for j in read(save(tmp_path / "a.json", log)).judgments if j.reading.cached]
    assert [(j.case_id, j.run) for j in cached] == [("gift-card", 1)]


def test_a_sample_error_keeps_its_cause_and_loses_the_request(tmp_path):
    log = log_of([(QA, {})], {QA: "C"}, {})
    cause = '\nRequest:\n{\n  "messages": ["secret\\n\\nprompt"]\n}\n\nBadRequestError: 400'
    log["samples"][1] |= {"error": {"message": repr(RuntimeError(cause))}, "output": {}}
    (failure,) = read(save(tmp_path / "a.json", log)).failures()
    assert "400" in failure.error
    assert "prompt" not in failure.error
    assert failure.subject.output is None


def test_an_output_stored_as_an_attachment_is_resolved(tmp_path):
    log = log_of([(QA, {})], {QA: "C"})
    choice = {"message": {"content": [{"text": "attachment://9f"}]}}
    log["samples"][0] |= {"output": {"choices": [choice]}, "attachments": {"9f": "Long answer."}}
    assert read(save(tmp_path / "a.json", log)).judgments[0].subject.output == "Long answer."


def test_samples_of_different_tasks_are_different_cases(tmp_path):
    for task in ("maths", "law"):
        save(tmp_path / f"{task}.json", log_of([(QA, {})], {QA: "C"}, task=task))
    assert read(tmp_path).all("case_id") == {"maths/a", "law/a"}


def test_an_interrupted_run_has_missing_judgments(tmp_path):
    log = load("inspect/epochs.json")
    del log["status"], log["samples"][4:]
    result = read(save_zip(tmp_path / "a.eval", eval_members(log, "_journal/start.json")))
    assert result.values()["gift-card", QA] == ["C", "I", "missing"]
    assert "lacks 5 samples" in result.warnings["run_unfinished"]


def test_a_retried_sample_replaces_its_first_attempt(tmp_path):
    log = log_of([(QA, {})], {QA: "I"})
    log["samples"].append(copy.deepcopy(log["samples"][0]) | {"scores": {QA: {"value": "C"}}})
    assert read(save_zip(tmp_path / "a.eval", eval_members(log))).values() == {("a", QA): ["C"]}


@pytest.mark.parametrize("scores", [(), ({},)])
def test_a_log_without_scores_is_refused(tmp_path, scores):
    with pytest.raises(InputError, match="holds no judgments"):
        read(save(tmp_path / "a.json", log_of([(QA, {})], *scores)))


def test_a_zip_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "a.eval").write_bytes((FIXTURES / "inspect/scored-once.eval").read_bytes()[:-200])
    with pytest.raises(InputError, match="damaged or cut short"):
        read(tmp_path)


@pytest.mark.parametrize("method", [ZSTANDARD, DEFLATE])
def test_a_changed_byte_anywhere_is_harmless_or_a_located_error(tmp_path, method):
    path = save_zip(tmp_path / "a.eval", eval_members(log_of([(QA, {})], {QA: "C"})), method)
    data = path.read_bytes()
    for offset in range(len(data)):
        path.write_bytes(data[:offset] + bytes([data[offset] ^ 0xFF]) + data[offset + 1 :])
        try:
            assert read(path).values() == {("a", QA): ["C"]}
        except InputError as error:
            assert "a.eval" in error.where


@pytest.mark.parametrize("method", [ZSTANDARD, DEFLATE])
@pytest.mark.parametrize(
    ("stated", "copies", "message"),
    [(2**31, 1, "128 MiB"), (2**26, 4, "500 times"), (100, 1, "damaged")],
)
def test_a_small_zip_that_unpacks_hugely_is_refused_unread(
    tmp_path, method, stated, copies, message
):
    filler = [(f"samples/{n}.json", b" " * 2**24, stated) for n in range(copies)]
    path = save_zip(tmp_path / "a.eval", eval_members(log_of([])) + filler, method)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


def test_a_sample_of_millions_of_empty_objects_is_refused_unparsed(tmp_path):
    sample = json.dumps({"id": 1, "events": [{}] * 2_000_000}).encode()
    path = save_zip(tmp_path / "a.eval", [*eval_members(log_of([])), ("samples/1.json", sample)])
    with pytest.raises(LimitError, match=r"samples/1\.json.*400 MiB"):
        read(path)


def test_a_small_zip_of_many_huge_outputs_is_refused_before_they_add_up(tmp_path):
    log = log_of([(QA, {})], *[{QA: "C"}] * 7)
    for sample in log["samples"]:
        sample["output"]["completion"] = "x" * 9_000_000
    with pytest.raises(LimitError, match=r"epoch_6\.json.*50 times"):
        read(save_zip(tmp_path / "a.eval", eval_members(log)))
