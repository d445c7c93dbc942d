"""A raw reply gives its JSON or its one final mark, and ordinary prose gives neither."""

import pytest

from evalarc_report.readers.files import paths, replies


@pytest.mark.parametrize(
    ("reply", "step", "mark"),
    [
        ('Use the form "[[rating]]". Rating: [[8]]', "#brackets", "8"),
        ("[[8]]", "#brackets", "8"),
        ("[[ 7.5/10 ]]", "#brackets", "7.5"),
        ("Not [[A]]. My final verdict is: [[B>>A]].", "#brackets", "B>>A"),
        ("See [1] and [2].", "#brackets", None),
        ("It is fine.\nScore: 4", "#score", "4"),
        ("Score: 2. On reflection, final score: 3.", "#score", "3"),
        ("**Rating:** 7/10", "#score", "7"),
        ("**Rating**: **4.5** out of 5", "#score", "4.5"),
        ("Score (1-5): 4\nReason: it is clear", "#score", "4"),
        ("Score: 85%", "#score", "85%"),
        ("Verdict: PASS\r\n", "#score", "PASS"),
        ("Verdict: Partially correct.", "#score", "Partially correct"),
        ("Result: FAIL - it is off topic", "#score", "FAIL"),
        ("Feedback: good. [RESULT] 4", "#score", "4"),
        ("<score>\n3\n</score>", "#score", "3"),
        ("GRADE: C", "#score", "C"),
        ("Score: 3\nFinal score: N/A", "#score", "N/A"),
        ("Give a score: 1-5", "#score", None),
        ("Score: 123456", "#score", None),
        ("Verdict: the answer is not what was asked for.", "#score", None),
        ("An underscore: 4", "#score", None),
        ("Result: 42", "#score", None),
    ],
)
def test_a_step_takes_the_final_mark(reply, step, mark):
    assert paths.value_at({"reply": reply}, paths.steps_of(f"reply.{step}")) == mark


def test_a_step_takes_the_mark_of_each_reply_in_a_list():
    games = [{"reply": "[[A]]"}, {"reply": None}, {"reply": "[[B]]"}]
    assert paths.value_at(games, ["reply", "#brackets"]) == ["A", None, "B"]


@pytest.mark.parametrize(
    ("texts", "step"),
    [
        (["Rating: [[8]]"] * 4 + ["I cannot say.", "", None], "#brackets"),
        (["Rating: [[8]]"] * 3 + ["I cannot say."] * 2, None),
        (["[[A>B]]", "[[B>A]]", "[[A=B]]"], "#brackets"),
        (["Score: 4", "Good. Score: 5"], "#score"),
        (["Verdict: grounded", "Verdict: invented"] * 2, "#score"),
        (["Tone score: 4\nFact score: 2\nOverall score: 3"], "#score"),
        (["Tone score: 4\nFact score: 2"], None),
        (["See [[Paris]].", "See [[Rome]].", "See [[Oslo]]."], None),
        (["Paris is the capital.", "Final answer: 42", "The score was 3 to 1."], None),
        ([], None),
    ],
)
def test_the_form_is_the_step_that_nearly_all_replies_fit(texts, step):
    assert replies.form_of(texts) == step


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}',
        "{'a': 1}",
        '"{\\"a\\": 1}"',
        '```json\n{"a": 1}\n```',
        'A draft was {"a": 0}.\n```json\n{"a": 1}\n```\nDone.',
        'Here it is: {"a": 1}. I hope that helps :-}',
        '```json\n{"a": 1}',
    ],
)
def test_json_is_opened_wherever_a_reply_has_it(text):
    assert paths.opened(text) == {"a": 1}
    assert paths.value_at(text, ["a"]) == 1


@pytest.mark.parametrize(
    "cell",
    [
        "Plain text.",
        "See [1] and {this}.",
        "[[8]]",
        'Either {"a": 1} or {"a": 2}.',
        '{"tone": {"a": 1}, "facts": "cut sh',
        '{tone: {"a": 1}, facts: 2}',
        3,
        None,
    ],
)
def test_anything_else_stays_as_it_is(cell):
    assert paths.opened(cell) == cell


def test_a_path_may_be_deeper_than_the_stack():
    value = {"b.c": 7}
    for _ in range(20_000):
        value = {"a": value}
    path = "a." * 20_000 + "b.c"
    assert paths.value_at(value, paths.steps_of(path)) == 7
    assert {"a", "a.a", path} <= paths.roots(path)
