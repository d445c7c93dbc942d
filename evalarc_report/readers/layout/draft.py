"""A layout while it is being decided, starting from what the flags and a tool's layout say."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from evalarc_report.errors import Choice, InputError, advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.base import Notice
from evalarc_report.model.layout import PERSON, SKIP, ReadColumn
from evalarc_report.model.options import Options, column_pairs
from evalarc_report.model.verdict_labels import label_key
from evalarc_report.readers.files import header_key
from evalarc_report.readers.files.paths import parts_of
from evalarc_report.readers.layout import names, patterns
from evalarc_report.readers.layout.fields import JUDGMENT_FIELDS, VALUES
from evalarc_report.readers.layout.profile import Profile, profile_of
from evalarc_report.readers.layout.sample import FirstRows
from evalarc_report.readers.layout.tools import ToolLayout


class Draft:
    """The columns that have been given a field so far. Each step of deciding adds to it."""

    def __init__(self, sample: FirstRows, options: Options, tool: ToolLayout | None) -> None:
        self.sample = sample
        self.options = options
        self.tool = tool
        self.columns: list[ReadColumn] = []
        self.meanings: dict[str, dict[str, str]] = {}
        self.warnings: list[Notice] = []
        self.settled: set[str] = set()
        """The fields that a flag or a tool's layout names, or says to ignore."""
        self.found: list[Profile] = []
        """The verdicts that were found by their values, and are not taken yet."""
        self.is_documented = False
        """Flags or documented names give both the case and the verdict."""

    def take(self, field: str, name: str, roles: Mapping[str, str] | None = None) -> None:
        """Read this column as this field."""
        self.columns.append(ReadColumn(field=field, name=name, roles=dict(roles or {})))

    def drop(self, *fields: str) -> None:
        """Stop reading any column as these fields."""
        self.columns = [column for column in self.columns if column.field not in fields]

    def mean(self, name: str, value: str, meaning: str) -> None:
        """Say what a value of a field or a column stands for, unless a flag has said so."""
        self.meanings.setdefault(name, {}).setdefault(value, meaning)

    def warn(self, code: str, message: str) -> None:
        """Add a warning, which names columns and never quotes judged text."""
        self.warnings.append(Notice(code=code, message=message))

    def mention_unread(self, template: str, *values: object) -> None:
        """Warn that something was not read, in words as `advise` takes them."""
        self.warn("columns_unused", advise(template, *values))

    def name_of(self, field: str) -> str | None:
        """Return the first column that is read as this field."""
        return next((column.name for column in self.columns if column.field == field), None)

    def has_column(self, field: str, roles: Mapping[str, str]) -> bool:
        """Whether a column with just these roles is read as this field."""
        return any(each.field == field and each.roles == roles for each in self.columns)

    def is_open(self, *fields: str) -> bool:
        """Whether none of these fields has a column or a role yet, or is to be ignored."""
        taken = {key for column in self.columns for key in (column.field, *column.roles)}
        return taken.union(self.settled).isdisjoint(fields)

    def texts(self, field: str) -> list[str | None]:
        """Return the sample's cells of a field."""
        return self.sample.texts(self.name_of(field))

    def profile(self, name: str) -> Profile:
        """Return the profile of anything that `--column` can name."""
        return self.sample.profiles.get(name) or profile_of((name,), self.sample.cells(name))

    @property
    def verdicts(self) -> list[ReadColumn]:
        """The columns that hold the judge's scores, labels or pass flags."""
        return [column for column in self.columns if column.field in VALUES]

    @property
    def verdict_profiles(self) -> list[Profile]:
        """The profile of each of `verdicts`."""
        return [self.profile(column.name) for column in self.verdicts]

    def unread(self, *kinds: str) -> list[Profile]:
        """List the columns that have no field yet: those of these kinds, or else all."""
        used = {header_key(part) for column in self.columns for part in parts_of(column.name)}
        return [
            profile
            for profile in self.sample.profiles.values()
            if profile.key not in used and (not kinds or profile.kind in kinds)
        ]

    def judges_rows(self) -> list[int]:
        """List the sample's rows, less those that are a person's or are left out."""
        rows = list(range(len(self.sample.files)))
        for name, meanings in self.meanings.items():
            if aside := {label_key(v) for v, means in meanings.items() if means in (PERSON, SKIP)}:
                texts = self.sample.texts(self.name_of(name) or name)
                rows = [row for row in rows if label_key(texts[row] or "") not in aside]
        return rows

    def roles_beside(self, profile: Profile, own: Collection[str] = ()) -> dict[str, str] | None:
        """Tell which verdicts a column lies beside: `tone_reason` belongs with `tone_score`.

        `own` has the words that say what the column itself is. None means that it is beside none.
        """
        about = names.subject(profile.name).difference(own)
        parent = ".".join(profile.steps[:-1]) + "."
        group = [each for each in self.verdicts if names.subject(each.name) == about]
        group = group or [each for each in self.verdicts if each.name.startswith(parent)]
        group = group or [each for each in self.verdicts if about <= names.subject(each.name)]
        if not group:
            return None
        shared = group[0].roles.items()
        return {role: v for role, v in shared if all(each.roles.get(role) == v for each in group)}

    def shown(self, name: str) -> str:
        """Name a column in a question, with a few of its values unless text is to be left out."""
        if self.options.omit_text:
            return quoted(name)
        return f"{quoted(name)} ({self.profile(name).examples})"

    def question(self, found: str, question: str, choices: Sequence[Choice]) -> InputError:
        """Make the error that asks how the table is meant."""
        return InputError(self.sample.source.shown, found, question, choices)

    def lacking(self, what: str, fix: str) -> InputError:
        """Make the error for a column that is not there, with those that are."""
        shown = listed(map(quoted, self.sample.profiles), 40)
        found = f"there is no {what} column; the columns are {shown}"
        return self.sample.source.error("", found, fix)


def choice(meaning: str, *columns: str, means: Iterable[str] = ()) -> Choice:
    """Make an answer that amounts to these values of `--column` and of `--value-means`."""
    flags = [word for column in columns for word in ("--column", column)]
    flags += [word for text in means for word in ("--value-means", text)]
    return Choice(meaning, tuple(flags))


def take_flags(draft: Draft) -> None:
    """Take every column and meaning that the options name. One that is not there is an error."""
    options = draft.options
    for name in options.run_columns:
        _require(draft, "score", name)
        draft.take("score", name, {"run_id": name})
    if options.run_columns:
        draft.settled.update((*VALUES, "run_id"))
    for field, text in column_pairs(options.columns):
        if field not in JUDGMENT_FIELDS.fields:
            known = listed(JUDGMENT_FIELDS.fields, 60)
            raise InputError("--column", f"there is no field {quoted(field)}", f"Use {known}.")
        if field in VALUES and options.run_columns:
            continue
        draft.settled.add(field)
        found = columns_named(draft.sample, field, text)
        if text and not found:
            _require(draft, field, text)
        # A field has one column, and the last flag wins, except that verdicts add up.
        if field not in (*VALUES, "ruling") or not text:
            roles = [column.roles for column in found] or [{}]
            draft.columns = [c for c in draft.columns if c.field != field or c.roles not in roles]
        draft.columns += found
    _name_the_evaluators(draft)
    _take_meanings(draft, reversed(options.value_meanings))


def take_tool(draft: Draft, tool: ToolLayout) -> None:
    """Take the tool's columns for the fields that no flag has settled."""
    users = set(draft.settled)
    for line in tool.columns.strip().splitlines():
        field, _, text = line.strip().partition("=")
        found = columns_named(draft.sample, field, text)
        if tool.twin and field in VALUES:
            found = [each for each in found if each.name + tool.twin in draft.sample.profiles]
        if field in users or (text and not found):
            continue
        draft.settled.add(field)
        for column in found:
            if not draft.has_column(field, column.roles):
                draft.columns.append(column)
    _take_meanings(draft, tool.meanings.split())


def _take_meanings(draft: Draft, texts: Iterable[str]) -> None:
    """Take meanings written as `COLUMN:VALUE=MEANING`."""
    for text in texts:
        name, _, rest = text.partition(":")
        value, equals, meaning = rest.rpartition("=")
        if not equals or not (name in JUDGMENT_FIELDS.fields or draft.sample.has(name)):
            fix = "Write COLUMN:VALUE=MEANING, with a field or a header that the table has."
            raise InputError("--value-means", f"found {quoted(text)}", fix)
        draft.mean(name, value.strip(), meaning.strip())


def columns_named(sample: FirstRows, field: str, text: str) -> list[ReadColumn]:
    """List the columns that one `--column` value stands for. A real header beats a pattern."""
    if not text:
        return []
    if sample.has(text):
        return [ReadColumn(field=field, name=text)]
    name, roles = patterns.split_roles(text)
    rows, name = patterns.split_rows(name)
    if rows not in (None, sample.rows):
        return []
    if sample.has(name):
        return [ReadColumn(field=field, name=name, roles=roles)]
    if not patterns.is_pattern(name):
        return []
    plain = [each.name for each in sample.profiles.values() if each.kind != "object"]
    fitting = patterns.expand(name, plain)
    if field in VALUES and patterns.is_bare(name):
        # `{agent}_{evaluator}` fits `case_id` and `base_output` too.
        fitting = {n: own for n, own in fitting.items() if sample.profiles[n].may_be_verdicts}
    return [ReadColumn(field=field, name=n, roles=own | roles) for n, own in fitting.items()]


def _require(draft: Draft, field: str, name: str) -> None:
    if not draft.sample.has(name):
        raise draft.lacking(quoted(name), advise("Name it with `--column {}=HEADER`.", field))


def _name_the_evaluators(draft: Draft) -> None:
    """Make an evaluator of each column, where several are given for the same verdict."""
    keys = [(each.field, each.roles) for each in draft.verdicts]
    shared = [roles for field, roles in keys if keys.count((field, roles)) > 1]
    for index, column in enumerate(draft.columns):
        if column.field in VALUES and column.roles in shared:
            roles = {"evaluator": column.name} | column.roles
            draft.columns[index] = column.model_copy(update={"roles": roles})
