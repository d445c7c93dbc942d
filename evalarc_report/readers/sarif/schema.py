"""The parts of a SARIF 2.1 log that are read."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from evalarc_report.model.base import Frozen

_NO_PROBLEM = ("pass", "notApplicable", "informational")


class _SarifObject(Frozen):
    model_config = ConfigDict(alias_generator=to_camel)


class SarifText(_SarifObject):
    """A text, or the id of one that the tool lists."""

    text: str | None = None
    id: str | None = None
    arguments: tuple[str, ...] = ()


class Region(_SarifObject):
    """A part of a file, by lines or by an offset into it."""

    start_line: Annotated[int, Field(ge=0)] | None = None
    end_line: int | None = None
    start_column: int | None = None
    char_offset: int = -1
    char_length: int = 0
    byte_offset: int = -1
    byte_length: int = 0
    snippet: SarifText = Field(default_factory=SarifText)


class ArtifactLocation(_SarifObject):
    """A file, or a folder that others are relative to."""

    uri: str | None = None
    uri_base_id: str | None = None
    index: int = -1


class Physical(_SarifObject):
    """A place in a file."""

    artifact_location: ArtifactLocation = Field(default_factory=ArtifactLocation)
    region: Region = Field(default_factory=Region)
    context_region: Region = Field(default_factory=Region)


class _Location(_SarifObject):
    physical_location: Physical = Field(default_factory=Physical)


class _Suppression(_SarifObject):
    status: str = "accepted"


class Rule(_SarifObject):
    """A rule as its tool describes it."""

    id: str | None = None
    guid: str | None = None
    message_strings: dict[str, SarifText] = Field(default_factory=dict)


class _ComponentReference(_SarifObject):
    name: str | None = None
    index: int = -1
    guid: str | None = None


class _RuleReference(_SarifObject):
    id: str | None = None
    index: int = -1
    guid: str | None = None
    tool_component: _ComponentReference | None = None


class SarifResult(_SarifObject):
    """One finding."""

    message: SarifText
    rule_id: str | None = None
    rule_index: int = -1
    rule: _RuleReference = Field(default_factory=_RuleReference)
    kind: str = "fail"
    baseline_state: str | None = None
    suppressions: tuple[_Suppression, ...] | None = None
    locations: tuple[_Location, ...] = ()

    @property
    def is_open(self) -> bool:
        """A suppression that was rejected, or is under review, leaves the result standing."""
        states = {suppression.status for suppression in self.suppressions or ()}
        closed = self.kind in _NO_PROBLEM or self.baseline_state == "absent"
        return not closed and states != {"accepted"}

    @property
    def place(self) -> Physical:
        """Its first location."""
        if self.locations:
            return self.locations[0].physical_location
        return Physical()


class ToolComponent(_SarifObject):
    """The tool itself, or one of its extensions, such as a pack of rules."""

    name: str
    guid: str | None = None
    version: str | None = None
    semantic_version: str | None = None
    rules: tuple[Rule, ...] = ()
    global_message_strings: dict[str, SarifText] = Field(default_factory=dict)


class _Tool(_SarifObject):
    driver: ToolComponent
    extensions: tuple[ToolComponent, ...] = ()


class _Artifact(_SarifObject):
    location: ArtifactLocation = Field(default_factory=ArtifactLocation)
    contents: SarifText = Field(default_factory=SarifText)


class SarifRun(_SarifObject):
    """One tool's findings."""

    tool: _Tool
    results: tuple[SarifResult, ...] | None = None
    artifacts: tuple[_Artifact, ...] = ()
    original_uri_base_ids: dict[str, ArtifactLocation] = Field(default_factory=dict)


class SarifLog(_SarifObject):
    """The whole file."""

    version: Literal["2.1.0"]
    runs: tuple[SarifRun, ...]
