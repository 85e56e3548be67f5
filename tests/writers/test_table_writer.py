"""Values on their way out, read back by csv, openpyxl and pandas."""

import csv
import datetime
import io
import os
import signal
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import natmal
from natmal.readers.chunks import chunks_of
from natmal.readers.tables.cells import ErrorCell, formatted, without_formula_guards
from natmal.writers.delimited_output import delimited
from natmal.writers.table_writer import table_writer, write_table

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, and a limit on the size of files")


def rows_in(content, delimiter):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), delimiter=delimiter))


def copy(inputs, output):
    with table_writer(output) as writer:
        for chunk in chunks_of(natmal.TextSource(inputs, "text")):
            writer.write(chunk, {"length": [*map(len, chunk.inputs)]})


@given(st.lists(st.text("=+-@;,\t\r\n\"' 1가"), min_size=1, max_size=4))
def test_a_pipe_gets_every_text_as_it_is(texts):
    write_table(stream := io.BytesIO(), {"text": texts})
    assert rows_in(stream.getvalue(), "\t")[1:] == [[text] for text in texts]


def test_only_what_ends_in_a_file_is_guarded(tmp_path):
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe, (tmp_path / "redirected").open("wb") as file:  # noqa: PTH123
        for target in (pipe, file):
            write_table(target, {"phone": ["+82-10-1234-5678"]})
    with open(reading, "rb") as pipe:  # noqa: PTH123
        assert pipe.read() == b"phone\n+82-10-1234-5678\n"
    assert (tmp_path / "redirected").read_bytes() == b"phone\n'+82-10-1234-5678\n"


def test_harmless_cells_go_into_csv_unchanged(tmp_path):
    texts = ["첫 줄\r\n둘째 줄", "a\rb", "a\nb", "-1.5", "좋다; 또 산다", "장점\n- 배송(빠름)\n@민수", "1+1=2"]
    write_table(tmp_path / "out.csv", {"text": texts})
    assert [row[0] for row in rows_in((tmp_path / "out.csv").read_bytes(), ",")[1:]] == texts


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_expects(tmp_path, name):
    formulas = ["=1+1", "＝1+1", "＋A1", "－A1", "＠SUM(A1)", "@SUM(A1)", "-2+cmd|x!A0"]
    texts = [start + each for each in formulas for start in ("", " ", "\t", "x;", 'x";', 'x;"', "x\t")]
    texts += ["\r=1+1", "x\n=1+1", "x\n- 2+cmd|x!A0", "x\r\n@SUM(A1)"]
    write_table(tmp_path / name, {"id": [1] * len(texts), "text": texts, "x;=1": texts})
    for delimiter in (";", "\t", ","):
        cells = [cell for row in rows_in((tmp_path / name).read_bytes(), delimiter) for cell in row]
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@＝＋－＠"))]


def test_a_workbook_keeps_formats_errors_and_durations(tmp_path):
    duration = datetime.timedelta(hours=30)
    cells = [formatted(6236, "00000"), formatted(0.25, 9), duration, ErrorCell("#N/A"), "#N/A"]
    write_table(tmp_path / "out.xlsx", {"value": cells})
    _, *column = openpyxl.load_workbook(tmp_path / "out.xlsx", data_only=True).active["A"]
    assert [cell.value for cell in column] == [6236, 0.25, duration, "#N/A", "#N/A"]
    assert [cell.number_format for cell in column[:2]] == ["00000", "0%"]
    assert [cell.data_type for cell in column[3:]] == ["e", "s"]


def test_formatted_numbers_are_numbers_in_parquet(tmp_path):
    write_table(tmp_path / "out.parquet", {"share": [formatted(0.25, "0%"), formatted(1, "0%"), 2]})
    assert pd.read_parquet(tmp_path / "out.parquet").share.tolist() == [0.25, 1, 2]


def test_excel_s_limit_on_a_cell_counts_utf16_units(tmp_path):
    write_table(tmp_path / "fits.xlsx", {"text": ["😀" * 16_383 + "가"]})
    with pytest.raises(natmal.NatmalError, match="Row 1 .* 32,767"):
        write_table(tmp_path / "long.xlsx", {"text": ["😀" * 16_384]})
    assert [path.name for path in tmp_path.iterdir()] == ["fits.xlsx"]


def test_more_sheets_follow_the_rows(tmp_path):
    with table_writer(tmp_path / "out.xlsx", more_sheets=lambda book: book.add_worksheet("요약")):
        pass
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").sheetnames == ["Sheet1", "요약"]


@pytest.mark.parametrize(
    "index", [pd.RangeIndex(100, 106, 2), pd.Index([7, 3, 5]), pd.Index(["a", "b", "c"], name="key")], ids=str
)
def test_pandas_gets_its_frame_back_from_parquet(tmp_path, index):
    columns = {"text": ["하나", "둘", "셋"], "count": pd.array([2**60 + 1, None, 3], "Int64")}
    frame = pd.DataFrame(columns, index)
    frame.to_parquet(tmp_path / "in.parquet")
    copy(tmp_path / "in.parquet", tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame.assign(length=[2, 1, 1]))

    frame.to_parquet(tmp_path / "more.parquet")
    copy([tmp_path / "in.parquet", tmp_path / "more.parquet"], tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["count"].tolist() == frame["count"].tolist() * 2


@posix_only
def test_a_killed_workbook_leaves_nothing_in_the_temporary_folder(tmp_path):
    program = """if True:
        import os, signal
        from natmal.writers.table_writer import table_writer
        with table_writer("out.xlsx", more_sheets=lambda book: os.kill(os.getpid(), signal.SIGKILL)):
            pass"""
    (temporary := tmp_path / "temporary").mkdir()
    killed = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=os.environ | {"TMPDIR": str(temporary)})
    assert killed.returncode == -signal.SIGKILL and not any(temporary.iterdir())
    write_table(tmp_path / "out.xlsx", {"text": ["다시"]})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.xlsx", "temporary"]


@posix_only
def test_a_full_disk_under_a_workbook_is_one_error(python, tmp_path):
    program = """if True:
        import gc, resource
        import xlsxwriter
        from natmal.writers.table_writer import write_table
        for room in (60_000, 20_000, 5_000, 100):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
            for rows in (1, 300, 3000):
                try:
                    write_table("out.xlsx", {"text": [f"글 {row}" for row in range(rows)]})
                except OSError as error:
                    print(error.strerror)
                gc.collect()"""
    run = python("-c", program)
    assert set(run.stdout.splitlines()) == {"File too large"} and not run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["out.xlsx"]


def test_labels_that_were_guarded_are_read_back_as_they_were(tmp_path):
    labels = ["+", "-", "@spam", "'quoted'"]
    write_table(tmp_path / "a.csv", {"text": ["좋다", "싫다", "광고다", "글이다"], "label": labels})
    assert natmal.TextSource(tmp_path / "a.csv").labelled().labels == labels


@given(st.text('=+-@＠;\t\n" a1|('))
def test_guards_can_be_taken_out_again(text):
    (row,) = rows_in(delimited([[text], ["end"]], ",", for_spreadsheets=True), ",")
    assert without_formula_guards(row[0]) == text
