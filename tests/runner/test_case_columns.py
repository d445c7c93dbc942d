"""Tables with no ids, and which of their columns reach a seat and the saved rows."""

import pytest
from runner.judge_support import UPHOLD
from support import cli

from evalarc_report.errors import InputError


@pytest.fixture
def table(project):
    project.cases = project.folder / "cases.csv"
    return project.cases.write_text


def ids(project):
    return [row["case_id"] for row in project.judgments]


def test_an_id_is_the_question_and_can_be_hidden(project, table):
    table("question,answer\nWhy?,So.\nHow?,Thus.\n")
    project.judge()
    assert ids(project) == ["Why?", "How?"]
    assert {row["text_ids"] for row in project.judgments} == {"case_id"}


def test_answers_to_one_question_keep_their_ids_in_any_order(project, table):
    table("question,answer\nWhy?,So.\nWhy?,Thus.\nWhy?,So.\n")
    project.judge()
    so, thus, twin = ids(project)
    assert (so != thus, twin) == (True, f"{so} #2")
    table("question,answer\nWhy?,Thus.\nWhy?,So.\nWhy?,So.\n")
    assert project.judge().calls == 0
    assert ids(project) == [thus, so, twin]


def test_one_case_under_two_evaluators_has_one_id(project, table):
    table("criterion,answer\ntone,So.\nfacts,So.\n")
    project.judge()
    assert ids(project) == ["So.", "So."]


def test_saved_runs_with_no_ids_are_one_case(project, table):
    table("question,answer,run,score,took\nWhy?,So.,1,1,5\nWhy?,So.,2,0,6\n")
    project.judge()
    assert (ids(project), "took" in project.judgments[0]) == (["Why?"], False)


def test_a_prompt_may_use_any_column_under_either_name(project, table, server):
    table("Question,Answer,Expected Answer,context,rubric,Home Town,extra\nq,a,e,c,r,h,x\n")
    names = "Question input answer reference expected_answer context rubric home_town"
    prompt = " ".join(f"{{{{ {name} }}}}" for name in names.split())
    project.write_seats({**server.seat, "prompt": prompt})
    project.judge()
    assert server.messages == ["q q a e e c r h"]
    saved = {"reference": "e", "context": "c", "rubric": "r", "Home Town": "h", "extra": "x"}
    assert saved.items() <= project.judgments[0].items()


def test_a_command_gets_only_the_columns_that_its_config_names(project, table):
    table("id,answer,reference,team,secret\n1,a,r,t,s\n")
    usual = '{"case_id": "1", "evaluator": "default", "output": "a"'
    assert project.judge(dry_run=True).prompt == usual + "}"
    project.write_seats({**UPHOLD, "columns": ["reference", "team"]})
    assert project.judge(dry_run=True).prompt == usual + ', "reference": "r", "team": "t"}'


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("human_label", "4"),
        ("Human Score", "4"),
        ("ruling", "good"),
        ("label", "1"),
        ("winner", "A"),
        ("ground_truth", "true"),
        ("mine", "FAIL"),
    ],
)
def test_a_column_of_rulings_is_never_sent_or_saved(project, table, server, header, value):
    table(f"question,answer,{header}\nq,a,{value}\n")
    name = header.replace(" ", "_").lower()
    for seat in (
        {**server.seat, "prompt": f"{{{{ output }}}} {{{{ {name} | default('') }}}}"},
        {**UPHOLD, "columns": [header]},
    ):
        project.write_seats(seat)
        with pytest.raises(InputError, match=f"'{header}' holds rulings"):
            project.judge()
    project.write_seats(UPHOLD)
    project.judge()
    assert value not in [cell for key, cell in project.judgments[0].items() if "version" not in key]


def test_a_label_can_be_declared_the_reference_but_a_ruling_cannot(project, table, server):
    table("question,answer,label,human_label\nq,a,spam,pass\n")
    project.write_seats({**server.seat, "prompt": "{{ output }} {{ label }}"})
    assert project.judge(columns={"reference": "label"}, dry_run=True).prompt == "a spam"
    with pytest.raises(InputError, match="'human_label' holds rulings"):
        project.judge(columns={"reference": "human_label"})


def test_a_column_cannot_pose_as_the_judges_own(project, table):
    table("question,answer,judge,threshold,probe,cost_usd,error\nq,a,j,0.5,p,7,e\n")
    project.judge()
    (row,) = project.judgments
    assert (row["judge"], row["error"], row["case_judge"], row["case_probe"]) == (
        "s1", None, "j", "p",
    )  # fmt: skip
    assert row.keys().isdisjoint(("threshold", "probe", "cost_usd"))


def test_of_two_columns_that_could_be_the_reference_one_is_named_and_both_are_usable(
    project, table, server
):
    table("id,answer,expected,ideal\n1,a,e,i\n")
    project.write_seats({**server.seat, "prompt": "{{ answer }} {{ expected }} {{ ideal }}"})
    assert "'ideal' as reference" in project.judge().warnings[0].message
    assert (server.messages, project.judgments[0]["case_expected"]) == (["a e i"], "e")


def test_a_nested_column_is_kept_less_its_rulings(project):
    project.write_cases({"output": "a", "meta": {"team": "blue", "human_label": "pass"}})
    project.write_seats({**UPHOLD, "columns": ["meta"]})
    assert "human_label" not in project.judge(dry_run=True).prompt
    project.judge()
    assert project.judgments[0]["meta"] == {"team": "blue"}


def test_cases_in_another_encoding_or_deep_in_a_document(project):
    project.cases.write_bytes("question,answer\nなぜですか,そうです\n".encode("shift_jis"))
    project.judge(encoding="shift_jis")
    assert ids(project) == ["なぜですか"]
    project.cases.write_text('{"data": {"items": [{"question": "Why?", "answer": "So."}]}}')
    project.output = project.folder / "again"
    project.judge(rows="data.items")
    assert ids(project) == ["Why?"]


@pytest.mark.parametrize(
    "header", ["user_input,response,reference,topic", "question,answer,contexts,topic"]
)
def test_a_data_set_with_ragas_headers_is_a_table_of_cases(project, table, header):
    table(f"{header}\nWhy?,So.,Because.,maths\n")
    project.judge()
    (row,) = project.judgments
    assert (row["input"], row["evaluator"], row["topic"]) == ("Why?", "default", "maths")


def test_numbers_beside_ragas_headers_are_not_silently_its_metrics(project, table):
    table("user_input,response,difficulty\nWhy?,So.,3\n")
    assert "add --format table" in project.judge(dry_run=True).warnings[0].message
    project.judge(format="table")
    assert (project.judgments[0]["evaluator"], project.judgments[0]["difficulty"]) == (
        "default",
        "3",
    )


def test_a_table_with_no_ids_serves_as_its_own_rulings(project, table):
    table("question,answer,human_label\nWhy?,So.,pass\nWhy?,Thus.,fail\nHow?,So.,pass\n")
    judgments = project.judge(probes=["pad"]).judgments
    result = cli("audit", judgments, "--labels", project.cases, cwd=project.folder)
    (judge,) = result.json["calibration"]["judges"].values()
    assert (judge["tp"], judge["fp"]) == (2, 1)


def test_half_a_pair_is_refused(project, table):
    table("question,answer_a\nq,a\n")
    with pytest.raises(InputError, match="no output_b column"):
        project.judge()


def fields(project, *names):
    return [tuple(row.get(name) for name in names) for row in project.judgments]


WHY, SO = "Why was my card charged twice?", "One of the two charges is only a hold."
HOW, THUS = "How do I get an invoice?", "Open the billing page and press the button."


@pytest.mark.parametrize(
    "header", ["ticket_id,customer_message,bot_reply", "Ticket,user_question,model_answer"]
)
def test_the_id_the_input_and_the_output_are_found_by_their_values(project, table, header):
    table(f"{header},notes\nT-1,{WHY},{SO},This one reads well to me.\nT-2,{HOW},{THUS},\n")
    project.judge()
    assert fields(project, "case_id", "input", "output") == [("T-1", WHY, SO), ("T-2", HOW, THUS)]


def test_texts_that_could_each_be_the_output_are_asked_about(project, table):
    table(f"id,article,digest\n1,{SO},{THUS}\n2,{THUS},{SO}\n")
    with pytest.raises(InputError) as raised:
        project.judge()
    assert [each.flags[1] for each in raised.value.choices] == ["output=digest", "output=article"]
    project.judge(**raised.value.choices[0].keywords)
    assert fields(project, "input", "output")[0] == (SO, THUS)


@pytest.mark.parametrize("header", ["id,agent", "id,Agent", "ticket_id,model"])
def test_two_agents_answers_to_one_case_are_two_targets(project, table, header):
    table(f"{header},question,answer\n1,alpha,Why?,So.\n1,beta,Why?,Thus.\n")
    project.judge()
    assert fields(project, "case_id", "agent") == [("1", "alpha"), ("1", "beta")]
    assert project.judge().calls == 0


def test_a_column_of_ids_that_repeat_is_no_case_id(project, table):
    table("user_id,question,answer\nu1,Why?,So.\nu1,How?,Thus.\n")
    project.judge()
    assert ids(project) == ["Why?", "How?"]


def test_a_run_that_was_begun_without_the_id_and_the_input_is_resumed_so(project, table):
    table(f"ticket_id,asked,answer\nT-1,{WHY},{SO}\nT-2,{HOW},{THUS}\n")
    project.judge(columns={"case_id": "", "input": ""})
    assert project.judge(repeats=2).calls == 2
    assert set(fields(project, "case_id", "input")) == {(SO, None), (THUS, None)}


def test_audit_lists_the_cases_of_such_a_table(project, table):
    table(f"ticket_id,customer_message,bot_reply\nT-1,{WHY},{SO}\nT-2,{HOW},{THUS}\n")
    (found,) = cli("audit", project.cases, "--dry-run", cwd=project.folder).json["inputs"]
    assert (found["format"], found["rows"][0]["case_id"]) == ("cases", "T-1")
