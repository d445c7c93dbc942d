"""`found` counts what was read, in every report and in a dry run."""

from selectolax.lexbor import LexborHTMLParser
from support import ROOT, cli

import evalarc_report as er
from evalarc_report.api.output import terminal_lines
from evalarc_report.model.flags import fields_and_headers
from evalarc_report.readers import formats

TABLE = """case_id,judge,run_id,probe,label
c1,a,1,,pass
c1,a,2,,fail
c2,a,1,,pass
c2,a,2,,
c1,a,1,pad,pass
c1,b,1,,fail
c2,b,1,,pass
"""
COUNTS = {"verdicts": 6, "missing": 1, "cases": 2, "evaluators": 1, "judges": 2, "runs": 2}


def test_a_report_counts_probes_missing_verdicts_and_rulings(desk):
    table, rulings = desk.save("t.csv", TABLE), desk.save("r.csv", "case_id,label\nc1,pass\n")
    found = cli("audit", table, "--labels", rulings, cwd=desk.folder).json["found"]
    assert found == {**COUNTS, "agents": 1, "rulings": 1}
    assert er.to_dict(er.audit(desk.folder / table))["found"] == {**found, "rulings": 0}


def test_a_dry_run_adds_the_values(desk):
    found = cli("audit", desk.save("t.csv", TABLE), "--dry-run", cwd=desk.folder).json["found"]
    assert found == {**COUNTS, "agents": 1, "rulings": 0, "values": {"fail": 2, "pass": 4}}


def test_a_comparison_has_two_agents(desk):
    old = desk.save("old.csv", "case_id,label\nc1,pass\nc2,fail\n")
    new = desk.save("new.csv", "case_id,label\nc1,pass\nc2,pass\n")
    found = cli("compare", old, new, cwd=desk.folder).json["found"]
    assert (found["verdicts"], found["cases"], found["agents"], found["runs"]) == (4, 2, 2, 1)


def test_a_column_flag_may_repeat_and_hold_patterns_and_equals_signs():
    given = ["score=a", "case_id=id", "score={agent}_x=1", "case_id=id"]
    assert fields_and_headers(given, "--column") == {"score": ["a", "{agent}_x=1"], "case_id": "id"}


def test_every_form_of_the_report_says_how_it_was_read(desk, monkeypatch):
    read, said = formats.read, "The verdict is <b>Private *words*."

    def telling(found, context):
        context.read_as.append(said)
        return read(found, context)

    monkeypatch.setattr(formats, "read", telling)
    table = desk.folder / desk.save("t.csv", TABLE)
    counts = "Read 6 verdicts (and 1 missing) on 2 cases, from 2 judges, 1 evaluator and 2 runs."
    report = er.audit(table)
    assert "\n".join(terminal_lines(report)).count(f"{counts}\n{said}") == 1
    page = er.write_report(report, desk.folder / "shown")
    footer = LexborHTMLParser(page.read_text("utf-8")).css_first(".how-read")
    assert (footer.text().startswith(f"{counts} {said}"), footer.css("b")) == (True, [])
    summary = page.with_name("summary.md").read_text("utf-8")
    assert "The verdict is `<b>Private` `*words*`." in summary

    hidden = er.write_report(er.audit(table, omit_text=True), desk.folder / "hidden").parent
    assert not any(b"Private" in path.read_bytes() for path in hidden.iterdir())
    assert "Read 6 verdicts" in (hidden / "summary.md").read_text("utf-8")


def test_a_tools_log_is_named_by_its_format():
    log = ROOT / "tests" / "fixtures" / "tools" / "inspect" / "scored-three-times.eval"
    said = "The format of scored-three-times.eval: Inspect AI log."
    assert cli("audit", log, "--dry-run").json["read_as"][1:] == [said]
