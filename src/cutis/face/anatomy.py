"""Which of MediaPipe's 468 landmarks outline what. Left and right are the person's own."""

RIGHT_EYE = [33, 7, 163, 144, 145, 153, 154, 155, 133, 173, 157, 158, 159, 160, 161, 246]
LEFT_EYE = [263, 249, 390, 373, 374, 380, 381, 382, 362, 398, 384, 385, 386, 387, 388, 466]
RIGHT_BROW = [46, 53, 52, 65, 55, 107, 66, 105, 63, 70]
LEFT_BROW = [276, 283, 282, 295, 285, 336, 296, 334, 293, 300]
LIPS = [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291, 409, 270, 269, 267, 0, 37, 39, 40, 185]
RIGHT_NOSTRIL = [59, 166, 79, 239, 238, 20, 60, 75]
LEFT_NOSTRIL = [289, 392, 309, 459, 458, 250, 290, 305]
OUTLINE = [
    10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
    152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109,
]  # fmt: skip

# Pairs run from the person's right to their left, or from top to bottom.
OUTER_EYE_CORNERS = (33, 263)
EYE_CORNERS = ((33, 133), (362, 263))
EYELIDS = ((159, 145), (386, 374))
BROW_TO_EYE_CORNER = ((105, 133), (334, 362))
MOUTH_CORNERS = (61, 291)
INNER_LIPS = (13, 14)
MIDLINE = (10, 152)
