"""Each target's one subject, and the guard that an agent rerun is not taken for a judge repeat."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import counted, listed, natural_key, quoted
from evalarc_report.grid.columns import Columns, SeriesKey
from evalarc_report.model.base import Notice
from evalarc_report.model.grid import StoredSubject, Texts
from evalarc_report.model.ids import hidden_id, public_label
from evalarc_report.model.judgment import comparable
from evalarc_report.model.options import Options

JUDGED_TEXTS = ("output", "output_a", "output_b", "input", "claim", "lines", "address")
"""A change in one of these between runs is an agent rerun. The first that changed is named."""
CONTEXT_TEXTS = ("reference", "context", "rubric")
"""A change in one of these gets a warning."""


class Checked(NamedTuple):
    """The rows that are left, with each target's subject."""

    rows: Columns
    subject_of: Sequence[int]
    """By the number of a target, an index into `rows.subjects`."""
    excluded_cases: list[str]
    excluded: Mapping[SeriesKey, int]
    """How many targets of each series were left out, not counting those of probes."""
    warnings: list[Notice]


def checked(rows: Columns, run_names: Sequence[str], options: Options, reruns: bool) -> Checked:
    """Refuse, or leave out, the cases whose output changes between runs.

    With `reruns` an output may change, and a target's subject is the first that it records.
    """
    found = _Subjects(rows, options.by)
    subjects = found.finished(options.omit_text)
    warnings = list(found.warnings(reruns))
    if reruns or not found.changed:
        return Checked(replace(rows, subjects=subjects), found.of_target, [], {}, warnings)
    keys = rows.target_keys
    cases = {keys[target][0] for target in found.changed}
    if options.changed_outputs == "refuse":
        row, field = next(iter(found.changed.values()))
        raise _refusal(rows, row, field, len(cases), run_names)
    kept = rows.only([keys[target][0] not in cases for target in rows.target])
    if not len(kept):
        what = f"the judged output of all {counted(len(cases), 'case')} differs between runs"
        fix = (
            "With those left out, no case remains. Save the agent's outputs once, and rerun only "
            "the judge."
        )
        raise InputError(rows.file_names, what, fix)
    excluded_cases = sorted(cases, key=natural_key)
    left_out = [rows.series_keys[keys[t][1]] for t in set(rows.target) if keys[t][0] in cases]
    excluded = Counter(key for key in left_out if key.probe is None)
    message = (
        f"Left out {counted(len(cases), 'case')} whose judged output differs between runs: "
        f"{listed(excluded_cases)}."
    )
    warnings.insert(0, Notice(code="changed_outputs", message=message))
    kept = replace(kept, subjects=subjects)
    return Checked(kept, found.of_target, excluded_cases, excluded, warnings)


class _Subjects:
    """Joins what the runs of each target record, and notes where they disagree."""

    def __init__(self, rows: Columns, by: Collection[str]) -> None:
        self._rows, self._by = rows, by
        self._subjects = list(rows.subjects)
        self.of_target = [0] * len(rows.target_keys)
        self.changed: dict[int, tuple[int, str]] = {}
        """By target, the first row whose judged text differs, and that text's name."""
        self._changed_context: dict[str, set[int]] = {}
        self._changed_metadata: dict[str, set[int]] = {}
        if len(rows.subjects) == 1:
            return
        of_target = self.of_target
        for row, (target, subject) in enumerate(zip(rows.target, rows.subject, strict=True)):
            known = of_target[target]
            if not known:
                of_target[target] = subject
            elif subject and subject != known:
                self._join(row, target, self._subjects[known], self._subjects[subject])

    def finished(self, omit_text: bool) -> list[StoredSubject]:
        """Return the subjects, less each `--by` field on the targets where it changes."""
        if unasked := self._changed_metadata.keys() - set(self._by):
            self._forget(unasked)
        for name, targets in self._changed_metadata.items():
            for target in sorted(targets):
                subject = self._subjects[self.of_target[target]]
                steady = tuple(pair for pair in subject.metadata if pair[0] != name)
                self._assign(target, subject._replace(metadata=steady))
        if omit_text:
            texts = _fields_of_text(self._rows)
            return [_with_public_metadata(subject, texts) for subject in self._subjects]
        return self._subjects

    def warnings(self, reruns: bool) -> Iterator[Notice]:
        """Warn of what changes between runs, other than the judged text."""
        if self._changed_context and not reruns:
            names = " or ".join(name for name in CONTEXT_TEXTS if name in self._changed_context)
            cases = self._cases(set().union(*self._changed_context.values()))
            message = (
                f"The {names} of {counted(len(cases), 'case')} differs between runs "
                f"({listed(cases)}), so the judge may not be why a verdict changed."
            )
            yield Notice(code="changed_context", message=message)
        for name, targets in self._changed_metadata.items():
            cases = self._cases(targets)
            message = (
                f"--by {name} changes between runs of {counted(len(cases), 'case')} "
                f"({listed(cases)}), so no slice of it holds them. Slice by a field that "
                "describes the case, not one run of the judge."
            )
            yield Notice(code="slice_field_changes", message=message)

    def _forget(self, names: Collection[str]) -> None:
        """Drop fields that nobody asked for, and that describe a run and not the case."""
        for number, subject in enumerate(self._subjects):
            kept = tuple(pair for pair in subject.metadata if pair[0] not in names)
            self._subjects[number] = subject._replace(metadata=kept)
        for name in names:
            del self._changed_metadata[name]

    def _join(self, row: int, target: int, known: StoredSubject, new: StoredSubject) -> None:
        differing = _differing_texts(self._rows.texts, known, new)
        judged = [name for name in JUDGED_TEXTS if name in differing]
        if self._rows.series_keys[self._rows.series[row]].probe is None:
            if judged:
                self.changed.setdefault(target, (row, judged[0]))
            for name in differing.intersection(CONTEXT_TEXTS):
                self._changed_context.setdefault(name, set()).add(target)
            earlier = dict(known.metadata)
            for name, value in new.metadata:
                if earlier.get(name, value) != value:
                    self._changed_metadata.setdefault(name, set()).add(target)
        if not judged and target not in self.changed:
            merged = _merged(known, new)
            if merged != known:
                self._assign(target, merged)

    def _assign(self, target: int, subject: StoredSubject) -> None:
        self.of_target[target] = len(self._subjects)
        self._subjects.append(subject)

    def _cases(self, targets: Collection[int]) -> list[str]:
        return sorted({self._rows.target_keys[target][0] for target in targets}, key=natural_key)


def _differing_texts(texts: Texts, one: StoredSubject, other: StoredSubject) -> set[str]:
    """Return the names of the texts that both record, and record differently."""
    names = set()
    for name, number in one.texts.items():
        if name in other.texts:
            left, right = texts.private([number, other.texts[name]])
            if comparable(left or "") != comparable(right or ""):
                names.add(name)
    return names


def _merged(one: StoredSubject, other: StoredSubject) -> StoredSubject:
    """Join two subjects that agree into one with all that either has."""
    fuller, rest = one, other
    if len(other.texts.keys() & JUDGED_TEXTS) > len(one.texts.keys() & JUDGED_TEXTS):
        fuller, rest = other, one
    only_rest_has_output = "output" in rest.texts and "output" not in fuller.texts
    measured = fuller
    if only_rest_has_output or fuller.digest is None:
        measured = rest
    return StoredSubject(
        texts={**rest.texts, **fuller.texts},
        digest=measured.digest,
        has_counterexample=one.has_counterexample or other.has_counterexample,
        length=measured.length,
        released_digest=measured.released_digest,
        metadata=tuple({**dict(rest.metadata), **dict(fuller.metadata)}.items()),
    )


def _fields_of_text(rows: Columns) -> set[str]:
    """Return the `--by` fields that only repeat a text of their row, as `--by output` does."""
    names = {name for subject in rows.subjects for name, _ in subject.metadata}
    for number, explanation, error in zip(rows.subject, rows.explanation, rows.error, strict=True):
        if not names:
            break
        subject = rows.subjects[number]
        short = [(n, v) for n, v in subject.metadata if n in names and public_label(v) == v]
        if short:
            own = rows.texts.private([*subject.texts.values(), explanation, error])
            texts = {text.strip() for text in own if text}
            names -= {name for name, value in short if value.strip() not in texts}
    return names


def _with_public_metadata(subject: StoredSubject, texts: Collection[str]) -> StoredSubject:
    if not subject.metadata:
        return subject
    metadata = tuple(
        (name, hidden_id(value.strip().casefold()) if name in texts else public_label(value))
        for name, value in subject.metadata
    )
    return subject._replace(metadata=metadata)


def _refusal(
    rows: Columns, row: int, field: str, cases: int, run_names: Sequence[str]
) -> InputError:
    target, subject = rows.target[row], rows.subjects[rows.subject[row]]
    earlier = next(
        index
        for index in range(row)
        if rows.target[index] == target
        and field in _differing_texts(rows.texts, rows.subjects[rows.subject[index]], subject)
    )
    runs = [quoted(run_names[rows.run[index]]) for index in (earlier, row)]
    found = (
        f"the judged {field} of case {quoted(rows.target_keys[target][0])} differs between run "
        f"{runs[0]} ({rows.where(earlier)}) and run {runs[1]}; {counted(cases, 'case')} changed "
        "in all"
    )
    fix = advise(
        "An agent rerun is not a judge repeat. Save the outputs once and rerun only the judge, or"
        " leave those cases out with `--changed-outputs exclude`. To compare two versions of an "
        "agent, use `compare`."
    )
    if field in ("output_a", "output_b"):
        fix += " If a run shows the pair in the other order, set its `probe` to swap-as-shown."
    return InputError(rows.where(row), found, fix)
