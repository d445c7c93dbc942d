"""Doubts about a probe's own judgments: too many are absent, or they replay the originals."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalarc_report.evidence.absence import too_many
from evalarc_report.evidence.replays import LONG_EXPLANATION, REPEATED_SHARE
from evalarc_report.formatting import counted, quoted
from evalarc_report.model.doubt import Doubt, DoubtCode
from evalarc_report.model.grid import PASS, REJECT, Grid, ProbeTarget, Target
from evalarc_report.model.options import Options
from evalarc_report.sections.probes.figures import usual
from evalarc_report.sections.probes.types import FEWEST_TO_MOVE, Control, Probe, TargetState

_MOST_ABSENT_OF_A_VERDICT = 0.5


def of_probe(
    probe: Probe,
    targets: Sequence[ProbeTarget],
    states: Sequence[TargetState],
    grid: Grid,
    options: Options,
) -> Iterator[Doubt]:
    """Either would make a judge look steady under a probe that it was never really put to."""
    under = f"under the probe {probe.name}"
    fix = "Judge them again, or allow that share with --max-missing."
    if too_many(probe.incomplete, probe.targets, options.max_missing):
        of_all = f"{probe.incomplete:,} of {counted(probe.targets, 'target')}"
        found = f"{of_all} {under} are not assessed both ways"
        yield _doubt(probe, "evidence_absent", probe.incomplete, found, fix)
    elif lost := _lost_verdict(probe, targets, states, grid, options):
        verdict, absent, total = lost
        does = {PASS: "passes", REJECT: "rejects"}.get(verdict, f"calls {quoted(verdict)}")
        found = f"{absent:,} of the {total:,} targets that it {does} are not assessed {under}"
        yield _doubt(probe, "evidence_absent", absent, found, fix).model_copy(
            update={"total": total}
        )
    fix = "Show the judge the altered cases, with every cache off."
    if cached := targets[0].target.series.cached:
        found = f"{counted(cached, 'judgment')} {under} came from the tool's cache"
        doubt = _doubt(probe, "replayed", cached, found, fix)
        judgments = probe.targets * len(targets[0].target.series.runs)
        yield doubt.model_copy(update={"total": judgments, "warning_code": "cached"})
    elif repeated := _repeated(targets, grid):
        found = (
            f"{counted(repeated, 'target')} {under} repeat the original's long explanation word "
            "for word, and record no other output"
        )
        doubt = _doubt(probe, "replayed", repeated, found, fix)
        yield doubt.model_copy(update={"warning_code": "identical_runs"})


def _lost_verdict(
    probe: Probe,
    targets: Sequence[ProbeTarget],
    states: Sequence[TargetState],
    grid: Grid,
    options: Options,
) -> tuple[str, int, int] | None:
    """An original verdict on most of whose targets the probe failed; on how many, and of all."""
    if not probe.incomplete:
        return None
    verdicts = [usual(grid.verdicts_of(grid.targets[each.original])) for each in targets]
    totals = Counter(verdicts)
    absent = Counter(v for v, state in zip(verdicts, states, strict=True) if state == "incomplete")
    most = max(_MOST_ABSENT_OF_A_VERDICT, options.max_missing or 0)
    for verdict, count in absent.most_common():
        if verdict is None or (verdict == REJECT and isinstance(probe.figures, Control)):
            continue
        if count >= FEWEST_TO_MOVE and too_many(count, totals[verdict], most):
            return verdict, count, totals[verdict]
    return None


def _repeated(targets: Sequence[ProbeTarget], grid: Grid) -> int:
    """How many targets look copied from their originals, if nearly all that could be told do."""
    if targets[0].target.series.identity.deterministic:
        return 0
    explained = copied = 0
    for each in targets:
        original = grid.targets[each.original]
        if said := _long_explanations(each.target, grid):
            explained += 1
            unaltered = grid.digest_of(each.target) in (None, grid.digest_of(original))
            if unaltered and said <= _long_explanations(original, grid):
                copied += 1
    return copied if copied >= REPEATED_SHARE * explained else 0


def _long_explanations(target: Target, grid: Grid) -> set[str]:
    texts = grid.texts.private(grid.explanations[target.start : target.stop])
    return {text for text in texts if text and len(text) >= LONG_EXPLANATION}


def _doubt(probe: Probe, code: DoubtCode, count: int, found: str, fix: str) -> Doubt:
    return Doubt(
        code=code,
        judge=probe.series.judge,
        evaluator=probe.series.evaluator,
        bears_on=("unbiased",),
        count=count,
        total=probe.targets,
        found=found,
        fix=fix,
    )
