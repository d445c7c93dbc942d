"""Synthetic judgments of several agents, with known pass rates."""

import evalarc_report as api


def verdicts(passes, cases=100, prefix="c", **more):
    """One row a case, of which the first `passes` pass."""
    return [{"case_id": f"{prefix}{n}", "passed": n < passes, **more} for n in range(cases)]


def agents(cases=100, **passes):
    return [row for name, count in passes.items() for row in verdicts(count, cases, agent=name)]


def labels(passes, cases=100, every=2, prefix="c", **more):
    """Rulings on an even spread of the cases, of which the first `passes` are truly good."""
    return [
        {"case_id": f"{prefix}{n}", "label": "pass" if n < passes else "fail", "queue": "random"}
        | more
        for n in range(0, cases, every)
    ]


def standings(report, evaluator="default"):
    (judge,) = api.to_dict(report)["agents"]["judges"].values()
    return judge["by_evaluator"][evaluator]


def ranking(report, evaluator="default"):
    (judge,) = api.to_dict(report)["agents"]["judges"].values()
    return judge["rankings"][evaluator]


def words(report):
    finding = report.findings["agents"]
    return " ".join([finding.headline, *finding.notes])
