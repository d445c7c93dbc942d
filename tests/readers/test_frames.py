"""pandas and polars frames as inputs."""

import json

import numpy
import pandas
import polars
import pytest

from evalarc_report.errors import InputError
from evalarc_report.readers.memory import source_of_frame, source_of_rows


def rows(frame):
    return [json.loads(line) for line in source_of_frame(frame, "t").content.splitlines()]


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float32", "Float64", "float32[pyarrow]"])
def test_a_pandas_score_is_the_number_that_was_typed_or_nothing(dtype):
    frame = pandas.DataFrame({"case_id": ["a", "b"], "score": pandas.array([0.7, None], dtype)})
    assert rows(frame) == [{"case_id": "a", "score": 0.7}, {"case_id": "b", "score": None}]


def test_every_kind_of_missing_value_is_null():
    frame = pandas.DataFrame(
        {
            "passed": pandas.array([True, None], "boolean"),
            "run": pandas.array([1, None], "Int64"),
            "label": pandas.Categorical(["good", None]),
            "error": pandas.array(["x", None], "string"),
            "at": pandas.to_datetime(["2020-01-02", None]),
        }
    )
    first, second = rows(frame)
    assert (first["passed"], first["run"], first["label"]) == (True, 1, "good")
    assert set(second.values()) == {None}


@pytest.mark.parametrize("lazy", [False, True])
def test_a_polars_frame(lazy):
    frame = polars.DataFrame(
        {
            "case_id": ["a", "b"],
            "score": polars.Series([0.7, float("nan")], dtype=polars.Float32),
            "samples": polars.Series([[0.1, None], None], dtype=polars.List(polars.Float32)),
            "meta": [{"lang": "de"}, None],
        }
    )
    assert rows(frame.lazy() if lazy else frame) == [
        {"case_id": "a", "score": 0.7, "samples": [0.1, None], "meta": {"lang": "de"}},
        {"case_id": "b", "score": None, "samples": None, "meta": None},
    ]


def test_an_index_is_kept_where_it_means_something():
    frame = pandas.DataFrame({"id": ["a"], "run": [2], "score": [1]}, index=[7])
    expected = [{"id": "a", "run": 2, "score": 1}]
    assert rows(frame) == rows(frame.set_index(["id", "run"])) == expected
    assert rows(frame.set_index("id", drop=False)) == expected
    assert rows(pandas.DataFrame({"score": [1]}, index=["a"])) == [{"case_id": "a", "score": 1}]
    assert rows(pandas.DataFrame({"score": [1]}, index=[3])) == [{"score": 1}]


def test_the_columns_of_a_pivoted_frame_are_paths():
    frame = pandas.DataFrame({"id": ["a", "a"], "run": [1, 2], "score": [1, 0]})
    pivoted = frame.pivot(index="id", columns="run")
    assert rows(pivoted) == [{"id": "a", "score.1": 1, "score.2": 0}]


def test_numpy_values_in_plain_rows():
    row = {"a": numpy.bool_(True), "b": numpy.array([0.7, numpy.nan], "float32"), "c": pandas.NA}
    assert json.loads(source_of_rows([row], "t").content) == {
        "a": True,
        "b": [0.7, None],
        "c": None,
    }


@pytest.mark.parametrize(
    ("frame", "found"),
    [
        (pandas.DataFrame([[1, 0]], columns=["score", "score"]), "two columns 'score'"),
        (pandas.DataFrame({"score": []}), "no rows"),
        (object(), "found a object"),
    ],
)
def test_what_is_no_table_is_refused(frame, found):
    with pytest.raises(InputError, match=found):
        source_of_frame(frame, "t")
