"""Keywords, data frames, notebooks and pytest."""

import pickle
import subprocess
import sys

import pytest
from selectolax.lexbor import LexborHTMLParser

import evalarc_report as er
from evalarc_report.api.keywords import with_keywords
from evalarc_report.errors import advise

ROWS = [
    {"case_id": case, "run_id": run, "score": score, "output": "<i>x</i>"}
    for case, scores in {"a": (0.5, 0.7), "b": (0.9, None)}.items()
    for run, score in enumerate(scores, 1)
]


def test_keywords_are_options_and_win_over_them():
    same = er.to_dict(er.audit(ROWS, er.Options(pass_at_least=0.6, title="T")))
    assert er.to_dict(er.audit(ROWS, pass_at_least=0.6, title="T")) == same
    assert (
        er.to_dict(er.audit(ROWS, er.Options(pass_at_least=0.1, title="T"), pass_at_least=0.6))
        == same
    )


def test_a_bad_keyword_is_named():
    with pytest.raises(TypeError, match="Did you mean pass_at_least"):
        er.audit(ROWS, pass_atleast=0.6)
    with pytest.raises(er.InputError, match=r"^max_missing: found 5"):
        er.audit(ROWS, max_missing=5)


def test_an_error_names_the_keyword_and_not_the_flag():
    with pytest.raises(er.InputError) as raised:
        er.audit(ROWS, max_flip_chance=0.1)
    assert "pass_at_least=X" in raised.value.fix
    assert "--" not in str(raised.value)


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("Name it with `--column case_id=HEADER`.", 'Name it with columns={"case_id": HEADER}.'),
        ("add `--accept replayed`.", 'add accept=["replayed"].'),
        ("`--judge` chooses which", "judges chooses which"),
        ("`--require ships --require-confirmed`: no", 'require="ships" require_confirmed=True: no'),
        (
            "add `--missing-value=-1`, or run `judge --probe all`",
            "add missing_values=[-1], or run `judge --probe all`",
        ),
        ("it is `--unknown x`", "it is --unknown x"),
    ],
)
def test_flags_are_reworded(message, reworded):
    assert with_keywords(advise(message)) == reworded


def test_imported_text_is_never_taken_for_a_flag():
    imported = "--judge x `--title` {}"
    fix = f"Rename {imported}. " + advise("Or, for {}, add `--by {}`.", imported, "lang")
    assert fix == f"Rename {imported}. Or, for {imported}, add --by lang."
    assert with_keywords(fix) == f'Rename {imported}. Or, for {imported}, add by=["lang"].'
    assert pickle.loads(pickle.dumps(er.InputError("f", "g", fix))).advised == ["--by lang"]


def test_options_that_contradict_are_named_as_keywords():
    with pytest.raises(er.InputError, match="ship_at is above unsupervised_at"):
        er.audit(ROWS, ship_at=0.9)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_data_frame_is_an_input(library, tmp_path):
    frame = pytest.importorskip(library).DataFrame(ROWS)
    report = er.audit(frame, pass_at_least=0.6)
    assert [(row["verdicts"], row["flipped"]) for row in report.rows()] == [
        (["reject", "pass"], True),
        (["pass", "unassessed"], False),
    ]
    assert er.verify(er.write_report(report, tmp_path / "out")).verified


def test_rows_hold_the_rulings():
    labels = [{"case_id": "a", "label": "pass"}]
    rows = er.calibrate(ROWS, labels, pass_at_least=0.6).rows()
    assert [(row["ruling"], row["cell"]) for row in rows] == [(True, "fn"), (None, None)]


def test_a_notebook_shows_the_overview_with_imported_text_as_text():
    report = er.audit([row | {"judge": "<i>j</i>"} for row in ROWS], pass_at_least=0.6)
    tree = LexborHTMLParser(report._repr_html_())
    assert ("<i>j</i>" in tree.css_first("b").text(), tree.css("i")) == (True, [])
    assert "Next:" in tree.text()


def test_raise_for_gates():
    steady = [row | {"score": 1} for row in ROWS]
    er.audit(steady, pass_at_least=0.6, max_flip_chance=0).raise_for_gates()
    above = "For the judge, the flip chance is 100% over 1 target. That is above the limit."
    for rows, gates, code, words in [
        (ROWS[:2], {"max_flip_chance": 0}, 1, f"max_flip_chance=0: {above}"),
        (ROWS, {"max_flip_chance": 1}, 2, r'accept=\["evidence_absent"\]'),
        (steady, {}, 2, "No gate was asked for"),
    ]:
        with pytest.raises(AssertionError, match=words) as raised:
            er.audit(rows, pass_at_least=0.6, **gates).raise_for_gates()
        assert raised.value.exit_code == code


def test_a_report_loads_only_the_sections_that_it_has():
    rows = [{key: row[key] for key in ("case_id", "run_id", "score")} for row in ROWS]
    code = f"import sys, evalarc_report as er; er.trace_stability({rows}, pass_at_least=1)"
    code += "; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    names = [name.split(".") for name in loaded.stdout.split()]
    assert {n[2] for n in names if n[:2] == ["evalarc_report", "sections"] and len(n) > 3} == {
        "stability"
    }
    assert not {"numpy", "pandas", "polars"} & {name[0] for name in names}
    wiring = {name[2] for name in names if name[:2] == ["evalarc_report", "api"] and len(name) > 2}
    assert not {"sides", "many_sides", "judging", "verification"} & wiring
