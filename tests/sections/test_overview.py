"""`audit`: four questions for each judge."""

import json
import shlex

import pytest
from sections.section_support import judged, repeated, rulings, seated
from selectolax.lexbor import LexborHTMLParser
from support import cli

import evalarc_report as er
from evalarc_report.api.output import terminal_lines

STEADY = ["PPP", "RRR"] * 20


def answers(report, judge="judge"):
    return [each["answer"] for each in er.to_dict(report)["overview"][judge].values()]


def test_one_run_with_no_rulings_says_what_would_measure_the_rest(desk):
    result = desk.run("audit", [r | {"output": r["case_id"] + "!"} for r in judged("PR" * 20)])
    own = result.json["overview"]["judge"]
    assert result.code == 0
    assert {key: each["answer"] for key, each in own.items()} == {
        "repeatable": "not_measured",
        "accurate": "not_measured",
        "unbiased": "not_measured",
        "complete": "yes",
    }
    assert "--repeats 3" in own["repeatable"]["command"]
    assert "--probe" in own["unbiased"]["command"]
    desk.table(rulings("PR" * 19 + "PP")).rename(desk.folder / "rulings.csv")
    again = cli(*shlex.split(result.json["next_step"]["command"])[1:], cwd=desk.folder)
    assert again.json["overview"]["judge"]["accurate"]["answer"] == "yes"
    assert desk.verify().code == 0


def test_a_folder_that_judge_wrote_is_resumed_in_place(desk):
    (desk.folder / "second").mkdir()
    lines = [json.dumps(row) for row in repeated("PPPPP", "RRRRR", output="A.", judge_version="1")]
    (desk.folder / "second" / "judgments.jsonl").write_text("\n".join(lines))
    own = desk.run("audit", "second/judgments.jsonl").json["overview"]["judge"]
    assert own["unbiased"]["command"].endswith("--repeats 5 --probe all -o second")


def test_a_steady_judge_that_is_wrong_is_repeatable_and_not_accurate():
    report = er.audit(repeated(*STEADY), labels=rulings("PPRR" * 10))
    assert answers(report) == ["yes", "no", "not_measured", "yes"]
    assert report.finding.startswith("The judge does not agree with your labels well enough")
    assert (report.exit_code, report.findings["overview"].tone) == (0, "bad")


@pytest.mark.parametrize(
    ("flips", "most", "answer"), [(3, None, "yes"), (4, None, "no"), (4, 0.1, "yes"), (1, 0, "no")]
)
def test_repeatable_is_within_the_limit_on_every_evaluator(flips, most, answer):
    rows = repeated(*["PPR"] * flips, *STEADY[flips:], evaluator="tone")
    rows += repeated(*STEADY * 5, evaluator="facts")
    report = er.audit(rows, max_flip_chance=most)
    assert answers(report)[0] == answer
    assert "On tone" in report.overview.judges["judge"]["repeatable"].sentence


@pytest.mark.parametrize(
    ("missing", "most", "answer"), [(6, None, "yes"), (7, None, "no"), (7, 0.1, "yes")]
)
def test_complete_is_within_the_limit(missing, most, answer):
    report = er.audit(repeated(*["PP-"] * missing, *STEADY[missing:]), max_missing=most)
    assert answers(report)[3] == answer


def test_a_doubt_makes_only_that_judges_answers_unclear():
    rows = repeated(*STEADY, judge="a") + repeated(*STEADY[:8], judge="b")
    report = er.audit(rows)
    assert answers(report, "a") == ["yes", "not_measured", "not_measured", "yes"]
    assert answers(report, "b") == ["unclear", "not_measured", "not_measured", "unclear"]


def test_a_yes_says_what_it_does_not_cover():
    rows = judged("PR" * 20, evaluator="a") + judged("PR" * 20, evaluator="b")
    answer = er.audit(rows, labels=rulings("PR" * 19 + "PP", "a")).overview.judges["judge"][
        "accurate"
    ]
    assert (answer.answer, answer.sentence.endswith("You have labelled nothing on b.")) == (
        "yes",
        True,
    )
    answer = er.audit(repeated("PP")).overview.judges["judge"]["repeatable"]
    assert (answer.words, "could be 0% to 79.3%" in answer.sentence) == ("Probably", True)


def test_no_panel_is_convened_unless_asked():
    assert er.audit(seated("PPR", "RRP")).panel is None
    assert er.audit(seated("PPR", "RRP"), seats=["a", "b", "c"]).panel.counts.upheld == 1


def test_the_headline_does_not_grow_with_the_judges():
    def headline(judges):
        return er.audit(
            [r for j in range(judges) for r in repeated(*STEADY, judge=f"j{j}")]
        ).finding

    assert headline(3).startswith("Do not rely on any of the 3 judges yet")
    assert headline(30) == headline(3).replace("3", "30")


def test_the_page_the_summary_and_the_terminal_give_the_four_answers(tmp_path):
    report = er.audit(repeated("PPR", *STEADY, judge="<b>j</b>"))
    page = LexborHTMLParser(er.write_report(report, tmp_path / "out").read_text("utf-8"))
    assert page.css_first("main > section").id == "overview"
    cells = page.css("#overview [data-answer]")
    assert [cell.attributes["data-answer"] for cell in cells] == answers(report, "<b>j</b>")
    assert "filter=disagreement" in cells[0].css_first("a").attributes["href"]
    assert page.css_first("#overview tbody th b").text() == "<b>j</b>"
    summary = (tmp_path / "out" / "summary.md").read_text("utf-8")
    assert "Does it agree with you? **Not measured.**" in summary
    assert any("Does it agree with you? Not measured." in line for line in terminal_lines(report))


def test_at_temperature_0_llama_is_repeatable_and_not_accurate(corpus):
    data = corpus / "public-data" / "flakyjudge-repeats"
    report = er.audit(data / "judgments-t0.csv", labels=data / "labels.csv", pass_at_least=2.5)
    assert answers(report, "llama-8b")[:2] == ["yes", "no"]
