import csv
import gzip
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.labels.point_tables import read_point_table
from celltally.formats.labels.points import Point
from celltally.formats.tables.csv_text import csv_lines
from celltally.formats.tables.table_files import content_of

CLEAN = "image,x,y,label\na/1.tif,10.5,20,None\nb.tif,1234.25,7,télophase\n"
POINTS = [("a/1.tif", 10.5, 20, "None"), ("b.tif", 1234.25, 7, "télophase")]


def read_points(path):
    return read_point_table(content_of(path)).points


def read(folder, content):
    (folder / "upload").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_points(folder / "upload")


def plain(points):
    return [(point.image, point.x, point.y, point.label) for point in points]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


SHEET = [["Labels"], [], ["Image", "X", "Y", "Label"], *POINTS]
SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";").replace(".5", ",5").replace("1234.25", "1.234,25"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "quoted commas": CLEAN.replace("10.5", '"10,5"').replace("1234.25", '"1 234,25"'),
    "titles": '"Plate 1; day 2", checked\n# by hand, twice\n,,,\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "typed": CLEAN.replace("image,x,y,label", "Image Name,X (px),Y,STAGE").replace(",", " , "),
    "backslashes": CLEAN.replace("/", "\\"),
    "split accent": CLEAN.replace("é", "e\u0301"),
    "unlabelled rows": CLEAN + "c.tif,n/a,,\nTotal: 2\n",
    "header twice": CLEAN.replace("\nb.tif", "\nimage,x,y,label\nb.tif"),
    "excel on windows": CLEAN.encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "other headings": CLEAN.replace("image,x,y,label", "File,Centre X,pos_y,Class"),
    "gzip": gzip.compress(CLEAN.encode()),
    "workbook": workbook([["read me"]], SHEET),
}


@pytest.mark.parametrize("form", SAVED)
def test_however_it_was_saved(tmp_path, form):
    assert plain(read(tmp_path, SAVED[form])) == POINTS


def test_columns_in_any_order_with_parents_and_lines(tmp_path):
    content = 'Title\nnote,parent,stage,label,y,x,image\n"two\nlines",NA,S,G1,2,1,a\n,,S,G2,4,3,b\n'
    expected = [Point(3, "a", 1, 2, "G1", "NA"), Point(5, "b", 3, 4, "G2", None)]
    assert read(tmp_path, content) == expected


@pytest.mark.parametrize(
    ("rows", "x"),
    [
        ("image;x;y;label\na;1,234;2;S", 1.234),
        ("image;x;y;label\na;1.234;2,5;S", 1234),
        ("image;x;y;label\na;1.234;2.5;S", 1.234),
        ("image,x,y,label\na,1.234,2,S", 1.234),
        ('image,x,y,label\na,"1,234",2.5,S', 1234),
        ("image,x,y,label\na,1.5E+02,2,S", 150),
    ],
)
def test_the_other_values_settle_decimal_or_thousands(tmp_path, rows, x):
    assert read(tmp_path, rows)[0].x == x


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("image,x,label\na,1,S", "no column named y"),
        ("image,x,y,X,label\n", "two columns are named x"),
        (CLEAN + "c.tif,ten,2,S", "Line 4, column x: 'ten' is not a number"),
        (CLEAN + "c.tif,1,nan,S", "Line 4, column y: 'nan' is not a number"),
        (CLEAN + "c.tif,1,1e999,S", "Line 4, column y: '1e999' is not a number"),
        (CLEAN + "c.tif,1,,S", "Line 4, column y: '' is not a number"),
        (CLEAN + ",1,2,S", "Line 4, column image"),
        (CLEAN + "c.tif,1,2," + "S" * 101, "Line 4, column label: .* too long"),
        (CLEAN + "c.tif,1,5,2,5,S", "Line 4 has more values"),
        (CLEAN + "c.tif;1;2;S", "Line 4 has other separators"),
        (CLEAN + 'c.tif,1,2,"S\nd.tif,1,2,S', "Line 4: a quotation mark"),
        ('image,x,y,label\na,"1,234",2,S', "Line 2, column x: '1,234' may be a decimal"),
        ("image;x;y;label\na;1.234;2;S", "Line 2, column x: '1.234' may be a decimal"),
        (CLEAN.encode("utf-16")[:-1], "not text in one encoding"),
        (b"image,x (px),y (mm),label\na,1,2,S", "different units"),
        (SAVED["gzip"][:-9], "damaged"),
        (SAVED["workbook"][:-99], "damaged"),
        (workbook(SHEET, SHEET), "Several sheets"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda text: workbook([[text.decode()]])])
def test_the_size_limit_holds_after_unpacking(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(limits, "TABLE_BYTES", 10_000)
    with pytest.raises(TooLargeError):
        read(tmp_path, pack(b"x" * 10_001))


WORDS = st.text("ab1é=+-@'\",;# ", min_size=1, max_size=8).map(lambda s: " ".join(s.split()))
PLACES = st.integers(0, 10**6).map(lambda hundredths: hundredths / 100)
ROWS = st.lists(st.tuples(WORDS.filter(bool), PLACES, PLACES, WORDS.filter(bool)), max_size=6)


@given(ROWS)
def test_our_exports_import_unchanged(tmp_path_factory, rows):
    content = csv_lines([("image", "x", "y", "label"), *rows])
    assert plain(read(tmp_path_factory.mktemp("export"), content)) == rows


@given(ROWS, st.sampled_from(",;\t"), st.sampled_from(".,"), st.sampled_from(["", "A; b, c\n\n"]))
def test_any_separator_with_any_decimal_mark(tmp_path_factory, rows, separator, mark, title):
    rows = [(f"a{image}", x, y, f"a{label}") for image, x, y, label in rows]
    writer = csv.writer(out := io.StringIO(), delimiter=separator)
    writer.writerow(["image", "x", "y", "label"])
    for image, *place, label in rows:
        writer.writerow([image, *(str(value).replace(".", mark) for value in place), label])
    assert plain(read(tmp_path_factory.mktemp("saved"), title + out.getvalue())) == rows


@pytest.mark.parametrize(
    ("name", "count"), [("translocation-plate", 61), ("granulocytes", 1200), ("red-cells", 5290)]
)
def test_real_labels(real_data, name, count):
    assert len(read_points(real_data / "data" / name / "labels.csv")) == count
