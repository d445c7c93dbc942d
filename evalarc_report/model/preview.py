"""What `--dry-run` shows: how the inputs would be read."""

from pydantic import Field

from evalarc_report.model.base import Frozen, Notice


class InputPreview(Frozen):
    """One file. Whatever could not be read is left empty."""

    name: str
    role: str
    format: str | None = None
    encoding: str | None = None
    """Only if it is not UTF-8."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Each field's header. A tool's log has none."""
    unread: list[str] = Field(default_factory=list)
    rows: list[dict[str, str]] = Field(default_factory=list)
    """The first rows by field; or by header, where the fields could not be found."""
    values: dict[str, dict[str, int]] = Field(default_factory=dict)
    """By evaluator, how often each verdict occurs in the first `counted` rows."""
    counted: int = 0
    flags: list[str] = Field(default_factory=list)
    """The flags to add, if this is the file that would be refused."""


class Preview(Frozen):
    """A dry run."""

    inputs: list[InputPreview]
    inputs_not_shown: int
    warnings: list[Notice] = Field(default_factory=list)
    refusal: str | None = None
    """Why the real run would stop, if it would."""
    flags: list[str] = Field(default_factory=list)
    """What to add for it to go on. A word in capitals is for the user to fill in."""
    fields: list[str] = Field(default_factory=list)
    """What `--by` could slice by."""
    found: dict[str, int | dict[str, int]] | None = None
    """The counts of `FoundCounts`, and the `values` seen. None if the real run would stop."""
    read_as: list[str] = Field(default_factory=list)
    """Sentences that say how the inputs were read."""
    choices: list[dict[str, str | list[str]]] = Field(default_factory=list)
    """Where the refusal is a question, each answer's `meaning` and `flags`."""
