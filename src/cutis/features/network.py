"""Detection by the networks of a model folder, run tile by tile over the skin."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from cutis.arrays import Array, Mask
from cutis.errors import UsageError
from cutis.face.view import SkinView
from cutis.features.detection import Detection
from cutis.features.encoding import encode
from cutis.features.kinds import FEATURES, POSTPROCESS_VERSION, Feature, rivals_of
from cutis.features.model import MANIFEST, NetworkSpec, read_model
from cutis.features.postprocess import to_detection
from cutis.inference.runtime import OnnxNetwork, logistic
from cutis.threads import thread_map

Network = Callable[[Array], Array]


class NetworkDetector:
    """Finds features with the model in `folder`. Later folders supply what earlier ones lack."""

    def __init__(self, *folders: Path, device: str = "cpu") -> None:
        self._networks: dict[Feature, tuple[NetworkSpec, Network]] = {}
        names = []
        digest = hashlib.sha256(bytes([POSTPROCESS_VERSION]))
        for folder in folders:
            model = read_model(folder)
            needed = [spec for spec in model.networks if spec.thresholds.keys() - self._networks.keys()]
            for spec in needed:
                network = OnnxNetwork(folder / spec.file, device)
                _check_shapes(network, spec, folder)
                self._networks = dict.fromkeys(spec.thresholds, (spec, network)) | self._networks
                digest.update(spec.model_dump_json().encode() + (folder / spec.file).read_bytes())
            if needed:
                names.append(model.name)
        self.features = tuple(
            dict.fromkeys([*filter(self._networks.__contains__, FEATURES), *self._networks])
        )
        self.name = f"{'+'.join(names)}-{digest.hexdigest()[:12]}"

    def mm_per_px(self, feature: Feature) -> float:
        return self._networks[feature][0].mm_per_px

    def detect(self, view: SkinView, features: Sequence[Feature]) -> dict[Feature, Detection]:
        maps: dict[Network, dict[str, Array]] = {}

        def maps_of(feature: Feature) -> dict[str, Array]:
            spec, network = self._networks[feature]
            if network not in maps:
                maps[network] = score_maps(network, spec, view)
            return maps[network]

        def threshold(feature: Feature) -> float:
            return self._networks[feature][0].thresholds[feature]

        found, scales = {}, {feature: self.mm_per_px(feature) for feature in self.features}
        for feature in features:
            # Rivals are run even if they were not asked for, so that a count never depends on the request.
            others = [each for each in rivals_of(feature) if scales.get(each) == scales[feature]]
            rivals = [(_peak_map(each, maps_of(each)), threshold(each)) for each in others]
            found[feature] = read_maps(feature, maps_of(feature), view, threshold(feature), rivals)
        return found


def read_maps(
    feature: Feature,
    maps: dict[str, Array],
    view: SkinView,
    threshold: float,
    rivals: Sequence[tuple[Array, float]] = (),
) -> Detection:
    """The detection of `feature` in a network's `maps`."""
    extent = maps[feature] if f"{feature}_centres" in maps else None
    return to_detection(feature, _peak_map(feature, maps), view, threshold, extent, rivals=rivals)


def _peak_map(feature: Feature, maps: dict[str, Array]) -> Array:
    return maps.get(f"{feature}_centres", maps[feature])


def score_maps(network: Network, spec: NetworkSpec, view: SkinView) -> dict[str, Array]:
    """Each output of `network`, from 0 to 1. Tiles without skin are not run, and score 0."""
    image = encode(view.rgb, view.skin, view.mm_per_px, spec.encoding)
    height, width = view.skin.shape
    margin = _round_up(spec.margin_px, spec.stride_px)
    scores = np.zeros((len(spec.outputs), height, width), np.float32)

    def run(span: tuple[slice, slice]) -> None:
        rows, columns = span
        top, left = max(rows.start - margin, 0), max(columns.start - margin, 0)
        seen = image[:, top : rows.stop + margin, left : columns.stop + margin]
        batch = np.zeros((1, 3, *(_round_up(side, spec.stride_px) for side in seen.shape[1:])), np.float32)
        batch[0, :, : seen.shape[1], : seen.shape[2]] = seen
        tile = scores[:, rows, columns]
        logits = network(batch)[0, :, rows.start - top :, columns.start - left :]
        tile[:] = logistic(logits[:, : tile.shape[1], : tile.shape[2]])

    thread_map(run, skin_tiles(view.skin, spec.tile_px, spec.stride_px))
    return dict(zip(spec.outputs, scores, strict=True))


def skin_tiles(skin: Mask, tile_px: int, stride_px: int) -> Iterator[tuple[slice, slice]]:
    """Rows and columns of tiles that cover the skin.

    They start on multiples of the stride, so a pixel meets the same pooling grid in any tile.
    """
    for rows in _spans(skin.max(axis=1), tile_px, stride_px):
        for columns in _spans(skin[rows].max(axis=0), tile_px, stride_px):
            yield rows, columns


def _spans(has_skin: Array, tile_px: int, stride_px: int) -> list[slice]:
    """Equal spans from the first skin to the last, less those that hold none."""
    where = np.flatnonzero(has_skin)
    if not where.size:
        return []
    start, stop = int(where[0]) // stride_px * stride_px, _round_up(int(where[-1]) + 1, stride_px)
    length = _round_up((stop - start) / math.ceil((stop - start) / tile_px), stride_px)
    spans = (slice(first, min(first + length, stop)) for first in range(start, stop, length))
    return [span for span in spans if has_skin[span].any()]


def _round_up(length: float, step: int) -> int:
    return math.ceil(length / step) * step


def _check_shapes(network: Network, spec: NetworkSpec, folder: Path) -> None:
    """Refuses at once a network that would fail, or be misread, on the first photo."""
    size = (2 * spec.stride_px, 3 * spec.stride_px)
    problem = f"{folder / spec.file} does not fit {MANIFEST}"
    try:
        shape = network(np.zeros((1, 3, *size), np.float32)).shape
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise UsageError(f"{problem}: it must take any multiple of {spec.stride_px} px") from error
    if shape != (1, len(spec.outputs), *size):
        raise UsageError(f"{problem}: it must give {len(spec.outputs)} map(s) of the input's size")
