"""How one table is read. It says no more than `--rows`, `--column` and `--value-means` can."""

from pydantic import Field

from evalarc_report.formatting import listed, quoted
from evalarc_report.model.base import Frozen, Notice

PERSON, SKIP = "person", "skip"
"""The two meanings that are about a whole row: it is a person's ruling, or it is left out."""

NOT_ASKED = "not_asked"
"""The meaning of a verdict's cell on a row where that criterion does not apply."""

_WORDS = {
    "case_id": "case", "agent": "agent", "agent_a": "first agent", "agent_b": "second agent",
    "judge": "judge", "evaluator": "evaluator", "run_id": "run", "probe": "way of showing it",
}  # fmt: skip
_MADE = {"#row": "its row's number", "#file": "its file", "#order": "the order of its agents"}


class ReadColumn(Frozen):
    """One column, read as one field."""

    field: str
    name: str
    """A header, a path, or any other form that `--column` takes besides a pattern."""
    roles: dict[str, str] = Field(default_factory=dict)
    """In a table with several verdicts to a row, whose this is: `{"evaluator": "tone"}`."""

    @property
    def typed(self) -> str:
        """The value of the `--column` flag that says this."""
        roles = ",".join(f"{role}={value}" for role, value in self.roles.items())
        if roles:
            return f"{self.field}={self.name} as {roles}"
        return f"{self.field}={self.name}"


class Layout(Frozen):
    """What each cell of a table means. The manifest stores it, so it is decided only once."""

    rows: str | None = None
    columns: list[ReadColumn]
    meanings: dict[str, dict[str, str]] = Field(default_factory=dict)
    """By field or column, what a value stands for. An empty meaning is no value."""
    tool: str | None = None
    """The tool whose known layout this is."""
    # For `default_factory=list`, pydantic parses the signature of `list`, which takes 5 ms.
    slices: list[str] = Field(default=[])
    """The unread columns with a few values that recur, which suit `--by`."""
    warnings: list[Notice] = Field(default=[])
    """What was noticed in deciding, and which flag would read the table otherwise."""

    @property
    def has_people(self) -> bool:
        """Whether a column, or some of the rows, hold a person's labels."""
        in_rows = any(PERSON in each.values() for each in self.meanings.values())
        return in_rows or bool(self.names_of("ruling"))

    def names_of(self, *fields: str) -> list[str]:
        """List the columns that are read as any of these fields."""
        return [column.name for column in self.columns if column.field in fields]

    def sentences(self) -> list[str]:
        """Say how a table was read: where its verdicts are, and what names each thing."""
        verdicts = [each for each in self.columns if each.field in ("score", "label", "passed")]
        first = f"The verdicts are in {listed((quoted(each.name) for each in verdicts), 6)}"
        roles = [w for role, w in _WORDS.items() if len({v.roles.get(role) for v in verdicts}) > 1]
        if roles:
            first += f", with a column for each {' and '.join(roles)}"
        if self.rows == "{sheet}":
            first += ", on every sheet that has them"
        elif self.rows:
            first += f", under {quoted(self.rows)}"
        if self.tool:
            first = f"The format is {self.tool}. {first}"
        named = [f"the {w} by {_shown(n)}" for f, w in _WORDS.items() for n in self.names_of(f)]
        sentences = [f"{first}.", f"Each row names {', '.join(named)}."]
        people = [f"the column {quoted(name)}" for name in self.names_of("ruling")]
        for name, meanings in self.meanings.items():
            if values := [quoted(value) for value, means in meanings.items() if means == PERSON]:
                people.append(f"the rows where {quoted(name)} is {listed(values, 3)}")
        if people:
            sentences.append(f"A person's labels are in {listed(people, 3)}.")
        return sentences

    def flags(self) -> list[str]:
        """Return the arguments that read a table in this way."""
        arguments = []
        if self.rows is not None:
            arguments += ["--rows", self.rows]
        for column in self.columns:
            arguments += ["--column", column.typed]
        for name, meanings in self.meanings.items():
            for value, meaning in meanings.items():
                arguments += ["--value-means", f"{name}:{value}={meaning}"]
        return arguments


def _shown(name: str) -> str:
    parts = []
    for part in name.split("+"):
        if part.startswith("#short("):
            part = part.removeprefix("#short(").removesuffix(")")
        parts.append(_MADE.get(part, quoted(part)))
    return " and ".join(parts)
