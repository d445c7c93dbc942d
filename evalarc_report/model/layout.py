"""How one table is read. It says no more than `--rows`, `--column` and `--value-means` can."""

from pydantic import Field

from evalarc_report.model.base import Frozen, Notice

PERSON, SKIP = "person", "skip"
"""The two meanings that are about a whole row: it is a person's ruling, or it is left out."""


class Column(Frozen):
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
    columns: list[Column]
    meanings: dict[str, dict[str, str]] = Field(default_factory=dict)
    """By field or column, what a value stands for. An empty meaning is no value."""
    tool: str | None = None
    """The tool whose known layout this is."""
    slices: list[str] = Field(default_factory=list)
    """The unread columns with a few values that recur, which suit `--by`."""
    warnings: list[Notice] = Field(default_factory=list)
    """What was noticed in deciding, and which flag would read the table otherwise."""

    def names_of(self, *fields: str) -> list[str]:
        """List the columns that are read as any of these fields."""
        return [column.name for column in self.columns if column.field in fields]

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
