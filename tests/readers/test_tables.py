"""Reading tables of numbers, as spreadsheets and programs save them."""

import io
import shutil

import numpy as np
import pytest

from call.test_locale import CHARACTERS, LOCALE
from support import require

TABLE = [[1.5, -2.25], [3, 4e-5], [0.5, 600]]
CSV = "1.5,-2.25\n3,4e-5\n0.5,600\n"
EUROPEAN = "1,5;-2,25\n3;4,0E-05\n0,5;600\n"

SAME_TABLE = {
    "plain": CSV,
    "no last line end": CSV.strip(),
    "header": "a,b\n" + CSV,
    "quoted header over two lines": '"a, ""x""\n2024",b\n' + CSV,
    "header in Latin-1": "Größe,µ\n".encode("latin-1") + CSV.encode(),
    "titles": "Report; May,\nBy me,\n,\na,b\n" + CSV,
    "title and no header": "Report\n\n" + CSV,
    "comments": "# a;b\n1.5,-2.25 # first; row\n  # more\n3,4e-5\n#x\n0.5,600\n",
    "blank lines": "\n" + CSV.replace("\n", "\n \n"),
    "empty rows and columns": ",,,\n,a,b,\n,1.5,-2.25,\n,3,4e-5,\n,0.5,600,\n,,,\n,,,\n",
    "names of rows": ",a,b\nx,1.5,-2.25\ny,3,4e-5\n3m,0.5,600\n",
    "Excel": ("\ufeffa,b\n" + CSV).replace("\n", "\r\n"),
    "old Mac": CSV.replace("\n", "\r"),
    "DOS": CSV + "\x1a",
    "Unicode text": CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CSV.encode("utf-16-be"),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": "Preis, netto;b\n" + EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas in quotes": '"1,5","-2,25"\n3,"4,0E-05"\n"0,5",600\n',
    "sep line": "sep=;\n" + EUROPEAN,
    "sep line for blanks": "sep= \n" + EUROPEAN.replace(";", " "),
    "quotes": '"1.5","-2.25"\n" 3 ", "4e-5"\n"0.5","600"\n',
    "padding": " 1.5 ,\t-2.25\n3\u00a0, 4e-5\n.5, +600.\n",
    "blanks": "daily return  volume in 2024\n  1.5   -2.25\n  3 \t4e-5 \n  0.5  600\n",
    "Fortran": " 0.15D+01 -0.225D+01\n 3.0 0.4d-4\n 0.5 6.0E+02\n",
    "minus signs": CSV.replace("-", "\u2212"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_each_form_gives_the_same_table(read, form):
    assert read(SAME_TABLE[form]).tolist() == TABLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7", [7]),
        ("1,2,3\n", [1, 2, 3]),
        ("1\n2\n3\n\n\n", [1, 2, 3]),
        ("daily return\n1\n2\n", [1, 2]),
        ("Returns in 2024\n\nx\n1\n2\n", [1, 2]),
        ("x\r\r\n1\r\r\n2\r\r\n", [1, 2]),
        ("Rendite\n0,05\n-1\n2,5\n", [0.05, -1, 2.5]),
        ('"0,05"\n"2,5"\n', [0.05, 2.5]),
        ("sep=;\n1,5\n2,5\n", [1.5, 2.5]),
        ("sep=,\n1,5\n2,5\n", [[1, 5], [2, 5]]),
        ("a,b\n1,5\n2,5\n", [[1, 5], [2, 5]]),
        ("1,5\n2,5.5\n", [[1, 5], [2, 5.5]]),
        ("1,234;2,345\n", [1.234, 2.345]),
        ("1,234\t0,345\n", [1.234, 0.345]),
        ("0,1\n2,0.5\n", [[0, 1], [2, 0.5]]),
        ("0.0,1\n2.5,0.5\n", [[0, 1], [2.5, 0.5]]),
        ("a,b\n0,1\n2.5,0.5\n", [[0, 1], [2.5, 0.5]]),
        ("TRUE,false,-inf\n", [1, 0, -np.inf]),
    ],
)
def test_single_rows_and_columns(read, text, expected):
    assert read(text).tolist() == expected


@pytest.mark.parametrize("form", ["%.18e", "%.17g", "%.15g", "%.6f", "%.3e", "%.30g"])
def test_numbers_are_rounded_as_by_numpy(read, form):
    random = np.random.default_rng(4)
    numbers = random.normal(size=(4000, 3)) * 10.0 ** random.integers(-30, 30, (4000, 3))
    text = io.StringIO()
    np.savetxt(text, numbers, form, ",", header="a,b,c")
    for dtype in ("f8", "f4"):
        expected = np.loadtxt(io.StringIO(text.getvalue()), dtype, delimiter=",")
        assert read(text.getvalue(), dtype, is_piped=True).tobytes() == expected.tobytes()


def test_the_edges_of_doubles(read):
    words = ["5e-324", "1e-999", "-0", "1.7976931348623157e308", "9007199254740993", "1e23", "NaN"]
    assert read(" ".join(words)).tobytes() == np.array([float(word) for word in words]).tobytes()


def test_integers_are_exact(read):
    text = "9007199254740993 -9223372036854775808 1e3 3.000000000000000000000e+00 -0 120e-1"
    assert read(text, "i8").tolist() == [2**53 + 1, -(2**63), 1000, 3, 0, 12]
    assert read("18446744073709551615.0", "u8").tolist() == [2**64 - 1]
    assert read("1,2\n3,4\n", "i4").tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("cell", "dtype"),
    [
        ("256", "u1"),
        ("-1", "u4"),
        ("1.5", "i4"),
        ("nan", "i4"),
        ("1.00000000000000000000001", "i8"),
        ("18446744073709551616", "u8"),
        ("1e39", "f4"),
        ("1e999", "f8"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(read, cell, dtype):
    refusal = read.refusal(f"a,b\n1,2\n3,{cell}\n", dtype)
    assert refusal.startswith(f"data:3: column 2 has '{cell}', which {dtype[0]}")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "data has no row of numbers"),
        ("a,b\n", "data has no row of numbers"),
        ("1,2,3\n4,5\n6,7,8\n", "data:2: the row has 2 columns, but those above have 3"),
        ("1 2\n4 5 6\n", "data:2: the row has 3 columns, but those above have 2"),
        ("1,2,3\n4,5", "the file seems cut short"),
        ('"1","2"\n"3","4', "data:2: column 2 has '\"4', which is not a number; its quote is not"),
        ("1,2,3\n4,,6\n", "data:2: column 2 is empty"),
        ("1,2,3\n4,5,\n", "data:2: column 3 is empty"),
        ("a,b\n,1\n,2\n", "data:2: column 1 is empty"),
        ("a,b\n1,\n2,\n", "data:2: column 2 is empty"),
        ("1.5,2\n,\n3,4\n", "data:2: column 1 is empty"),
        ("1\n\n3\n", "data:2: column 1 is empty"),
        ("x\n\n2\n3\n", "data:2: column 1 is empty"),
        ("(0.015)\n3\n", "a negative number with a minus sign"),
        ('"a\nb",c\n1,2\n3,x\n', "data:4: column 2 has 'x', which is not a number"),
        ("1\n#N/A\n3\n", "data:2: column 1 has '#N/A', which is not a number; write nan"),
        ("#DIV/0!\n3\n", "data:1: column 1 has '#DIV/0!'"),
        ("NA\n3\n", "data:1: column 1 has 'NA'"),
        ("x\noops\n3\n", "data:2: column 1 has 'oops'"),
        ("x 1 2\n3 4 5\n", "data:1: column 1 has 'x'"),
        ("a,b\nlost,lost\n3,4\n", "data:2: column 1 has 'lost'"),
        ("5%\n6\n", "data:1: column 1 has '5%', which is not a number; save percentages"),
        ("$5\n6\n", "data:1: column 1 has '$5', which is not a number"),
        ("day,x\n2024-01-02,1\n", "data:2: column 1 has '2024-01-02', which is not a number"),
        ('a,b\n1,"1,234.5"\n', "without thousands separators"),
        ("a;b\n1;1 234,5\n", "without thousands separators"),
        ('a,b\n1,"1,234"\n2,999\n', "data:2: column 2 has '1,234', whose last three digits"),
        ("a\tb\n1\t1,234\n", "data:2: column 2 has '1,234', whose last three digits"),
        ("a;b\n1;1.234\n", "data:2: column 2 has '1.234', whose last three digits"),
        ("a;b\n0,5;1.234\n", "but there is a number with a comma on line 2"),
        ("x\n1 000\n2 500\n", "data:2: column 2 has '000', which looks like the rest"),
        ("1,000.5\n2,500.5\n", "data:1: column 2 has '000.5', which looks like the rest"),
        ("1,5\n2,25\n", "data:1: the commas may part two columns, or be the decimal commas"),
        ("a,b\n1,5,2,5\n", "data:2: the row has 4 columns, but the header on line 1 names 2"),
        (",a,b\n0,1.5,2\n1,3,4\n", "data:1: column 1 has no name, so it may only number the rows"),
        ("0,1,2\n0.5,1.0,-2.5\n", "data:1: the row may only number the columns"),
        ("x\n1,234,567\n", "data:2: the row has 3 columns, but the header on line 1 names 1"),
        ("x,note\n1.5,checked\n", "'checked', which is not a number. Remove a column of names"),
        ("1\n\x1b[2J\n", r"has '\x1b[2J'"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_place(read, text, words):
    assert words in read.refusal(text)


def test_the_locale_of_the_program_does_not_matter(read, machine, tmp_path):
    require(shutil.which("localedef"), "needs localedef")
    (tmp_path / "source").write_text(LOCALE)
    (tmp_path / "characters").write_text(CHARACTERS)
    machine.run(
        ["localedef", "-c", "-f", "./characters", "-i", "./source", "./comma"], cwd=tmp_path
    )
    env = {"LOCPATH": tmp_path, "LC_NUMERIC": "comma"}
    assert read("1.5 2.5e-100", env=env).tolist() == [1.5, 2.5e-100]
