"""The pictures that a simulation tries, each measured as `analyze` would measure its saved file."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from cutis.analysis.pipeline import measure_face
from cutis.errors import PhotoError
from cutis.face.aligned import AlignedFace, align_face
from cutis.features.kinds import Feature
from cutis.photo.photo import Photo
from cutis.simulation.prepare import Prepared, face_values, measures_for
from cutis.simulation.ratios import WARPED
from cutis.simulation.search import Setting


@dataclass
class _Picture:
    prepared: Prepared
    setting: Setting

    @cached_property
    def photo(self) -> Photo:
        return self.prepared.render(dict(self.setting))

    @cached_property
    def face(self) -> AlignedFace | None:
        """The face and its skin, found anew. None if the picture is refused."""
        options = self.prepared.options
        try:
            face = align_face(
                self.photo, closeup=options.closeup, mm_per_px=options.mm_per_px, mirrored=options.mirrored
            )
            return face.with_drawn(self.prepared.face.drawn)
        except PhotoError:
            return None

    def measure(self, features: Collection[Feature]) -> dict[str, float]:
        if all(ratio == 1 for _, ratio in self.setting):
            return face_values(self.prepared.analysis)
        options = replace(self.prepared.options, measures=measures_for(features))
        return {} if self.face is None else face_values(measure_face(self.face, options))


@dataclass
class Trials:
    """Keeps every measurement, but only the latest picture, which can be large."""

    prepared: Prepared
    _latest: _Picture | None = None
    _values: dict[tuple[Setting, tuple[Feature, ...]], dict[str, float]] = field(default_factory=dict)

    def photo(self, setting: Setting) -> Photo:
        return self._picture(setting).photo

    def values(self, setting: Setting, feature: Feature) -> dict[str, float]:
        """Measures of the whole face, among which are the feature's unless they are withheld."""
        # Pores cost more than the rest together, so they are measured apart and only when they are wanted.
        group = tuple(name for name, _ in setting if (name in WARPED) == (feature in WARPED))
        if (setting, group) not in self._values:
            self._values[setting, group] = self._picture(setting).measure(group)
        return self._values[setting, group]

    def _picture(self, setting: Setting) -> _Picture:
        if self._latest is None or self._latest.setting != setting:
            self._latest = _Picture(self.prepared, setting)
        return self._latest
