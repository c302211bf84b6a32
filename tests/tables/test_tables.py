from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.errors import UsageError
from cutis.tables import column_key, read_table, write_frame, write_workbook
from cutis.tables.cells import date_readings, number_readings


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "t.csv", ["id", ("x", "y")])

    return read


def column(read, *cells):
    return read("id;x\n" + "".join(f"a;{cell}\n" for cell in cells))


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_saved_table_keeps_its_ids_and_row_numbers(read, separator, encoding):
    text = "My trial\r\n\r\n ID ,X,\r\n007, 1.5,\r\n,,\r\nZoë,2,\r\n".replace(",", separator)
    table = read(text, encoding)
    assert table.text("id").to_dict() == {4: "007", 6: "Zoë"}
    assert table.numbers("x").tolist() == [1.5, 2]
    table.check()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12,5", "1,234"], [12.5, 1.234]),
        (["12.5", "1,234"], [12.5, 1234]),
        (["12,5", "1.234"], [12.5, 1234]),
        (["1.234,5", "1\u00a0234,5"], [1234.5, 1234.5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["31,234", "5,670"], [31.234, 5.67]),
        (["0,123", "\u22121,5e1"], [0.123, -15]),
    ],
)
def test_the_column_decides_the_decimal_mark(read, cells, expected):
    table = column(read, *cells)
    assert table.numbers("x").tolist() == expected
    table.check()


@pytest.mark.parametrize("cells", [["1,234", "5"], ["1.234", "987"], ["inf", "1"], ["#DIV/0!", "1"]])
def test_an_unclear_number_is_named(read, cells):
    table = column(read, *cells)
    table.numbers("x")
    with pytest.raises(UsageError, match=f"row 2: x '{cells[0]}'"):
        table.check()


@given(st.floats(-1e9, 1e9).filter(lambda value: abs(value) > 1e-9))
def test_numbers_survive_either_decimal_mark(value):
    assert number_readings(repr(value))[0] == value
    assert number_readings(repr(value).replace(".", ","))[1] == value


@given(st.dates(datetime(2001, 1, 1).date(), datetime(2068, 1, 1).date()))
def test_dates_survive_their_spellings(date):
    moment = datetime(date.year, date.month, date.day)
    for spelling in ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%d.%m.%Y", "%d/%m/%y"]:
        assert date_readings(date.strftime(spelling))[0] == moment
    for spelling in ["%a %d/%m/%Y", "%A, %d.%m.%y", "00:00 %d/%m/%Y", "%d-%m-%YT00:00", "%a %d %b %Y"]:
        assert date_readings(date.strftime(spelling))[0] == moment
    assert date_readings(date.strftime("%m/%d/%Y 7:30 PM"))[1] == moment.replace(hour=19, minute=30)
    assert date_readings(str((moment - datetime(1899, 12, 30)).days)) == (moment, moment)


def test_one_clear_date_settles_the_column(read):
    assert column(read, "01/02/2024", "01/31/2024").dates("x").dt.month.tolist() == [1, 1]
    assert column(read, "01/02/2024", "31/01/2024").dates("x").dt.month.tolist() == [2, 1]
    assert column(read, "01/02/2024").dates("x", "mdy").dt.month.tolist() == [1]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], "row 3.*day or the month first"),
        (["31/01/2024", "01/31/2024"], "row 3.*does not put the day first"),
        (["Thu 01/02/2024"], "row 2.*day or the month first"),
        (["010224"], "row 2.*not a whole date"),
        (["March 2024"], "row 2.*not a whole date"),
    ],
)
def test_an_unclear_date_is_named(read, cells, message):
    table = column(read, *cells)
    table.dates("x")
    with pytest.raises(UsageError, match=message):
        table.check()


def test_all_problems_come_at_once(read):
    table = read('id,x\na,1,5\nb,two\n"c,3\nd,4\n')
    table.numbers("x")
    with pytest.raises(UsageError, match=r"(?s)3 problems.*row 2: more cells.*row 3: x 'two'.*row 4: a quot"):
        table.check()


@pytest.mark.parametrize(
    ("text", "message"), [("id,z\n1,2\n", "no column named x or y"), ("id,x\n", "no rows"), ("", "named id")]
)
def test_a_file_without_the_table_is_refused(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


def test_windows_paths_find_their_files(read, tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "a.jpg").touch()
    table = column(read, r"photos\a.jpg", r"C:\Users\me\Photos\A.JPG", "photos/a.jpg", "a.jpg")
    assert [path and path.read_bytes() for path in table.paths("x")] == [b"", b"", b"", None]


def test_a_workbook_gives_what_its_cells_show(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in [[], [None, "Id", "X", "Day"], [None, 7, 1.234, datetime(2024, 2, 1)], [None, "b", "2,5"]]:
        sheet.append(row)
    sheet["B3"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["id"])
    assert table.text("id").to_dict() == {3: "007", 4: "b"}
    assert table.numbers("x").tolist() == [1.234, 2.5]
    assert table.dates("day")[3] == datetime(2024, 2, 1)
    table.check()


def test_column_names_lose_case_and_spacing():
    assert {column_key(name) for name in ["Time of Day ", "TIME-OF-DAY", "timeOfDay"]} == {"time_of_day"}
    assert column_key("pH") == "ph"


def test_written_text_never_becomes_a_formula(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "#REF!", "a\x01"], "value": [-1.5, float("nan"), 2]})
    write_workbook(tmp_path / "t.xlsx", {"Sheet": frame})
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (text, "s") for text in ["=name", "=1+1", "#REF!", "a\ufffd"]
    ]
    assert [cell.value for cell in sheet["B"]] == ["value", -1.5, None, 2]
    write_frame(tmp_path / "t.csv", frame)
    assert (tmp_path / "t.csv").read_text("utf-8-sig").splitlines()[:3] == [
        "'=name,value",
        "'=1+1,-1.5",
        "#REF!,",
    ]
