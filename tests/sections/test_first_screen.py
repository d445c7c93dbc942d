"""The Overview is enough for someone who reads nothing else."""

import re
from dataclasses import replace

import pytest
from sections.section_support import confusion, judged, repeated, rulings, valued
from selectolax.lexbor import LexborHTMLParser
from support import cli

import evalarc_report as er
from evalarc_report.api.output import terminal_lines
from evalarc_report.formatting import interval_text
from evalarc_report.model.section import Offer
from evalarc_report.render.markdown import prose, summary
from evalarc_report.sections.calibration import section as calibration


def audited(*table, **options):
    judgments, labels = confusion(*table)
    return er.audit(judgments, labels=labels, **options)


def page_of(report, folder):
    return LexborHTMLParser(er.write_report(report, folder / "out").read_text("utf-8"))


def notes(report):
    return " ".join(note.words for note in report.overview.notes)


@pytest.mark.parametrize(
    ("table", "answer", "confirmed", "words", "tone"),
    [
        ((13, 2, 3, 12), "yes", False, "Probably", "warn"),
        ((145, 5, 5, 145), "yes", True, "Yes", "good"),
        ((11, 4, 4, 11), "no", False, "Probably not", "warn"),
        ((90, 60, 60, 90), "no", True, "No", "bad"),
    ],
)
def test_an_answer_is_green_or_red_only_if_it_is_confirmed(
    tmp_path, table, answer, confirmed, words, tone
):
    report = audited(*table)
    own = er.to_dict(report)["overview"]["judge"]
    assert (own["accurate"]["answer"], own["accurate"]["confirmed"]) == (answer, confirmed)
    assert own["unbiased"]["confirmed"] is None
    cell = page_of(report, tmp_path).css_first("[data-question=accurate]")
    assert (cell.css_first(".tier").text(), cell.attributes["class"]) == (words, tone)
    assert ("probably" in report.finding) == (not confirmed)
    assert confirmed or "interval" in own["accurate"]["sentence"]


def test_few_cases_do_not_confirm_that_a_judge_repeats_itself():
    few, many = (er.audit(repeated(*["PP", "RR"] * n)).overview.judges["judge"] for n in (5, 200))
    assert (few["repeatable"].words, many["repeatable"].words) == ("Probably", "Yes")
    assert "could be 0% to" in few["repeatable"].sentence


def test_an_unmeasured_judge_is_not_endorsed():
    report = er.audit(judged("PR" * 200))
    assert report.finding.startswith("Do not rely on the judge yet")


def test_the_headline_names_the_judge_to_trust_and_it_comes_first():
    truth = "PR" * 50
    rows = judged("P" * 100, judge="a") + judged("RP" * 2 + truth[4:], judge="z")
    report = er.audit(rows, labels=rulings(truth))
    assert report.finding.startswith("z is the only one of 2 judges that agrees with your labels")
    assert list(er.to_dict(report)["overview"]) == ["z", "a"]


def test_where_none_ships_the_judge_to_work_on_has_the_highest_kappa():
    truth = "PR" * 50
    rows = judged("P" * 100, judge="a") + judged("RP" * 11 + truth[22:], judge="near")
    report = er.audit(rows, labels=rulings(truth))
    assert report.finding.startswith("None of the 2 judges")
    assert er.to_dict(report)["next_step"]["judge"] == "near"


def test_with_a_baseline_the_change_leads(tmp_path):
    truth = "PR" * 50
    old = er.audit(judged("RP" * 15 + truth[30:]), labels=rulings(truth))
    baseline = er.write_report(old, tmp_path / "old").parent
    new = er.audit(judged("RP" + truth[2:]), labels=rulings(truth), baseline=baseline)
    assert new.finding.startswith("Since the baseline, the judge is clearly better")
    assert "28 became right and 0 became wrong" in new.finding


def test_the_true_pass_rate_is_on_every_first_screen(tmp_path):
    report = audited(60, 4, 16, 20, labels_sampled="random")
    sentence = (
        "passes 76% of answers. Corrected by your 100 labels, the true pass rate is about 64%"
    )
    assert sentence in summary(report)[:600]
    assert sentence in "\n".join(terminal_lines(report))
    assert sentence in page_of(report, tmp_path).css_first("#overview").text()
    assert "even though the judge does not ship" in notes(report)


def test_labels_of_unknown_origin_give_no_true_rate_but_the_flag():
    said = notes(audited(60, 4, 16, 20))
    assert "--labels-sampled random" in said
    assert "64%" not in said


def test_annotators_who_disagree_are_a_caveat_to_a_yes():
    truth = "PR" * 60
    others = ["RP" * 15 + truth[30:], truth[:90] + "RP" * 15, "RP" + truth[2:]]
    labels = [row for n, own in enumerate(others) for row in rulings(own, annotator=f"p{n}")]
    report = er.audit(judged(truth[:60] + "RP" + truth[62:]), labels=labels)
    assert report.overview.judges["judge"]["accurate"].answer == "yes"
    assert "the rubric is unclear" in notes(report)
    assert report.overview.next_step.link.query["filter"] == "annotators_differ"


def test_with_a_test_set_each_sentence_links_to_the_cases_that_it_counts():
    report = audited(90, 30, 60, 60, holdout=0.5)
    answer, step = report.overview.judges["judge"]["accurate"], report.overview.next_step
    assert "test set" in answer.sentence
    assert answer.link.query["filter"] == "held_out"
    dev = report.calibration.judges["judge"].dev
    assert f"the {dev.fp} bad answers" in step.words
    assert "outside the test set" in step.words
    assert step.link.query["filter"] == "fp"


def test_with_rulings_the_rows_are_the_disagreements(tmp_path):
    report = er.audit(repeated(*["PPR", "RRR"] * 20), labels=rulings("PPRR" * 10))
    borrowed = page_of(report, tmp_path).css_first("#overview [data-borrows]")
    assert borrowed.attributes["data-borrows"] == "calibration"


def test_the_next_step_stands_once_and_before_the_table(tmp_path):
    report = er.audit(judged("PR" * 20))
    html = page_of(report, tmp_path).css_first("#overview").html
    assert html.count("--labels rulings.csv") == 1
    assert html.index("--labels rulings.csv") < html.index("<table")


def test_the_advice_to_give_a_pass_rule_stands_once(tmp_path):
    report = er.audit(valued("score", [1, 2, 4, 5]), labels=valued("label", [1, 3, 4, 5]))
    assert page_of(report, tmp_path).css_first("#overview").text().count("say which scores") == 1


def test_another_section_can_offer_a_line_and_the_next_step(monkeypatch):
    offers = [
        Offer("A line."),
        Offer("Not shown.", "other"),
        Offer("Do this.", "judge", mends=True),
    ]
    offering = replace(calibration.SECTION, offers=lambda result, report: offers)
    monkeypatch.setattr(calibration, "SECTION", offering)
    failing, shipping = audited(90, 60, 60, 90), audited(145, 5, 5, 145)
    assert (failing.overview.next_step.words, notes(failing)[-7:]) == ("Do this.", "A line.")
    assert notes(shipping).endswith("A line. Do this.")


def test_the_demos_summary_is_short_outside_its_folds(tmp_path):
    assert cli("demo", cwd=tmp_path).code == 0
    text = (tmp_path / "demo-report" / "summary.md").read_text("utf-8")
    in_view = re.sub(r"<details>.*?</details>", "", text, flags=re.S)
    assert "</details>" not in in_view
    assert len(in_view.split()) <= 300


def test_a_lead_over_the_next_judge_that_could_be_chance_is_a_caveat():
    truth = "PR" * 20

    def caveats(wrong):
        rows = judged("RP" * 3 + truth[6:], judge="bravo")
        rows += judged(truth[: 40 - 2 * wrong] + "RP" * wrong, judge="alpha")
        notes = er.audit(rows, labels=rulings(truth)).result("overview").notes
        return " ".join(note.words for note in notes if note.is_caveat)

    assert "Your labels do not show that bravo is better than alpha." in caveats(5)
    assert caveats(15) == ""


def test_both_ends_of_an_interval_have_the_same_places():
    assert interval_text((0.21, 0.797), [0.8]) == "0.210 to 0.797"
    assert interval_text((0.21, 0.7), [0.8]) == "0.21 to 0.70"


def test_a_flag_and_its_value_share_a_code_span():
    assert prose("add --require ships, or --min-labels 5.") == (
        "add `--require ships`, or `--min-labels 5`."
    )
    assert prose("add --labels to check") == "add `--labels` to check"


def test_the_true_pass_rate_says_when_some_labels_do_not_count():
    truth = "PR" * 50
    labels = [
        {**row, "queue": "random" if n < 40 else "contested"}
        for n, row in enumerate(rulings(truth))
    ]
    only = "Only the labels on cases drawn at random count here."
    assert only in summary(er.audit(judged(truth), labels=labels))
    assert only not in summary(er.audit(judged(truth), labels=labels[:40]))


def test_a_tie_says_how_to_settle_it():
    labels = [{**row, "annotator": "ann"} for row in rulings("PR" * 20)]
    labels.append({**labels[0], "annotator": "bo", "label": labels[1]["label"]})
    report = er.audit(judged("PR" * 20), labels=labels)
    (tie,) = (notice for notice in report.warnings if notice.code == "rulings_tied")
    assert "press Rule on cases" in tie.message
