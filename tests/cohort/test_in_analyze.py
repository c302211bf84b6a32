import math

import cv2
import numpy as np
import pytest

import cutis
from cutis.face.models import LANDMARK_MODELS
from cutis.face.shape import Pose
from cutis.face.skin import skin_model_name
from cutis.features.choose import load_detector
from cutis.report.analysis import analysis_page
from cutis.report.text import summary
from cutis.synthetic.plant import plain_skin
from cutis.youthfulness.rating import plan_rating
from cutis.youthfulness.reference import read_cohort, write_cohort


@pytest.fixture(scope="module")
def whole(portrait):
    return cutis.analyze(portrait)


def changed_cohort(folder, **changes):
    write_cohort(folder / "cohort.json", read_cohort().model_copy(update=changes))
    return folder / "cohort.json"


def withheld_code(analysis):
    assert "youthfulness" not in analysis.regions["face"]
    (code,) = (each.code for each in analysis.withheld if "youthfulness" in each.measures)
    return code


def test_the_bundled_cohort_was_measured_by_the_shipped_models():
    shipped = {"landmarks": LANDMARK_MODELS, "skin": skin_model_name(), "detector": load_detector().name}
    assert read_cohort().models == shipped, "run python -m cutis.cohort.london"


def test_a_face_gets_the_index_its_parts_and_its_percentiles(whole):
    found = whole.youthfulness
    assert 0 < whole.regions["face"]["youthfulness"] == found.index < 100
    assert found.index == pytest.approx(found.anchor + sum(each.points for each in found.contributions))
    assert (found.variant, list(found.left_out)) == ("Wr+T+b+U", ["pore_count"])
    assert set(found.percentiles) == set(whole.regions["face"]) - {"youthfulness", "apparent_age"}


def test_the_bundled_cohort_spans_adult_life_and_gives_a_skin_age(whole):
    youngest, oldest = read_cohort().ages
    assert (youngest, round(oldest)) == (18, 85)
    assert whole.youthfulness.skin_age.low < 42 < whole.youthfulness.skin_age.high  # She was about 42.


def test_every_output_names_the_cohort_and_the_variant(whole):
    result = whole.to_dict() | {"photo": "a.jpg"}
    for text in (analysis_page(whole), summary(result, brief=False)):
        assert read_cohort().description in text and "Wr+T+b+U" in text and "model-labelled" in text
    assert "Wr+T+b+U" in summary(result)
    assert "Wr+T+b+U" in whole.to_frame().set_index("measure")["unit"]["youthfulness"]


def test_the_index_alone_is_the_same_and_looks_only_for_what_it_needs(whole, portrait):
    alone = cutis.analyze(portrait, measures="youthfulness")
    assert alone.regions == {"face": {"youthfulness": whole.youthfulness.index}}
    assert set(alone.masks) == {"skin", "wrinkles"}
    assert "Youthfulness" in analysis_page(alone)
    assert cutis.analyze(portrait, measures="ita").youthfulness is None


def test_a_withheld_parameter_gives_another_variant(whole, portrait):
    grey = cv2.cvtColor(portrait, cv2.COLOR_RGB2GRAY)
    found = cutis.analyze(np.dstack([grey] * 3), measures="youthfulness").youthfulness
    assert found.variant == "Wr+T+U"
    assert "no colour" in found.left_out["yellowness"]


def test_a_tiny_face_and_a_close_up_get_no_index(astronaut):
    assert withheld_code(cutis.analyze(astronaut, measures="youthfulness")) == "too_coarse"
    patch = cutis.analyze(plain_skin((200, 200), 0.3).rgb, closeup=True, measures="youthfulness")
    assert withheld_code(patch) == "no_reference"


def test_another_detectors_cohort_gives_no_index_that_rests_on_its_features(portrait, tmp_path):
    models = read_cohort().models | {"detector": "another"}
    found = cutis.analyze(portrait, cohort=changed_cohort(tmp_path, models=models), measures="ita")
    assert withheld_code(found) == "other_models"


def test_another_detectors_cohort_ranks_none_of_its_features(portrait, tmp_path):
    cohort = read_cohort()
    terms = tuple(
        term.model_copy(update={"weight": math.copysign(0.25, term.weight)}) for term in cohort.terms
    )
    path = changed_cohort(tmp_path, models=cohort.models | {"detector": "another"}, terms=terms)
    found = cutis.analyze(portrait, cohort=path).youthfulness
    assert found.variant == "T+b+U"
    assert "another detector" in found.left_out["wrinkle_score"]
    assert "redness" in found.percentiles and "acne_count" not in found.percentiles


@pytest.mark.parametrize(
    ("theirs", "yaw", "given"),
    [(4, -12, True), (4, 35, False), (4, -35, False), (38, -35, True), (38, 2, False), (None, 35, True)],
)
def test_the_index_needs_the_view_that_the_cohort_was_taken_from(theirs, yaw, given):
    cohort = read_cohort().model_copy(update={"turn_degrees": theirs})
    rating = plan_rating(cohort, False, Pose(yaw, 0, 0), {})
    assert rating.cohort is cohort if given else rating.withheld.code == "other_view"


def test_another_skin_models_cohort_gives_no_index(portrait, tmp_path):
    path = changed_cohort(tmp_path, models=read_cohort().models | {"skin": "another"})
    assert withheld_code(cutis.analyze(portrait, cohort=path, measures="youthfulness")) == "other_models"


def test_the_translucency_proxy_is_not_set_against_polarised_pairs(portrait, tmp_path):
    found = cutis.analyze(portrait, cohort=changed_cohort(tmp_path, polarised=True)).youthfulness
    assert found.variant == "Wr+b+U"
    assert "translucency" not in found.percentiles


def test_a_missing_cohort_is_refused_before_the_photo_is_read(tmp_path):
    with pytest.raises(cutis.UsageError, match=r"the cohort .* cannot be read"):
        cutis.analyze(b"no photo", cohort=tmp_path / "none.json")
