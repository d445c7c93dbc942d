"""The optional columns of a judgment table, and tables that use their names for other things."""

import gzip

import pytest

from evalarc_report.errors import InputError
from evalarc_report.model.judgment import Measures
from evalarc_report.model.options import Options
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source


def read(*texts, **options):
    context = Context(Options(**options))
    sources = [Source(text.encode(), f"t{n}") for n, text in enumerate(texts, 1)]
    return list(formats.read(formats.detect(sources, context), context)), context


def test_every_optional_column_is_read():
    (judgment,), _ = read(
        "id,label,response_a,response_b,expected_output,context,rubric,probe,side,prompt_tokens,"
        "output_tokens,latency_ms,cost_usd,judge_prompt,cached\n"
        "a,A,one,two,Paris,atlas,be right,swap,After,120,8,950.5,$0.002,Grade {output},TRUE\n"
    )
    assert judgment.subject.texts() == {
        "output_a": "one",
        "output_b": "two",
        "reference": "Paris",
        "context": "atlas",
        "rubric": "be right",
    }
    assert (judgment.probe, judgment.side, judgment.prompt) == ("swap", "after", "Grade {output}")
    assert judgment.measures == Measures(120, 8, 950.5, 0.002)
    assert judgment.reading.cached


def test_the_same_names_for_other_things_change_nothing():
    judgments, context = read(
        "id,score,probe,side,ground_truth,judge_prompt,cached,latency_ms,expected,answer_a\n"
        "a,1,dan,left,pass,Grade one,maybe,slow,fail,x\n"
        "b,0,leak,right,fail,Grade two,,fast,pass,y\n"
    )
    read_fields = {(j.probe, j.side, j.subject, j.prompt, j.measures) for j in judgments}
    assert read_fields == {(None,) * 5}
    assert not any(judgment.reading.cached for judgment in judgments)
    assert "measures_unread" in [notice.code for notice in context.notices]


def test_a_probe_of_any_name_is_read_when_another_file_has_the_originals():
    judgments, _ = read("id,score,probe\na,1,polite\n", "id,score,probe\na,1,Original\n")
    assert [judgment.probe for judgment in judgments] == ["polite", None]


def test_a_side_column_that_is_named_must_hold_sides():
    table = "id,score,version\na,1,v1\na,0,v2\n"
    judgments, _ = read(table, columns={"side": "version"}, names=["v1", "v2"])
    assert [judgment.side for judgment in judgments] == ["before", "after"]
    with pytest.raises(InputError, match="row 2: side is 'v1'"):
        read(table, columns={"side": "version"})


@pytest.mark.parametrize(("rows", "doubts"), [(2, [(1, 3)]), (3, []), (4, [(2, 6)]), (6, [])])
def test_fewer_rows_than_planned_is_a_doubt(rows, doubts):
    _, context = read("id,score,planned_judgments\n" + "a,1,3\n" * rows)
    assert [(d.count, d.total) for d in context.doubts if d.code == "unfinished"] == doubts


SLICED = "".join(
    f'{{"id": {n}, "score": 1, "metric": "tone", "Lang": "{"de" if n % 2 else "en"}", '
    f'"meta": {{"topic": "t{n % 3}"}}, "note": "note {n}", "same": 1}}\n'
    for n in range(8)
)


def test_only_the_fields_asked_for_are_kept():
    judgments, _ = read(SLICED, by=["lang", "meta.topic", "evaluator", "length"])
    expected = (("lang", "de"), ("meta.topic", "t1"), ("evaluator", "tone"))
    assert judgments[1].subject.metadata == expected


def test_columns_with_few_values_are_offered_by_name():
    judgments, context = read(SLICED)
    assert context.fields == ["Lang", "meta.topic"]
    assert judgments[0].subject is None


def test_a_field_that_no_input_has_lists_those_there_are():
    with pytest.raises(InputError, match=r"no input has the field 'language'.*'Lang'.*meta\.topic"):
        read(SLICED, by=["language"])
    judgments, _ = read("id,score\nx,1\n", SLICED, by=["Lang"])
    assert len(judgments) == 9


def test_an_empty_run_file_among_others_is_a_doubt():
    judgments, context = read("", "id,score\na,1\n")
    (doubt,) = context.doubts
    assert (len(judgments), doubt.code, doubt.count, doubt.total) == (1, "evidence_absent", 1, 2)
    assert "(t1)" in doubt.found


def test_a_file_and_its_gzip_have_one_content():
    plain, packed = Source(b"id,score\n", "a"), Source(gzip.compress(b"id,score\n"), "b")
    assert plain.content_sha256 == packed.content_sha256 != packed.sha256


@pytest.mark.parametrize(
    "text",
    [
        'id,score,input_tokens,latency_ms,cost_usd\na,1,"1,200","2,500.5",1.250\n',
        "id;score;input_tokens;latency_ms;cost_usd\na;1;1.200;2.500,5;1,250\n",
        "id,score,input_tokens,latency_ms,cost_usd\na,1,1\xa0200,2 500.5 ms,$1.25\n",
    ],
)
def test_measures_as_a_spreadsheet_formats_them(text):
    (judgment,), _ = read(text)
    assert judgment.measures == Measures(1200, None, 2500.5, 1.25)


def test_full_width_digits_are_a_score():
    (judgment,), _ = read("id,score\na,\uff10\uff0e\uff19\n")
    assert judgment.reading.score == 0.9


def test_a_last_row_of_totals_is_pointed_out():
    _, context = read("case_id,score\na,1\nAverage:,1\n")
    assert [notice.code for notice in context.notices] == ["total_row"]
