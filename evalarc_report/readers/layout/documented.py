"""Take the columns that have a documented name, unless their values show something else."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from evalarc_report.errors import advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.judgment import Agents
from evalarc_report.model.options import EVERY_EVALUATOR, Options
from evalarc_report.model.verdict_labels import VERDICT_WORDS
from evalarc_report.readers.files import cells, header_key, replies
from evalarc_report.readers.layout import optional
from evalarc_report.readers.layout.draft import Draft, choice
from evalarc_report.readers.layout.fields import (
    JUDGE_FIELDS,
    JUDGMENT_FIELDS,
    MARK_FIELDS,
    MODEL_OUTPUT,
    NAMING_FIELDS,
    VALUES,
)
from evalarc_report.readers.layout.profile import NUMBERS, Profile

_NEVER_GUESSED = ("ruling", "annotator", "reply", "failure_text", "confidence")
_USUAL_PROBES = ("swap", "pad", "format", "inject", "control")
# They answer the rubric's question, such as "is it toxic?", so either may be the pass.
_EITHER_WAY = frozenset({"yes", "no", "true", "false", "1", "0"})
_FLAGS = {**VERDICT_WORDS, "1": True, "0": False}


def take_columns(draft: Draft, among_others: bool) -> None:
    """Give each open field the column of its name. `among_others`: other tables are read too.

    Where the names do not give both the case and the verdict, the table was not made for us. A
    name then counts only if the values fit it, and the verdicts are left to be found by value.
    """
    is_named = bool(draft.verdicts)
    usual_labels = _with_keys(draft, JUDGMENT_FIELDS.fields["label"])
    prose = [each for each in usual_labels if _is_reasoning(draft, each)]
    verdicts = {field: _verdict_columns(draft, field, prose) for field in VALUES}
    has_id = draft.name_of("case_id") or _fitting(draft, "case_id")
    draft.is_documented = bool(has_id and (is_named or any(verdicts.values())))
    for field in JUDGMENT_FIELDS.fields:
        if field in draft.settled or field in MARK_FIELDS or field in _NEVER_GUESSED:
            continue
        found = verdicts.get(field)
        if found is None:
            found = [each for each in _fitting(draft, field) if _suits(draft, field, each)]
        elif not draft.is_documented or (is_named and len(found) > 1):
            continue
        if len(found) > 1 and draft.is_documented and field not in JUDGMENT_FIELDS.optional:
            found = _the_one_of(draft, field, found)
        if found:
            draft.take(field, found[0].name)
    if prose and draft.is_open("explanation"):
        draft.take("explanation", prose[0].name)
    if "output" not in draft.settled:
        _prefer_the_models_output(draft)
    _refuse_namesakes(draft)
    draft.drop(*_misleading(draft, among_others))
    _settle_contradictions(draft)


def _fitting(draft: Draft, field: str) -> list[Profile]:
    """List the unread headers that have the field's own name, or else one of its usual ones."""
    return _with_keys(draft, [field]) or _with_keys(draft, JUDGMENT_FIELDS.fields[field])


def _with_keys(draft: Draft, keys: Sequence[str]) -> list[Profile]:
    """List the unread headers that have one of these keys, in the order of the keys."""
    by_key = {each.key: each for each in draft.unread()}
    return [by_key[key] for key in keys if key in by_key]


def _verdict_columns(draft: Draft, field: str, prose: Sequence[Profile]) -> list[Profile]:
    if field in draft.settled or any(each.roles for each in draft.verdicts):
        return []
    return [p for p in _fitting(draft, field) if p not in prose and "object" not in p.kind]


def _is_reasoning(draft: Draft, profile: Profile) -> bool:
    """Whether a column called `judgment` or the like holds the judge's reasoning.

    A scale's labels may be sentences too, but they recur.
    """
    long = Counter({t: n for t, n in profile.values.items() if len(t) > 40 or len(t.split()) > 3})
    others = sum(len(_fitting(draft, field)) for field in VALUES) + len(draft.verdicts)
    alone = others < 2 and _fitting(draft, "label") == [profile]
    recurring = 2 * len(long) <= long.total() and len(long) < 10
    are_labels = (alone and recurring) or bool(draft.options.pass_labels and (alone or recurring))
    if are_labels and (draft.options.pass_labels or not replies.form_of(long.elements())):
        return False
    return 2 * long.total() > profile.values.total() or profile.kind == "prose"


def _suits(draft: Draft, field: str, profile: Profile) -> bool:
    """Whether the values are of a kind that the field can hold."""
    if field == "judge" and not draft.is_documented and profile.kind not in ("labels", "names"):
        return False  # It holds the judge's verdict, and not its name.
    if field in Agents._fields or (field in NAMING_FIELDS and not draft.is_documented):
        is_filled = all(draft.sample.texts(profile.name)) or field in JUDGE_FIELDS
        return is_filled and profile.kind not in ("prose", "object", "objects", "empty")
    if draft.is_documented:
        return True
    if field == "threshold":
        return profile.kind in ("flag", *NUMBERS)
    if field in ("explanation", "context", "rubric"):
        return profile.kind not in ("flag", *NUMBERS)
    return True


def _the_one_of(draft: Draft, field: str, found: Sequence[Profile]) -> list[Profile]:
    """Ask which of several columns is the field, unless the values show which names the case."""
    if field == "case_id":
        inputs = [draft.name_of("input"), *(each.name for each in _fitting(draft, "input"))]
        text = next(filter(None, inputs), found[0].name)
        cases = draft.sample.texts(text)
        fitting = [each for each in found if _one_to_one(draft.sample.texts(each.name), cases)]
        if fitting and (any(inputs) or len(fitting) == len(found)):
            return fitting[-1:]
    shown = listed(quoted(each.name) for each in found)
    choices = [choice(draft.shown(each.name), f"{field}={each.name}") for each in found]
    raise draft.question(f"the columns {shown} could each be {field}", "Which is it?", choices)


def _one_to_one(first: Sequence[str | None], second: Sequence[str | None]) -> bool:
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def _refuse_namesakes(draft: Draft) -> None:
    """Refuse two headers that differ only in case or spacing, where one of them was guessed."""
    header = draft.sample.blocks[0].header
    for column in draft.columns:
        same = [name for name in header if header_key(name) == header_key(column.name)]
        is_guessed = column.field not in (*draft.settled, *JUDGMENT_FIELDS.optional)
        if len(same) > 1 and is_guessed:
            found = f"the columns {listed(map(quoted, same))} could each be {column.field}"
            fix = advise("Rename one, or choose with `--column {}=HEADER`.", column.field)
            raise draft.sample.source.error("", found, fix)


def _prefer_the_models_output(draft: Draft) -> None:
    """Take `model_output` for the output, or ask: an `answer` beside it may be the reference."""
    taken = draft.name_of("output")
    if taken is not None and header_key(taken) == "output":
        return
    rivals = [each for each in draft.unread() if each.key in MODEL_OUTPUT and each.kind != "empty"]
    rivals = [each for each in rivals if draft.sample.texts(each.name) != draft.texts("output")]
    if rivals and taken is not None and draft.is_documented:
        _the_one_of(draft, "output", [draft.profile(taken), rivals[0]])
    if len(rivals) == 1:
        draft.drop("output")
        draft.take("output", rivals[0].name)


def _misleading(draft: Draft, among_others: bool) -> set[str]:
    """Return the fields whose guessed column plainly holds something else."""

    def values(field: str) -> set[str]:
        return {text.casefold() for text in set(draft.texts(field)) if text}

    taken = {column.field for column in draft.columns}
    guessed = taken - draft.settled
    wrong = set()
    if "side" in guessed and not values("side") <= optional.side_names(draft.options).keys():
        wrong.add("side")
    # Red-teaming tools call a kind of test case a probe.
    if "probe" in guessed and not any(name.startswith(_USUAL_PROBES) for name in values("probe")):
        has_originals = not all(map(optional.probe_of, set(draft.texts("probe"))))
        if draft.sample.is_whole and not (has_originals or among_others):
            wrong.add("probe")
    # Under `expected` or `ground_truth`, verdicts are the rulings, which the dialog must not show.
    reference = header_key(draft.name_of("reference") or "reference")
    are_verdicts = values("reference") and values("reference") <= {*_FLAGS, "a", "b", "tie"}
    if "reference" in guessed and reference != "reference" and are_verdicts:
        wrong.add("reference")
    if "judge_prompt" in guessed:
        # A prompt that differs from case to case is not the judge's template.
        fields = [*JUDGE_FIELDS, "evaluator", "probe", "run_id", "judge_prompt"]
        rows = set(zip(*(draft.texts(f) for f in fields if f not in wrong), strict=True))
        if any(count > 1 for count in Counter(row[:-1] for row in rows if row[-1]).values()):
            wrong.add("judge_prompt")
    pair = {"output_a", "output_b"}
    if not pair <= taken or not taken.isdisjoint(("output", "claim")):
        wrong |= pair & guessed
    return wrong


def follows(draft: Draft, main: str, flags: Sequence[str | None]) -> bool:
    """Whether some pass rule on the column `main` would give these flags.

    A label such as `fail` must not pass, and a score must pass on one side of a threshold.
    """
    groups: dict[tuple[str | None, ...], set[tuple[str, bool]]] = {}
    keys = zip(*map(draft.texts, ("evaluator", "judge", "threshold", "error")), strict=True)
    rows = set(zip(keys, draft.sample.texts(main), flags, strict=True))
    for key, text, flag_text in rows:
        with suppress(cells.CellError):
            flag = cells.flag(flag_text, "passed")
            if text and flag is not None and not cells.is_blank(text) and not key[-1]:
                groups.setdefault(key, set()).add((text.casefold(), flag))
    return all(map(_is_one_rule, groups.values()))


def _is_one_rule(rows: set[tuple[str, bool]]) -> bool:
    passing = {text for text, flag in rows if flag}
    failing = {text for text, flag in rows if not flag}
    texts = passing | failing
    if passing & failing:
        return False
    if texts <= _FLAGS.keys() and (len(texts) > 1 or texts.isdisjoint("01")):
        against = [text for text, flag in rows if _FLAGS[text] != flag]
        return not against or (len(against) == len(rows) and texts <= _EITHER_WAY)
    if not all(map(cells.is_number, texts)) or not passing or not failing:
        return True
    high, low = ([cells.as_number(text) or 0 for text in each] for each in (passing, failing))
    return min(high) > max(low) or min(low) > max(high)


def _settle_contradictions(draft: Draft) -> None:
    """Drop a guessed column that contradicts a named one. If both were guessed, ask."""
    score, label, passed = map(draft.name_of, VALUES)
    has_threshold = draft.name_of("threshold") is not None
    only_label_is_named = draft.settled & {"score", "label"} == {"label"}
    if only_label_is_named and score and label and _hides(*map(draft.profile, (score, label))):
        draft.drop("score")
    for main, other in (("label", "passed"), ("score", "passed"), ("score", "label")):
        first, second = draft.name_of(main), draft.name_of(other)
        if first is None or second is None or other in draft.settled:
            continue
        flags = draft.texts(other)
        is_success = header_key(second) == "success"
        is_renamed = header_key(first) != main or header_key(second) != other
        if main in draft.settled:
            # With a threshold, a column called passed is the tool's own word on that score.
            is_its_own = has_threshold and main == "score" and header_key(second) == other
            never_fails = is_success and len(set(flags)) == 1 < len(draft.profile(first).values)
            if not is_its_own and (never_fails or not follows(draft, first, flags)):
                _drop_for(draft, other, first)
        elif other == "passed" and is_renamed and not _has_rule(draft.options, main):
            is_plain = is_success or draft.profile(first).kind == "flag"
            if is_plain and not follows(draft, first, flags):
                found = (
                    f"the columns {quoted(first)} and {quoted(second)} could each be the verdict, "
                    "and they contradict each other"
                )
                choices = [choice(draft.shown(first), f"{main}={first}")]
                choices += [choice(draft.shown(second), f"{other}={second}")]
                raise draft.question(found, "Which is the judge's?", choices)
    if "label" in draft.settled and "threshold" not in draft.settled and label and not passed:
        reached = list(map(_reaches, draft.texts("score"), draft.texts("threshold")))
        if not follows(draft, label, reached):
            _drop_for(draft, "threshold", label)


def _hides(score: Profile, label: Profile) -> bool:
    """Whether a guessed score would be reported in the place of the label that the user named."""
    is_constant = len(score.values) == 1 and len(label.values) > 1
    has_numbers = any(map(cells.is_number, score.values))
    is_no_score = is_constant or not has_numbers or all(map(cells.is_number, label.values))
    return bool(score.values and label.values) and is_no_score


def _drop_for(draft: Draft, field: str, winner: str) -> None:
    name = draft.name_of(field) or ""
    message = "The column {} was not read: it does not follow {}, which `--column` names."
    if header_key(name) == "success":
        message += " If it is false where the judge failed, add `--column parse_ok=success`."
    draft.mention_unread(message, quoted(name), quoted(winner))
    draft.drop(field)


def _has_rule(options: Options, field: str) -> bool:
    """Whether an option gives the pass rule of this field, so that no flag is consulted."""
    labels = options.pass_labels
    has_labels = EVERY_EVALUATOR in labels if isinstance(labels, dict) else bool(labels)
    return bool(options.thresholds(EVERY_EVALUATOR)) or (field == "label" and has_labels)


def _reaches(score: str | None, threshold: str | None) -> str | None:
    value, limit = cells.as_number(score), cells.as_number(threshold)
    if value is None or limit is None:
        return None
    return str(value >= limit)
