"""Find the id, the agent, the input and the output of a table of cases by their values."""

from collections.abc import Collection, Sequence

from evalarc_report.errors import Choice, InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.judgment import Agents
from evalarc_report.model.options import Options
from evalarc_report.readers import case_columns
from evalarc_report.readers.case_columns import LAYOUT
from evalarc_report.readers.files import TableChunk
from evalarc_report.readers.files.columns import headers_at
from evalarc_report.readers.layout import names
from evalarc_report.readers.layout.profile import Profile
from evalarc_report.readers.layout.sample import FirstRows

JUDGED = ("output", "output_a", "claim")


def find(blocks: Sequence[TableChunk], options: Options) -> dict[str, str]:
    """Return a column for each field that no name gives. Ask if the output is in doubt."""
    table, block, chosen = FirstRows(blocks, None, True), blocks[-1], options.last_columns
    at = case_columns.locate(block, chosen)
    named = headers_at(block, at)
    columns = case_columns.describe(block.header, block.texts, at, from_results=False)
    unread = {column.header for column in columns if column.saved_as}
    free = [
        each
        for each in table.profiles.values()
        if each.steps[0] in unread and each.name not in named.values()
    ]
    texts = list(filter(_could_be_judged, free))
    inputs = [each for each in texts if names.has(each.name, names.INPUT)]
    inputs = inputs or list(filter(_holds_questions, texts))
    found = {}
    if at.keys().isdisjoint(JUDGED) and "output" not in chosen and texts:
        has_input = "input" in at
        output = _output(texts, [] if has_input else inputs, has_input, block, options)
        if output:
            found["output"] = output.name
            inputs = [each for each in inputs or texts if each is not output]
    if "input" not in {*at, *chosen} and "claim" not in at:
        if len(inputs) == 1:
            found["input"] = inputs[0].name
        elif inputs and found:
            raise _question("input", "what the agent was asked", inputs, block, options)
    return found | _identity(table, free, named, chosen.keys())


def _could_be_judged(column: Profile) -> bool:
    """Whether it holds text that differs by row, and is no reference answer or person's note."""
    if names.has(column.name, names.REFERENCE | names.EXPLANATION | names.ID | {"note"}):
        return False
    if len(column.values) == 1 and column.values.total() > 1:
        return names.ends_with(column.name, names.OUTPUT)
    named = column.kind in ("labels", "names") and names.ends_with(
        column.name, names.INPUT | names.OUTPUT
    )
    return column.kind == "prose" or named or _holds_questions(column)


def _holds_questions(column: Profile) -> bool:
    return 2 * sum(text.endswith(("?", "\uff1f")) for text in column.values) > len(column.values)


def _output(
    texts: list[Profile],
    inputs: list[Profile],
    has_input: bool,
    block: TableChunk,
    options: Options,
) -> Profile | None:
    """Return the text that is named for an output, or else the only one beside the input."""
    named = [each for each in texts if names.ends_with(each.name, names.OUTPUT)]
    others = [each for each in texts if each not in inputs]
    likely = named or [each for each in others if names.has(each.name, names.OUTPUT | names.AGENT)]
    if len(likely) == 1:
        return likely[0]
    if len(others) == 1 and (has_input or inputs):
        return others[0]
    if not others:
        return None
    # An answer usually stands to the right of what it answers.
    rivals = likely or others[::-1]
    error = _question("output", "the answer to be judged", rivals, block, options)
    if len(texts) == len(others) == 2 and not (has_input or likely):
        error.choices = [
            Choice(
                f"{meaning}, and {quoted(other.name)} is what it answers",
                (*flags, "--column", f"input={other.name}"),
            )
            for (meaning, flags, _), other in zip(error.choices, others, strict=True)
        ]
    raise error


def _question(
    field: str, meaning: str, columns: list[Profile], block: TableChunk, options: Options
) -> InputError:
    choices = [
        LAYOUT.choice(field, each.name, f"is {meaning}", each.examples, options.omit_text)
        for each in columns[:4]
    ]
    if field == "input":
        choices.append(Choice("The judge needs none of them", ("--column", "input=")))
    found = f"no column is named {field}, and {listed(quoted(c.name) for c in columns)} could be it"
    return InputError(block.source.shown, found, f"Which column is {meaning}?", choices)


def _identity(
    table: FirstRows,
    free: list[Profile],
    named: dict[str, str],
    chosen: Collection[str],
) -> dict[str, str]:
    """Find the column of ids, and one of agents if the rows cannot be told apart without it."""
    narrowing = ("evaluator", "trace_id", "span_id", *Agents._fields)
    others = [named[field] for field in narrowing if field in named]

    def tell_rows_apart(*columns: str) -> bool:
        rows = list(zip(*map(table.texts, (*columns, *others)), strict=True))
        return len(set(rows)) == len(rows) and all(row[0] for row in rows)

    ids = [each.name for each in free if _holds_ids(each) and "case_id" not in chosen]
    agents = [
        each.name
        for each in free
        if each.kind == "labels" and names.has(each.name, names.AGENT)
        and not names.has(each.name, names.JUDGE) and "agent" not in {*named, *chosen}
    ]  # fmt: skip
    for name in [named["case_id"]] if "case_id" in named else ids:
        found = {} if "case_id" in named else {"case_id": name}
        if tell_rows_apart(name):
            return found
        if len(agents) == 1 and tell_rows_apart(name, agents[0]):
            return found | {"agent": agents[0]}
    return {}


def _holds_ids(column: Profile) -> bool:
    """Whether it is named as `ticket_id` is, or holds codes such as T-17. Row numbers are none."""
    if column.kind == "prose" or names.has(column.name, names.RUN | names.AGENT | names.RATER):
        return False
    return column.are_codes or names.ends_with(column.name, {"id", "uid", "uuid", "qid"})
