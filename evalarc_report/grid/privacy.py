"""What `--omit-text` hides in options and rulings, and what it keeps though it may be private."""

from collections.abc import Iterable, Iterator

from evalarc_report.formatting import clipped, counted, quoted
from evalarc_report.model.base import Notice
from evalarc_report.model.grid import Grid
from evalarc_report.model.ids import hidden_id, public_label, public_name, reads_as_text
from evalarc_report.model.options import Options, changed
from evalarc_report.model.ruling import Ruling

_NAMING_COLUMNS = ("columns", "label_columns", "run_columns", "by", "value_meanings", "rows")


def ids_like_text(ids: Iterable[str], noun: str = "id") -> Iterator[Notice]:
    """Warn of ids that read as sentences or addresses, since `--omit-text` keeps them."""
    found = [name for name in set(ids) if reads_as_text(name)]
    if found:
        message = (
            f"--omit-text keeps each {noun}, and this report has {counted(len(found), noun)} in "
            "the form of a sentence, a question or an e-mail address. Check before you publish it."
        )
        yield Notice(code="ids_like_text", message=message)


def names_like_text(grid: Grid, options: Options) -> Iterator[Notice]:
    """Warn of other names that read as text, and of such text in the options."""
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
    typed = changed(options)
    texts = _texts_in([typed.get(name) for name in _NAMING_COLUMNS])
    if prose := [text for text in texts if reads_as_text(text)]:
        message = (
            "--omit-text keeps the options that say how to read the columns, and they quote "
            f"{counted(len(prose), 'sentence or address', 'sentences or addresses')}. Check "
            "before you publish the report."
        )
        yield Notice(code="ids_like_text", message=message)


def _texts_in(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts_in(item)]
    return [value] if isinstance(value, str) else []


def public_options(options: Options) -> Options:
    """Return the options with a digest for each label or failure class that reads as prose."""
    given = options.pass_labels
    changes: dict[str, object] = {}
    if isinstance(given, dict):
        changes["pass_labels"] = {name: [*map(public_label, own)] for name, own in given.items()}
    elif given:
        changes["pass_labels"] = [*map(public_label, given)]
    if options.missing_values:
        changes["missing_values"] = [*map(public_label, options.missing_values)]
    if options.classes:
        changes["classes"] = [*map(public_name, options.classes)]
    return options.model_copy(update=changes)


def public_ruling(ruling: Ruling) -> Ruling:
    """Return the ruling with a digest for an annotator or failure class that reads as prose."""
    return ruling._replace(
        annotator=public_name(ruling.annotator),
        failure_class=ruling.failure_class and public_name(ruling.failure_class),
    )


def without_headers(message: str, headers: Iterable[str]) -> str:
    """Put a digest in the place of each header that reads as text, however a message spells it."""
    prose = [header for header in headers if public_name(header) != header]
    for header in sorted(prose, key=lambda name: (-len(name), name)):
        in_a_command = header.replace("'", "'\"'\"'")
        for spelling in (header, quoted(header)[1:-1], clipped(header, 120), in_a_command):
            message = message.replace(spelling, hidden_id(header))
    return message
