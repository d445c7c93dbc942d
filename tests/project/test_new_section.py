"""A section from outside the package appears everywhere, with no renderer knowing its name."""

import dataclasses
import json
import re
import shutil
import subprocess
import sys
from importlib import import_module
from xml.etree import ElementTree

import pytest
from selectolax.lexbor import LexborHTMLParser as HTMLParser
from support import CONTROLS, ROOT, cli

from evalarc_report import sections

IMPORTS = """
from evalarc_report.model.blocks import *
from evalarc_report.model.report import Section
from evalarc_report.model.section import *
"""


@pytest.fixture
def register(tmp_path, monkeypatch):
    def add(more=""):
        docs = (ROOT / "docs" / "reference" / "development.md").read_text("utf-8")
        example = re.search(r"```python\n(SECTION = .*?)```", docs, re.S)[1]
        (tmp_path / "sizes_section.py").write_text(IMPORTS + example + more)
        monkeypatch.syspath_prepend(tmp_path)
        sections.SECTIONS.append(sections.Entry("sizes", "sizes_section", lambda report: True))

    yield add
    sections.SECTIONS.pop()
    sys.modules.pop("sizes_section", None)


def test_the_documented_section_is_in_the_page_json_summary_and_junit(register, tmp_path):
    register()
    out, junit = tmp_path / "out", tmp_path / "junit.xml"
    result = cli("trace-stability", *CONTROLS, "-o", out, "--junit", junit)
    assert result.json["sizes"] == {"targets": 5}
    assert json.loads((out / "sizes.json").read_text())["targets"] == 5
    page = HTMLParser((out / "index.html").read_text("utf-8"))
    assert page.css_first("#sizes h2").text() == "There are 5 targets."
    assert page.css_first('[data-fact="sizes.targets"]').text() == "5"
    assert "Sizes" in [link.text() for link in page.css("nav a")]
    summary = (out / "summary.md").read_text("utf-8")
    assert "### Sizes\n\n✅ There are 5 targets." in summary
    assert "**5** targets in all" in summary
    case = ElementTree.parse(junit).find(".//testcase[@classname='sizes']")
    assert case.get("name") == "any target"
    assert cli("verify", out).code == 0


def test_every_kind_of_block_is_drawn_with_its_text_escaped(register, tmp_path):
    register("""
import dataclasses
SECTION = dataclasses.replace(SECTION, blocks=lambda n, report: [
    Paragraph("<i>one</i>", WRITTEN),
    Bar("sizes", [Share("pass", "<i>two</i>", 3)], WRITTEN),
    Folds({"Fold": [Table("t", ["<i>three</i>"], [[Span("<i>four</i>", "name")]], 1)]}, WRITTEN),
    IntervalChart("c", ["A", "B"], [ChartRow("<i>five</i>", Estimate(.5, (.2, 2), "<i>six</i>"))],
                  (0, 1), {0: "0"}, [0.6]),
])
""")
    out = tmp_path / "out"
    assert cli("trace-stability", *CONTROLS, "-o", out).code == 0
    section = HTMLParser((out / "index.html").read_text("utf-8")).css_first("#sizes")
    summary = (out / "summary.md").read_text("utf-8")
    for word in ("one", "two", "three", "four", "five", "six"):
        assert f"<i>{word}</i>" in section.text()
        assert f"`<i>{word}</i>`" in summary
    assert section.css("i") == []
    assert section.css_first(".interval").attributes["x2"] == "96.00%"


def test_a_gate_that_no_section_answers_is_not_met(register, tmp_path, monkeypatch):
    register()
    monkeypatch.setattr(sections.Entry, "load", ungated)
    result = cli("trace-stability", *CONTROLS, "--max-missing", "1", "-o", tmp_path / "out")
    assert (result.code, "Nothing in this report" in result.json["gates"][0]["reason"]) == (2, True)


def ungated(entry):
    return dataclasses.replace(import_module(entry.module).SECTION, gates=lambda *_: ())


def run_with_new_fields(folder, fields, code):
    """Run Python on a copy of the package in which each new field stands above an old one."""
    for name in "evalarc_report", "templates", "static":
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.pyc"))
    record = folder / "evalarc_report" / "model" / "judgment.py"
    source = record.read_text("utf-8")
    for old, new in fields.items():
        source = source.replace(f"    {old} ", f"    {new} | None = None\n    {old} ")
    record.write_text(source, "utf-8")
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


def test_a_new_text_or_measure_is_one_line(tmp_path):
    code = """if True:
        import evalarc_report as er
        row = {"case_id": "a", "passed": True, "policy": "Be kind", "retries": 7}
        report = er.audit([row], labels=[{"case_id": "a", "label": "pass"}])
        page = er.write_report(report).read_text()
        print(er.to_dict(report)["calibration"]["judges"]["judge"]["cost"]["means"])
        print("Be kind" in page, "7 retries on average" in page)
    """
    fields = {"rubric: str": "policy: str", "cost_usd: Number": "retries: Number"}
    done = run_with_new_fields(tmp_path, fields, code)
    assert done.stdout.splitlines() == ["{'retries': 7.0}", "True True"], done.stderr


def test_a_new_field_of_a_judgment_is_not_dropped_silently(tmp_path):
    code = "import evalarc_report as er; er.audit([{'case_id': 'a', 'passed': True}])"
    done = run_with_new_fields(tmp_path, {"released_digest: str": "seed: int"}, code)
    assert "The grid would drop Judgment's ['seed']" in done.stderr


def test_a_block_that_a_renderer_cannot_draw_is_an_error(register, tmp_path):
    register("""
import dataclasses
SECTION = dataclasses.replace(SECTION, blocks=lambda n, report: [Template("x", {}, SUMMARY)])
""")
    with pytest.raises(TypeError, match="cannot draw"):
        cli("trace-stability", *CONTROLS, "-o", tmp_path / "out")
