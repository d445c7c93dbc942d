"""Write the benchmarks' seeded inputs: `python -m benchmarks.generate [NAME ...]`."""

import argparse
import hashlib
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import tables
from benchmarks.traces import Shape, write_traces

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"
DATA = WORK / "data"
SEED = 1

DATASETS: dict[str, Callable[[Path], None]] = {
    "trace-evaluators": lambda to: write_traces(to, Shape(evaluators=32, spans=1, runs=6), SEED),
    "trace-spans": lambda to: write_traces(to, Shape(evaluators=1, spans=60, runs=4), SEED),
    "hundred-thousand": lambda to: tables.write_repeats(to, 100_000, SEED),
    "million": lambda to: tables.write_repeats(to, 1_000_000, SEED),
    "sliced": lambda to: tables.write_sliced(to, 200_000, SEED),
    "calibration": lambda to: tables.write_calibration(to, SEED),
    "many-judges": lambda to: tables.write_ruled(to, 100, 1, 40, SEED),
    "many-evaluators": lambda to: tables.write_ruled(to, 1, 100, 50, SEED),
    "many-labels": lambda to: tables.write_labels(to, 2_500, SEED),
    "twice-the-labels": lambda to: tables.write_labels(to, 5_000, SEED),
    "ten-million": lambda to: tables.write_bare_repeats(to, 10_000_000, SEED),
}


def generate(name: str) -> Path:
    """The dataset's folder, written afresh unless this same generator already completed it."""
    folder, stamp = DATA / name, DATA / f"{name}.stamp"
    digest = _generator_digest()
    if folder.is_dir() and stamp.is_file() and stamp.read_text() == digest:
        return folder
    print(f"Generating {name}", file=sys.stderr)
    stamp.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    DATASETS[name](folder)
    stamp.write_text(digest)
    return folder


def _generator_digest() -> str:
    modules = ("generate", "scores", "tables", "texts", "traces")
    return hashlib.sha256(b"".join((HERE / f"{m}.py").read_bytes() for m in modules)).hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the benchmarks' seeded inputs.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(DATASETS)}")
    names = parser.parse_args().names or list(DATASETS)
    if unknown := [name for name in names if name not in DATASETS]:
        parser.error(f"no dataset is called {unknown[0]}; choose from {', '.join(DATASETS)}")
    for name in names:
        print(generate(name))


if __name__ == "__main__":
    main()
