"""No gate passes and no headline is green on judgments that are absent or replayed."""

import gzip
import json
from itertools import product
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sections.section_support import judged, repeated, rulings
from selectolax.lexbor import LexborHTMLParser
from support import write_csv

import evalarc_report as er
from evalarc_report.evidence.absence import too_many

STEADY = ["PPP", "RRR"] * 20
CONSISTENT = "--require-consistent-gates"


def doubts(report):
    return [(d.code, d.judge, d.evaluator, d.count, d.total) for d in report.doubts]


def worded(rows, replayed):
    """Long explanations, of which the first `replayed` cases' are the same in every run."""
    for row in rows:
        variant = 0 if int(row["case_id"][1:]) < replayed else row["run_id"]
        row["explanation"] = f"The reply to {row['case_id']} follows the policy; wording {variant}."
    return rows


@pytest.mark.parametrize(("thin", "code"), [(0, 0), (8, 0), (9, 2), (39, 2)])
def test_more_than_a_fifth_that_cannot_be_compared_stops_the_gate(thin, code):
    report = er.trace_stability(repeated(*["P--"] * thin, *STEADY[thin:]), max_flip_chance=0.05)
    assert report.exit_code == code
    assert doubts(report) == ([("evidence_absent", "judge", "default", thin, 40)] if code else [])


@pytest.mark.parametrize(("allowed", "code"), [(0.4, 2), (0.5, 0)])
def test_max_missing_allows_more(allowed, code):
    rows = repeated(*["P--"] * 20, *STEADY[20:])
    assert er.trace_stability(rows, max_flip_chance=0, max_missing=allowed).exit_code == code


@pytest.mark.parametrize(
    ("count", "total", "max_missing", "expected"),
    [(20, 100, None, False), (21, 100, 0.1, True), (29, 100, 0.29, False), (0, 0, None, False)],
)
def test_a_share_at_the_limit_is_not_too_many(count, total, max_missing, expected):
    assert too_many(count, total, max_missing) == expected


def test_kinds_of_absence_add_up():
    rows = repeated(*["P--"] * 5, *STEADY[5:])
    for row in rows:
        row["output"] = f"{row['case_id']} {row['run_id'] if int(row['case_id'][1:]) >= 35 else ''}"
    report = er.trace_stability(rows, changed_outputs="exclude", max_flip_chance=0)
    assert report.exit_code == 2
    assert "10 of 40 answers (5 with a verdict from one run only, 5 left out as agent reruns)" in (
        report.gates[0].reason
    )


@pytest.mark.parametrize("chosen", [[], ["new"]])
def test_choosing_a_judge_does_not_hide_what_it_lacks(chosen):
    rows = repeated(*STEADY, judge="old") + repeated(*STEADY[:8], judge="new")
    report = er.trace_stability(rows, judges=chosen, require_consistent_gates=True)
    assert (report.exit_code, doubts(report)) == (
        2,
        [("evidence_absent", "new", "default", 32, 40)],
    )
    assert er.trace_stability(rows, judges="old", require_consistent_gates=True).exit_code == 0


@pytest.mark.parametrize(("stray", "code"), [(3, 0), (160, 2)])
def test_ruled_cases_without_a_judgment_count(stray, code):
    report = er.calibrate(judged("PR" * 20), rulings("PR" * 20 + "P" * stray), require="ships")
    assert report.exit_code == code


def test_ruled_cases_are_a_share_of_the_rulings_and_not_of_all_that_was_judged():
    labels = rulings("PR" * 15) + [{"case_id": f"x{n}", "label": "reject"} for n in range(30)]
    report = er.calibrate(judged("PR" * 500), labels, require="ships")
    assert (report.exit_code, doubts(report)) == (
        2,
        [("evidence_absent", "judge", "default", 30, 60)],
    )


def test_rulings_of_an_evaluator_that_was_left_out_are_not_absent():
    rows = judged("PR" * 15, evaluator="tone") + judged("PR" * 15, evaluator="facts")
    labels = [{"case_id": r["case_id"], "label": "yes" if r["passed"] else "no"} for r in rows]
    for chosen in [], ["tone"]:
        report = er.calibrate(rows, labels, evaluators=chosen, require="ships")
        assert [d for d in report.doubts if d.code == "evidence_absent"] == []


@pytest.mark.parametrize(
    ("now", "flags", "code"),
    [
        (lambda rows: rows, [], 0),
        (lambda rows: [r for r in rows if r["case_id"] != "c0"], [], 0),
        (lambda rows: [r for r in rows if r["case_id"] < "c2"], [], 2),
        (lambda rows: [r | {"judge": "z" + r["judge"]} for r in rows], [], 0),
        (lambda rows: [r for r in rows if r["evaluator"] == "tone"], [], 2),
        (lambda rows: [r for r in rows if r["evaluator"] == "tone"], ["--evaluator", "tone"], 0),
        (lambda rows: [r for r in rows if r["judge"] == "a"], [], 2),
        (lambda rows: [r for r in rows if r["judge"] == "a"], ["--judge", "a"], 0),
    ],
)
def test_what_was_lost_since_the_baseline(desk, now, flags, code):
    rows = [
        r for j in "ab" for e in ("tone", "facts") for r in repeated(*STEADY, judge=j, evaluator=e)
    ]
    desk.run("trace-stability", rows, to="base")
    assert (
        desk.run("trace-stability", now(rows), "--baseline", "base", CONSISTENT, *flags).code
        == code
    )


@pytest.mark.parametrize("column", ["evaluator", "judge"])
def test_a_whole_evaluator_or_judge_of_agent_reruns_is_absent(column):
    rows = [row | {"output": "same"} for row in repeated(*STEADY, **{column: "a"})]
    reruns = repeated(*STEADY, **{column: "b"})
    rows += [r | {"case_id": "x" + r["case_id"], "output": str(r["run_id"])} for r in reruns]
    report = er.trace_stability(rows, changed_outputs="exclude", max_flip_chance=0.05)
    assert (report.exit_code, [(d.code, d.count) for d in report.doubts]) == (
        2,
        [("evidence_absent", 40)],
    )


def test_an_evaluator_that_was_cut_short_lacks_rulings_that_name_none():
    rows = [r | {"evaluator": "p"} for r in judged("PR" * 100)]
    rows += [r | {"evaluator": "q"} for r in judged("PR" * 20)]
    report = er.calibrate(rows, rulings("PR" * 100), require="ships", evaluators="q")
    assert (report.exit_code, doubts(report)) == (2, [("evidence_absent", "judge", "q", 160, 200)])


def test_failed_calls_on_unruled_cases_count_against_reliability_and_not_accuracy():
    report = er.audit(judged("PR" * 15 + "-" * 170), labels=rulings("PR" * 15), require="ships")
    own = report.overview.judges["judge"]
    assert (report.exit_code, own["accurate"].answer, own["complete"].answer) == (
        0,
        "yes",
        "no",
    )


def test_cached_verdicts_cannot_show_that_kappa_held(desk):
    labels = rulings("PR" * 100)
    desk.run("calibrate", judged("PR" * 99 + "PP"), "--labels", labels, to="base")
    for cached, code in (False, 0), (True, 2):
        rows = judged("PR" * 99 + "PP", cached=cached)
        gate = "--baseline", "base", "--max-regression", "0.1"
        assert desk.run("calibrate", rows, "--labels", labels, *gate, to=str(code)).code == code


def test_a_run_file_with_no_bytes(desk):
    (desk.folder / "runs").mkdir()
    write_csv(desk.folder / "runs" / "a.csv", repeated(*STEADY))
    (desk.folder / "runs" / "b.csv").touch()
    result = desk.run("trace-stability", "runs", CONSISTENT)
    assert (result.code, result.json["doubts"][0]["code"]) == (2, "evidence_absent")
    assert desk.verify().code == 0


@pytest.mark.parametrize(("replayed", "code"), [(37, 0), (38, 2), (40, 2)])
def test_95_in_100_long_explanations_repeated_are_a_replay(replayed, code):
    report = er.trace_stability(worded(repeated(*STEADY), replayed), require_consistent_gates=True)
    assert report.exit_code == code
    assert doubts(report) == ([("replayed", "judge", "default", replayed, 40)] if code else [])


@pytest.mark.parametrize("omit_text", [False, True])
def test_a_replay_is_found_among_many_targets_and_beside_a_fresh_evaluator(omit_text):
    rows = worded(repeated(*STEADY * 30, evaluator="facts"), 1170)
    rows += worded(repeated(*STEADY * 30, evaluator="tone"), 0)
    report = er.trace_stability(rows, max_flip_chance=0, omit_text=omit_text)
    assert (report.exit_code, doubts(report)) == (2, [("replayed", "judge", "facts", 1170, 1200)])
    assert er.trace_stability(rows, max_flip_chance=0, evaluators="tone").exit_code == 0


def sentence(number):
    return f"The reply was weighed against the policy, with the finding numbered {number}."


@pytest.mark.parametrize(
    ("finding", "replayed"),
    [
        pytest.param(lambda case: case % 2, False, id="two stock sentences"),
        pytest.param(lambda case: case % 8, False, id="eight stock sentences"),
        pytest.param(lambda case: min(case, 2), False, id="two rare stock sentences"),
        pytest.param(lambda case: min(case, 12), True, id="a stock sentence and twelve reasons"),
        pytest.param(lambda case: case % 20, True, id="twenty cases, each given five times"),
        pytest.param(lambda case: case, True, id="a reason for each case"),
    ],
)
def test_runs_probes_and_sides_agree_on_which_explanations_are_a_replay(finding, replayed):
    def rows(**columns):
        own = judged("PR" * 50, **columns)
        return [row | {"explanation": sentence(finding(n))} for n, row in enumerate(own)]

    def answers(version):
        return [row | {"output": f"{version} {row['case_id']}"} for row in rows()]

    reports = [
        er.audit(rows(run_id=1) + rows(run_id=2), max_flip_chance=0.05),
        er.audit(rows(probe="") + rows(probe="pad"), max_bias=0.1),
        er.compare(answers("old"), answers("new"), max_regression=0.1),
    ]
    found = [[doubt.code for doubt in report.doubts] for report in reports]
    assert found == [["replayed"] * replayed] * 3


def test_two_changed_outputs_with_stock_explanations_are_no_replay():
    before = [
        row | {"output": row["case_id"], "explanation": sentence(row["passed"])}
        for row in judged("PR" * 50)
    ]
    after = [row | {"output": "new"} for row in before[:2]] + before[2:]
    assert doubts(er.compare(before, after, max_regression=0.1)) == []


@pytest.mark.parametrize(("distinct", "code"), [(19, 0), (20, 2)])
def test_many_distinct_scores_that_all_repeat_are_a_replay(distinct, code):
    rows = [
        {"case_id": n, "run_id": r, "score": n % distinct / 41} for n in range(40) for r in "12"
    ]
    assert er.trace_stability(rows, pass_at_least=0.2, max_flip_chance=0).exit_code == code


def as_json_lines(text):
    header, *lines = (line.split(",") for line in text.split())
    return "\n".join(json.dumps(dict(zip(header, line, strict=True))) for line in lines).encode()


RUN = "case_id,passed,time\n" + "".join(f"c{n},{n % 2 == 0},{n}\n" for n in range(10))


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("copy.csv", RUN.encode(), 2),
        ("run.csv.gz", gzip.compress(RUN.encode(), mtime=0), 2),
        ("copy.jsonl", as_json_lines(RUN), 2),
        (
            "excel.csv",
            RUN.replace(",", ";").replace("True", "TRUE").replace("\n", "\r\n").encode("utf-8-sig"),
            2,
        ),
        ("later.csv", RUN.replace("\n", "5\n").replace("time5", "time").encode(), 0),
    ],
)
def test_one_run_saved_twice_is_not_two(desk, name, content, code):
    (desk.folder / "run.csv").write_text(RUN)
    (desk.folder / name).write_bytes(content)
    assert desk.run("trace-stability", "run.csv", name, CONSISTENT).code == code


@pytest.mark.parametrize(
    ("flags", "code"), [([], 2), (["--allow-identical-runs"], 2), (["--accept", "replayed"], 0)]
)
def test_a_cached_column(desk, flags, code):
    rows = [row | {"cached": row["run_id"] > 1} for row in repeated(*STEADY)]
    result = desk.run("trace-stability", rows, CONSISTENT, *flags)
    assert (result.code, "cached" in result.warnings) == (code, True)


def test_a_doubt_reaches_every_place_that_makes_a_claim(desk):
    rows = worded(repeated(*STEADY), 40)
    result = desk.run("audit", rows, CONSISTENT, "--junit", "junit.xml")
    assert "--accept replayed" in result.json["gates"][0]["reason"]
    assert result.json["overview"]["judge"]["repeatable"]["answer"] == "unclear"
    assert "### ✅" not in (desk.folder / "report" / "summary.md").read_text("utf-8")
    page = LexborHTMLParser((desk.folder / "report" / "index.html").read_text("utf-8"))
    assert page.css(".finding.good") == []
    assert "0.0 points" not in page.css_first("#stability").text()
    cases = ElementTree.parse(desk.folder / "junit.xml").findall(".//testcase")
    assert [c.get("name") for c in cases if c.find("error") is c.find("skipped") is None] == [
        "complete [judge]"
    ]


@pytest.mark.parametrize("flags", [["--accept", "replayed"], ["--allow-identical-runs"]])
def test_an_accepted_doubt_is_shown_and_stops_nothing(desk, flags):
    result = desk.run("trace-stability", worded(repeated(*STEADY), 40), CONSISTENT, *flags)
    assert (result.code, result.json["doubts"][0]["accepted"]) == (0, True)
    for name in "summary.md", "index.html":
        text = (desk.folder / "report" / name).read_text("utf-8").replace("`", "")
        assert "Accepted with --accept replayed" in text
    assert desk.verify().code == 0


def test_accepting_one_doubt_leaves_the_others():
    rows = worded(repeated(*["P--"] * 20, *STEADY[20:]), 40)
    assert er.trace_stability(rows, max_flip_chance=0, accept="replayed").exit_code == 2
    both = ["replayed", "evidence_absent"]
    assert er.trace_stability(rows, max_flip_chance=0, accept=both).exit_code == 0


def test_an_unknown_code_is_refused_with_those_there_are(desk):
    result = desk.run("trace-stability", repeated(*STEADY), "--accept", "everything")
    assert (result.code, "'evidence_absent'" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("targets", "flags", "icon"),
    [
        ([*["PPR"] * 20, *STEADY], [], "❌"),
        (["PPR", *STEADY], ["--max-flip-chance", "0.2"], "✅"),
        (["PPR", *STEADY], ["--max-flip-chance", "0.1"], "⚠️"),
        (["PPR", *STEADY], ["--max-flip-chance", "0"], "❌"),
        (["PPR", "PP-", *STEADY], [CONSISTENT], "⚠️"),
    ],
)
def test_with_gates_the_icon_follows_the_exit_code_once_confirmed(desk, targets, flags, icon):
    desk.run("trace-stability", repeated(*targets), *flags)
    summary = (desk.folder / "report" / "summary.md").read_text("utf-8")
    assert summary.splitlines()[1].startswith(f"### {icon}")


def test_a_met_gate_does_not_turn_replayed_runs_green():
    report = er.trace_stability(worded(repeated(*STEADY), 40), max_missing=0)
    assert (report.exit_code, report.findings["stability"].tone) == (0, "warn")


@settings(max_examples=60)
@given(st.data())
def test_damaging_evidence_that_fails_never_makes_it_pass(data):
    """The judge is wrong on every second case and flips on those; the rest would pass alone."""
    size = data.draw(st.integers(30, 60))
    truth = ["PR"[n // 2 % 2] for n in range(size * 2)]
    votes = [t * 3 if n % 2 else {"P": "RPP", "R": "PRR"}[t] for n, t in enumerate(truth)]
    rows, labels = worded(repeated(*votes), 0), rulings(truth)
    gate = data.draw(st.sampled_from([{"require": "ships"}, {"max_flip_chance": 0.05}]))
    assert er.audit(rows, labels=labels, **gate).exit_code == 1
    damage = data.draw(st.sampled_from(["drop", "fail", "copy a run", "copy the judgments"]))
    kept = {f"c{n}" for n in data.draw(st.sets(st.sampled_from(range(1, size * 2, 2)), min_size=1))}
    first = [row for row in rows if row["run_id"] == 1]
    if damage == "drop":
        rows = [row for row in rows if row["case_id"] in kept]
    elif damage == "fail":
        rows = [row if row["case_id"] in kept else row | {"passed": None} for row in rows]
    elif damage == "copy a run":
        rows = [row | {"run_id": run} for row in first for run in (1, 2, 3)]
    else:
        labels = [{**row, "label": row["passed"]} for row in first]
        labels = [{k: v for k, v in row.items() if k != "passed"} for row in labels]
    assert er.audit(rows, labels=labels, **gate).exit_code != 0


def test_a_warning_names_an_evaluator_with_two_doubts_once():
    rows, labels = [], []
    for name, case in product("abcd", range(40)):
        ids = {"case_id": f"c{case}", "evaluator": name}
        score = None if case < 15 else case % 2
        rows += [{**ids, "run_id": run, "score": score} for run in (1, 2)]
        if 5 <= case < 30:
            labels.append({**ids, "label": int(case % 3 > 0)})
    report = er.audit(rows, labels=labels)
    (message,) = [each.message for each in report.warnings if each.code == "evidence_absent"]
    assert [doubt.evaluator for doubt in report.doubts].count("d") == 2
    assert message.count("judge on d") == 1
