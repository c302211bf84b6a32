import numpy as np
import pytest

from cutis.training.centres import centre_map
from cutis.training.shipped import lesions, review


def test_a_verdict_overrides_a_proposal_and_the_rest_stay_in_doubt(plain_face):
    proposed = {"acne": np.array([[x, 50, 4, 0.8] for x in (50, 100, 150)]), "spots": np.empty((0, 4))}
    verdicts = [review.Verdict("spots", 50, 50), review.Verdict("acne", 100, 50)]
    labels = lesions.label_lesions(plain_face(0.3), proposed, verdicts).labels
    assert labels["acne_centres"][50, [50, 100, 150]].tolist() == [[0, 0], [230, 0], [0, 255]]
    assert labels["spots_centres"][50, [50, 100, 150]].tolist() == [[230, 0], [0, 0], [0, 0]]


def test_every_verdict_is_of_a_known_kind():
    kinds = {verdict.kind for verdicts in review.read_verdicts().values() for verdict in verdicts}
    assert {"acne", "spots", "neither"} <= kinds <= {"acne", "spots", "neither", "unsure"}


def test_centres_peak_at_their_heights_and_may_lie_outside():
    peaks = centre_map(np.array([[10, 5, 4], [-40, 5, 4]]), (20, 30), 0.3, np.array([0.6, 1]))
    assert peaks[5, 10] == peaks.max() == pytest.approx(0.6)
