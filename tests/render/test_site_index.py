"""What the site's index says of judges, doubts and warnings."""

import json
import shutil

from sections.section_support import confusion, judged, repeated, rulings, seated, together
from selectolax.lexbor import LexborHTMLParser
from support import ROOT, cli

import evalarc_report as er

STEADY = ["PPP", "RRR"] * 20


def index_of(tmp_path, *reports):
    folders = [er.write_report(r, tmp_path / f"r{n}").parent for n, r in enumerate(reports)]
    return LexborHTMLParser(er.build_site(folders, tmp_path / "site").index.read_text("utf-8"))


def charts(index):
    return {figure.css_first("strong").text(): figure for figure in index.css("figure")}


def chart(index, name):
    return charts(index)[name]


def test_a_report_of_another_kind_does_not_break_the_line(tmp_path):
    audits = [er.audit(repeated(*STEADY, judge="j"), title=title) for title in "ab"]
    between = er.compare(judged("P" * 40), judged("R" * 30 + "P" * 10))
    index = index_of(tmp_path, audits[0], between, audits[1])
    assert list(charts(index)) == ["Judge's pass rate", "Flip chance", "Missing verdicts"]
    assert [len(figure.css(".segment")) for figure in index.css("figure")] == [1, 1, 1]


def test_both_pass_rates_are_charted(tmp_path):
    verdicts, labels = judged("P" * 80 + "R" * 20), rulings("P" * 60 + "R" * 40)
    index = index_of(tmp_path, er.audit(verdicts, labels=labels, labels_sampled="random"))
    assert "80% (80 of 100 verdicts)" in chart(index, "Judge's pass rate").text()
    assert ": 60% (" in chart(index, "True pass rate").text()


def test_a_site_of_an_earlier_release_gains_the_pass_rate_and_the_caveat(tmp_path):
    stored = ROOT / "tests/fixtures/formats/v2"
    site = shutil.copytree(stored / "site", tmp_path / "site")
    comparison = er.compare(judged("P" * 40), judged("R" * 30 + "P" * 10))
    added = [stored / "stability", er.write_report(comparison, tmp_path / "c").parent]
    er.build_site(added, site)
    catalog = json.loads((site / "site.json").read_bytes())
    for entry in catalog["reports"]:
        del entry["uncorrected"]
        for figures in entry["stability"].values():
            del figures["passed_judgments"]
    (site / "site.json").write_text(json.dumps(catalog))
    index = LexborHTMLParser(er.build_site([], site).index.read_text("utf-8"))
    assert "Judge's pass rate" in charts(index)
    caveats = ["judge's word only" in each.text() for each in index.css("[data-report]")]
    assert caveats == [False, False, True]


def test_two_versions_in_one_report_stay_on_one_line(tmp_path):
    def of(*versions):
        return er.audit(
            [r for v in versions for r in repeated(*STEADY, judge="j", judge_version=v)]
        )

    index = index_of(tmp_path, of("v1"), of("v1", "v2"), of("v2"))
    assert [item.text().strip() for item in index.css(".legend li")] == ["j"]
    assert [len(chart(index, "Flip chance").css(mark)) for mark in (".point", ".segment")] == [4, 3]


def test_the_panel_is_charted_however_many_seats_it_has(tmp_path):
    report = er.panel(seated(*["PPPPPPR", "RRRRRRP", "PPPPRRR"] * 10), labels=rulings("PRR" * 10))
    assert "panel" in [item.text().strip() for item in index_of(tmp_path, report).css(".legend li")]


def test_a_pooled_kappa_above_the_bar_says_which_evaluator_blocks(tmp_path):
    tables = confusion(95, 5, 5, 95, evaluator="facts"), confusion(12, 8, 8, 12, evaluator="tone")
    text = index_of(tmp_path, er.calibrate(*together(*tables))).css_first(".judges").text()
    assert "0.78 · Does not ship on tone, kappa 0.20 on" in " ".join(text.split())


def test_a_doubt_leaves_only_its_own_judge_off_the_chart_and_warnings_are_spelled_out(tmp_path):
    report = er.audit(repeated(*STEADY, judge="a") + repeated(*STEADY[:8], judge="b"))
    index = index_of(tmp_path, report)
    assert len(chart(index, "Flip chance").css(".point")) == 1
    assert [item.text().strip() for item in index.css(".legend li")] == ["a"]
    text = index.css_first("[data-report]").text()
    assert "not established evidence is absent for 32 of 40" in " ".join(text.split())
    assert "do not record the judged output" in text
    assert "outputs_not_recorded" not in text


def test_a_comparison_is_listed_with_its_finding(tmp_path):
    report = er.compare(judged("P" * 40), judged("R" * 30 + "P" * 10), max_regression=0.1)
    text = index_of(tmp_path, report).css_first("[data-report]").text()
    assert report.finding in text
    assert "Failed: --max-regression 0.1" in text


def test_the_index_is_refreshed_without_a_report(tmp_path):
    site = shutil.copytree(ROOT / "tests/fixtures/formats/v1/site", tmp_path / "site")
    (site / "index.html").unlink()
    assert cli("site", cwd=tmp_path).json["reports"] == ["first"]
    assert "reports/first/index.html" in (site / "index.html").read_text("utf-8")
    shutil.rmtree(site / "reports" / "first")
    assert cli("site", cwd=tmp_path).json["reports"] == []
    result = cli("site", "-o", "nowhere", cwd=tmp_path)
    assert (result.code, (tmp_path / "nowhere").exists()) == (2, False)
