"""What the grid carries: labels as verdicts, probes, reruns, metadata, measures and prompts."""

import pytest

from evalarc_report import InputError, Options
from evalarc_report.grid import File, Rows, build_grid
from evalarc_report.grid.labels import label_on_scale
from evalarc_report.grid.verdicts import choose
from evalarc_report.model.judgment import (
    Agents,
    Judge,
    Judgment,
    Measures,
    Reading,
    Subject,
    in_batches,
)
from evalarc_report.readers.spool import Spool

PAIR = Subject(output_a="one", output_b="two")


def said(value, run=1, case="a", judge="j", evaluator="e", **fields):
    reading = Reading(label=value) if isinstance(value, str) else Reading(score=value)
    return Judgment(0, 2, case, evaluator, Judge(judge), str(run), reading, **fields)


def runs(*values, **fields):
    return [said(value, run, **fields) for run, value in enumerate(values, 1)]


def gathered(judgments, spool=None):
    rows = Rows([File("t.csv", "t.csv")], spool or Spool())
    for batch in in_batches(judgments):
        rows.add(batch)
    return rows


def grid_of(judgments, **options):
    return build_grid(gathered(judgments, Spool(options.get("omit_text"))), Options(**options))


def codes(grid):
    return [warning.code for warning in grid.warnings]


def test_every_spelling_of_a_pair_is_read():
    spellings = ("a", "model_a", "[[A>B]]", "Response B", "B>>A", "A<B", "TIE", "draw", "A=B")
    grid = grid_of(runs(*spellings), scale="pairwise")
    assert list(grid.values) == ["A"] * 3 + ["B"] * 3 + ["tie"] * 3
    assert grid.votes == "L" * 9
    assert {outcome.accepted for outcome in grid.outcomes} == {None}


def test_pairwise_is_assumed_only_with_two_outputs_and_no_pass_rule():
    assert grid_of(runs("A", "B", subject=PAIR)).series[0].pass_rule.scale == "pairwise"
    assert grid_of(runs("A", "B", subject=PAIR), pass_labels=["A"]).votes == "PR"
    assert grid_of(runs("pass", "fail", subject=PAIR)).votes == "PR"
    unjudged = said("A", subject=PAIR)._replace(reading=Reading("unassessed"))
    assert grid_of([unjudged]).series[0].pass_rule.scale == "pairwise"
    with pytest.raises(InputError, match="add --scale pairwise"):
        grid_of(runs("A", "B"))


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (("A", "C"), {"scale": "pairwise"}, "'C' is not on the pairwise scale"),
        (("A", "B"), {"scale": "pairwise", "pass_labels": ["A"]}, "a pair has no pass"),
        ((1, 4), {"scale": "ordinal"}, "A rating scale needs a pass rule"),
        (("yes", "no"), {"scale": "ordinal"}, "ratings that are numbers"),
    ],
)
def test_what_does_not_fit_the_scale_is_refused(values, options, message):
    with pytest.raises(InputError, match=message):
        grid_of(runs(*values), **options)


def test_a_scale_for_one_evaluator_leaves_the_others_their_pass_rule():
    judgments = runs("A", "B", evaluator="pair") + runs(4, 2, evaluator="rating")
    grid = grid_of(judgments, scale={"pair": "pairwise", "rating": "ordinal"}, pass_at_least=3)
    assert [series.pass_rule.scale for series in grid.series] == ["pairwise", "ordinal"]
    assert grid.votes == "LLPR"


def test_cases_that_are_not_judged_yet_can_be_on_a_rating_scale():
    unjudged = said(1)._replace(reading=Reading("unassessed"))
    assert grid_of([unjudged], scale="ordinal").series[0].pass_rule.scale == "ordinal"


def test_nominal_labels_have_one_spelling_and_one_scale_for_all_judges():
    judgments = runs("Billing", "billing", "billing", "N/A") + runs("yes", "no", judge="k")
    grid = grid_of(judgments, scale="nominal")
    assert grid.votes == "LLLuLL"
    assert {series.labels for series in grid.series} == {("billing", "no", "yes")}
    assert label_on_scale("BILLING", grid.series[0]) == "billing"
    assert label_on_scale("shipping", grid.series[0]) is None


@pytest.mark.parametrize(
    ("values", "options"), [(("pass", "fail"), {}), ((3, 1), {"pass_at_least": 2})]
)
def test_nominal_with_a_pass_rule_still_passes_and_rejects(values, options):
    grid = grid_of(runs(*values), scale="nominal", **options)
    assert (grid.votes, grid.series[0].pass_rule.by_label) == ("PR", False)


def test_a_majority_of_labels_needs_more_than_half():
    grid = grid_of(runs("B", "A", "A") + runs("A", "B", "tie", case="b"), scale="pairwise")
    first, second = choose(grid, Options(verdict="majority"))
    assert (tuple(first)[:3], second.vote) == (("L", "A", 1), "u")
    assert choose(grid, Options())[0].value == "B"


def test_a_changed_side_of_a_pair_is_an_agent_rerun():
    judgments = [said("A", 1, subject=PAIR), said("A", 2, subject=PAIR._replace(output_b="2"))]
    with pytest.raises(InputError, match="the judged output_b of case 'a' differs"):
        grid_of(judgments)


def test_a_changed_reference_only_warns():
    judgments = [said("pass", n, subject=Subject(output="x", reference=str(n))) for n in (1, 2)]
    assert codes(grid_of(judgments)) == ["changed_context"]


def test_a_probe_is_no_run_no_verdict_and_no_changed_output():
    padded = said(9, "extra", probe="Pad", subject=Subject(output="x, padded"))
    originals = runs(1, 2, probe="Original", subject=Subject(output="x"))
    grid = grid_of([padded, *originals], pass_at_least=3)
    (series,), (target,), (probe,) = grid.series, grid.targets, grid.probe_targets
    assert (series.runs, series.span, grid.verdicts_of(target)) == (("1", "2"), (1, 2), ["R", "R"])
    assert (probe.probe, probe.original, grid.verdicts_of(probe.target)) == ("Pad", 0, ["P"])
    assert grid.subject_of(probe.target).output == "x, padded"
    assert codes(grid) == []


def test_a_swap_as_shown_is_turned_round():
    shown = Subject(output_a="two", output_b="one")
    grid = grid_of(
        [said("A", subject=PAIR), *runs("B", "tie", probe="swap_as_shown", subject=shown)]
    )
    (probe,) = grid.probe_targets
    assert grid.verdicts_of(probe.target) == ["A", "tie"]
    assert grid.subject_of(probe.target).output_a == "one"


def test_a_probe_with_no_original_is_named():
    grid = grid_of([said("pass"), said("pass", case="b", probe="pad")])
    assert (grid.probe_targets, codes(grid)) == ([], ["probe_without_original"])
    with pytest.raises(InputError, match=r"none is an original.*--column probe="):
        grid_of([said("pass", probe="pad")])


def test_agent_reruns_keep_each_output_and_two_sides_share_a_pass_rule():
    spool = Spool()
    before = gathered([said(1, n, subject=Subject(output=f"old {n}")) for n in (1, 2)], spool)
    after = gathered([said(0, subject=Subject(output="new"))], spool)
    old = build_grid(before, Options(), beside=[after])
    new = build_grid(after, Options(), beside=[before])
    assert (old.votes, new.votes) == ("PP", "R")
    assert [old.subject_at(cell).output for cell in (0, 1)] == ["old 1", "old 2"]
    assert new.digest_at(0) == Subject(output="new").digest()


def test_a_field_that_changes_between_runs_is_reported_and_dropped():
    fields = [(("topic", "tax"), ("seed", str(n))) for n in (1, 2)]
    judgments = [said("pass", n, subject=Subject(metadata=f)) for n, f in enumerate(fields)]
    grid = grid_of(judgments, by=["topic", "seed"])
    assert grid.subject_of(grid.targets[0]).metadata == (("topic", "tax"),)
    assert "--by seed changes between runs of 1 case (a)" in grid.warnings[0].message


def test_omit_text_hides_the_prompt_and_output_but_knows_them():
    first = said("pass", prompt="Grade this.", subject=Subject(output="four"))
    grid = grid_of([first, said("fail", evaluator="other")], omit_text=True)
    assert [series.prompt for series in grid.series] == [None, None]
    assert [grid.private_prompt(series) for series in grid.series] == ["Grade this."] * 2
    target = grid.targets[0]
    assert (grid.subject_of(target).output, grid.subjects[target.subject].length) == (None, 4)


def test_measures_follow_their_cells():
    grid = grid_of([said("pass", 2, measures=Measures(cost_usd=0.5)), said("pass", 1)])
    assert [grid.measures[0], grid.measures[1]] == [None, Measures(cost_usd=0.5)]
    assert not grid_of(runs("pass")).measures


def test_what_was_left_out_is_counted():
    changed = [said("pass", n, case="b", subject=Subject(output=str(n))) for n in (1, 2)]
    judgments = [*runs("pass", "pass"), *changed, said("pass", case="c", judge="k")]
    grid = grid_of(judgments, changed_outputs="exclude", judges=["j"])
    assert grid.excluded == {("j", "e"): 1}
    assert grid.filtered_out == {"e": {("c", None, None, Agents())}}


def test_building_a_grid_leaves_the_rows_as_they_were():
    rows = gathered(runs("pass", "ERROR: x") + runs("fail", "fail", judge="k"))
    assert build_grid(rows, Options(judges=["k"])).votes == "RR"
    assert build_grid(rows, Options()).votes == "PeRR"
