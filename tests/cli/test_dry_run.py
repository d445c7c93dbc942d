"""`--dry-run` says how the inputs would be read, and is of most use when they would be refused."""

import json

from support import ROOT, cli

from evalarc_report.api.inputs import Extras
from evalarc_report.api.preview import preview
from evalarc_report.cli.reports import preview_lines, show_preview
from evalarc_report.model.options import Options

TABLE = "id,trial,rating,reason,lang\n" + "".join(
    f"c{n},{run},{n % 2 + 3},Private words {n}{run},{'de' if n < 2 else 'en'}\n"
    for n in range(4)
    for run in (1, 2)
)


def dry(desk, content, labels=None, **options):
    rulings = labels and desk.folder / desk.save("r.csv", labels)
    return preview(desk.folder / desk.save("t.dat", content), Options(**options), Extras(rulings))


def test_the_columns_rows_and_values_are_shown_and_nothing_is_written(desk, capsys):
    found = dry(desk, TABLE, "id,verdict\nc0,PASS\nc1,\n", pass_at_least=4)
    judged, ruled = found.inputs
    assert (judged.format, judged.unread, found.fields) == ("table", ["lang"], ["lang"])
    assert judged.columns == {
        "case_id": "id",
        "run_id": "trial",
        "score": "rating",
        "explanation": "reason",
    }
    assert judged.rows[0]["explanation"] == "Private words 01"
    assert judged.values == {"default": {"3": 4, "4": 4}}
    assert ruled.values == {"default": {"(empty)": 1, "pass": 1}}
    assert show_preview(found, force_json=True) == 0
    assert json.loads(capsys.readouterr().out)["inputs"][0]["counted"] == 8
    assert sorted(path.name for path in desk.folder.iterdir()) == ["r.csv", "t.dat"]


def test_a_refusal_comes_with_the_flag_that_answers_it(desk, capsys):
    found = dry(desk, TABLE, max_flip_chance=0.1)
    assert found.flags == ["--pass-at-least X"]
    assert found.inputs[0].values == {"default": {"3": 4, "4": 4}}
    assert show_preview(found, force_json=True) == 2
    assert "the values seen are 3, 4" in capsys.readouterr().err


def test_a_question_about_the_rulings_comes_with_their_rows_and_its_choices(desk):
    found = dry(desk, TABLE, "id,ann,bo\nc0,pass,fail\nc1,fail,fail\n", pass_at_least=4)
    assert found.inputs[1].rows[0] == {"id": "c0", "ann": "pass", "bo": "fail"}
    assert found.choices[1]["flags"] == ["--label-column", "label=ann"]


def test_rulings_that_are_found_by_their_values_show_their_columns(desk):
    found = dry(desk, TABLE, "ref,ok?\nc0,pass\nc1,fail\n", pass_at_least=4)
    assert found.inputs[1].columns == {"case_id": "ref", "label": "ok?"}


def test_a_tools_log():
    log = ROOT / "tests" / "fixtures" / "tools" / "inspect" / "scored-three-times.eval"
    (found,) = preview(log, Options()).inputs
    assert (found.format, found.columns) == ("inspect", {})
    assert found.values["includes"] == {"C": 1, "I": 1}


def test_omit_text_shows_none_whether_or_not_the_file_is_read(desk):
    labels = "id,label,note\nc0,Private words that a person wrote as a label,Private note\n"
    for content in (TABLE, TABLE.replace("rating", "points")):
        assert "Private" in "".join(preview_lines(dry(desk, content, labels, pass_at_least=4)))
        hidden = dry(desk, content, labels, pass_at_least=4, omit_text=True)
        assert "Private" not in hidden.model_dump_json() + "".join(preview_lines(hidden))


def test_a_side_that_is_an_earlier_report_is_read_with_its_own_options(desk):
    old = desk.save("old.csv", TABLE.replace("rating", "points"))
    desk.built(old, "--column", "score=points", "--pass-at-least", "4")
    new = desk.save("new.csv", TABLE.replace(",3,", ",4,"))
    options = ("--pass-at-least", "4", "--dry-run")
    shown = cli("compare", desk.report, new, *options, cwd=desk.folder).json["inputs"]
    assert [each["columns"]["score"] for each in shown] == ["points", "rating"]
