import json
import shutil

import pytest
from sections.comparison.comparison_support import figures, rows_of, rulings_of, run, scored
from support import CONTROLS, ROOT, cli, write_csv

import evalarc_report as api

SCORES = [1, 2, 3, 4, 5] * 6
LOWER = [1, 2, 3, 3, 5] * 6
DEMO = ROOT / "demo_data" / "compare"


def refusal(result):
    assert (result.code, result.stdout) == (2, "")
    return result.stderr


@pytest.mark.parametrize(
    "column", ["judge", "judge_model", "judge_version", "judge_prompt", "rubric"]
)
def test_another_judge_is_refused(tmp_path, column):
    sides = (rows_of("PR" * 5, name, **{column: name}) for name in ("one", "two"))
    assert "Judge both sides with one" in refusal(run(tmp_path, *sides))


def test_a_model_that_one_side_does_not_record_can_be_named(tmp_path):
    sides = rows_of("PR" * 5, "a", judge_model="m"), rows_of("PR" * 5, "b")
    assert "--judge-model" in refusal(run(tmp_path, *sides))
    assert run(tmp_path, *sides, "--judge-model", "m").code == 0


def test_a_judge_that_only_one_side_has_can_be_left_out(tmp_path):
    sides = rows_of("PR", "a") + rows_of("PR", "a", judge="k"), rows_of("PP", "b")
    assert "--judge 'j'" in refusal(run(tmp_path, *sides))
    assert figures(run(tmp_path, *sides, "--judge", "j"))["fixed"] == 1


def flagged(threshold, name):
    return [row | {"passed": row["score"] >= threshold} for row in scored(SCORES, name)]


def by_case(first, name):
    rows = scored(SCORES, name, threshold=3)
    return [rows[0] | {"threshold": first}, *rows[1:]]


@pytest.mark.parametrize(
    "sides",
    [
        (scored(SCORES, "a", threshold=4), scored(SCORES, "b", threshold=3)),
        (flagged(4, "a"), flagged(3, "b")),
        (flagged(3, "a"), flagged(4, "b")),
        (by_case(5, "a"), by_case(2, "b")),
    ],
    ids=["thresholds", "lowered behind flags", "raised behind flags", "of one case"],
)
def test_another_gate_is_refused_until_one_is_given(tmp_path, sides):
    assert "Judge both sides with one pass rule" in refusal(run(tmp_path, *sides))
    assert figures(run(tmp_path, *sides, "--pass-at-least", 4))["difference"] == 0


def labelled(labels, name):
    return [{"case_id": f"q{n}", "label": label, "output": name} for n, label in enumerate(labels)]


@pytest.mark.parametrize(
    ("sides", "flags"),
    [
        ((scored([0, 1] * 5, "a"), scored([1] * 10, "b")), ()),
        ((scored([0, 1] * 5, "a"), rows_of("P" * 10, "b", judge="")), ()),
        (
            (labelled(["bad", "fine"] * 5, "a"), labelled(["fine"] * 10, "b")),
            ("--pass-label", "fine"),
        ),
    ],
    ids=["all ones", "scores and flags", "labels"],
)
def test_a_rule_that_the_values_imply_is_no_other_gate(tmp_path, sides, flags):
    assert figures(run(tmp_path, *sides, *flags))["difference"] == 0.5
    assert figures(run(tmp_path, *reversed(sides), *flags))["difference"] == -0.5


def test_no_shared_case_gives_ids_from_each_side(tmp_path):
    after = [row | {"case_id": f"test-{n}"} for n, row in enumerate(rows_of("PP", "b"))]
    said = refusal(run(tmp_path, "PP", after))
    assert "share no case" in said
    assert "'q0', 'q1' in BEFORE" in said
    assert "'test-0', 'test-1' in AFTER" in said


def test_no_shared_evaluator_names_them(tmp_path):
    sides = rows_of("PP", "a", evaluator="tone"), rows_of("PP", "b", evaluator="style")
    assert "'tone' in BEFORE, and 'style' in AFTER" in refusal(run(tmp_path, *sides))


def test_verdicts_that_are_labels_are_refused(tmp_path):
    sides = labelled("ABAB", "a"), labelled("BBAB", "b")
    assert "--pass-label" in refusal(run(tmp_path, *sides, "--scale", "pairwise"))
    assert figures(run(tmp_path, *sides, "--pass-label", "B"))["fixed"] == 1


def test_an_id_that_names_another_task_is_warned_of(tmp_path):
    sides = rows_of("RR", "a", input="hard"), rows_of("PP", "b", input="easy")
    assert "cases_changed" in run(tmp_path, *sides).warnings


def test_one_table_may_hold_both_sides(tmp_path):
    rows = rows_of("PPPR", "a", side="before") + rows_of("PRRR", "b", side="after")
    both = write_csv(tmp_path / "both.csv", rows)
    assert figures(cli("compare", both, both, cwd=tmp_path))["difference"] == -0.5
    assert cli("verify", tmp_path / "report").code == 0


@pytest.fixture
def earlier(tmp_path):
    """A report that cannot be read without the options that it recorded."""
    rows = [{"ticket": row["case_id"], "marks": row["score"]} for row in scored(SCORES, "a")]
    flags = "--column", "case_id=ticket", "--column", "score=marks", "--pass-at-least", 4
    table = write_csv(tmp_path / "main.csv", rows)
    assert cli("audit", table, *flags, "-o", tmp_path / "earlier", cwd=tmp_path).code == 0
    table.unlink()
    return tmp_path / "earlier"


@pytest.mark.parametrize("form", ["folder", "page in it", "page alone"])
def test_an_earlier_report_is_read_as_it_was_and_is_not_needed_again(tmp_path, earlier, form):
    side = earlier if form == "folder" else earlier / "index.html"
    side = shutil.copy(side, tmp_path / "saved.html") if form == "page alone" else side
    result = cli("compare", side, write_csv(tmp_path / "pr.csv", scored(LOWER, "b")), cwd=tmp_path)
    assert figures(result)["difference"] == pytest.approx(-0.2)
    assert "side_from_report" in result.warnings
    shutil.rmtree(earlier)
    for target in ("report", "report/index.html"):
        checked = api.verify(tmp_path / target)
        assert (checked.differences, checked.recomputed) == ([], True)


def test_an_earlier_comparison_stands_for_its_new_version(tmp_path, earlier):
    first = write_csv(tmp_path / "first.csv", scored(LOWER, "b"))
    cli("compare", first, earlier, "-o", "one", cwd=tmp_path)
    second = write_csv(tmp_path / "second.csv", scored([5] * 30, "c"))
    assert figures(cli("compare", "one", second, cwd=tmp_path))["before_rate"] == 0.4
    assert api.verify(tmp_path / "report").differences == []


def test_two_reports_with_different_gates_are_refused(tmp_path, earlier):
    table = write_csv(tmp_path / "pr.csv", scored(LOWER, "b"))
    cli("audit", table, "--pass-at-least", 3, "-o", "later", cwd=tmp_path)
    assert "at least 4 passes in BEFORE" in refusal(cli("compare", earlier, "later", cwd=tmp_path))
    assert cli("compare", earlier, "later", "--pass-at-least", 4, cwd=tmp_path).code == 0


def test_a_report_without_its_inputs_or_with_edited_ones_is_refused(tmp_path, earlier):
    table = write_csv(tmp_path / "pr.csv", scored(LOWER, "b"))
    cli("audit", table, "--pass-at-least", 4, "--omit-text", "-o", "bare", cwd=tmp_path)
    assert "--omit-text" in refusal(cli("compare", "bare", table, cwd=tmp_path))
    kept = earlier / "inputs" / "0001.csv"
    kept.write_text(kept.read_text().replace(",5", ",1"))
    assert "not the input that" in refusal(cli("compare", earlier, table, cwd=tmp_path))


def stored_reports():
    for manifest in sorted((ROOT / "tests" / "fixtures" / "formats" / "v1").rglob("manifest.json")):
        recipe = json.loads(manifest.read_text("utf-8"))
        if recipe.get("command") not in (None, "failures") and not recipe["options"].get(
            "omit_text"
        ):
            yield manifest.parent


@pytest.mark.parametrize("stored", list(stored_reports()), ids=lambda path: path.name)
def test_reports_of_the_first_release_serve_as_sides(tmp_path, stored):
    copy = shutil.copytree(stored, tmp_path / "copy")
    result = cli("compare", stored, copy, "--accept", "replayed", cwd=tmp_path)
    assert result.code == 0, result.stderr
    counts = result.json["comparison"]["counts"]
    assert counts["unchanged"] > 0 == counts["broken"] + counts["added"] + counts["removed"]
    assert api.verify(tmp_path / "report").differences == []


def rerun(path, folder, name, edit=lambda text: text):
    """A trace input of another run of the agent: other sessions, and another configuration."""
    document = json.loads(edit(path.read_text("utf-8")))
    document["run_id"], document["configuration"]["model"] = name, name
    text = json.dumps(document)
    for case in document["cases"]:
        for trace in case["trace_ids"]:
            text = text.replace(trace, name[-1] + trace[1:])
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.json").write_text(text)


def test_trace_inputs_of_different_recordings(tmp_path):
    for number, path in enumerate(CONTROLS):
        rerun(path, tmp_path / "new", f"rerun-{number + 7}")
    result = cli("compare", CONTROLS[0].parent, "new", cwd=tmp_path)
    (judge,) = result.json["comparison"]["judges"].values()
    assert {each["difference"] for each in judge["by_evaluator"].values()} == {0}
    assert api.verify(tmp_path / "report").differences == []


def test_another_revision_of_a_trace_evaluator_is_refused(tmp_path):
    rerun(
        CONTROLS[0],
        tmp_path / "new",
        "run-9",
        lambda t: t.replace('"revision": "', '"revision": "x'),
    )
    assert "revisions" in refusal(cli("compare", CONTROLS[0], "new", cwd=tmp_path))


def test_omit_text_keeps_the_figures_and_no_text(tmp_path):
    flags = (
        DEMO / "before.csv",
        DEMO / "after.csv",
        "--labels",
        DEMO / "rulings.csv",
        "--by",
        "topic",
    )
    whole = cli("compare", *flags, "-o", "whole", cwd=tmp_path)
    bare = cli("compare", *flags, "--omit-text", "--junit", "report/junit.xml", cwd=tmp_path)
    assert bare.json["comparison"] == whole.json["comparison"]
    for path in (tmp_path / "report").iterdir():
        assert not any(word in path.read_text("utf-8") for word in ("kettle", "checked the policy"))
    assert "kettle" in (tmp_path / "whole" / "index.html").read_text("utf-8")
    assert api.verify(tmp_path / "report").differences == []


def test_verify_recounts_a_report_that_has_no_inputs(tmp_path):
    run(tmp_path, "P" * 30, "R" * 10 + "P" * 20, "--omit-text", labels=rulings_of("P", "R"))
    saved = tmp_path / "report" / "comparison.json"
    saved.write_text(saved.read_text().replace('"pass_share":0.0', '"pass_share":1.0', 1))
    assert any("after_rate" in each for each in api.verify(tmp_path / "report").differences)


def test_the_demo_shows_a_judge_that_misses_a_fall(tmp_path):
    result = cli("demo", "compare", cwd=tmp_path)
    accuracy = figures(result, "accuracy")
    assert (accuracy["verdict"], accuracy["corrected"]["verdict"]) == ("no_clear_change", "worse")
    assert [each["value"] for each in result.json["comparison"]["standouts"]] == ["refunds"]
    assert (result.json["provenance_kind"], result.warnings) == ("synthetic", [])


def test_evaluator_may_name_one_that_a_side_lacks(tmp_path):
    before = rows_of("PP", "a", evaluator="x")
    after = [row for name in "xyz" for row in rows_of("PR", "b", evaluator=name)]
    result = run(tmp_path, before, after, "--evaluator", "x", "--evaluator", "y")
    assert list(result.json["comparison"]["judges"]["j"]["by_evaluator"]) == ["x", "y"]
    assert "in BEFORE, 'y'" in refusal(run(tmp_path, before, after, "--evaluator", "y"))


def test_a_side_whose_calls_all_failed_is_not_called_another_judge(tmp_path):
    result = run(tmp_path, rows_of("PP", "a", judge_model="m"), "ee")
    assert "no judgment of 'default' in AFTER is assessed" in refusal(result)


def test_scores_too_large_to_add_have_no_mean(tmp_path):
    sides = scored([1e308] * 3, "a"), scored([1e308] * 3, "b")
    assert figures(run(tmp_path, *sides, "--pass-at-least", 1))["mean_score"] is None


@pytest.mark.parametrize("omitted", [False, True])
def test_trace_inputs_bring_the_outputs_that_their_spans_hold(tmp_path, omitted):
    for name in ("run-7", "run-8"):
        said = f'"output.value": "said in {name}", "session.id"'
        rerun(CONTROLS[0], tmp_path, name, lambda text, new=said: text.replace('"session.id"', new))
    report = api.compare(tmp_path / "run-7.json", tmp_path / "run-8.json", omit_text=omitted)
    assert {row["same_output"] for row in report.rows()} == {False}
    page = api.write_report(report, tmp_path / "report").read_text("utf-8")
    assert [f"said in run-{n}" in page for n in (7, 8)] == [not omitted] * 2


def test_encoding_applies_to_a_report_that_recorded_none(tmp_path):
    table = tmp_path / "old.csv"
    table.write_bytes("case_id,passed\ncafé,true\nthé,true\n".encode("cp1252"))
    assert cli("audit", table, "-o", "earlier", cwd=tmp_path).code == 0
    new = write_csv(tmp_path / "new.csv", [{"case_id": "cafй", "passed": "false"}])
    result = cli("compare", "earlier", new, "--encoding", "cp1251", cwd=tmp_path)
    assert figures(result)["broken"] == 1
    assert cli("verify", tmp_path / "report").code == 0
