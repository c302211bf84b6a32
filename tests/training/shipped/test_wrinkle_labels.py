import cv2
import numpy as np

from cutis.training.shipped import wrinkles


def test_anatomy_keeps_a_forehead_line_and_drops_one_down_the_nose(plain_face):
    source = plain_face(0.4)
    score = np.zeros(source.stored.skin.shape, np.float32)
    score[84:87, 130:270] = score[220:280, 199:202] = 0.9
    labelled = wrinkles.label_lines(source, cv2.blur(score, (3, 3)))
    target = labelled.labels["wrinkles"][..., 0]
    assert target[85, 140:260].min() == 255
    assert not target[200:].any()
    assert labelled.labels["mistakes"][230:270, 200, 0].min() == 255


def test_a_crowd_of_faint_lines_is_grain_and_one_alone_is_a_wrinkle(plain_face):
    source = plain_face(0.4)
    for rows, is_wrinkle in ((range(84, 85), True), (range(68, 110, 4), False)):
        score = np.zeros(source.stored.skin.shape, np.float32)
        for row in rows:
            score[row : row + 2, 150:250] = 0.35
        target = wrinkles.label_lines(source, score).labels["wrinkles"][..., 0]
        assert target[80:95, 170:230].any() == is_wrinkle
