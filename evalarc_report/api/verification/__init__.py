"""`verify`: check that a report's files are intact, and that they follow from its inputs."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from pydantic import Field

from evalarc_report.api import output
from evalarc_report.api.pipeline import build, without_cycle_collection
from evalarc_report.api.reading import Given, StrPath
from evalarc_report.api.verification import recomputed, stored
from evalarc_report.bundle import folder
from evalarc_report.bundle.pagefile import PageFile
from evalarc_report.errors import InputError
from evalarc_report.model.base import Frozen
from evalarc_report.model.manifest import PROGRAM
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source, open_source
from evalarc_report.version import RESULTS_VERSION

_MOST_CORRECTIONS = 20
_CANNOT_PROVE = " This cannot prove who produced the inputs, or that they are genuine."
_SAME_CODE = "Every figure was recomputed from the inputs, and the page was rendered again."
_OTHER_CODE = (
    "Every figure was recomputed from the inputs. Another release rendered the page, so its "
    "digest and headline figures were checked, but not the rest of its markup."
)
_CORRECTED = (
    "The report's files are intact, and its totals follow from its rows. An earlier release made "
    "it, and this release computes the listed results differently. Build the report again before "
    "you rely on them."
)
_REFUSED = (
    "The report's files are intact, and its totals follow from its rows. An earlier release made "
    "it, and this release does not read its inputs in the same way, so nothing was recomputed. "
    "Build the report again before you rely on it."
)
_EVALARC = "EvalArc's stability.json was recomputed from the inputs. Its page was not checked."
_OMITTED = (
    "The report was made with --omit-text and has no inputs, so verify could not recompute "
    "it. Its digests were checked, and that its counts follow from its rows and are the page's."
)
_FAILED = "The report could not be recomputed."


class Verification(Frozen):
    """The result of `verify`. `scope` says in words how far the check went."""

    verified: bool
    recomputed: bool
    page_rendered_again: bool
    differences: list[str]
    summary: dict[str, object] | None
    fixed_record_sha256: str | None
    scope: str
    corrections: list[str] = Field(default_factory=list)
    """What this release computes differently in an intact report of an earlier one."""


def verify(path: StrPath) -> Verification:
    """Check a report folder, one that EvalArc wrote, or a page that carries its inputs.

    A report that differs is a result. A path that is no report raises `InputError`, and so does
    a later release's report that this release cannot reproduce.
    """
    place = Path(path)
    with without_cycle_collection():
        if not place.is_dir():
            return _page_alone(place)
        if (place / folder.MANIFEST).exists() or not (place / "stability.json").exists():
            return _folder(place)
        return _evalarc_folder(place)


def _page_alone(path: Path) -> Verification:
    with open_source(path).open_raw() as stream:
        page = PageFile(stream.read(), str(path))
    if not page.recipe.page.embedded_inputs and page.is_sealed:
        found = "the page does not carry its inputs, so it cannot be recomputed alone"
        fix = "Verify its folder, or build it with --embed-inputs."
        if page.recipe.options.omit_text:
            fix = "Verify its folder."
        raise InputError(str(path), found, fix)
    saved = stored.SavedReport(path, page.recipe, page)
    return _against_inputs(saved, page.embedded(), list(saved.page_damage()))


def _folder(place: Path) -> Verification:
    manifest = folder.read_manifest(place)
    damage = list(stored.damaged_files(place, manifest))
    page = None
    if path := folder.regular_file(place, folder.PAGE):
        try:
            page = PageFile(path.read_bytes(), folder.PAGE)
        except InputError as error:
            damage.append(f"{error.where}: {error.found}")
    saved = stored.SavedReport(place, manifest, page)
    damage += saved.page_damage()
    if manifest.options.omit_text:
        contradictions = list(saved.contradictions())
        if contradictions and not damage:
            _refuse_later_release(saved)
        return _result([*damage, *contradictions], _OMITTED, stated=saved.figures)
    return _against_inputs(saved, folder.inputs_in(place, manifest), damage)


def _against_inputs(
    saved: stored.SavedReport, inputs: Mapping[str, Path | bytes], damage: list[str]
) -> Verification:
    """Compare the report with the one that its inputs give now."""
    again = recomputed.recompute(saved.recipe, inputs)
    damage = [*damage, *again.damage]
    same_code = saved.recipe.renderer == output.renderer()
    if not same_code and saved.recipe.results_version < RESULTS_VERSION:
        return _of_earlier_release(saved, again, [*damage, *saved.contradictions()])
    if again.report is None:
        scope, wrong = _FAILED, list(saved.misprinted_figures())
        if again.refusal:
            wrong.append(f"the inputs give no report: {again.refusal}")
    else:
        scope = _OTHER_CODE
        wrong = list(recomputed.changed_figures(saved, again.report, same_code))
        wrong += saved.misprinted_figures()
        if same_code:
            scope = _SAME_CODE
            wrong += recomputed.changed_bytes(saved, again.report)
    if wrong and not damage:
        _refuse_later_release(saved)
    return _result([*damage, *wrong], scope, again.report)


def _of_earlier_release(
    saved: stored.SavedReport, again: recomputed.Recomputed, damage: list[str]
) -> Verification:
    """Judge the report by its integrity alone, and list what this release would change."""
    if again.report is None:
        if damage:
            return _result(damage, _FAILED)
        refusal = f"This release stops at the report's inputs. {again.refusal}"
        return _result([], _REFUSED, stated=saved.figures, corrections=[refusal])
    if damage:
        return _result(damage, _OTHER_CODE, again.report)
    changes = list(recomputed.changed_figures(saved, again.report, same_code=False))
    if not changes:
        return _result([], _OTHER_CODE, again.report)
    if len(changes) > _MOST_CORRECTIONS:
        changes[_MOST_CORRECTIONS:] = ["There are more differences than these."]
    corrections = [*recomputed.new_doubts(saved, again.report), *changes]
    return _result([], _CORRECTED, again.report, corrections=corrections)


def _refuse_later_release(saved: stored.SavedReport) -> None:
    """Raise if a later release made the report, since its results may rightly differ from ours."""
    if saved.recipe.results_version > RESULTS_VERSION:
        found = (
            f"the report's files match their digests, but a later release of {PROGRAM} made it, "
            "and this release cannot reproduce its results"
        )
        raise folder.LaterReleaseError(str(saved.path), found, f"Upgrade {PROGRAM}.")


def _evalarc_folder(place: Path) -> Verification:
    recorded = stored.load(place, "stability.json")
    if not isinstance(recorded, dict) or not isinstance(recorded.get("sources"), list):
        found = "this is not a report: its stability.json lists no sources"
        raise InputError(str(place), found, "Give a folder that evalarc-report or EvalArc wrote.")
    if "by_judge" in recorded or (place / "summary.md").exists():
        return _result([f"{folder.MANIFEST} is missing"], _FAILED)
    names = [f"inputs/{number:04d}.json" for number in range(1, len(recorded["sources"]) + 1)]
    wrong, given = [], []
    for name in names:
        if path := folder.regular_file(place, name):
            given.append(Given(Source(path, name), "judgments", "trace"))
        else:
            wrong.append(f"{name} is missing")
    wrong += stored.extra_files(place, [*names, "stability.json"])
    try:
        report = build("stability", given, Context(Options()))
    except InputError as error:
        return _result([*wrong, f"the inputs give no report: {error}"], _FAILED)
    changes = recomputed.section_differences(place, report, "stability", same_code=False)
    wrong += [f"stability.json: {change}" for change in islice(changes, stored.MOST_DIFFERENCES)]
    return _result(wrong, _EVALARC, report)


def _result(
    wrong: Iterable[str],
    scope: str,
    report: Report | None = None,
    *,
    stated: Mapping[str, object] | None = None,
    corrections: Sequence[str] = (),
) -> Verification:
    figures = stated or {}
    if report is not None:
        figures = output.to_dict(report)
    differences = list(dict.fromkeys(wrong))
    summary, digest = figures.get("summary"), figures.get("fixed_record_sha256")
    return Verification(
        verified=not differences,
        recomputed=report is not None,
        page_rendered_again=scope == _SAME_CODE,
        differences=differences,
        summary=summary if isinstance(summary, dict) else None,
        fixed_record_sha256=digest if isinstance(digest, str) else None,
        scope=scope + _CANNOT_PROVE,
        corrections=list(corrections),
    )
