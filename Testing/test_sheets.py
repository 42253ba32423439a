import csv
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from GliomaGraderLib import InputError, predict
from GliomaGraderLib.cohort.case_folders import folder_names
from GliomaGraderLib.cohort.entries import read_cohort
from GliomaGraderLib.cohort.own_columns import OwnColumns
from GliomaGraderLib.io import sheet_files
from GliomaGraderLib.io.sheets import csv_text, read_sheet

CLEAN = "id,age,whole_ml,enhancing_ml\n007,66,41.919,15.672\nb,,30,0\n"
NOTED = "id,age,whole_ml,enhancing_ml,note\n007,66,41.919,15.672,{}\nb,,30,0,{}\n"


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
        NOTED.format('"two\nlines, with a comma"', '"big" 2" mass'),
        CLEAN + "Total,66,71.919,15.672\n,Mean:,36,8\nSD,,8,8\n* by the pathologist\n",
        CLEAN.replace("age", "Age at diagnosis"),
        CLEAN.replace("age", "patient_age_at_scan (y)"),
        CLEAN.replace("age", "Diagnosis Age"),
        CLEAN.replace("age", "Age in months at diagnosis").replace("66", "792"),
        CLEAN.replace("age", "Age at first MRI performed"),
        CLEAN.replace("age", "AgeAtPresentationInMonths").replace("66", "792"),
        CLEAN.replace("age", "Age (months)").replace("66", "792"),
        CLEAN.replace("ml\n", "ml\n,months,mL,mL\n").replace("66", "792"),
        CLEAN.replace("ml\n", "ml,Age at death,Age at MRI\n"),
        CLEAN.replace("b,,30,0", "ID,whole_ml,enhancing_ml,Age\nb,30,0,"),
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
        (
            CLEAN.replace("id,", "id,Age at MRI,Age at diagnosis,").replace(",age", ""),
            "two columns",
        ),
        (NOTED.format('"big', "y"), "Line 2 .* quotation mark that is not closed"),
        (NOTED.format('"big', '"y"'), "Line 2 .* quotation mark"),
        (NOTED.format('"big', '2"'), "Line 2 .* quotation mark"),
        (NOTED.format("x", '"y'), "Line 3 .* quotation mark"),
        (CLEAN.replace("id,", "id,AGE,"), "two columns for age"),
    ],
)
def test_a_bad_sheet_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        predicted(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("66", "old"), "line 2 of t.csv, the age 'old' is not a number"),
        (CLEAN.replace("66", "660"), "impossible"),
        (CLEAN.replace("007", ""), "no id in line 2"),
        (CLEAN.replace("15.672", "150"), "between 0 and whole_ml"),
        (CLEAN.replace(".", ","), "more cells than the header"),
        (NOTED.format("", "").replace("41.919,15.672", "41,9,15") + "c,,30,0,", "more cells"),
    ],
)
def test_a_bad_cell_fails_its_row_alone(tmp_path, text, cause):
    bad, good, *_ = predicted(tmp_path, text)
    assert (bad["status"], bad["grade"], cause in bad["reason"]) == ("failed", None, True)
    assert good == predicted(tmp_path, CLEAN)[1]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8", "utf-8-sig"])
@pytest.mark.parametrize("name", ["Müller", "é", "Søren’s 1°"])  # noqa: RUF001
def test_each_text_that_excel_saves(tmp_path, encoding, name):
    (tmp_path / "t.txt").write_bytes(f"id\tage\tGröße\r\n{name}\t61\tx\r\n".encode(encoding))
    (row,) = read_sheet(tmp_path / "t.txt", ["id", "age"])
    assert row.cells == {"id": name, "age": "61", "grösse": "x"}


def workbook(path, **worksheets):
    book = openpyxl.Workbook()
    for title, rows in worksheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_worksheets_add_rows_and_columns_and_the_others_are_named(tmp_path):
    path = workbook(
        tmp_path / "t.xlsx",
        first=[["id", "sex"], ["a", "F"], ["b", "F"]],
        second=[["Sex", "Case"], ["M", "c"], ["M", "b"]],
        clinical=[["id", "age"], ["a", 9]],
        codes=[["F is female"]],
        hidden=[["id", "sex"], ["z", "F"]],
    )
    sheet = read_sheet(path, ["id", "age", "sex"])
    assert [(row.text("id"), row.number("age")) for row in sheet] == [
        ("a", 9), ("b", None), ("c", None),
    ]  # fmt: skip
    assert [bool(row.problem) for row in sheet] == [False, True, False]
    assert [note.split("'")[1] for note in sheet.notes if "Not read" in note] == ["codes", "hidden"]


def rewritten(source, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(source.with_stem("new"), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet2" in name else old.read(name))
    return source.with_stem("new")


def test_a_stale_dimension_loses_no_row_and_damage_is_refused(tmp_path):
    path = workbook(tmp_path / "t.xlsx", cases=[["id", "age"], *([n, 50] for n in range(5))])
    stale = rewritten(path, lambda xml: xml.replace(b'"A1:B6"', b'"A1:A3"'))
    assert b'"A1:A3"' in stale.read_bytes()
    assert [row.number("age") for row in read_sheet(stale, ["id", "age"])] == [50] * 5
    with pytest.raises(InputError, match="is damaged"):
        read_sheet(rewritten(path, lambda xml: xml[:-60]), ["id"])


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet_files, "MAX_ROWS", 5)
    with pytest.raises(InputError, match="limit of 5 rows"):
        predicted(tmp_path, CLEAN + "c,,30,0\n" * 60)


def cohort(folder, studies, text):
    for name in studies:
        (folder / name).mkdir()
    (folder / "cases.csv").write_text(text)
    return read_cohort(folder)


def test_a_row_finds_its_folder_and_each_loss_is_told(tmp_path):
    text = "ID,Age at diagnosis,Treated (y/n),Site\n7,9,y,A\np02,old,n,A\n8,50,n,B\n"
    listing = cohort(tmp_path, ["007", "P2", "extra"], text)
    child, bad, absent, extra = listing.entries
    assert child.keywords == {"folder": tmp_path / "007", "age": 9, "treated": True}
    assert (bool(bad.problem), absent.has_images, extra.id) == (True, False, "extra")
    assert listing.notes == [
        "Columns used: id, 'Age at diagnosis' as age, 'Treated (y/n)' as treated.",
        "Columns not used: 'Site'.",
        "Rows read from cases.csv: 3.",
        "Matched to a folder apart from zeros or letter case: id 7.",
        "Studies without a row: id extra.",
        "No study was found for id 8.",
    ]


@pytest.mark.parametrize(("studies", "ids"), [(["07", "007"], "7"), (["007"], "7\n07")])
def test_a_folder_that_may_be_anothers_is_not_graded(tmp_path, studies, ids):
    entries = cohort(tmp_path, studies, f"id\n{ids}").entries
    assert {entry.problem for entry in entries} == {"It is not clear which folder its id means."}


def test_where_ids_stand_in_for_folders_no_folder_is_listed_under_its_name(tmp_path):
    text = "id,folder,t1c\nS1,secret one,\nS2,,./secret two/t1c.nii"
    listing = cohort(tmp_path, ["secret one", "secret two", "secret three"], text)
    assert [entry.id for entry in listing.entries] == ["S1", "S2"]
    assert listing.notes[-1] == "Folders that no row names, and that are not used: 1."


def test_own_columns_come_through_unless_they_identify(tmp_path):
    titles = "id,folder,Grade,IDH status,Site,Site,Surname,MRN,Date of birth,Patient,Where,Scan"
    cells = "a,secret one,IV,wt,x,y,S,1,1950,S,from secret one,D:/scans/x"
    listing = cohort(tmp_path, ["secret one"], f"{titles}\n{cells}")
    (row,) = OwnColumns(listing).added_to([{"id": "a"}], listing.entries)
    assert row == {"id": "a", "sheet_grade": "IV", "IDH status": "wt", "Site": "x", "Site (6)": "y"}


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


def test_a_formula_without_a_value_fails_its_row_and_one_with_an_empty_value_does_not(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "age", "whole_ml", "enhancing_ml"])
    for name in "abc":
        book.active.append([name, f"=3*{ord(name)}/50", 30, 5])
    book.save(tmp_path / "new.xlsx")
    worked_out = {
        b'<c r="B3"><f>3*98/50</f><v /></c>': b'<c r="B3" t="str"><f>""</f><v></v></c>',
        b"<f>3*99/50</f><v />": b"<f>3*99/50</f><v>5.94</v>",
    }
    with (
        zipfile.ZipFile(tmp_path / "new.xlsx") as new,
        zipfile.ZipFile(tmp_path / "t.xlsx", "w") as out,
    ):
        for name in new.namelist():
            content = new.read(name).replace(b"<v></v>", b"<v />").replace(b"<v/>", b"<v />")
            for before, after in worked_out.items():
                content = content.replace(before, after)
            out.writestr(name, content)
    rows = predict(tmp_path / "t.xlsx")
    assert [row["status"] for row in rows] == ["failed", "graded", "not_graded"]
    assert "'=3*97/50' is not a number" in rows[0]["reason"]
