"""Write `demo_data/spreadsheet.csv`: part of the support demo, as a person might keep it.

The README reads it with no flags. Run `make_demo_data.py` first.
"""

import csv
from pathlib import Path

DEMO = Path(__file__).resolve().parent.parent / "demo_data"
EVALUATOR = "policy-accuracy"


def rows_of(name: str) -> list[dict[str, str]]:
    """Return the rows of a support file that are about the one evaluator."""
    with (DEMO / "support" / name).open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if row["evaluator"] == EVALUATOR]


def main() -> None:
    mine = {row["case_id"]: row["label"] for row in rows_of("rulings.csv")}
    with (DEMO / "spreadsheet.csv").open("w", encoding="utf-8", newline="") as file:
        sheet = csv.writer(file, lineterminator="\n")
        sheet.writerow(["Question", "Answer", "Judge verdict", "My verdict", "Provenance"])
        for row in rows_of("judge-v2.csv"):
            if row["run_id"] != "run-1":
                continue
            verdict = ""
            if row["score"]:
                verdict = "pass" if float(row["score"]) >= float(row["threshold"]) else "fail"
            ruling = mine.get(row["case_id"], "").replace("reject", "fail")
            sheet.writerow([row["input"], row["output"], verdict, ruling, row["provenance"]])


if __name__ == "__main__":
    main()
