"""The `Report` that the functions return: the model's, with what a Python user asks of it."""

from typing import TYPE_CHECKING

from evalarc_report.api.keywords import with_keywords
from evalarc_report.errors import GateError, NamedFlag, advise
from evalarc_report.model.grid import LABEL
from evalarc_report.model.naming import VOTE_WORDS
from evalarc_report.model.report import Report

if TYPE_CHECKING:
    from evalarc_report.sections.agents.types import AgentRankings
    from evalarc_report.sections.overview.types import Overview


class PublicReport(Report):
    """The result of a report function. A section is None where the data does not support it."""

    @property
    def overview(self) -> "Overview | None":
        """The four answers for each judge, which `audit` gives."""
        return self.result("overview")  # type: ignore[no-any-return]

    @property
    def agents(self) -> "AgentRankings | None":
        """The agents' ranks under each judge and evaluator, where there are several agents."""
        return self.result("agents")  # type: ignore[no-any-return]

    def raise_for_gates(self) -> None:
        """Raise `GateError` unless gates were asked for and every one of them is met."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        if not self.gates:
            fix = 'Give one, such as require="ships" or max_flip_chance=0.05.'
            raise GateError(f"No gate was asked for, so nothing was checked. {fix}", 2)
        unmet = [advise("{}: {}", NamedFlag(g.name), g.reason) for g in self.gates if g.exit_code]
        if unmet:
            raise GateError("\n".join(map(with_keywords, unmet)), self.exit_code)

    def rows(self) -> list[dict[str, object]]:
        """Return a dict for each target, or each case of a comparison, ready for a data frame."""
        if self.grid is None:
            section, result, _ = self.parts[self.lead]
            return list(section.file(result, self).entries)
        rows = [self._row(number) for number in range(len(self.grid.targets))]
        if self.stability is not None:
            for row, tally in zip(rows, self.stability.tallies, strict=True):
                row |= {"state": tally.state, "flipped": tally.flipped}
        if self.calibration is not None:
            for row in rows:
                row |= {"ruling": None, "cell": None}
            for each in self.calibration.scored:
                if each.target is not None:
                    truth = each.truth
                    ruling = truth.value if truth.accepted is None else truth.accepted
                    rows[each.target] |= {"ruling": ruling, "cell": each.cell}
        return rows

    def _row(self, number: int) -> dict[str, object]:
        grid = self.judgments
        target = grid.targets[number]
        cells, subject = slice(target.start, target.stop), grid.subject_of(target)
        pairs = zip(grid.votes[cells], grid.values[cells], strict=True)
        return {
            **target.unit.ids(),
            "judge": target.series.judge,
            "runs": list(target.series.runs),
            "verdicts": [value if vote == LABEL else VOTE_WORDS[vote] for vote, value in pairs],
            "values": list(grid.values[cells]),
            "explanations": grid.texts.get(grid.explanations[cells]),
            "input": subject.input,
            "output": subject.output or subject.claim,
        }

    def _repr_html_(self) -> str:
        from evalarc_report.render import notebook

        return notebook.html(self)
