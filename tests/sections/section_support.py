"""Small tables of judgments and rulings, and the reports of them."""

import json
from itertools import count

from support import cli, write_csv

import evalarc_report as api
from evalarc_report import Options

VOTES = {"P": True, "R": False, "-": None}


def confusion(tp, fn, fp, tn, missed_passes=0, missed_rejects=0, **columns):
    """Judgments and rulings with this table. Case ids depend on the evaluator and position."""
    cells = zip("PPRRPR", "PRPR--", (tp, fn, fp, tn, missed_passes, missed_rejects), strict=True)
    pairs = [(ruling, vote) for ruling, vote, times in cells for _ in range(times)]
    ruled, votes = ("".join(side) for side in zip(*pairs, strict=True))
    return judged(votes, **columns), rulings(ruled, columns.get("evaluator"))


def judged(votes, **columns):
    """One judgment a letter: pass, reject, or a dash for none."""
    prefix = columns.get("evaluator", "c")
    return [
        {"case_id": f"{prefix}{i}", "passed": VOTES[vote], **columns}
        for i, vote in enumerate(votes)
    ]


def rulings(letters, evaluator=None, **columns):
    columns |= {"evaluator": evaluator} if evaluator else {}
    return [
        {"case_id": f"{evaluator or 'c'}{i}", "label": "pass" if x == "P" else "reject", **columns}
        for i, x in enumerate(letters)
    ]


def valued(column, values, **columns):
    return [{"case_id": f"c{i}", column: value, **columns} for i, value in enumerate(values)]


def repeated(*targets, **columns):
    """One string a target, with one letter a run."""
    return [
        {"case_id": f"c{i}", "run_id": run, "passed": VOTES[vote], **columns}
        | {"explanation": f"Reason {i}.{run}"}
        for i, votes in enumerate(targets)
        for run, vote in enumerate(votes, 1)
    ]


def seated(*claims, **columns):
    """One string a claim, with one letter for each of the seats a, b, c and so on."""
    return [
        {"case_id": f"c{i}", "judge": chr(ord("a") + seat), "passed": VOTES[vote], **columns}
        for i, votes in enumerate(claims)
        for seat, vote in enumerate(votes)
    ]


def attempts(*outcomes, case_id="c0", **columns):
    return [
        {"case_id": case_id, "attempt": number, "outcome": outcome, **columns}
        for number, outcome in enumerate(outcomes, 1)
    ]


def together(*tables):
    """Several pairs of judgments and rulings as one."""
    return tuple([row for rows in side for row in rows] for side in zip(*tables, strict=True))


def calibrate(judgments, labels, **options):
    return api.calibrate(judgments, labels, Options(**options))


def page_of(report, folder):
    api.write_report(report, folder)
    return (folder / "index.html").read_text("utf-8")


def only_judge(report):
    (judge,) = report.calibration.judges.values()
    return judge


def cells(score):
    return score.tp, score.fn, score.fp, score.tn


def warnings(report):
    return {notice.code: notice.message for notice in report.warnings}


class Desk:
    """Runs commands in a folder. An argument that is a list of rows becomes a CSV file."""

    def __init__(self, folder):
        self.folder, self._numbers = folder, count(1)

    def table(self, rows):
        return write_csv(self.folder / f"table-{next(self._numbers)}.csv", rows)

    def run(self, *args, to="report"):
        files = [self.table(arg) if isinstance(arg, list) else arg for arg in args]
        return cli(*files, "-o", to, cwd=self.folder)

    def section(self, name, report="report"):
        return json.loads((self.folder / report / f"{name}.json").read_bytes())

    def verify(self, path="report"):
        return cli("verify", path, cwd=self.folder)
