"""Differences in how two photos were taken that could pass for a change in the skin."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

# Flags exclude nothing, so these are round figures: about where a difference is plain to the eye.
LIGHT_STOPS = 0.35
COLOUR_CAST = 5.0  # in a* or b*; skin itself rarely moves so far over a whole face
POSE_DEGREES = 8.0
SMILE = 0.3


def differences(baseline: Mapping[str, Any], visit: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """A code and a reason for each way in which the facts of `visit` differ from those of `baseline`."""
    then, now = baseline["capture"], visit["capture"]
    stops = math.log2((now["brightness"] + 1e-3) / (then["brightness"] + 1e-3))
    if abs(stops) > LIGHT_STOPS:
        yield (
            "light",
            f"it is {abs(stops):.1f} stops {'brighter' if stops > 0 else 'darker'} than the baseline",
        )
    if any(abs(now[name] - then[name]) > LIGHT_STOPS for name in ("side_light_stops", "top_light_stops")):
        yield "light", "the light comes from another direction than at baseline"
    faces = baseline["regions"]["face"], visit["regions"]["face"]
    colours = faces[0].keys() & faces[1].keys() & {"redness", "yellowness"}
    if any(abs(faces[1][name] - faces[0][name]) > COLOUR_CAST for name in colours):
        yield "light", "its colour differs from the baseline's as much as another lamp or white balance would"
    if any(baseline[name] != visit[name] for name in ("calibrated", "polarised")):
        yield "light", "a colour chart or a polarised twin was used for only one of it and the baseline"
    if baseline["pose"] and visit["pose"]:
        turn = math.hypot(*(visit["pose"][axis] - baseline["pose"][axis] for axis in ("yaw", "pitch")))
        if turn > POSE_DEGREES:
            yield "pose", f"the head is turned {turn:.0f} degrees from its pose at baseline"
    then, now = baseline["expression"], visit["expression"]
    if then and now and (then["name"] != now["name"] or abs(now["smile"] - then["smile"]) > SMILE):
        names = [each["name"].replace("_", " ") for each in (now, then)]
        yield "expression", f"the expression differs from the baseline's ({' against '.join(names)})"
