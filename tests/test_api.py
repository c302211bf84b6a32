"""The public names: each is documented, and those of earlier manuals keep working."""

import inspect
import pkgutil
import runpy
import subprocess
import sys
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

import pytest

import cutis

REFERENCE = runpy.run_path(str(Path(__file__).parents[1] / "docs/reference.py"))
DOCUMENTED = [name for name in cutis.__all__ if name not in REFERENCE["VALUES"]]
# Every import line and dotted name in the manual of release 0.2.0.
PROMISED = {
    "cutis.analysis.advice": "advise",
    "cutis.analysis.options": "Options",
    "cutis.cohort.fit": "fit_cohort score_people",
    "cutis.cohort.sources": "read_people",
    "cutis.photo.load": "load_photo",
    "cutis.photo.optics": "separate",
    "cutis.report.folder": "analyze_photos save_analysis",
    "cutis.report.study.page": "write_report",
    "cutis.simulation.course": "simulate_course",
    "cutis.simulation.fit": "fit_forecast",
    "cutis.simulation.loop": "realise",
    "cutis.simulation.prepare": "prepare",
    "cutis.study.noise": "read_noise",
    "cutis.study.pair": "compare_shots measure_shot",
    "cutis.study.result": "read_study",
    "cutis.study.stats.mixed": "Terms",
    "cutis.study.study": "fit_model",
    "cutis.training.evaluation.detectors": "evaluate",
    "cutis.training.fitting.train": "Training train",
    "cutis.training.labels.dataset": "open_dataset",
}
PROMISED_AT_TOP = "CutisError PhotoError Study UsageError __version__ analyze appraise_cleft simulate"
PROMISED_SCRIPTS = (
    "cohort/london.py",
    "training/cleft/__main__.py",
    "training/mean_face.py",
    "training/shipped/__main__.py",
    "training/skin_mask/__main__.py",
)


@pytest.mark.parametrize("module", PROMISED)
def test_names_of_the_earlier_manual_are_still_defined_where_it_says(module):
    for name in PROMISED[module].split():
        assert getattr(import_module(module), name).__module__ == module


def test_the_rest_of_the_earlier_manual_still_holds():
    assert set(PROMISED_AT_TOP.split()) <= set(dir(cutis))
    assert import_module("cutis.measures.catalogue").CATALOGUE is cutis.CATALOGUE
    assert all((Path(cutis.__file__).parent / script).is_file() for script in PROMISED_SCRIPTS)


def test_no_public_name_is_also_a_submodule():
    assert not set(cutis.__all__) & {module.name for module in pkgutil.iter_modules(cutis.__path__)}


def test_the_command_starts_without_numpy_and_help_works_without_pytorch():
    code = """
import sys, pydoc, cutis.cli
assert "numpy" not in sys.modules
assert "appraise_cleft" in pydoc.render_doc(cutis)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def described(body):
    return {name.strip(" *") for names, _ in REFERENCE["ENTRY"].findall(body) for name in names.split(",")}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_docstrings_have_their_sections(name):
    value = getattr(cutis, name)
    found = REFERENCE["sections"](value)
    assert found[""] and not found[""].startswith(f"{name}(")  # A dataclass's default is its signature.
    if is_dataclass(value):
        public = {each.name for each in fields(value) if each.repr}  # The others may be internal.
        inherited = [REFERENCE["sections"](base) for base in value.__bases__ if is_dataclass(base)]
        assert described("\n".join(each.get("Attributes", "") for each in (found, *inherited))) >= public
    elif hasattr(value, "model_fields"):
        assert described(found["Attributes"]) == set(value.model_fields)
    elif not (inspect.isclass(value) and issubclass(value, Exception)):
        signature = inspect.signature(value)
        assert described(found["Args"]) == set(signature.parameters)
        assert (
            inspect.isclass(value) or signature.return_annotation is None or {"Returns", "Yields"} & {*found}
        )
        assert f"cutis.{name}(" in found["Example"]


def test_the_reference_is_current():
    assert sorted(name for names in REFERENCE["topics"]().values() for name in names) == sorted(cutis.__all__)
    stored = REFERENCE["PAGE"].read_text(encoding="utf-8")
    assert REFERENCE["redrawn"]() == stored, "run python docs/reference.py"
