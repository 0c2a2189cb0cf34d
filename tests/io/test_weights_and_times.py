import numpy as np
import pytest

from cugraph_sampling.io import FileFormatError


@pytest.fixture
def column(read):
    def read_column(role, values, delimiter="\t", **options):
        rows = [("source", "target", role), *(("a", "b", value) for value in values)]
        graph = read("\n".join(map(delimiter.join, rows)), **options)
        return np.asarray(graph.edata[role])

    return read_column


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["-3", "+4", "9007199254740993"], [-3, 4, 9007199254740993]),
        (["1289241911.72836", "1e-3", ".5"], [1289241911.72836, 0.001, 0.5]),
        (["1.234", "2"], [1.234, 2]),
        (["1,234.5", "1,000"], [1234.5, 1000]),
        (["0,5", "1.234,5", "1\u00a0000"], [0.5, 1234.5, 1000]),
    ],
)
@pytest.mark.parametrize("role", ["weight", "time"])
def test_numbers_keep_their_value(column, role, values, expected):
    assert column(role, values).tolist() == expected


@pytest.mark.parametrize(("value", "delimiter"), [("1,234", "\t"), ("1.234", ";")])
def test_an_ambiguous_decimal_mark_is_asked_for(column, value, delimiter):
    with pytest.raises(FileFormatError, match=rf"line 3: the weight '{value}'.*--decimal"):
        column("weight", ["2", value], delimiter)
    readings = {column("weight", [value], delimiter, decimal=mark)[0] for mark in ".,"}
    assert readings == {1.234, 1234}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2024-01-31", "2024-02-01 10:30:00.25"], ["2024-01-31", "2024-02-01T10:30:00.25"]),
        (["2024-01-31T23:00:00-02:00", "2024-01-31T05:00Z"], ["2024-02-01T01", "2024-01-31T05"]),
        (["2024-01-31 00:00:00.000000001"], ["2024-01-31T00:00:00.000000001"]),
        (["2024/01/02"], ["2024-01-02"]),
        (["01/02/2024", "31/01/2024"], ["2024-02-01", "2024-01-31"]),
        (["1/2/2024 1:05 PM", "1/31/2024 9:00 AM"], ["2024-01-02T13:05", "2024-01-31T09:00"]),
        (["01.02.2024"], ["2024-02-01"]),
        (["1 May 2024", "2 June 2024"], ["2024-05-01", "2024-06-02"]),
    ],
)
def test_dates_become_datetimes(column, values, expected):
    np.testing.assert_array_equal(column("time", values), np.array(expected, "datetime64[ns]"))


def test_an_ambiguous_date_is_asked_about(column):
    with pytest.raises(FileFormatError, match=r"line 3: the time '01/02/2024'.*--date-format"):
        column("time", ["01/01/2024", "01/02/2024"])
    assert column("time", ["01/02/2024"], date_format="%m/%d/%Y") == np.datetime64("2024-01-02")


@pytest.mark.parametrize(
    ("role", "values", "message"),
    [
        ("weight", ["1", "n/a"], "not a number"),
        ("weight", ["1", "NaN"], "not a number"),
        ("weight", ["1", ""], "missing"),
        ("weight", ["0.5", "0,5"], "not a number"),
        ("weight", ["1", "1e999"], "rounded"),
        ("weight", ["0.5", "9007199254740993"], "rounded"),
        ("time", ["1", "99999999999999999999"], "rounded"),
        ("time", ["1", "1700000000.123456789"], "rounded"),
        ("time", ["2024-02-01", "2024-02-30"], "not a date"),
        ("time", ["2024-02-01", "now"], "not a date"),
        ("time", ["31/01/2024", "01/31/2024"], "not a date"),
        ("time", ["2024-02-01 10:00", "2024-02-01 10:00Z"], "zone"),
    ],
)
def test_a_bad_value_is_an_error_with_its_line(column, role, values, message):
    with pytest.raises(FileFormatError, match=f"line 3: the {role} .*{message}"):
        column(role, values)
