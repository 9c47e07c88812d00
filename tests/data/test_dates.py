from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smm4h import UserError
from smm4h.data.dates import choose_reading, read_time, start_of


@pytest.mark.parametrize(
    "cell",
    [
        "2021-03-14T23:30:00.000Z",
        "2021-03-15 01:30:00+02:00",
        "2021-03-14 23:30:00 UTC",
        "Sun Mar 14 23:30:00 +0000 2021",
        "Sun, 14 Mar 2021 18:00:00 -0530",
        "1615764600",
        "1615764600.0",
        "1615764600000",
        "1615764600000000",
        "44269.979166667",
        "2021/03/14 23:30",
        "3/14/2021 11:30 PM",
        "14.03.2021 23:30",
        "14/03/21 23:30",
        "March 14, 2021 at 11:30 p.m.",
        "14-Mar-21 23:30",
    ],
)
def test_times_read_as_platforms_and_spreadsheets_write_them(cell):
    readings = read_time(cell)
    assert readings[choose_reading([readings], None, "")].replace(microsecond=0) == datetime(2021, 3, 14, 23, 30)


@given(st.text() | st.from_regex(r"[\d:/. T+-]{1,25}", fullmatch=True))
def test_any_cell_reads_as_a_time_or_as_none(cell):
    assert all(each is None or isinstance(each, datetime) for each in read_time(cell))


@pytest.mark.parametrize("cell", ["", "7", "2021", "1298765432109876543x", "soon", "31/31/2021", "12:30"])
def test_what_is_no_date_is_none(cell):
    assert read_time(cell) == (None, None)


def test_one_day_past_the_twelfth_settles_a_whole_column():
    unclear = [read_time("03/04/2021")]
    assert [choose_reading([*unclear, read_time(x)], None, "") for x in ("13/04/2021", "04/13/2021")] == [0, 1]
    assert choose_reading(unclear, "month-first", "") == 1
    for times in unclear, map(read_time, ["13/04/2021", "04/13/2021"]):
        with pytest.raises(UserError, match="dates=day-first"):
            choose_reading(times, None, "")


def test_a_week_starts_on_monday():
    starts = [start_of(period, datetime(2021, 1, 3, 23)) for period in ("day", "week", "month")]
    assert starts == [date(2021, 1, 3), date(2020, 12, 28), date(2021, 1, 1)]
