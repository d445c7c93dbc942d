"""The reports of the bundled synthetic data."""

from pathlib import Path

from evalarc_report import resources
from evalarc_report.api.inputs import Extras, Inputs, collect
from evalarc_report.api.pipeline import build, context_for, preserved_as
from evalarc_report.api.report import PublicReport
from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.command import ELSEWHERE
from evalarc_report.model.options import Options

FOLDER = Path("demo-report")
SETS = ("support", "pairs", "compare", "controls", "panel")


def demo_report(
    name: str, options: Options, notes: Path | None, output: Path = FOLDER
) -> PublicReport:
    """Build the report of one of the `SETS`. Its commands name the copies in `output`."""
    if name not in SETS:
        raise InputError("demo", f"there is no set {quoted(name)}", f"Use one of {listed(SETS)}.")
    lead, inputs, extras, options = _recipe(name, options, notes)
    context = context_for(lead, options)
    given = collect(lead, inputs, extras, context)
    if not options.omit_text:
        for index, each in enumerate(given):
            copy = preserved_as(index + 1, each.source.name)
            each.source.typed = str(output / copy)
            # The report's bytes must not depend on where it is written.
            place = FOLDER if output == FOLDER else ELSEWHERE
            given[index] = each._replace(path=f"{place}/{copy}")
    return build(lead, given, context)


def _recipe(name: str, options: Options, notes: Path | None) -> tuple[str, Inputs, Extras, Options]:
    data = resources.folder("demo_data") / name
    ruled = Extras(labels=data / "rulings.csv", notes=notes)
    if name == "support":
        judged = [*sorted(data.glob("judge-*.csv")), data / "probes.csv"]
        return "overview", judged, ruled, _with(options, "Support agent", "channel")
    if name == "pairs":
        options = _with(options, "Which reply is better?", "topic")
        return "overview", data / "judgments.csv", ruled, options
    if name == "compare":
        options = _with(options, "Support agent, v1 to v2", "topic")
        options = options.model_copy(update={"names": ("v1", "v2")})
        return "comparison", [data / "before.csv", data / "after.csv"], ruled, options
    if name == "panel":
        extras = Extras(counterexamples=data / "counterexamples.jsonl", notes=notes)
        return "panel", data / "judgments.jsonl", extras, _with(options, "Code review panel")
    return "stability", sorted(data.glob("*.json")), Extras(notes=notes), options


def _with(options: Options, title: str, *by: str) -> Options:
    return options.model_copy(update={"title": options.title or title, "by": by})
