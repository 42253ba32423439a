"""The public names show themselves to `help` and to editors, and their examples run."""

import doctest
import inspect
import pydoc
import re
from pathlib import Path

import pytest
import SimpleITK as sitk

import GliomaGraderLib
from GliomaGraderLib import Result, grade
from GliomaGraderLib.core.options import Request
from Testing.helpers import assert_documented, defaults_of, synthetic_cohort

FUNCTIONS = [
    "adc_map", "batch", "cohort_features", "evaluate", "grade", "localise", "predict", "radiomics",
    "regrade", "review_queue", "train",
]  # fmt: skip


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_names_and_describes_each_keyword(name):
    function = getattr(GliomaGraderLib, name)
    assert_documented(function)
    described = re.findall(r"^    (\w+): ", inspect.getdoc(function).split("Returns:")[0], re.M)
    assert described == list(defaults_of(function))


def test_help_lists_the_public_names():
    page = pydoc.render_doc(GliomaGraderLib, renderer=pydoc.plaintext)
    assert [name for name in FUNCTIONS if f"    {name}(" not in page] == []


def test_grade_takes_each_field_of_a_request_with_its_default():
    request = Request()
    assert (vars(request.images) | vars(request.options)).items() <= defaults_of(grade).items()


def test_a_typo_names_the_function_and_the_keyword():
    with pytest.raises(TypeError, match=r"grade\(\) got an unexpected keyword argument 'flare'"):
        grade(flare="flair.nii.gz")


def test_a_status_reads_as_its_word(phantom):
    result = grade(**phantom)
    assert repr([result.status, result.provenance["segmentation"]]) == "['graded', 'drawn']"
    assert Result.from_json(result.to_json()) == result


def test_the_examples_run(phantom_files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    synthetic_cohort(tmp_path / "cohort", [2, 4] * 3)
    (tmp_path / "volumes.csv").write_text("id,whole_ml,enhancing_ml\na,40,15\n")
    public = {name: getattr(GliomaGraderLib, name) for name in [*FUNCTIONS, "InputError", "Result"]}
    for name, value in public.items():
        names = public | {"Path": Path, "SimpleITK": sitk}
        examples = doctest.DocTestParser().get_doctest(value.__doc__, names, name, None, 0)
        outcome = doctest.DocTestRunner().run(examples)
        assert outcome.attempted, name
        assert not outcome.failed, name
