"""Judgments gathered into compact columns, a few thousand at a time."""

import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count, repeat
from operator import getitem
from typing import Any

from evalarc_report import limits
from evalarc_report.errors import LimitError, advise
from evalarc_report.grid.columns import (
    PER_ROW,
    Columns,
    File,
    RunKey,
    SeriesKey,
    TargetKey,
    indexes,
    numbering,
)
from evalarc_report.model.grid import Place, StoredSubject, Texts
from evalarc_report.model.judgment import (
    NO_AGENTS,
    Agents,
    Batch,
    Judge,
    Judgment,
    Measures,
    Position,
    Reading,
    Subject,
    column,
)

_MOST_BYTES_A_CHARACTER = 4
_ONLY_A_CASE = None, None, NO_AGENTS
_STORED = {*PER_ROW, *SeriesKey._fields, *Agents._fields}
_STORED |= {"case_id", "trace_id", "span_id", "prompt", "released_digest"}
# A comparison has split its rows by `side` before they come here.
if _dropped := set(Judgment._fields) - _STORED - {"side"}:
    raise TypeError(
        f"The grid would drop Judgment's {sorted(_dropped)}. Make a text a field of Subject and a "
        "number a field of Measures, or store it in Rows.add."
    )


class Rows:
    """Gathers judgments. What repeats is kept once, and texts go to a shareable `texts`."""

    def __init__(self, files: Sequence[File], texts: Texts) -> None:
        self.files = files
        self.texts = texts
        self._measure_values = array("d")
        self._columns = {name: indexes() for name in PER_ROW}
        self._columns["position"] = array("i")
        self._series: dict[tuple[str, Judge, str | None], int] = numbering()
        self._next_target = count().__next__
        self._places: dict[str | Place, int] = numbering()
        """A case id stands for a place that has nothing else, which is twice as quick to find."""
        self._targets: list[dict[int, int]] = []
        """For each series, the number of the target by the number of its place."""
        self._runs: dict[RunKey, int] = numbering()
        self._readings: dict[Reading, int] = numbering()
        self._confidences: dict[float | None, int] = defaultdict(count(1).__next__, {None: 0})
        self._subjects = [StoredSubject({})]
        self._subject_by_hash = {hash(None): 0}
        self._agents: dict[tuple[str | None, ...], Agents] = {NO_AGENTS: NO_AGENTS}
        self._paths: list[str] = []
        self._prompts: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self._columns["target"])

    def columns(self) -> Columns:
        """Return all that has been gathered."""
        return Columns(
            files=self.files,
            texts=self.texts,
            series_keys=[SeriesKey(*key) for key in self._series],
            target_keys=self._target_keys(),
            run_keys=list(self._runs),
            readings=list(self._readings),
            subjects=self._subjects,
            measure_values=self._measure_values,
            confidences=list(self._confidences),
            paths=self._paths,
            prompts=self._prompts,
            **self._columns,
        )

    def evaluators(self) -> set[str]:
        """Return the names of the evaluators so far."""
        return {evaluator for evaluator, _, _ in self._series}

    def case_ids(self) -> set[str]:
        """Return the ids of the cases so far."""
        return {p if isinstance(p, str) else p[0] for p in self._places}

    def agents(self) -> set[str]:
        """Return the names of the agents so far."""
        return {name for names in self._agents for name in names if name}

    def judges(self) -> set[str]:
        """Return the names and the models of the judges so far."""
        return {name for _, judge, _ in self._series for name in (judge.name, judge.model) if name}

    def labels(self) -> set[str]:
        """Return the labels that the judges have given so far, in lower case."""
        return {reading.label.casefold() for reading in self._readings if reading.label}

    def verdicts(self) -> Iterator[tuple[str, Reading]]:
        """Yield the case id and the reading of each judgment so far."""
        targets, readings = self._target_keys(), list(self._readings)
        for target, reading in zip(self._columns["target"], self._columns["reading"], strict=True):
            yield targets[target][0], readings[reading]

    def add(self, batch: Batch) -> None:
        """Add one batch of judgments."""
        first, size = len(self), len(batch["case_id"])
        columns = self._columns
        columns["source"].fromlist(list(batch["source"]))
        columns["position"].extend(self._positions(batch["position"]))
        series = _numbers(self._series, batch, "evaluator", "judge", "probe")
        columns["series"].fromlist(series)
        columns["target"].fromlist(self._target_numbers(batch, series))
        columns["run"].fromlist(_numbers(self._runs, batch, "source", "run"))
        columns["reading"].fromlist(list(map(self._readings.__getitem__, batch["reading"])))
        if "confidence" in batch:
            columns["confidence"].fromlist([self._confidences[x] for x in batch["confidence"]])
        else:
            columns["confidence"].extend(indexes([0]) * size)
        self._refuse_long(batch["case_id"], count(first))
        for name in ("explanation", "error", "subject", "measures"):
            if not any(batch.get(name, ())):
                columns[name].extend(indexes([0]) * size)
            elif name == "subject":
                columns[name].fromlist(self._keep_subjects(batch, first))
            elif name == "measures":
                columns[name].fromlist(list(map(self._keep_measures, batch[name])))
            else:
                columns[name].fromlist(self._keep_texts(batch[name], first))
        if any(batch.get("prompt", ())):
            for number, prompt in zip(series, batch["prompt"], strict=True):
                if prompt:
                    self._prompts.setdefault(number, prompt)
        self._refuse_too_many()

    def _target_numbers(self, batch: Batch, series: Sequence[int]) -> list[int]:
        while len(self._targets) < len(self._series):
            self._targets.append(defaultdict(self._next_target))
        places = batch["case_id"]
        traces, spans = column(batch, "trace_id"), column(batch, "span_id")
        if names_agents(batch) or not traces.count(None) == spans.count(None) == len(places):
            whole = zip(places, traces, spans, self._agents_of(batch), strict=True)
            places = [place[0] if place[1:] == _ONLY_A_CASE else place for place in whole]
        numbers = map(self._places.__getitem__, places)
        return list(map(getitem, map(self._targets.__getitem__, series), numbers))

    def _target_keys(self) -> list[TargetKey]:
        keys: dict[int, TargetKey] = {}
        places = list(self._places)
        for series, numbers in enumerate(self._targets):
            for place_number, number in numbers.items():
                place = places[place_number]
                if isinstance(place, str):
                    keys[number] = place, series, None, None, NO_AGENTS
                else:
                    keys[number] = place[0], series, *place[1:]
        return [keys[number] for number in range(len(keys))]

    def _agents_of(self, batch: Batch) -> list[Agents]:
        """Return each row's agents. Rows that name the same ones share one tuple."""
        rows = list(zip(*(column(batch, field) for field in Agents._fields), strict=True))
        for names in set(rows) - self._agents.keys():
            self._agents[names] = Agents._make(name or None for name in names)
        return [self._agents[names] for names in rows]

    def _positions(self, positions: Sequence[Position]) -> Iterable[int]:
        """Store row numbers as they are, and a JSON path as the complement of its index."""
        try:
            return array("i", positions)  # type: ignore[arg-type]
        except TypeError:
            numbers = []
            for position in positions:
                if isinstance(position, int):
                    numbers.append(position)
                else:
                    numbers.append(~len(self._paths))
                    self._paths.append(position)
            return numbers

    def _keep_texts(self, texts: Sequence[str | None], first_row: int) -> list[int]:
        self._refuse_long(texts, count(first_row))
        if all(texts):
            return list(self.texts.extend(texts))
        numbers = iter(self.texts.extend(list(filter(None, texts))))
        return [next(numbers) if text else 0 for text in texts]

    def _keep_measures(self, measures: Measures | None) -> int:
        """Store the measures as plain numbers, and return their number from 1; 0 for none."""
        if measures is None or measures.count(None) == len(measures):
            return 0
        self._measure_values.fromlist([math.nan if each is None else each for each in measures])
        return len(self._measure_values) // len(measures)

    def _keep_subjects(self, batch: Batch, first_row: int) -> list[int]:
        """Store each distinct subject once. Only hashes are held, so that texts need not be."""
        numbers = []
        released = column(batch, "released_digest")
        for offset, subject in enumerate(batch["subject"]):
            key = hash(subject)
            if subject is not None and key not in self._subject_by_hash:
                self._subject_by_hash[key] = len(self._subjects)
                self._subjects.append(self._stored(subject, released[offset], first_row + offset))
            numbers.append(self._subject_by_hash[key])
        return numbers

    def _stored(self, subject: Subject, released_digest: str | None, row: int) -> StoredSubject:
        texts = subject.texts()
        self._refuse_long(texts.values(), repeat(row))
        numbers = self.texts.extend(list(texts.values()))
        return StoredSubject(
            texts=dict(zip(texts, numbers, strict=True)),
            digest=subject.digest(),
            has_counterexample=bool(subject.has_counterexample),
            length=subject.length(),
            metadata=subject.metadata,
            released_digest=released_digest,
        )

    def _refuse_long(self, texts: Collection[str | None], rows: Iterable[int]) -> None:
        """Refuse a text that is past the limit. `rows` has the row of each text."""
        characters = sum(map(len, filter(None, texts)))
        if characters * _MOST_BYTES_A_CHARACTER > limits.TEXT_BYTES:
            for row, text in zip(rows, texts, strict=False):
                if text and len(text.encode()) > limits.TEXT_BYTES:
                    found = "a text is longer than the limit of 10 MB in one field"
                    raise LimitError(self.columns().where(row), found, "Shorten it.")

    def _refuse_too_many(self) -> None:
        if len(self) > limits.EXPECTED_JUDGMENTS:
            found = "there are more judgments than the limit of 20 million"
            raise LimitError(self.columns().where(len(self) - 1), found, "Report on parts of them.")
        if len(self._runs) > limits.RUNS:
            runs = {run if isinstance(run, str) else (source, run) for source, run in self._runs}
            if len(runs) > limits.RUNS:
                raise too_many_runs(self.files[self._columns["source"][-1]].shown)


def names_agents(batch: Batch) -> bool:
    """Whether any of these judgments says which agent wrote what it judged."""
    return any(any(batch.get(field, ())) for field in Agents._fields)


def _numbers(keys: Mapping[Any, int], batch: Batch, *fields: str) -> list[int]:
    """Return each row's number for the key that these fields make."""
    columns = [column(batch, field) for field in fields]
    if columns[0] and all(each.count(each[0]) == len(each) for each in columns[1:]):
        # Most batches differ in the first field at most, and then no row needs a key of its own.
        rest = [each[0] for each in columns[1:]]
        numbers = {first: keys[first, *rest] for first in dict.fromkeys(columns[0])}
        return list(map(numbers.__getitem__, columns[0]))
    return list(map(keys.__getitem__, zip(*columns, strict=True)))


def too_many_runs(where: str) -> LimitError:
    """Make the error for more than 1,000 runs."""
    fix = advise(
        "A run id names one repetition of the judge and is shared by all its rows. If the ids are"
        " unique per row, ignore them with `--column run_id=`."
    )
    return LimitError(where, f"there are more run ids than the limit of {limits.RUNS:,} runs", fix)
