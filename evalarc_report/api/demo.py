"""The reports of the bundled synthetic data."""

from pathlib import Path

from evalarc_report import resources
from evalarc_report.api import reports
from evalarc_report.api.inputs import Extras
from evalarc_report.api.report import Report
from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.options import Options

SETS = ("support", "pairs", "compare", "controls", "panel")


def demo_report(name: str, options: Options, notes: Path | None) -> Report:
    """Build the report of one of the `SETS`."""
    if name not in SETS:
        raise InputError("demo", f"there is no set {quoted(name)}", f"Use one of {listed(SETS)}.")
    data = resources.folder("demo_data") / name
    ruled = Extras(labels=data / "rulings.csv", notes=notes)
    if name == "support":
        judged = [*sorted(data.glob("judge-*.csv")), data / "probes.csv"]
        return reports.make("overview", judged, ruled, _with(options, "Support agent", "channel"))
    if name == "pairs":
        options = _with(options, "Which reply is better?", "topic")
        return reports.make("overview", data / "judgments.csv", ruled, options)
    if name == "compare":
        options = _with(options, "Support agent, v1 to v2", "topic")
        options = options.model_copy(update={"names": ("v1", "v2")})
        return reports.make("comparison", [data / "before.csv", data / "after.csv"], ruled, options)
    if name == "panel":
        extras = Extras(counterexamples=data / "counterexamples.jsonl", notes=notes)
        options = _with(options, "Code review panel")
        return reports.make("panel", data / "judgments.jsonl", extras, options)
    return reports.make("stability", sorted(data.glob("*.json")), Extras(notes=notes), options)


def _with(options: Options, title: str, *by: str) -> Options:
    return options.model_copy(update={"title": options.title or title, "by": by})
