"""What every part of the model shares."""

import ast
import json
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Annotated, Any, TypeAlias, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, PlainSerializer

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Number: TypeAlias = int | float
Value: TypeAlias = int | float | str | bool
Interval: TypeAlias = tuple[float, float]

# Python's parser takes a hundred times a literal's size in memory.
_LONGEST_LITERAL = 2_000_000
_AS_JSON = json.JSONEncoder(default=str).encode

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called during long work with the stage's name, the units done and the units in all."""


def no_progress(stage: str, done: int, total: int) -> None:
    """Show nothing. This is the default `Progress`."""


class Sentence(str):
    """Text that this program words itself, as opposed to a code or an input's own text.

    Any release may reword it, so `verify` never compares it with what another release wrote.
    """

    __slots__ = ()


Worded: TypeAlias = Annotated[str, PlainSerializer(lambda text: Sentence(text), return_type=Any)]
"""The type of a model's field that holds prose. `plain` makes its value a `Sentence`."""


class Frozen(BaseModel):
    """An immutable model. Its validator is built on first use, which keeps start-up short."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, allow_inf_nan=False, protected_namespaces=()
    )


class Notice(Frozen):
    """A warning. Programs match on `code`; `message` is prose and may change."""

    code: str
    message: str


def plain(model: Frozen) -> dict[str, object]:
    """Return the model as data for a JSON file, in which each `Sentence` keeps its type."""
    return model.model_dump()


def encode(value: object, indent: bool = False) -> bytes:
    """Encode the value as strict JSON in UTF-8."""
    option = orjson.OPT_INDENT_2 if indent else None
    try:
        return orjson.dumps(value, option=option)
    except TypeError:
        return orjson.dumps(_with_long_integers(value), option=option)


def _with_long_integers(value: object) -> object:
    """Spell out each integer, since an input may hold one that is past orjson's 64 bits."""
    if isinstance(value, dict):
        return {key: _with_long_integers(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_with_long_integers(each) for each in value]
    if type(value) is int:
        return orjson.Fragment(str(value))
    return value


def whole_if_exact(number: Number) -> Number:
    """Turn 1.0 into 1, so that they are one value. A float too large to be exact stays one."""
    if abs(number) < 2**53 and number == int(number):
        return int(number)
    return number


def python_literal(text: str) -> object:
    """Parse a list or dict that Python printed, as pandas does in a CSV cell, into JSON's types.

    A bare `nan` becomes None. Raises ValueError if the text is no such literal, or is too long.
    """
    if len(text) > _LONGEST_LITERAL:
        raise ValueError("too long to parse")
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(text, mode="eval").body
        if isinstance(node, ast.Set):
            raise ValueError("text in braces, such as {1}")
        return json.loads(_AS_JSON(_evaluated(node)))
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError("not a literal") from error


def _evaluated(node: ast.expr | None) -> object:
    """Evaluate as `ast.literal_eval` does, but take `nan`, and keep a set's items in order."""
    match node:
        case ast.Constant() if node.value is not Ellipsis:
            return node.value
        case ast.Name(id="nan"):
            return None
        case ast.List() | ast.Tuple() | ast.Set():
            return list(map(_evaluated, node.elts))
        case ast.Dict():
            return dict(zip(map(_evaluated, node.keys), map(_evaluated, node.values), strict=True))
        case ast.UnaryOp() | ast.BinOp() | ast.Call():
            return ast.literal_eval(node)
    raise ValueError("not a literal")


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Group the items by their key. The groups and the items in each keep their order."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def in_turn(groups: Iterable[Sequence[T]]) -> list[T]:
    """Join the groups by taking one item from each in turn, so that any first part is a mix."""
    placed = [pair for group in groups for pair in enumerate(group)]
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]
