"""The settings of the `judge` command: the seats of `judges.toml`, and the container's limits."""

from typing import Annotated, Literal, Self, TypeAlias
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, JsonValue, StringConstraints, model_validator

from evalarc_report.model.base import Frozen

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Seconds = Annotated[float, Field(gt=0)]
ImageEngine: TypeAlias = Literal["docker", "podman"]

MOST_AT_ONCE = 64
_ENDPOINT_ONLY = frozenset({"api_key_env", "prompt", "parameters", "retries", "backoff"})
_SET_BY_THE_RUNNER = ("model", "messages", "stream", "n")


class Seat(Frozen):
    """One judge: a command, or an OpenAI-compatible endpoint."""

    model_config = ConfigDict(extra="forbid", strict=True)

    name: Name
    model: Name
    version: Name
    timeout: Seconds = 120

    command: Annotated[list[str], Field(min_length=1)] | None = None

    base_url: str | None = None
    api_key_env: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    prompt: str | None = None
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    retries: Annotated[int, Field(ge=0, le=20)] = 4
    backoff: Seconds = 1

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.command is None) == (self.base_url is None):
            raise ValueError("Give either command or base_url; there is no default endpoint")
        if self.base_url is not None:
            _check_url(self.base_url)
            if self.prompt is None:
                raise ValueError("Add a prompt, which a seat with a base_url needs")
            if taken := [name for name in _SET_BY_THE_RUNNER if name in self.parameters]:
                raise ValueError(f"Remove {taken[0]} from parameters; each call sets it")
        elif unused := sorted(_ENDPOINT_ONLY & self.model_fields_set):
            raise ValueError(f"Remove {unused[0]}, which only a seat with a base_url uses")
        elif any("\0" in argument for argument in self.command or ()):
            raise ValueError("Remove the NUL character from command")
        return self


class JudgeConfig(Frozen):
    """The whole of `judges.toml`."""

    model_config = ConfigDict(extra="forbid", strict=True)

    seat: Annotated[list[Seat], Field(min_length=1)]
    concurrency: Annotated[int, Field(ge=1, le=MOST_AT_ONCE)] = 4
    provenance: Literal["synthetic", "recorded"] | None = None

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [seat.name for seat in self.seat]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Rename one of the seats called {repeated[0]!r}")
        return self


class Sandbox(Frozen):
    """Where counterexamples run, and what each attempt may use."""

    timeout: Seconds = 60
    memory_mb: Annotated[int, Field(ge=16)] = 1024
    engine: ImageEngine | None = None
    """For counterexamples that name an image. By default the first that answers."""


def _check_url(url: str) -> None:
    fix = "Write base_url as http(s)://HOST[:PORT]/PATH, with no key, password or query in it"
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise ValueError(fix) from None
    if not usable or "@" in parts.netloc or parts.query or not url.isprintable():
        raise ValueError(fix)
