"""A filter holds what its name says, and a link leads to the rows that its sentence speaks of."""

from browser.driving import build, judgments
from support import write_csv


def test_one_judgment_is_not_the_same_gate(reader, tmp_path):
    rows = [*judgments("once", "P", judge="a"), *judgments("twice", "PP", judge="b")]
    page = build(tmp_path / "report", "audit", write_csv(tmp_path / "j.csv", rows))
    assert reader.open(page, filter="same_gate").cases == ["twice"]
    assert reader.open(page, filter="once").cases == ["once"]


def test_advice_about_the_rubric_leads_to_where_the_annotators_differ(reader, tmp_path):
    rows = [row for n in range(40) for row in judgments(f"c{n:02}", "PP" if n % 3 else "RR")]
    rulings = [
        {"case_id": f"c{n:02}", "annotator": name, "label": "pass" if passes else "reject"}
        for n in range(40)
        for name, passes in (("a", n % 2), ("b", n % 2), ("c", n % 2 != (n < 20)))
    ]
    files = write_csv(tmp_path / "j.csv", rows), write_csv(tmp_path / "r.csv", rulings)
    reader.open(build(tmp_path / "report", "audit", files[0], "--labels", files[1]))
    reader.page.locator(".next-step a[href*='annotators_differ']").click()
    reader.settle()
    assert sorted(reader.cases) == [f"c{n:02}" for n in range(20)]
