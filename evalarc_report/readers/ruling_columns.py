"""Decide which columns of a rulings table hold a person's verdicts, and which names the case."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from evalarc_report.errors import Choice, InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.ids import hidden_id, id_aliases
from evalarc_report.model.options import Options, column_pairs
from evalarc_report.model.verdict_labels import label_key, verdict_of
from evalarc_report.readers.context import JudgedInputs
from evalarc_report.readers.files import header_key
from evalarc_report.readers.files.columns import CASE_ID_NAMES, EVALUATOR_NAMES, FieldNames
from evalarc_report.readers.files.paths import ROW
from evalarc_report.readers.layout import names, patterns
from evalarc_report.readers.layout.patterns import Roles
from evalarc_report.readers.layout.profile import VERDICT_KINDS, Profile
from evalarc_report.readers.layout.sample import FirstRows

_OF_PEOPLE = ("ruling", "human_label", "human_score", "gold", "gold_label", "truth")
_ROLES = frozenset({"evaluator", "annotator", "agent"})
_OPTIONAL = {
    "output": ("model_output", "actual_output", "response", "completion"),
    **dict.fromkeys(("output_a", "output_b", "side", "split", "agent", "agent_a", "agent_b"), ()),
    "final": (),
}
LAYOUT = FieldNames(
    {
        "case_id": CASE_ID_NAMES,
        "evaluator": EVALUATOR_NAMES,
        "label": (*_OF_PEOPLE, "ground_truth", "verdict", "passed", "score", "value"),
        "annotator": ("rater", "reviewer", "labeller", "labeler"),
        "failure_class": (), "note": ("notes", "comment", "reason"),
        "trace_id": (), "span_id": (), "queue": (), "output_sha256": (), "provenance": (),
        **_OPTIONAL,
    },
    option="--label-column",
    optional=frozenset(_OPTIONAL),
)  # fmt: skip

CaseIds: TypeAlias = tuple[str | None, list[str | None]]
"""The column that gives the ids, if one does, and each row's id."""


class RulingsSheet(NamedTuple):
    """The columns of a rulings table that might hold its verdicts."""

    rows: FirstRows
    case_ids: Sequence[str | None]
    profiles: Mapping[str, Profile]
    """Every column that has not been taken for another field."""
    judged: JudgedInputs
    shared: Collection[str]
    """The header keys that a table of judgments has too."""
    barred: Sequence[str]
    """The columns that this very file gives as the judge's verdicts."""
    options: Options

    def chosen(self) -> Roles:
        """Return the columns that `--label-column label=` names, outright or by a pattern."""
        verdicts: Roles = {}
        given = [text for f, text in column_pairs(self.options.label_columns) if f == "label"]
        plain = [name for name, each in self.profiles.items() if each.kind in VERDICT_KINDS]
        for text in given:
            name, roles = patterns.split_roles(text)
            if self.rows.has(text):
                name, roles = text, {}
            elif patterns.is_pattern(name):
                found = patterns.expand(name, plain)
                if not found:
                    raise LAYOUT.missing(self.rows.blocks[-1], "label", quoted(name))
                verdicts |= {column: own | roles for column, own in found.items()}
                continue
            if not self.rows.has(name):
                raise LAYOUT.missing(self.rows.blocks[-1], "label", name and quoted(name))
            if len(given) > 1 and not roles:
                roles = self._roles(name) or {"annotator": name}
            verdicts[name] = roles
        for role in sorted({role for roles in verdicts.values() for role in roles} - _ROLES):
            fix = "A column of rulings can stand for an evaluator, an annotator or an agent."
            raise InputError(LAYOUT.option, f"a ruling has no {role}", fix)
        return verdicts

    def found(self, by_name: bool = True) -> Roles:
        """Return the column with a usual name, or else those that hold verdicts. Ask if unsure."""
        free = [name for name in self.profiles if name not in self.barred]
        usual = _usual("label", free)
        likely = [name for name in free if self._holds_verdicts(name)]
        if usual:
            others = [n for n in likely if n not in usual and not self._may_be_anothers(n)]
            rivals = usual + [n for n in free if n not in usual and self._rivals(n, usual[0])]
            likely = [n for n in others if self.profiles[n].shares_a_value(self.profiles[usual[0]])]
            # Beside several people's columns, the usual one is most often their consensus.
            likely = [name for name in likely if not _names_one_of_several_people(name)]
            if len(rivals) > 1 or not (likely and self._is_a_copy(usual[0])):
                return self._one_of(list(dict.fromkeys(rivals + ([] if by_name else others))))
            if not any(map(_surely_a_persons, likely)):
                raise self._question(likely + usual, as_people=False)
        own = [name for name in likely if not self._may_be_anothers(name)]
        own = [name for name in own if names.names_a_person(name)] or own
        verdicts = {name: self._roles(name) for name in own}
        about = {name: roles for name, roles in verdicts.items() if roles}
        if len(about) > 1:
            return _with_annotators(about)
        if len(own) == 1:
            return verdicts
        if own and all(map(_names_one_of_several_people, own)):
            return {name: {"annotator": name} for name in own}
        plain = [name for name in free if self.profiles[name].kind in VERDICT_KINDS]
        if self.barred and not likely:
            return {self.barred[0]: {}}  # The caller refuses a column that is read as both.
        if not (own or likely or plain):
            raise LAYOUT.missing(self.rows.blocks[-1], "label")
        raise self._question(own or likely or plain, as_people=len(own) > 1)

    def _one_of(self, rivals: list[str]) -> Roles:
        """Take a person's column beside a copy of the judge's. Any other rivals are a question."""
        rivals.sort(key=lambda name: not _surely_a_persons(name))
        first, *others = rivals
        copies = [n for n in others if header_key(n) in self.shared and not _surely_a_persons(n)]
        if others and not (_surely_a_persons(first) and copies == others):
            raise self._question(rivals, as_people=False)
        return {first: {}}

    def _rivals(self, name: str, usual: str) -> bool:
        """Whether the column is plainly a person's, so that the usual one may be the judge's."""
        if header_key(name) in _OF_PEOPLE:
            return True
        plainly = _surely_a_persons(name) and not names.subject(name)
        profile = self.profiles[name]
        alike = profile.kind == "flag" or profile.shares_a_value(self.profiles[usual])
        return alike and (plainly or header_key(name) == "ground_truth")

    def _is_a_copy(self, name: str) -> bool:
        """Whether the judgments have this column, with every one of its values on the same case."""
        if header_key(name) not in self.shared or names.names_a_person(name):
            return False
        cells = zip(self.case_ids, self.rows.texts(name), strict=True)
        known = self.judged.case_ids
        own = {(case, _meaning(text)) for case, text in cells if text and case in known}
        given = (
            (case, _meaning(value) if isinstance(value, str) else value)
            for case, reading in self.judged.verdicts()
            for value in (reading.score, reading.label, reading.passed)
        )
        return bool(own) and not own.difference(given)

    def _holds_verdicts(self, name: str) -> bool:
        profile = self.profiles[name]
        if profile.is_list or profile.kind not in VERDICT_KINDS or profile.kind == "amount":
            return False
        labels = map(str.casefold, profile.values)
        if profile.kind == "labels" and self.judged.labels.isdisjoint(labels):
            return False
        if self._roles(name) and not names.ends_with(name, names.MEASURE):
            return True
        describes = names.has(name, names.ATTRIBUTE) and not names.has(name, names.VERDICT)
        return not (describes or names.has(name, names.MEASURE | names.ID))

    def _may_be_anothers(self, name: str) -> bool:
        """Whether the column could be a judge's, a reference answer, or a fact about the case."""
        if _surely_a_persons(name):
            return False
        roles = self._roles(name)
        rest = " ".join(_less(name, roles.values()))
        if names.has(rest, names.JUDGE) or names.names_a_model(rest):
            return True
        if _named_in(rest, self.judged.judges) or name.startswith("data."):
            return True
        if names.has(rest, names.REFERENCE) and not names.has(rest, names.VERDICT):
            return True
        copied = header_key(name) in self.shared and not names.names_a_person(name)
        return copied and (bool(self.barred) or not roles)

    def _roles(self, name: str) -> dict[str, str]:
        judged = {"evaluator": self.judged.evaluators, "agent": self.judged.agents}
        return {role: own for role, known in judged.items() if (own := _named_in(name, known))}

    def _question(self, columns: Sequence[str], as_people: bool) -> InputError:
        profiles = [self.profiles[name] for name in columns]
        choices = _offers("label", "holds your rulings", profiles, self.options)
        shown = listed(map(quoted, columns))
        if as_people:
            flags = [(LAYOUT.option, f"label={name} as annotator={name}") for name in columns]
            together = Choice(f"Each of {shown} holds one person's rulings", sum(flags, ()))
            is_likely = len({each.kind for each in profiles}) == 1
            is_likely = is_likely and not any(map(names.names_a_quality, columns))
            choices.insert(0 if is_likely else min(len(choices), 4), together)
        found = f"the columns {shown} could each be the ruling"
        if len(columns) == 1:
            found = f"only the column {shown} could be the ruling, and it may not be a person's"
        question = "Which column holds the rulings that a person made?"
        return InputError(self.rows.source.shown, found, question, choices)


def _offers(field: str, meaning: str, columns: Iterable[Profile], options: Options) -> list[Choice]:
    return [LAYOUT.choice(field, p.name, meaning, p.examples, options.omit_text) for p in columns]


def _usual(field: str, columns: Collection[str]) -> list[str]:
    """List the columns that have the field's own name, or else one of its usual ones."""
    own = [name for name in columns if header_key(name) == field]
    return own or [name for name in columns if header_key(name) in LAYOUT.names(field)]


def _meaning(text: str) -> str | float:
    verdict = verdict_of(text)
    return label_key(text) if verdict is None else verdict


def _surely_a_persons(name: str) -> bool:
    """Whether the name says a person. A column such as `gold` may be the reference answer."""
    people = (names.PERSON | names.RATER | {"ruling"}) - names.REFERENCE
    return names.has(name, people) and not names.names_a_model(name)


def _names_one_of_several_people(name: str) -> bool:
    """Whether the name is like `rater_ann` or `human_2`, and unlike `human_tone`."""
    if names.has(name, names.RATER):
        return not names.names_a_quality(name)
    rest = names.subject(name)
    return _surely_a_persons(name) and len(rest) == 1 and len(min(rest)) <= 2


def _named_in(name: str, known: Collection[str]) -> str | None:
    """Return the longest of the known names whose words are all in this column's name."""
    own = set(names.words(name))
    parts = {each: names.subject(each) or frozenset(names.words(each)) for each in sorted(known)}
    fitting = [each for each, words in parts.items() if words and words <= own]
    return max(fitting, key=lambda each: (len(parts[each]), each == name), default=None)


def _less(name: str, parts: Collection[str]) -> list[str]:
    taken = {word for part in parts for word in names.words(part)}
    return [word for word in names.words(name) if word not in taken]


def _with_annotators(verdicts: Roles) -> Roles:
    """Where several columns are about one thing, take the rest of each name for the annotator."""
    if len({tuple(roles.items()) for roles in verdicts.values()}) == len(verdicts):
        return verdicts
    return {
        name: roles | {"annotator": "_".join(_less(name, roles.values()))}
        for name, roles in verdicts.items()
    }


def cases_of(
    table: FirstRows, chosen: str | None, judged: JudgedInputs, options: Options
) -> CaseIds:
    """Find each row's case: in the named or usual column if it has one, else in the best match."""
    usual = _usual("case_id", table.profiles)
    if chosen is not None:
        usual = [chosen] if chosen else []
    theirs = [
        name for each in judged.tables if each.layout for name in each.layout.names_of("case_id")
    ]
    # Row numbers belong to one file, and any other file's numbers would match them by chance.
    by_row = any(ROW in name for name in theirs)
    if len(usual) == 1 and (chosen or not by_row or header_key(usual[0]) == "case_id"):
        own = table.texts(usual[0])
        if id_aliases(judged.case_ids, set(filter(None, own))):
            return usual[0], own
    columns = usual
    if not chosen:
        columns = [name for name in theirs if ROW not in name]
        columns += [n for n, each in table.profiles.items() if each.kind != "flag" or n in usual]
    best = _matching(table, columns, not chosen, judged, options)
    if not best and usual:
        return usual[0], table.texts(usual[0])
    if not best:
        raise LAYOUT.missing(table.blocks[-1], "case_id")
    column, ids = best[0]
    if chosen or column not in table.profiles:
        return column, ids
    numbered = all(map(str.isdecimal, table.profiles[column].values))
    if len(best) == 1 and not (numbered and (by_row or not names.has(column, names.ID))):
        return column, ids
    rivals = [table.profiles[name] for name, _ in best if name in table.profiles]
    choices = _offers("case_id", "is the case id", rivals, options)
    found = f"the judged cases' ids are found in {listed(quoted(each.name) for each in rivals)}"
    found += ", perhaps by chance"
    if by_row:
        found += ", since the judgments have no ids and go by their row numbers"
    raise InputError(table.source.shown, found, "Which column names the case?", choices)


def _matching(
    table: FirstRows, columns: list[str], as_cases: bool, judged: JudgedInputs, options: Options
) -> list[CaseIds]:
    """Try each column as the ids, and as a text that ids were made from, and return the best.

    `as_cases` also tries the ids that `judge` would make for these rows.
    """
    from evalarc_report.readers.cases import ids_from_text

    candidates: list[CaseIds] = []
    if as_cases:
        made: list[str | None] = [name for _, name in ids_from_text(table.source, options)]
        if len(made) == len(table.files):
            candidates.append((None, made))
    for name in columns:
        candidates += [(name, table.texts(name)), (name, table.texts(f"#short({name})"))]
    if best := _best(candidates, judged):
        return best
    # An id that was made from text stands for the judged case which has that text.
    known: dict[str | None, str] = {}
    for source in judged.tables:
        for found, name in ids_from_text(source, options):
            known.setdefault(name, found.case.key.case_id)
    return _best([(column, [known.get(n, n) for n in ids]) for column, ids in candidates], judged)


def _best(candidates: list[CaseIds], judged: JudgedInputs) -> list[CaseIds]:
    """Return the candidates that match the most judged cases, less those that repeat another."""
    most, known = 1, judged.case_ids
    best: list[CaseIds] = []
    for column, ids in candidates:
        count = sum(name in known or hidden_id(name) in known for name in set(ids) if name)
        if count > most:
            most, best = count, []
        if count == most and all(column != other and ids != same for other, same in best):
            best.append((column, ids))
    return best
