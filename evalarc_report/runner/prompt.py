"""The Jinja templates of a config: a seat's prompt, and a probe's prompt or output."""

import re
from collections.abc import Collection, Iterable

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.case import SHOWN_WHEN_NAMED, Case


class CaseTemplate:
    """A template that sees one case, and of that case only what it names."""

    def __init__(self, text: str, where: str) -> None:
        self._where = where
        jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
        try:
            self._template = jinja.from_string(text)
        except TemplateSyntaxError as error:
            found = f"line {error.lineno} is not valid Jinja ({error.message})"
            raise InputError(where, found, "Correct it.") from None
        self.names = sorted(meta.find_undeclared_variables(jinja.parse(text)))

    def check(self, cases: Iterable[Case]) -> None:
        """Render every case, so that a mistake is found before any call is paid for."""
        for case in cases:
            refuse_rulings(case, self.names, self._where)
            self.render(case)

    def render(self, case: Case) -> str:
        """Fill in the template for this case."""
        try:
            return self._template.render(case.shown_to_seats(self.names))
        except Exception as error:  # A template's expressions can raise anything.
            found = f"it fails on the case {quoted(case.key.case_id)} ({error})"
            fix = (
                f"That case has {listed(names_in(case), 30)}. Put what only some cases have "
                "inside {% if NAME is defined %} and {% endif %}."
            )
            raise InputError(self._where, found, fix) from None


class PromptTemplate(CaseTemplate):
    """A template that must show the judge what to judge."""

    def check(self, cases: Iterable[Case]) -> None:
        for case in cases:
            super().check([case])
            fields = {case.field(name) for name in self.names}
            if case.is_pair and not fields >= {"output_a", "output_b"}:
                needed = "{{ output_a }} and {{ output_b }}"
            elif not case.is_pair and fields.isdisjoint(("output", "claim")):
                needed = "{{ output }} or {{ claim }}"
            else:
                continue
            fix = f"Write the template's text here, with {needed} in it."
            raise InputError(self._where, "it never shows the judge what to judge", fix)


def refuse_rulings(case: Case, names: Collection[str], where: str) -> None:
    """Refuse to show a judge the answer that it will be scored against."""
    for name in names:
        column = case.column(name)
        if column and column.is_ruling:
            found = f"the column {quoted(column.header)} holds rulings, which a judge must not see"
            fix = advise(
                "Remove {}. If the column holds something else, rename it, or read it as the "
                "right answer with `--column reference=HEADER`.",
                name,
            )
            raise InputError(where, found, fix)


def names_in(case: Case) -> list[str]:
    """List the names that a template can use for this case."""
    headers = [re.sub(r"\W+", "_", column.header).strip("_") for column in case.columns]
    return list(case.shown_to_seats([*SHOWN_WHEN_NAMED, *filter(None, headers)]))
