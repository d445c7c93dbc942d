"""Several people sharing the work of ruling."""

import json
import shlex
from collections import Counter
from contextlib import chdir

from browser.driving import Reader, build
from browser.ruling_support import Annotator, forty_cases
from playwright.sync_api import expect
from support import axe_violations, write_csv


def calibration(page):
    return json.loads(page.with_name("calibration.json").read_bytes())


def divide(owner, names, cases, shared):
    owner.dialog.get_by_text("Divide the random sample").click()
    for label, value in (("Names", names), ("Cases in all", cases), ("Percent", shared)):
        owner.dialog.get_by_label(label).fill(value)
    owner.button("Divide").click()


def test_three_annotators_go_from_dividing_the_work_to_a_settled_report(reader, browser, tmp_path):
    table = write_csv(tmp_path / "judgments.csv", forty_cases())
    with chdir(tmp_path):
        first = build(tmp_path / "first", "audit", table.name)
    owner = Annotator(reader).open(first)
    divide(owner, "Ana, Bo, Cy", "30", "20")
    assert axe_violations(owner.page) == []
    links = owner.part("team-links").get_by_role("link").evaluate_all("all => all.map(a => a.href)")
    _, *command = shlex.split(owner.part("team-parts").locator("pre").text_content())

    # Ana and Bo contradict the judge on the first case of their parts, which is a shared one.
    ruled = Counter()
    for name, link in zip(("Ana", "Bo", "Cy"), links, strict=True):
        with browser.new_context() as context:
            colleague = Annotator(Reader(context.new_page()))
            colleague.page.goto(link)
            expect(colleague.part("progress")).to_contain_text("your part, 1 of 14")
            expect(colleague.part("who")).to_have_text(f"as {name}")
            expect(colleague.page.locator("main")).to_be_hidden()
            disputed = colleague.case
            for turn in range(14):
                if turn == 5 and name == "Ana":
                    colleague.reload()
                ruled[colleague.case] += 1
                contrary = turn == 0 and name != "Cy"
                colleague.keys("p" if int(colleague.case[1:]) % 2 == contrary else "r")
            expect(colleague.dialog).to_contain_text("Nothing is left")
            file, content = colleague.download()
            assert (file, colleague.reader.trouble) == (f"rulings-{name.lower()}.csv", [])
            (tmp_path / file).write_bytes(content)
    assert Counter(ruled.values()) == {1: 24, 3: 6}

    with chdir(tmp_path):
        voted = build(tmp_path / "voted", *command)
    (judge,) = calibration(voted)["judges"].values()
    assert (judge["n"], judge["agreed"]) == (30, 29)

    expect(owner.open(voted).part("team-links")).not_to_contain_text("14 left")
    expect(owner.part("left-disputed")).to_have_text("1 left")
    assert owner.start("Settle disputed cases").case == disputed
    said, others = ("reject", "pass") if int(disputed[1:]) % 2 else ("pass", "reject")
    votes = [f"Ana: {others}", f"Bo: {others}", f"Cy: {said}"]
    expect(owner.part("votes").get_by_role("listitem")).to_have_text(votes)
    owner.keys(said[0])
    assert owner.saved("case_id", "label", "final") == [(disputed, said, "true")]
    settled = owner.rebuild(tmp_path)
    (judge,) = calibration(settled)["judges"].values()
    assert (judge["n"], judge["agreed"]) == (30, 30)
    expect(owner.open(settled).part("card-disputed")).to_be_hidden()
    expect(owner.part("save")).to_be_disabled()


def test_a_link_to_another_computer_can_be_pasted(reader, stability):
    owner = Annotator(reader).open(stability(forty_cases()))
    divide(owner, "Ana", "10", "0")
    expect(owner.part("team-fault")).to_contain_text("two or more names")
    link = "file:///elsewhere/index.html#rule=1&rule.team=Ana,Bo&rule.cases=10&rule.shared=0"
    owner.part("link").fill(link)
    owner.button("Open my part").click()
    expect(owner.part("message")).to_contain_text("not whole")
    owner.part("link").fill(f"{link}&rule.seed=1&rule.as=Bo")
    owner.button("Open my part").click()
    expect(owner.part("progress")).to_contain_text("your part, 1 of 5")


def test_disputes_are_queued_before_anything_is_judged(reader, tmp_path):
    cases = write_csv(tmp_path / "cases.csv", [{"id": n, "input": n, "output": n} for n in "xy"])
    votes = [("x", "Ana", "fail"), ("x", "Bo", "reject"), ("y", "Ana", "pass"), ("y", "Bo", "fail")]
    rows = [{"case_id": case, "annotator": who, "label": label} for case, who, label in votes]
    page = build(tmp_path / "r", "audit", cases, "--labels", write_csv(tmp_path / "l.csv", rows))
    owner = Annotator(reader).open(page)
    expect(owner.part("left-disputed")).to_have_text("1 left")
    assert owner.start("Settle disputed cases").case == "y"


def test_an_annotator_whose_address_the_report_hides_keeps_their_progress(reader, tmp_path):
    table = write_csv(tmp_path / "judgments.csv", forty_cases())
    ana = Annotator(reader).open(build(tmp_path / "first", "audit", table, "--omit-text"))
    ana.start(name="Ana@example.com").keys("p", "r")
    ana.open(ana.rebuild(tmp_path)).start(name="Ana@example.com")
    expect(ana.part("progress")).to_have_text("0 ruled, 0 skipped · random queue, 1 of 38")
    expect(ana.part("astray")).to_be_hidden()
