"""What `--omit-text` keeps, though it may be private."""

from collections.abc import Iterable, Iterator

from evalarc_report.formatting import counted
from evalarc_report.model.base import Notice
from evalarc_report.model.grid import Grid
from evalarc_report.model.ids import has_email_address, public_label, reads_as_sentence
from evalarc_report.model.options import Options


def ids_like_text(ids: Iterable[str], noun: str = "id") -> Iterator[Notice]:
    """Warn of ids that read as sentences or addresses, since `--omit-text` keeps them."""
    found = [name for name in set(ids) if reads_as_sentence(name) or has_email_address(name)]
    if found:
        message = (
            f"--omit-text keeps each {noun}, and this report has {counted(len(found), noun)} in "
            "the form of a sentence, a question or an e-mail address. Check before you publish it."
        )
        yield Notice(code="ids_like_text", message=message)


def names_like_text(grid: Grid, options: Options) -> Iterator[Notice]:
    """Warn of other names that read as text, and of such labels in the options."""
    yield from ids_like_text((each.evaluator for each in grid.series), "evaluator name")
    yield from ids_like_text((each.judge for each in grid.series), "judge name")
    agents = {name for each in grid.agents for name in each if name}
    yield from ids_like_text(agents, "agent name")
    yield from ids_like_text(grid.run_files, "run id")
    places = {name for t in grid.targets for name in (t.trace_id, t.span_id) if name}
    noun = "trace or span id"
    if grid.merged_evaluators:
        noun = "merged evaluator's name"
    yield from ids_like_text(places, noun)
    given = options.pass_labels
    groups = given.values() if isinstance(given, dict) else [given]
    typed = {label for group in (*groups, options.missing_values) for label in group}
    if prose := [label for label in typed if public_label(label) != label]:
        message = (
            "--omit-text keeps the options, and --pass-label or --missing-value gives "
            f"{counted(len(prose), 'value')} in the form of prose. Check before you publish it."
        )
        yield Notice(code="ids_like_text", message=message)
