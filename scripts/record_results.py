"""Raise `RESULTS_VERSION`, and record the demos' figures under it. Run it after changing a result.

`verify` requires a report of the current results version to be reproduced exactly, so a change
of result without a new version would make it reject honest reports.
"""

import json
from pathlib import Path

from evalarc_report import Options, to_dict
from evalarc_report.api.demo import SETS, demo_report
from evalarc_report.version import RESULTS_VERSION

ROOT = Path(__file__).parents[1]


def main() -> None:
    raised = RESULTS_VERSION + 1
    demos = {name: to_dict(demo_report(name, Options(), None)) for name in SETS}
    record = json.dumps({"results_version": raised, "demos": demos}, indent=1)
    (ROOT / "tests" / "fixtures" / "results.json").write_text(record + "\n", "utf-8")
    path = ROOT / "evalarc_report" / "version.py"
    line = "RESULTS_VERSION = {}\n"
    source = path.read_text("utf-8").replace(line.format(RESULTS_VERSION), line.format(raised))
    path.write_text(source, "utf-8")
    print(f"The results version is now {raised}.")


if __name__ == "__main__":
    main()
