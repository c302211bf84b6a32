import cv2
import numpy as np

from cutis.training.shipped import wrinkles


def test_anatomy_keeps_a_forehead_line_and_drops_one_down_the_nose(plain_face):
    source = plain_face(0.4)
    score = np.zeros(source.stored.skin.shape, np.float32)
    score[84:87, 130:270] = score[220:280, 199:202] = 0.9
    labelled = wrinkles.propose_lines(source, lambda view: {"wrinkles": cv2.blur(score, (3, 3))})
    target = labelled.labels["wrinkles"][..., 0]
    assert target[85, 140:260].min() == 255
    assert not target[200:].any()
