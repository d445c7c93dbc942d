"""The command line, with readers that put a chosen number of questions before they read."""

import sys
from contextlib import contextmanager
from unittest import mock

from evalarc_report.api import judging, starting
from evalarc_report.cli import main
from evalarc_report.errors import Choice, InputError
from evalarc_report.readers import formats

BOTH = ("--column", "label=first try", "--column", "label=second")
VERDICT = [
    Choice("The first", BOTH[:2]),
    Choice("The second", BOTH[2:]),
    Choice("Both", (*BOTH, "--pass-at-most", "0", "--merge-evaluators")),
]
QUESTIONS = {"label": VERDICT} | {
    field: [Choice("None", ("--column", f"{field}="))] for field in ("judge", "run_id", "probe")
}


def asking_first(function, position, questions):
    """Wrap a reader whose context is the argument at `position`."""

    def read(*arguments):
        for field, choices in questions.items():
            if field not in arguments[position].options.columns:
                raise InputError("t.csv", "two columns fit", f"Which is the {field}?", choices)
        return function(*arguments)

    return read


@contextmanager
def questioned(count):
    detect = asking_first(formats.detect, 1, dict(list(QUESTIONS.items())[:count]))
    of_input = {"input": [Choice("The second", ("--column", "input=second"))]}
    read_cases = asking_first(judging.read_cases, 2, of_input)
    with (
        mock.patch.object(formats, "detect", detect),
        mock.patch.object(judging, "read_cases", read_cases),
        mock.patch.object(starting, "read_cases", read_cases),
    ):
        yield


if __name__ == "__main__":
    with questioned(int(sys.argv[1])):
        main(sys.argv[2:])
