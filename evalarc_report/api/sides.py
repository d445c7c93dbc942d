"""Read each side of a comparison as one agent, with the options that its inputs need."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product

from evalarc_report.api.reading import (
    COMPARING,
    SIDES,
    Detected,
    Gathered,
    Given,
    batches_of,
    gather,
    read_supplements,
)
from evalarc_report.bundle import folder
from evalarc_report.errors import InputError, advise
from evalarc_report.evidence.replays import HashedFile, files_on_both_sides
from evalarc_report.evidence.sameness import require_one_rubric
from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.model.base import Notice, grouped
from evalarc_report.model.judgment import Batch, Judgment, Side, Subject, column, in_batches, place
from evalarc_report.model.manifest import Recipe
from evalarc_report.model.options import (
    PASS_RULE,
    READING,
    Options,
    changed,
    flags,
    with_evaluators_renamed,
)
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.supplements import Supplements
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source
from evalarc_report.readers.spool import Spool

_RULE = [name for name, flag in flags() if flag.group == PASS_RULE]
_READING = [name for name, flag in flags() if flag.group == READING and name != "unpaired"]
_CHOOSING = ("judges", "evaluators")
_FILLING_IN = ("judge_model", "judge_version", "merge_evaluators", "encoding")


class _SideReader:
    """Reads the files of one side, and notes which sides and agents their rows name."""

    def __init__(self, side: Side, name: str, given: Sequence[Given]) -> None:
        self.side, self.name, self.given = side, name, given
        self.recipes = recipes_of(given)
        self.half: Side | None = None
        """The side whose rows are kept, where the files hold several."""
        self.sides: set[Side | None] = set()
        self.agent_of_case: dict[str, str] = {}

    @property
    def holds_both(self) -> bool:
        """Whether a `side` column has named more than one side."""
        return len(self.sides - {None}) > 1

    def gathered(self, options: Options, whole: Context, spool: Spool) -> Gathered:
        """Read the side. Files that turn out to hold both sides are read again, for its rows."""
        if all(each.format is None for each in self.given):
            raise InputError(self.side.upper(), "there are no judgments", "Give the saved results.")
        seated = bool(self.recipes) and self.recipes[-1].command == "panel"
        context = Context(options, split_panels=seated, by_optional=True, progress=whole.progress)
        context.text_ids, context.comparing = whole.text_ids, True
        own = gather(self.given, context, spool, self._read)
        if self.side == "after" and self.sides == {"before"}:
            found = "it is given as AFTER, and its `side` says before"
            fix = advise("Give the old version first. To ignore that column, add `--column side=`.")
            raise InputError(own.sources[0].shown, found, fix)
        if self.holds_both and self.half is None:
            self.half = "after" if comparison_among(self.recipes) else self.side
            return self.gathered(options, whole, spool)
        agents = frozenset(self.agent_of_case.values())
        return own._replace(side=self.side, name=self.name, agents=agents)

    def _read(self, found: Detected, context: Context) -> Iterator[Batch]:
        """Yield the judgments. If they turn out to be of both sides and no half is chosen, stop."""
        self.agent_of_case = {}
        for batch in _batches(found, context):
            self.sides.update(batch.get("side", ()))
            if self.half is not None:
                yield self._without_agent(_of_side(batch, self.half), found)
            elif self.holds_both:
                return
            else:
                yield self._without_agent(batch, found)

    def _without_agent(self, batch: Batch, found: Detected) -> Batch:
        """Drop the agent, so that cases pair up across sides. Refuse a case that has two."""
        if not any(batch.get("agent", ())):
            return batch
        for row, (case_id, agent) in enumerate(zip(batch["case_id"], batch["agent"], strict=True)):
            if agent and (first := self.agent_of_case.setdefault(case_id, agent)) != agent:
                where = place(found[batch["source"][row]][0].shown, batch["position"][row])
                what = (
                    f"case {quoted(case_id)} is answered by {quoted(first)} and by "
                    f"{quoted(agent)}, and each side of a comparison is one agent"
                )
                fix = advise(
                    "Give each agent's rows as a file of its own, or rank them with `audit`. If "
                    "these are reruns of one agent, add `--column agent=`."
                )
                raise InputError(where, what, fix)
        return {name: values for name, values in batch.items() if name != "agent"}


def read(
    given: Sequence[Given], whole: Context, spool: Spool
) -> tuple[list[Gathered], Supplements]:
    """Read every side, the oldest first, and the rest. `whole` is the comparison's own context."""
    readers = _sides_among(given, whole.options)
    sides = _gather(readers, whole, spool)
    named = any(each.side for each in given)
    for number, (reader, each) in enumerate(zip(readers, sides, strict=True)):
        whole.provenance |= each.context.provenance
        whole.offer_fields(each.context.fields)
        whole.read_as += [f"{each.name}: {sentence}" for sentence in each.context.read_as]
        for ruling in each.context.rulings:
            if reader.half is None or ruling.side in (None, reader.half):
                if named:
                    whole.rulings.append(ruling._replace(side=None, agent=each.name, file=number))
                else:
                    whole.rulings.append(ruling._replace(side=each.side, file=number))
    if whole.options.omit_text:
        whole.options = with_evaluators_renamed(whole.options, whole.text_ids.hidden)
    if named:
        whole.side_names = frozenset(each.name.casefold() for each in sides)
    found = read_supplements(given, sides, whole)
    if found.rulings and named:
        return sides, found._replace(rulings=[_with_name(each, sides) for each in found.rulings])
    if found.rulings:
        return sides, found._replace(rulings=_with_sides(found.rulings, sides, whole))
    return sides, found


def _gather(readers: Sequence[_SideReader], whole: Context, spool: Spool) -> list[Gathered]:
    """Read the judgments of each side, and refuse sides that cannot be compared."""
    gathered = []
    for reader in readers:
        others = [r for other in reversed(readers) if other is not reader for r in other.recipes]
        options = options_of(whole.options, reader.recipes, others)
        each = reader.gathered(options, whole, spool)
        if len(readers) > 2 and reader.holds_both and not comparison_among(reader.recipes):
            found = "its `side` column holds both before and after, and each side is one agent"
            raise InputError(each.sources[0].shown, found, "Give each side as a file of its own.")
        gathered.append(each)
        whole.notices += _taken_from_reports(reader.name, reader.recipes, options, whole.options)
    formats.refuse_unknown_fields([each.context for each in gathered])
    for old, new in pairwise(gathered):
        if not all(reader.holds_both for reader in readers):
            _refuse_one_file(old, new)
            whole.doubts += files_on_both_sides(_hashed(old), _hashed(new), whole.options)
        require_one_rubric(old.context.recording, new.context.recording)
    return gathered


def _sides_among(given: Sequence[Given], options: Options) -> list[_SideReader]:
    """Return a reader for each side. Every side but the last is a `before`."""
    if named := grouped((each for each in given if each.side), lambda each: each.side or ""):
        readers = [_SideReader("before", name, own) for name, own in named.items()]
        readers[-1].side = "after"
        return readers
    return [
        _SideReader(side, name, [each for each in given if each.role == side])
        for side, name in zip(SIDES, options.names or map(str.upper, SIDES), strict=True)
    ]


def _with_sides(
    rulings: Sequence[Ruling], sides: Sequence[Gathered], whole: Context
) -> list[Ruling]:
    """Give a side to each ruling that names a side's agent, and drop those on any other agent."""
    sided = []
    for ruling in rulings:
        fitting = [each.side for each in sides if ruling.agent in (*each.agents, each.name)]
        if ruling.side is None and len(fitting) == 1:
            sided.append(ruling._replace(side=fitting[0]))
        elif fitting or not ruling.agent or not all(each.agents for each in sides):
            sided.append(ruling)
    if strangers := len(rulings) - len(sided):
        message = f"Left out {counted(strangers, 'ruling')} on agents that are on no side."
        whole.warn("rulings_unmatched", message)
    return sided


def _with_name(ruling: Ruling, sides: Sequence[Gathered]) -> Ruling:
    """Give the ruling the name of its side as its agent, where it says which that is."""
    names = {each.name.casefold(): each.name for each in sides}
    name = names.get((ruling.agent or "").casefold())
    writers = [each.name for each in sides if ruling.agent in each.agents]
    if name is None and ruling.side is not None:
        if len(sides) > 2:
            found = f"its side is {ruling.side}, and there are {len(sides):,} sides"
            fix = f"Write the side's name, one of {listed(names.values())}."
            raise InputError(place(ruling.shown, ruling.row), found, fix)
        name = sides[ruling.side == "after"].name
    elif name is None and len(writers) == 1:
        name = writers[0]
    elif name is None and not writers and all(each.agents for each in sides):
        name = ruling.agent
    return ruling._replace(agent=name, side=None)


def _batches(found: Detected, context: Context) -> Iterator[Batch]:
    """Read the files. Trace inputs go one by one, since each rerun is a recording of its own."""
    if any(name != "trace" for _, name in found):
        yield from batches_of(found, context)
        return
    first = None
    for each in found:
        yield from in_batches(_traced(each, context))
        first = first or context.recording
        require_one_rubric(first, context.recording)
        if first and context.recording:
            rubrics = {**first.rubrics, **context.recording.rubrics}
            context.recording = first = first._replace(rubrics=rubrics)


def _traced(found: tuple[Source, str], context: Context) -> Iterator[Judgment]:
    """Yield a trace input's judgments, each with the texts of its spans.

    Under `--omit-text` the texts are still needed for their digests, and the spool shows none.
    """
    options = context.options
    context.options = options.model_copy(update={"omit_text": False})
    judgments = list(formats.read([found], context))
    context.options = options
    assert context.recording is not None
    for each in judgments:
        case = context.recording.cases[each.case_id]
        prompt, completion = case.judged(each.trace_id, each.span_id)
        subject = (each.subject or Subject())._replace(input=prompt or case.goal, output=completion)
        yield each._replace(subject=subject)


def _of_side(batch: Batch, side: Side) -> Batch:
    kept = [row for row, own in enumerate(column(batch, "side")) if own in (side, None)]
    return {name: [values[row] for row in kept] for name, values in batch.items()}


def _refuse_one_file(old: Gathered, new: Gathered) -> None:
    for one, other in product(old.sources, new.sources):
        if one.is_same_file(other):
            found = f"the same file is given as {old.name} and as {new.name}"
            found += ", so nothing can have changed"
            raise InputError(other.shown, found, "Give each version of the agent its own results.")


def _hashed(side: Gathered) -> list[HashedFile]:
    return [
        HashedFile(each.name, each.shown, None if each.is_empty else each.content_sha256)
        for each in side.sources
    ]


def _taken_from_reports(
    name: str, recipes: Sequence[Recipe], used: Options, given: Options
) -> Iterator[Notice]:
    """Say what was taken from an earlier report, where another choice could have been meant."""
    if recipes and recipes[0].command in COMPARING:
        message = f"{name} is itself a comparison, and its new version was taken."
        yield Notice(code="side_from_report", message=message)
    recorded = recorded_rule(recipes)
    if any(getattr(used, option) != value for option, value in recorded.items()):
        message = f"The pass rule given now replaces the one that the report {name} was made with."
        yield Notice(code="side_from_report", message=message)
    elif not recipes and changed(used) != changed(given):
        message = f"{name} was given the pass rule that the other side's report was made with."
        yield Notice(code="side_from_report", message=message)


def recipes_of(given: Iterable[Given]) -> list[Recipe]:
    """Read the recipe of the report that a side names, then of any that it was made from."""
    recipes = []
    for each in given:
        if each.format is None:
            with each.source.open_raw() as stream:
                recipes.append(folder.parse_recipe(Recipe, stream.read(), each.source.shown))
    return recipes


def options_of(options: Options, own: Sequence[Recipe], other: Sequence[Recipe]) -> Options:
    """Choose the options for reading a side, given the recipes of its own and the others' reports.

    A report is read as it was then. The command's pass rule holds for both sides; with none, a
    report keeps its own, and plain files take that of the report on the other side.
    """
    given, updates = changed(options), {}
    if own:
        recorded = own[-1].options
        updates = {name: getattr(recorded, name) for name in _READING}
        for name in (*_FILLING_IN, *_CHOOSING):
            order = [*(recipe.options for recipe in reversed(own)), options]
            if name in _CHOOSING:
                order.reverse()
            updates[name] = next((v for o in order if (v := getattr(o, name))), updates[name])
    if earlier := comparison_among(own):
        updates["names"] = earlier.options.names
    if not given.keys() & set(_RULE):
        updates |= recorded_rule(own or other)
    elif not given.keys() & (set(_RULE) - {"scale"}):
        updates |= recorded_rule(own or other) | {"scale": options.scale}
    return options.model_copy(update=updates)


def comparison_among(recipes: Sequence[Recipe]) -> Recipe | None:
    """Return the comparison that first read a side's files, whose names a `side` column uses."""
    return next((each for each in reversed(recipes) if each.command in COMPARING), None)


def recorded_rule(recipes: Sequence[Recipe]) -> dict[str, object]:
    """Return the options that gave a report its pass rule."""
    for recipe in recipes:
        if names := [name for name in _RULE if name in changed(recipe.options)]:
            return {name: getattr(recipe.options, name) for name in names}
    return {}
