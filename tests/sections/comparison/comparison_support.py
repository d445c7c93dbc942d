"""Two sides written from strings of votes."""

from support import cli, write_csv

VOTES = {"P": {"passed": "true"}, "R": {"passed": "false"}, "e": {"passed": "", "error": "timeout"}}


def rows_of(votes, version, **columns):
    """A case for each string, with a run for each letter. `-` is a row that is not there."""
    return [
        {
            "case_id": f"q{case}",
            "run_id": run,
            "judge": "j",
            "output": f"{version} answer {case}",
            **VOTES[vote],
            **columns,
        }
        for case, runs in enumerate(votes)
        for run, vote in enumerate(runs, 1)
        if vote != "-"
    ]


def scored(scores, version, **columns):
    return [
        {"case_id": f"q{case}", "score": score, "output": f"{version} answer {case}", **columns}
        for case, score in enumerate(scores)
    ]


def rulings_of(before, after, **columns):
    return [
        {"case_id": f"q{case}", "side": side, "label": {"P": "pass", "R": "reject"}[vote]}
        | {"queue": "random", **columns}
        for side, votes in (("before", before), ("after", after))
        for case, vote in enumerate(votes)
        if vote != "-"
    ]


def run(folder, before, after, *flags, labels=None):
    """Compare two lists of rows, or of votes, on the command line."""
    files = []
    for name, side in (("old", before), ("new", after)):
        rows = rows_of(side, name) if isinstance(side[0], str) else side
        files.append(write_csv(folder / f"{name}.csv", rows))
    if labels:
        flags = (*flags, "--labels", write_csv(folder / "rulings.csv", labels))
    return cli("compare", *files, "-o", folder / "report", "--overwrite", *flags, cwd=folder)


def figures(result, evaluator="default"):
    assert result.stdout, result.stderr
    (judge,) = result.json["comparison"]["judges"].values()
    return judge["by_evaluator"][evaluator]


def doubts(result):
    return [doubt["code"] for doubt in result.json["doubts"] if not doubt["accepted"]]


def summary(folder):
    return (folder / "report" / "summary.md").read_text("utf-8")


def is_green(folder):
    return summary(folder).splitlines()[1].startswith("### ✅")
