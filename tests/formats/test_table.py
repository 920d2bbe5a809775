import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from anfis_fpga import AnfisError, limits
from anfis_fpga.formats import table_rows
from anfis_fpga.formats.table import read_table
from anfis_fpga.formats.table_head import read_head

ROWS = [[1.5, 2000], [-3, 4.25]]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def read(text, **options):
        path.write_bytes(text.encode())
        return read_table(path, **options)

    return read


def values(table):
    return table.matrix([i for i in range(len(table.names)) if table.is_numeric(i)])


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,2000\n-3,4.25",
        "a;b\n1,5;2.000\n-3;4,25\n",
        "a;b\n1.5;2'000\n−3;4.25\n",
        "sep=|\na|b\n1.5|2000\n-3|4.25\n",
        '"a" , "b"\n"1.5" , "2,000"\n"-3" , "4.25"\n',
        'a,b\n"1,5",2000\n-3,"4,25"\n',
        "a\tb\n1,5\t2 000\n-3\t4,25\n",
        "a,\tb\n1.5,\t2000\n-3,\t4.25\n",
        "a\t\tb\n1.5\t\t2000\n-3\t\t4.25\n",
        "  a    b\n 1.5   2D3\n  -3  4.25  \n",
        "a b\n1,5 2000,0\n-3,0 4,25\n",
        "Results of the second run\n\na b\n--- ---\n1.5 2000\n-3 4.25\nend of data\n",
        "# a b\n1.5 2000\n% note\n-3 4.25\n",
        "# made today\n# a,b\n1.5,2000\n#7,8\n-3,4.25\n",
        "Trial 7\nOperator,Kim\nDate:,2024-01-01\na,b\n1.5,2000\n\n,\n-3,4.25\n\nSource: lab\n",
        ",,,\n,Title,,\n,a,,b\n,1.5,,2000\n,-3,,4.25\n,,,\n",
        "a,b,\n1.5,2000,\n-3,4.25\n",
        "a,b,\n1.5,2000,checked\n-3,4.25,\n",
        "a,b\n1.5,2000,\n-3,4.25,\n",
        "a,b\n°C,[rpm]\n1.5,2000\n-3,4.25\n",
        "a,b\n-,-\n1.5,2000\n-3,4.25\n",
        ",a,b\n0,1.5,2000\n1,-3,4.25\n",
        ",Unnamed: 0,a,b\n0,4,1.5,2000\n1,9,-3,4.25\n",
        '"a" "b"\n"1" 1.5 2000\n"2" -3 4.25\n',
        "a,b\n1.5,2000\n-3,4.25\nTotal,2004.25\n",
        "a,b,\n1.5,2000,\n-3,4.25,total failure\n",
        "a,b,\n1.5,2000,\n-3,4.25,max\n",
        "a,b,\n1.5,2000,\n-3,4.25,\n-0.75,1002.125,mean\n",
        "a,b\n1.5,2000\n-3,4.25\n\nNotes:\n1) at 20 °C\nOperator,Kim\n",
    ],
)
def test_forms_of_one_table(read, text):
    table = read(text, keep_empty_rows="\n,\n" not in text)
    assert (table.names, table.has_header) == (("a", "b"), True)
    assert table.matrix(["a", "b"]).tolist() == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2000\n-3,4.25\n",
        "1,5;2000\n-3;4,25\n",
        "My data\n1.5,2000\n-3,4.25\n",
        "p,1.5,2000\nq,-3,4.25\n",
    ],
)
def test_no_header(read, text):
    table = read(text)
    assert (table.names[:2], table.has_header, values(table).tolist()) == (
        ("x1", "x2"),
        False,
        ROWS,
    )


@pytest.mark.parametrize(
    "text",
    [
        "id,a,b\n#1,1.5,2000\n# note\n#2,-3,4.25\n",
        "id,a,b\np,1.5,2000\nSubtotal,1.5,2000\nq,-3,4.25\nMean,0,1002\n",
        "id,a,b\np,1.5,2000\nq,-3,4.25\nTotal (all runs),-1.5,2004.25\n",
        "id,a,b\np,1.5,2000\nq,-3,4.25\nStd. dev.,3,1411\nMaximum,1.5,2000\n",
        "id,a,b\nLow,1.5,2000\nMax,-3,4.25\nTotal,-1.5,2004.25\n",
        "id,a,b\nZinc,1.5,2000\nTotal nitrogen,-3,4.25\n",
        "id;a;b\np;1,5;2000\nq;-3;4,25\nMin;-3;4,25\nMax;1,5;2000\n",
        "id,a,b\np,1.5,2000\nq,-3,4.25\n\nMax,9,9\n",
        "id,a,b\nTotal lead,1.5,2000\nTotal zinc,-3,4.25\n",
        "id\ta\tb\nlot 1\t1.5\t2000\nlot 2\t-3\t4.25\n",
        "id,a,b\np;q,1.5,2000\nr;s,-3,4.25\n",
        'id,a,b\n5" pipe,1.5,2000\n"two\nlines, too",-3,4.25\n',
        "Lab report, run two\nid,T,V\np,1.5,2000\nq,-3,4.25\n",
        "Batch:,12,\nid,a,b\np,1.5,2000\nq,-3,4.25\n",
        "a (m) b [l/s]\n1.5 2000\n-3 4.25\n",
        ",0,1\n0,1.5,2000\n1,-3,4.25\n",
    ],
)
def test_labels_beside_the_numbers(read, text):
    table = read(text)
    assert table.has_header and values(table).tolist() == ROWS


def test_interface(read):
    table = read("Roast\n\ntime,Bean Temp (°C),fan\nmm:ss,,%\n0:00,NA,007\n\n0:30,95.5,#N/A\n")
    assert table.units == ("mm:ss", "", "%")
    assert table.text("TIME") == ["0:00", "0:30"] and table.text("fan")[0] == "007"
    assert_array_equal(table.matrix(["bean_temp", "3"]), [[np.nan, 7], [95.5, np.nan]])
    assert [table.line(row) for row in range(len(table))] == [5, 7]
    with pytest.raises(AnfisError, match="no column 'fun'; did you mean 'fan'"):
        table.numbers("fun")


def test_true_and_false_are_numbers_when_asked_for(read):
    table = read("on,b\nTRUE,1\n,2\nfalse,3\n")
    assert_array_equal(table.numbers("on"), [1, np.nan, 0])


def test_padding_costs_no_columns(read):
    rows = table_rows.from_text("t.csv", "a,b" + "," * 16_000 + "\n1,2\n3,4\n")
    assert len(read_head(rows).names) < 100


def test_empty_rows_can_keep_their_place(read):
    assert len(read("a,b\n1,2\n,\n\n3,4\n,\n", keep_empty_rows=True)) == 3
    table = read('a\n1,5\n\n""\n2\n\n', keep_empty_rows=True)
    assert_array_equal(table.numbers("a"), [1.5, np.nan, np.nan, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("a,b\n1,2\n\n3,4x\n5,6\n", "line 4, column 'b': '4x' is not a number"),
        ("a,b\n1,oops\n3,4\n5,6\n", "line 2, column 'b': 'oops'"),
        ("a,b\n1,2\n3,4\n\nx5,6\n", "line 5, column 'a': 'x5'"),
        ("a,b\n1,2\n3,4\n\n<1,<2\n", "line 5, column 'a': '<1'"),
        ("a,b\n1,2\n3,4\nfive,six\n", "line 4, column 'a': 'five'"),
        pytest.param("1," * 20_000, "line 1: more than 16,384 cells", id="one long line"),
        ("1x,2\n3,4\n5,6\n", "line 1, column 'x1': '1x'"),
        ('n,b\n"p\nq",1\nr,1e999\n', "line 4, column 'b': '1e999' is not finite"),
        ("a,b\n1,5%\n2,6%\n", "'5%' is not a number"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3: 2 cells in a table of 3"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2: 4 cells in a table of 2"),
        ("a,b\n1,2\n,,3\n4,5\n", "line 3: 3 cells"),
        ('a,n\n1,p\n2,"q\n3,r\n', "line 3: a quoted cell"),
        ("a;b\n1.234;5\n2.500;6\n", "line 2, column 'a': '1.234' could be 1234 or 1.234"),
        ('a,b\n"1,234",5\n17,6\n', "'1,234' could be 1234 or 1.234"),
        ("a\n1,000\n2,000\n", "'1,000' could be 1000 or 1.000"),
        ("a;b\n1,5;1\n2.5;1\n3,5;1\n", "line 3.*another decimal mark"),
        ("a,b\n1,2\n3,4\n5,6\n7,8\n2,1\n18,21\n", "line 7: this row holds the sums"),
    ],
)
def test_faults_name_their_place(read, text, message):
    with pytest.raises(AnfisError, match=f"t.csv.*{message}"):
        values(read(text))


def test_row_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_ROWS", 3)
    assert len(read("a,b\n" + "1,2\n" * 3)) == 3
    with pytest.raises(AnfisError, match="limit of 3 rows"):
        read("a,b\n" + "1,2\n" * 4)


@given(
    st.lists(
        st.tuples(*[st.floats(allow_infinity=False, allow_nan=False)] * 2), min_size=1, max_size=5
    ),
    st.sampled_from([",.", ";,", "\t,", "\t.", " ."]),
)
def test_floats_read_back_exactly(read, rows, marks):
    lines = [marks[0].join(f"{v:.17e}".replace(".", marks[1]) for v in row) for row in rows]
    assert_array_equal(values(read("\n".join([f"a{marks[0]}b", *lines]))), rows)


ODD_ROWS = [
    "1,2",
    " 3 , 4",
    '"5","6"',
    "",
    ",",
    "#x,y",
    "7",
    "7,8,9",
    '"p,q"',
    '"r\ns",1',
    '1,"',
    "1,2,",
]


@given(st.lists(st.sampled_from(ODD_ROWS), max_size=6), st.sampled_from(", \t"), st.integers(1, 20))
def test_blocks_read_as_the_whole_does(read, rows, separator, block):
    def outcome():
        try:
            table = read("\n".join(["a,b", *["1,2"] * 20, *rows, ""]).replace(",", separator))
        except AnfisError as error:
            return str(error)
        return table.text("a"), table.text("b"), table.lines.to_list()

    whole = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table_rows, "_HEAD_CHARS", 80)
        patch.setattr(table_rows, "_BLOCK_CHARS", block)
        assert outcome() == whole


@given(st.lists(st.sampled_from([*'\n\n\n,,;\t "#-.', "1", "2.5", "a", "kg", "NA", "Total"])))
def test_any_text_gives_a_table_or_one_error(read, pieces):
    with contextlib.suppress(AnfisError):
        table = read("".join(pieces))
        assert {len(table.text(i)) for i in range(len(table.names))} == {len(table)}
        values(table)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("auto-mpg.csv", (398, 7)), ("ccpp.csv", (9568, 5)), ("mackey-glass-jang.trn", (500, 5))],
)
def test_public_tables(corpus, name, shape):
    assert values(read_table(corpus / "tables" / name)).shape == shape
