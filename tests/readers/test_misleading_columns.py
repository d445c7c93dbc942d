"""Tables whose columns could be taken for something else."""

import pytest

import evalarc_report as er

BAR = {"pass_at_least": 5}


@pytest.fixture
def audit(desk):
    def read(content, name="t.csv", **options):
        report = er.audit(desk.folder / desk.save(name, content), **options)
        votes = {
            (row["case_id"], row["evaluator"], row["judge"]): "".join(v[0] for v in row["verdicts"])
            for row in report.rows()
        }
        said = [w.message for w in report.warnings if w.code != "columns_matched"]
        return votes, "\n".join(said)

    return read


def in_order(votes):
    return " ".join(votes[target] for target in sorted(votes))


@pytest.mark.parametrize("values", [("good", "bad", "bad"), ("0.9", "0.1", "0.5")])
def test_success_that_follows_no_pass_rule_is_refused(audit, values):
    text = "id,grade,success\na,{},true\nb,{},true\nc,{},false\n".format(*values)
    with pytest.raises(er.InputError, match="'grade' and 'success'"):
        audit(text)


def test_success_that_is_false_only_at_zero_is_pointed_out(audit):
    text = "id,score,success\na,0.9,true\nb,0.1,true\nc,{},false\n"
    assert "parse_ok=success" in audit(text.format(0))[1]
    assert audit(text.format(0.05))[1] == ""
    columns = {"passed": "", "parse_ok": "success"}
    assert in_order(audit(text.format(0), columns=columns, pass_at_least=0.5)[0]) == "p r e"


@pytest.mark.parametrize(("name", "yes", "no"), [("result", "PASS", "FAIL"), ("is_correct", 1, 0)])
def test_a_verdict_that_contradicts_success_is_read_in_its_place(audit, name, yes, no):
    text = f"id,{name},success\na,{yes},true\nb,{no},false\n"
    assert audit(text)[1] == ""
    assert in_order(audit(text + f"c,{no},true\n")[0]) == "p r r"


@pytest.mark.parametrize("field", ["judge", "metric", "id"])
def test_a_list_beside_the_scores_tells_them_apart(audit, field):
    votes, _ = audit([{"id": "a", "score": [9, 1], field: ["x", "y"]}], "t.jsonl", **BAR)
    assert in_order(votes) == "p r"


def test_a_list_of_outputs_beside_the_scores_is_an_agent_rerun(audit):
    with pytest.raises(er.InputError, match="agent rerun"):
        audit([{"id": "a", "score": [9, 1], "output": ["x", "y"]}], "t.jsonl", **BAR)


def test_one_output_that_happens_to_be_a_list_stays_whole(audit):
    rows = [{"id": "a", "output": "[1, 2]"}, {"id": "b", "output": "three"}]
    rows = [row | {"score": [9, 1]} for row in rows]
    assert in_order(audit(rows, "t.jsonl", **BAR)[0]) == "pr pr"


def test_rows_that_differ_in_a_name_are_evaluators(audit):
    items = [{"name": "tone", "score": 9}, {"name": "facts", "score": 1}]
    nested = [{"id": "a", "checks": items}]
    votes, _ = audit(nested, "t.jsonl", columns={"score": "checks.score"}, **BAR)
    assert [evaluator for _, evaluator, _ in sorted(votes)] == ["facts", "tone"]
    flat, _ = audit([{"id": "a", **item} for item in items], "t.jsonl", **BAR)
    assert flat == votes


@pytest.mark.parametrize(
    ("column", "good", "bad", "field"),
    [("status", "OK", "FAIL", "judge_status"), ("judge_ok", "true", "false", "parse_ok")],
)
def test_failed_rows_with_scores_of_their_own_are_rejects(audit, column, good, bad, field):
    text = f"id,score,{column}\na,9,{good}\nb,2,{bad}\nc,{{}},{bad}\n"
    votes, said = audit(text.format(3), **BAR)
    assert in_order(votes) == "p r r"
    assert f"--column {field}={column}" in said
    assert in_order(audit(text.format(2), **BAR)[0]) == "p e e"
    assert in_order(audit(text.format(3), columns={field: column}, **BAR)[0]) == "p e e"


@pytest.mark.parametrize(
    ("column", "fine", "failed"),
    [
        ("eval_status", "ok", "error"),
        ("status", "200", "429"),
        ("failed_to_parse", "False", "True"),
        ("invalid_judge_response", "False", "True"),
    ],
)
def test_more_plain_marks(audit, column, fine, failed):
    votes, _ = audit(f"id,score,{column}\na,9,{fine}\nb,0,{failed}\n", **BAR)
    assert in_order(votes) == "p e"


@pytest.mark.parametrize(
    ("column", "fine", "failed", "field"),
    [
        ("execution_status", "COMPLETED", "FAILED", "judge_status"),
        ("finish_reason", "stop", "error", "judge_status"),
        ("error_type", "wrong date", "Timeout", "judge_status"),
        ("is_valid", True, False, "parse_ok"),
        ("judge_success", True, False, "parse_ok"),
        ("errors", [], ["no reply"], "judge_failed"),
        ("meta.parse_error", False, True, "judge_failed"),
    ],
)
def test_a_possible_mark_is_named_with_a_flag_that_works(audit, column, fine, failed, field):
    def rows(second):
        outer, _, inner = column.partition(".")
        cells = [{outer: {inner: cell} if inner else cell} for cell in (fine, second)]
        return [{"id": "a", "score": 9, **cells[0]}, {"id": "b", "score": 0, **cells[1]}]

    assert audit(rows(fine), "t.jsonl", **BAR)[1] == ""
    assert f"--column {field}={column}" in audit(rows(failed), "t.jsonl", **BAR)[1]
    assert in_order(audit(rows(failed), "t.jsonl", columns={field: column}, **BAR)[0]) == "p e"


def test_an_error_with_empty_fields_is_none(audit):
    rows = [
        {"id": name, "score": 9, "error": {"message": text}}
        for name, text in (("a", None), ("b", "timeout"))
    ]
    assert in_order(audit(rows, "t.jsonl", **BAR)[0]) == "p e"


def test_a_threshold_in_percent_beside_plain_scores(audit):
    assert in_order(audit("id,score,threshold\na,0.9,70%\nb,0.5,70%\n")[0]) == "p r"
    with pytest.raises(er.InputError, match="90 is on another scale"):
        audit("id,score,threshold\na,90,70%\nb,50,70%\n")


def test_a_path_leads_into_a_markdown_fence(audit):
    rows = [{"id": "a", "reply": '```json\n{"n": 9}\n```'}, {"id": "b", "reply": '{"n": 2}'}]
    assert in_order(audit(rows, "t.jsonl", columns={"score": "reply.n"}, **BAR)[0]) == "p r"


def test_the_id_around_a_row_can_be_named(audit):
    cases = [{"id": n, "runs": [{"id": 1, "score": s}, {"id": 2, "score": s}]} for n, s in
             (("a", 9), ("b", 1))]  # fmt: skip
    assert "case_id=parent.id" in audit(cases, "t.jsonl", rows="runs", **BAR)[1]
    votes, _ = audit(cases, "t.jsonl", rows="runs", columns={"case_id": "parent.id"}, **BAR)
    assert in_order(votes) == "pp rr"


def test_a_list_of_errors_beside_the_rows_is_named(audit):
    document = {"results": [{"id": "a", "score": 9}], "failed": [{"id": "b", "error": "timeout"}]}
    assert "errors at 'failed'" in audit(document, "t.json", **BAR)[1]


def test_a_total_above_another_summary_row(audit):
    assert "called 'Average'" in audit("id,score\na,9\nb,1\nAverage,5\nMax,9\n", **BAR)[1]


def test_records_that_lack_an_id_are_told_so(desk):
    for name in "ab":
        desk.save(f"records/{name}.json", {"score": 9, "reason": "Fine."})
    assert "no column names the case" in desk.refused("records")


def test_answers_that_differ_between_files_are_put_down_to_the_files(desk):
    paths = []
    for version in ("v1", "v2"):
        rows = [f"c{case},{run},{version} says {case},pass" for case in range(4) for run in (1, 2)]
        text = "\n".join(["id,run,answer,verdict", *rows])
        paths.append(desk.folder / desk.save(f"{version}.csv", text))
    with pytest.raises(
        er.InputError, match=r"v1\.csv, .*v2\.csv: .*file to file.*compare"
    ) as asked:
        er.audit(paths)
    assert asked.value.choices[0].flags == ("--column", "agent=#file")
    for columns in ({"agent": "#file"}, {"case_id": "id+#file"}):
        rows = er.audit(paths, columns=columns).rows()
        assert [len(row["verdicts"]) for row in rows] == [2] * 8
