import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dossel import tables
from dossel.errors import InputError, LimitError
from dossel.frame_names import FrameNames
from dossel.tables import Row, read_table, read_text, read_times, table_text

cells = st.text("=+-@'\",;\t\n aã1", min_size=1).filter(lambda text: text == text.strip())


@given(st.lists(cells, min_size=1, max_size=5))
def test_no_cell_runs_as_a_formula_and_each_reads_back(tmp_path_factory, texts):
    written = table_text(["name", "number"], [(text, -3.5) for text in texts])
    for name, number in list(csv.reader(io.StringIO(written)))[1:]:
        assert name[0] not in "=+-@\t"
        assert number == "-3.5"
    (path := tmp_path_factory.getbasetemp() / "table.csv").write_bytes(written.encode())
    assert [row["name"] for row in read_table(path, {"name": ["name"]}, ["name"])] == texts


@pytest.mark.parametrize(
    ("texts", "times"),
    [
        (["2024-06-05 10:00", ""], ["2024-06-05T10:00:00", None]),
        (["2024:06:05 10:00:00"], ["2024-06-05T10:00:00"]),
        (["2024-06-05T10:00:00Z"], ["2024-06-05T10:00:00+00:00"]),
        (["05/06/2024 10:00", "13/06/2024"], ["2024-06-05T10:00:00", "2024-06-13T00:00:00"]),
        (["6/5/2024 1:00 PM", "6/13/2024"], ["2024-06-05T13:00:00", "2024-06-13T00:00:00"]),
        (["5 Jun 2024 10:00"], ["2024-06-05T10:00:00"]),
    ],
)
def test_times_are_read_in_any_spelling(texts, times):
    assert read_times([Row(Path("a"), 2, {"time": text}) for text in texts], "time") == times


@pytest.mark.parametrize(
    ("text", "cause"),
    [("05/06/2024", "day or the month"), ("10:00", "not a date"), ("45448.4", "not a date")],
)
def test_a_time_is_never_guessed(text, cause, caplog):
    assert read_times([Row(Path("a"), 2, {"time": text})], "time") == [None]
    assert "line 2" in caplog.text
    assert cause in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "needs a header row with the columns name"),
        (b"PK\x03\x04", "Save it as CSV"),
        (b"name,name\na,b", "two columns are named name"),
        (b'name,note\na,"open\nb,\n', "not well-formed"),
    ],
    ids=range(4),
)
def test_what_is_not_the_table_says_why(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "a.csv", {"name": ["name"]}, ["name"])


def test_text_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(tables.MAX_TEXT_BYTES + 1)
    with pytest.raises(LimitError):
        read_text(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("day1\\A.JPG", ["day1/a.jpg"]),
        ("E:\\card\\day2\\a.jpg", ["day2/a.jpg"]),
        ("a.jpg", ["day1/a.jpg", "day2/a.jpg"]),
        ("day3/a.jpg", []),
        ("./ac\u0327a\u0303o", ["day1/ação.jpg"]),
        ("B.jpg", ["B.jpg"]),
        ("", []),
    ],
)
def test_typed_names_find_their_frames(typed, found):
    names = ["day1/a.jpg", "day2/a.jpg", "day1/ação.jpg", "b.jpg", "B.jpg"]
    assert FrameNames(names).find(typed) == found


def test_only_a_table_for_excel_has_the_byte_order_mark():
    table = ["place"], [["5°48' Apuí"]]
    assert table_text(*table, excel=True).encode() == table_text(*table).encode("utf-8-sig")
