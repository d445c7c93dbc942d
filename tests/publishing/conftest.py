import pytest

import evalarc_report as api
from evalarc_report import resources

_CELLS = {"P": {"passed": True}, "R": {"passed": False}, "e": {"error": "rate limit"}}


@pytest.fixture(scope="session")
def rows():
    """Makes a judgment table from each case's votes: `P` pass, `R` reject, `e` error."""

    def make(votes, **columns):
        return [
            {
                "case_id": case,
                "run_id": f"run-{run}",
                "explanation": f"reason {run}",
                **_CELLS[vote],
                **columns,
            }
            for case, letters in votes.items()
            for run, vote in enumerate(letters, 1)
        ]

    return make


@pytest.fixture
def written(rows, tmp_path):
    """Writes a stability report at `NAME/report`, titled NAME, and gives its folder."""

    def write(name, votes=None, **options):
        table = rows(votes or {"a": "PR", "b": "PP"})
        report = api.trace_stability(table, api.Options(**{"title": name, **options}))
        return api.write_report(report, tmp_path / name / "report").parent

    return write


@pytest.fixture(scope="session")
def support_data():
    return resources.folder("demo_data") / "support"
