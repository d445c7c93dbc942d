"""Run the benchmarks and print their table as Markdown: `python -m benchmarks.run`.

Exits with 0 if every bar is met, 1 if one is missed and 2 if a benchmark could not be measured.
"""

import argparse
import compileall
import os
import platform
import shutil
import sys
from pathlib import Path

import evalarc_report
from benchmarks.figures import HEADER, lines
from benchmarks.processes import PEER, BenchmarkError
from benchmarks.suite import BENCHMARKS, Settings


def _program(text: str) -> Path:
    found = shutil.which(text)
    if found is None:
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return Path(found).absolute()


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Run the benchmarks and print their table.")
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        choices=BENCHMARKS,
        metavar="NAME",
        help=f"run only these, of {', '.join(BENCHMARKS)}",
    )
    parser.add_argument("--repeats", type=int, default=5, help="repeats for each median")
    parser.add_argument("--peer", type=_program, metavar="PATH", help=f"the program of {PEER}")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be 1 or more")
    return arguments


def main() -> int:
    arguments = _arguments()
    settings = Settings(arguments.repeats, arguments.peer)
    # pip compiles the peer as it installs it. A checkout may not be allowed to compile itself.
    compileall.compile_dir(Path(evalarc_report.__file__).parent, quiet=1)
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}, median of {settings.repeats}.\n")
    print(HEADER, flush=True)
    status = 0
    for name in dict.fromkeys(arguments.only or BENCHMARKS):
        work, benchmark = BENCHMARKS[name]
        try:
            figures = benchmark(settings)
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
            print(f"| {work} | | could not be measured | | **no** |", flush=True)
            status = 2
            continue
        print(lines(work, figures), flush=True)
        if not all(figure.met for figure in figures):
            status = max(status, 1)
    return status


if __name__ == "__main__":
    sys.exit(main())
