"""Tables that read as a judgment table and may mean something else."""

import re
import shlex

from evalarc_report.formatting import quoted
from evalarc_report.readers import files, table
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source
from evalarc_report.readers.table.layout import MIGHT_MARK

# Too often about the agent, or about nothing, to be read unasked.
_MIGHT_BE = {
    **dict.fromkeys(("model", "model_name", "llm", "provider"), "judge"),
    **dict.fromkeys(("aspect", "dimension", "rubric", "check"), "evaluator"),
}
_OF_THE_JUDGE = re.compile(
    r"(judge|llm|grader|auto|ai|gpt[\w.]*|pred|predicted)_"
    r"(label|verdict|score|rating|grade|pass|passed|decision)|verdict|prediction|pred"
)


def is_rulings(source: Source) -> bool:
    """Whether the table says who ruled or from which queue, and names no judge and no run."""
    header = set(files.peek_header(source, table.LAYOUT.telling({})))
    of_judges = {name for f in ("judge", "run_id") for name in (f, *table.LAYOUT.fields[f])}
    return not header.isdisjoint(("annotator", "queue")) and header.isdisjoint(of_judges)


def mention_unused_columns(source: Source, context: Context) -> None:
    """Warn of a column that may tell rows apart, where nothing else does."""
    chosen = context.options.last_columns
    header = files.peek_header(source, table.LAYOUT.telling(chosen))
    used = set(map(files.header_key, [*chosen.values(), *context.options.by]))
    unused = [name for name in header if name not in used]

    def lacks(*fields: str) -> bool:
        names = {name for field in fields for name in (field, *table.LAYOUT.fields[field])}
        return names.isdisjoint(header) and chosen.keys().isdisjoint(fields)

    for name in unused:
        field = _MIGHT_BE.get(name)
        if field and (lacks(field, "judge_model") if field == "judge" else lacks(field)):
            advice = f"If it names the {field}, add --column {field}={name}."
            read_as = "was read as a text" if name == "rubric" else "was not read"
            context.warn("columns_unused", f"The column {quoted(name)} {read_as}. {advice}")
    for name in unused if lacks("error", "judge_failed") else ():
        if name in MIGHT_MARK:
            advice = f"If it marks the judge's failures, add --column judge_failed={name}."
            context.warn("columns_unused", f"The column {quoted(name)} was not read. {advice}")
    # In a labelled data set, `label` is the person's and the judge's has a longer name.
    own = [name for name in table.VALUES if name in header]
    if own and chosen.keys().isdisjoint(table.VALUES) and not context.options.run_columns:
        for name in filter(_OF_THE_JUDGE.fullmatch, unused):
            field = "score" if name.endswith(("score", "rating")) else "label"
            if field in own or name not in table.LAYOUT.fields[field]:
                message = (
                    f"The column {quoted(own[0])} was read as the judge's, and {quoted(name)} was "
                    f"not read. If that is the judge's, add --column {field}={shlex.quote(name)}."
                )
                context.warn("columns_unused", message)
