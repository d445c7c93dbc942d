import re

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options as Cmark
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sections.section_support import seated
from selectolax.lexbor import LexborHTMLParser

import evalarc_report as api
from evalarc_report.render import jsonfiles, markdown
from evalarc_report.render.markdown import summary

HOSTILE = "a|b @octocat #1 <img src=x> `x`"
OWN_TAGS = {"html", "head", "body", "p", "code", "table", "thead", "tbody", "tr", "th", "td"}
# What GitHub and GitLab act on in text outside code, after the Markdown is parsed.
ACTIVE = re.compile(r"[@#$~!&<]|:\w+:|GH-\d|\b[0-9a-f]{7,40}\b|www\.|://")
PIECES = [*"|\\`*_~[]()<>!#@$&:.-+='\" \n\t\r\x00a1é", "www.", "http://", "GH-1", "deadbeef", "1. "]
markup = st.lists(st.sampled_from(PIECES), min_size=1).map("".join)


def rendered(text):
    html = cmarkgfm.github_flavored_markdown_to_html(text, options=Cmark.CMARK_OPT_UNSAFE)
    return LexborHTMLParser(html)


def table_rows(text):
    return [[cell.text() for cell in row.css("td")] for row in rendered(text).css("tbody tr")]


def outside_code(tree):
    for node in tree.css("code"):
        node.replace_with(" ")
    return tree.body.text()


def test_order_is_finding_counts_gates_warnings_then_worst_targets(rows):
    table = rows({"steady": "PPP", "gap": "PPe", "flip": "PRP"}, provenance="synthetic")
    table = [{key: row[key] for key in row if key != "run_id"} for row in table]
    report = api.trace_stability(table, api.Options(max_flip_chance=0.1, max_missing=0.5))
    text = summary(report)
    parts = ["Does not meet", "SYNTHETIC", "1 of 9", "Failed", "Met", report.warnings[0].code]
    places = [text.index(part) for part in (*parts, "`P R P`", "`P P e`")]
    assert places == sorted(places)
    assert "steady" not in text


def test_the_marker_depends_on_the_title_alone(rows):
    def first_line(title, votes):
        return summary(api.trace_stability(rows(votes), api.Options(title=title))).split("\n")[0]

    line = first_line("one --> two", {"a": "PR"})
    assert re.fullmatch(r"<!-- evalarc-report:[0-9a-f]{16} -->", line)
    assert line == first_line("one --> two", {"b": "PP"}) != first_line("three", {"a": "PR"})


@pytest.mark.parametrize("name", ["case", "😀|`" * 100], ids=["short", "long"])
def test_5000_flips_fit_with_exact_totals(rows, name):
    report = api.trace_stability(rows({f"{n}-{name}": "PRP" for n in range(5000)}))
    text = summary(report)
    shown = [row for row in table_rows(text) if row[1:3] == ["P R P", "Flipped"]]
    assert len(text.encode()) <= 62_000
    assert "5,000 of 5,000 targets flipped" in text
    assert len(shown) > 10
    assert f"Left out for length: {5000 - len(shown):,} of 5,000 targets." in text


def test_many_judges_do_not_crowd_out_the_gates_or_the_targets(rows):
    table = [row for n in range(300) for row in rows({"a": "PR"}, judge=f"{n}{'語' * 110}")]
    text = summary(api.trace_stability(table, api.Options(max_flip_chance=0)))
    assert len(text.encode()) <= 62_000
    assert "`--max-flip-chance 0` | ❌ Failed" in text
    assert "`P R`" in text


@pytest.mark.parametrize("url", [None, "https://example.test/a_(b)|c/index.html#old"])
def test_a_hostile_case_is_plain_text_in_one_cell(rows, url):
    text = summary(api.trace_stability(rows({HOSTILE: "PR"}), api.Options(report_url=url)))
    assert table_rows(text)[-1] == [HOSTILE, "P R", "Flipped", "reason 1"]
    tree = rendered(text)
    assert not tree.css("img")
    assert len(tree.css("a")) == (2 if url else 0)
    assert not ACTIVE.search(outside_code(tree))


def test_rows_link_to_their_targets(rows):
    options = api.Options(report_url="https://example.test/r/index.html")
    links = rendered(summary(api.trace_stability(rows({"a b": "PR"}), options))).css("a")
    assert [link.attributes["href"] for link in links] == [
        "https://example.test/r/index.html",
        "https://example.test/r/index.html#section=stability&target=a%20b%7Cdefault%7Cjudge",
    ]


def test_imported_text_is_inert_in_findings_reasons_and_warnings(rows):
    table = rows(
        {"a": "PR"}, judge=HOSTILE, evaluator="[x](http://e.test)", judge_model="@org/team"
    )
    table += rows({"a": "P"}, judge="www.example.test\n# GH-1", evaluator="tone")
    options = api.Options(title=HOSTILE, max_flip_chance=0, require_consistent_gates=True)
    for report in (
        api.trace_stability(table, options),
        api.failures([{"decision_id": "1", "failure_class": HOSTILE}]),
    ):
        tree = rendered(summary(report))
        assert "@octocat" in tree.css_first("body").text()
        assert not tree.css("a, img, h1")
        assert not ACTIVE.search(outside_code(tree))


@settings(deadline=None, max_examples=300)
@given(markup)
@example("aGH-1")
def test_any_text_stays_text_in_a_paragraph_and_in_cells(text):
    cells = markdown.table(
        ("a", "b", "c"), [(markdown.code(text), markdown.prose(text), "end")], 1, "row"
    )
    document = markdown.document([markdown.Passage(markdown.prose(text)), cells], 60_000)
    ((as_code, as_prose, end),) = table_rows(document)
    assert end == "end"
    if text.isprintable() and len(text) <= 120:
        assert (as_code, as_prose) == (text, " ".join(text.split()))
    tree = rendered(document)
    assert {node.tag for node in tree.css("*")} <= OWN_TAGS
    assert not ACTIVE.search(outside_code(tree))


def test_the_change_from_a_baseline_comes_first(rows, tmp_path):
    before = api.trace_stability(rows({"new": "PP", "calm": "PR", "gone": "PP"}))
    baseline = tmp_path / "stability.json"
    baseline.write_bytes(b"".join(jsonfiles.section_file(before, "stability")))
    now = rows({"extra": "PP", "calm": "PP", "new": "PR"})
    text = summary(api.trace_stability(now, baseline=baseline))
    assert "1 newly flipping, 1 settled, 1 added, 1 removed" in text
    assert [row[:2] for row in table_rows(text)[:4]] == [
        ["Newly flipping", "new"],
        ["Settled", "calm"],
        ["Added", "extra"],
        ["Removed", "gone"],
    ]


def test_every_section_is_there_with_the_leading_one_first(support_data):
    report = api.calibrate(sorted(support_data.glob("judge-*.csv")), support_data / "rulings.csv")
    text = summary(report)
    first, *others = (heading.text() for heading in rendered(text).css("h3"))
    assert first.endswith(report.finding)
    assert others == ["Stability", "Panel", "Improvements", "Slices", "Failures"]
    judge = max(report.calibration.judges.values(), key=lambda each: each.kappa)
    assert table_rows(text)[0][3] == f"{judge.fp} of {judge.fp + judge.tn}"


def test_a_silent_seat_is_shown_and_counted(rows):
    seats = {"x": "P", "y": "R", "z": "e"}
    table = [row for seat, vote in seats.items() for row in rows({"claim": vote}, judge=seat)]
    claim = table_rows(summary(api.panel(table)))[-1]
    assert claim == ["claim", "P R e", "1/3", "Undecided", "reason 1"]


def test_a_panels_seats_come_with_their_votes():
    rows = table_rows(summary(api.panel(seated("PR", "P-", "RR"))))
    assert [row[1:] for row in rows[:2]] == [
        ["2 of 3", "1 of 3", "0 of 3"],
        ["0 of 3", "2 of 3", "1 of 3"],
    ]


@pytest.mark.parametrize("votes", ["RPP", "eePPP"])
def test_a_wrong_majority_is_quoted_with_a_reason_from_that_majority(rows, votes):
    labels = [{"case_id": "a", "label": "reject"}]
    text = summary(api.calibrate(rows({"a": votes}), labels=labels, verdict="majority"))
    (row,) = [row for row in table_rows(text) if "Passed, ruled reject" in row]
    assert row == ["a", " ".join(votes), "Passed, ruled reject", f"reason {votes.index('P') + 1}"]
