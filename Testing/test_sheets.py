import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from GliomaGraderLib import InputError, predict
from GliomaGraderLib.cohort.batch import folder_names
from GliomaGraderLib.io.sheets import csv_text, read_sheet

CLEAN = "id,age,whole_ml,enhancing_ml\n007,66,41.919,15.672\nb,,30,0\n"


def predicted(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8", newline="")
    return predict(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "Glioma cohort, 2026\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        CLEAN.replace("66", "066Y").replace("919", "919 mL"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(
            "id,age,whole_ml,enhancing_ml", "Patient ID, Age (years), Whole (mL), ENHANCING_ML"
        ).replace(",,", ",N/A,"),
    ],
)
def test_a_sheet_as_people_save_it(tmp_path, text):
    assert predicted(tmp_path, text) == predicted(tmp_path, CLEAN)


def test_a_workbook_keeps_its_ids_as_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (
        ["Cohort"],
        ["ID", "Age", "whole_ml", "enhancing_ml"],
        [7, 66, 41.919, 15.672],
        ["b", None, 30, 0],
    ):
        sheet.append(row)
    sheet["A3"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert predict(tmp_path / "t.xlsx") == predicted(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("id,age,whole_ml\na,5,5", "no enhancing_ml column"),
        (CLEAN.replace("66", "old"), "line 2 of t.csv, the age 'old' is not a number"),
        (CLEAN.replace("66", "660"), "line 2.*impossible"),
        (CLEAN.replace("15.672", "150"), "between 0 and whole_ml"),
        (CLEAN.replace(".", ","), "more cells than the header"),
        (CLEAN.replace("id,", "id,AGE,"), "two columns for age"),
    ],
)
def test_a_bad_sheet_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        predicted(tmp_path, text)


@pytest.mark.parametrize("row", ["a,8,40,10", "a,50,40,", "a,50,41919,15672", "a,50,0,0"])
def test_a_row_without_evidence_gets_no_grade(tmp_path, row):
    found = predicted(tmp_path, f"{CLEAN}{row}\n")[-1]
    assert (found["grade"], found["status"]) == (None, "not_graded")


@given(
    st.sampled_from(",;\t|"),
    st.lists(st.text("ab ,;\"'é患0", min_size=1).map(str.strip).filter(bool), min_size=1),
)
def test_any_text_survives_any_separator(tmp_path_factory, separator, ids):
    with (path := tmp_path_factory.mktemp("s") / "s.csv").open(
        "w", encoding="utf-8", newline=""
    ) as stream:
        csv.writer(stream, delimiter=separator).writerows(
            [["id", "age"], *([name, 5] for name in ids)]
        )
    assert [row.cells["id"] for row in read_sheet(path, ["id", "age"])] == ids


def test_cells_cannot_become_formulas():
    cells = list(
        csv.reader(csv_text([{"a": "=1+1", "b": " @x", "c": -1.5, "d": "-x"}]).splitlines())
    )[1]
    assert cells == ["'=1+1", "' @x", "-1.5", "'-x"]


@given(
    st.sets(
        st.text("aA./\\:~ ", min_size=1, max_size=4) | st.sampled_from(["..", "CON", "results.csv"])
    )
)
def test_ids_neither_escape_nor_collide(ids):
    names = folder_names(list(ids)).values()
    assert len({name.casefold() for name in names}) == len(ids)
    assert not any(
        set(name) & set("/\\:") or name.strip(". ") != name or name in ("CON", "results.csv")
        for name in names
    )
