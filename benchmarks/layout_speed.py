"""How long deciding a table's layout takes, by the size of the file.

python -m benchmarks.layout_speed
"""

import json
import tempfile
import time
from pathlib import Path

from evalarc_report.model.options import Options
from evalarc_report.readers.layout import deciding
from evalarc_report.readers.source import Source

SIZES = (1_000, 100_000, 1_000_000)


def row(number: int) -> dict[str, object]:
    """Make a row with none of the documented names: four agents, and three criteria."""
    case, agent = divmod(number, 4)
    marks = {name: (number * 7 + len(name)) % 5 for name in ("tone", "depth", "accuracy")}
    return {
        "Question": f"What is the answer to question {case}?",
        "model": f"agent-{agent}",
        "Bot reply": f"It is what agent {agent} thinks of question {case}.",
        **marks,
    }


def write(path: Path, rows: int) -> None:
    """Write the table as CSV or JSON Lines, by its suffix."""
    with path.open("w") as file:
        if path.suffix == ".csv":
            print(*row(0), sep=",", file=file)
        for each in map(row, range(rows)):
            if path.suffix == ".csv":
                print(*each.values(), sep=",", file=file)
            else:
                print(json.dumps(each), file=file)


def main() -> None:
    """Print the CPU seconds for each size and format."""
    print("| File | Rows | Checking its encoding | Deciding its layout |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("table.csv", "table.jsonl"):
            for rows in SIZES:
                write(path := Path(folder, name), rows)
                source, start = Source(path, name), time.thread_time()
                assert source.encoding
                checked = time.thread_time()
                deciding.finish(deciding.start([source], Options()), comparing=False)
                decided = time.thread_time()
                print(
                    f"| {name} | {rows:,} | {checked - start:.2f} s | {decided - checked:.2f} s |"
                )


if __name__ == "__main__":
    main()
