"""The verdicts that a baseline of format 1 gave on the targets it had no ruling for.

Its `calibration.json` lacks them, but its preserved inputs or its `stability.json` may hold them.
They become one more input of the new report, so that `verify` needs nothing of the old folder.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from evalarc_report.bundle import folder
from evalarc_report.errors import ReportError
from evalarc_report.model.baseline import OTHER_VERDICTS, EarlierTarget, TargetName, by_column
from evalarc_report.model.manifest import Manifest
from evalarc_report.readers import baseline
from evalarc_report.readers.source import Source, open_source

_Verdicts = Mapping[TargetName, EarlierTarget]


def with_earlier_verdicts(sources: Sequence[Source]) -> list[Source]:
    """Return a baseline's files, and those verdicts where it needs them and they can be had."""
    calibration = next((each for each in sources if each.name == "calibration.json"), None)
    if calibration is None or not isinstance(calibration.content, Path):
        return list(sources)
    place = calibration.content.parent
    try:
        manifest = folder.read_manifest(place)
        if (
            manifest.format_version > 1
            or manifest.files.get(calibration.name) != calibration.sha256
        ):
            return list(sources)
        ruled = baseline.read(calibration, "calibration").targets
        found = _from_runs(place, manifest) or _from_inputs(place, manifest)
    except ReportError:
        return list(sources)  # The comparison then says how many targets it leaves out.
    same = all(found[name].verdict == ruled[name].verdict for name in ruled if name in found)
    others = {name: target for name, target in found.items() if name not in ruled}
    if not same or not others:
        return list(sources)
    content = json.dumps({"other_verdicts": by_column(others.items())}).encode()
    return [*sources, Source(content, f"{OTHER_VERDICTS}.json")]


def _from_runs(place: Path, manifest: Manifest) -> _Verdicts:
    """Read the verdicts from `stability.json`, which does not have a panel's outcomes."""
    path = folder.regular_file(place, "stability.json")
    if path is None or manifest.command == "panel" or manifest.options.seats:
        return {}
    return baseline.scored_in_runs(open_source(path), manifest.options)


def _from_inputs(place: Path, manifest: Manifest) -> _Verdicts:
    from evalarc_report.api.verification.recomputed import recompute
    from evalarc_report.sections.calibration.section import every_verdict

    again = recompute(manifest, folder.inputs_in(place, manifest))
    if again.damage or again.report is None or again.report.calibration is None:
        return {}
    return dict(every_verdict(again.report.calibration, again.report, skipped=()))
