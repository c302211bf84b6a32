"""How much each measure moves from one day to another, as a study found."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cutis.errors import UsageError
from cutis.face.regions import REGIONS
from cutis.measures.catalogue import CATALOGUE, find_measure
from cutis.measures.measure import Measure
from cutis.measures.noise import matched_noise
from cutis.study.photos.compare import side_regions
from cutis.tables import column_key, keyword, read_table
from cutis.tables.read import NoRowsError

BASIS = "between days"  # With the noise within a day, half of all unchanged pairs would seem to differ.
SIDELESS = set(side_regions("left").values()) - set(REGIONS)
FRAMINGS = {True: "whole faces", False: "parts of faces"}
FALSE_ALARMS = 0.05  # The share of unchanged pairs that may have any difference called real.
# Some photos repeat far worse than most, so differences have tails as heavy as Student's t with this many
# degrees of freedom. With 8, a tenth of re-shot faces still had a difference called real.
MOST_DF = 6
NO_NOISE = (
    "that study gives no day-to-day noise for any measure of cutis: "
    "it needs six or more people, each seen on two days"
)


@dataclass(frozen=True)
class Noise:
    # By region and measure: the difference that 95% of pairs of days stay within, when nothing has changed.
    limits: Mapping[tuple[str, str], float]
    # The models that measured the study: empty if another instrument did, and None in a table of cutis 0.1.
    models: Collection[str] | None = ()
    study: str = ""  # Its title, or else a file's name.
    framing: str | None = None  # One of `FRAMINGS`, if that is known.
    df: Mapping[tuple[str, str], float] = field(default_factory=dict)  # The degrees of freedom of each limit

    def limit(self, region: str, measure: Measure, level: float, verdicts: int) -> float:
        """The difference beyond which a change from `level` is real, when so many are judged together."""
        from scipy.special import ndtri, stdtrit

        quantile = 1 - FALSE_ALARMS / 2 / verdicts  # Bonferroni's correction
        sd, df = self.limits[region, measure.name] / ndtri(0.975), self.df.get((region, measure.name))
        from_study = sd * (stdtrit(min(df, MOST_DF), quantile) if df else ndtri(quantile))
        return float(max(from_study, ndtri(quantile) * np.sqrt(2) * _reshoot_sd(measure, level)))

    def suits(self, detector: str) -> bool:
        return self.models is not None and (not self.models or detector in self.models)

    @property
    def half_faces(self) -> bool:
        """Whether the study measured each side by itself, so that its totals are those of half a face."""
        regions = {region for region, _ in self.limits}
        return bool(regions & SIDELESS) and not any(each.startswith(("left_", "right_")) for each in regions)


def _reshoot_sd(measure: Measure, level: float) -> float:
    """The least noise of one photo. Like a count's, it grows with the square root of the level."""
    noise = matched_noise().get(measure.name)
    if noise is None:
        return 0.0
    return max(noise.sd, np.sqrt(noise.sd * abs(level) * (noise.cv_percent or 0) / 100))


def read_noise(path: Path | str, content: bytes | None = None) -> Noise:
    """Reads how much each measure moved from day to day in a study.

    Args:
        path: The study's `reliability.csv` or `results.xlsx`.
        content: The file's bytes, if they are already in memory. `path` is then only a name.

    Returns:
        The noise, for `compare_shots`.

    Raises:
        UsageError: The file is not such a table, or has no day-to-day noise.

    Example:
        >>> noise = cutis.read_noise("trial/reliability.csv")
    """
    try:
        table = read_table(path, ["measure", "region", "basis", "sdc"], content=content)
    except NoRowsError as error:
        raise UsageError(NO_NOISE) from error
    except UsageError as error:
        raise UsageError(f"{error}: the noise comes from a study's reliability.csv") from error
    measures, regions = (table.each(name, column_key) for name in ("measure", "region"))
    limits, df = table.numbers("sdc"), table.numbers("df") if "df" in table else None
    table.check()
    models = set(" ".join(table.text("models").dropna()).split()) if "models" in table else None
    known = [name for name in measures.unique() if name in CATALOGUE or (models and _is_a_labs_measure(name))]
    # A limit of zero means that the noise was too small for the study to see, not that there is none.
    usable = (table.each("basis", keyword) == BASIS) & measures.isin(known) & (limits > 0)
    if not usable.any():
        raise UsageError(NO_NOISE)
    series = list(zip(regions[usable], measures[usable], strict=True))

    def stated(column: str) -> str | None:
        return next(iter(table.text(column)[~table.empty(column)]), None) if column in table else None

    # Tables of earlier releases do not state the framing, but only whole faces have regions.
    by_regions = FRAMINGS[True] if models != set() and (regions != "face").any() else None
    return Noise(
        dict(zip(series, limits[usable], strict=True)),
        models,
        stated("study") or Path(path).name,
        stated("framing") or by_regions,
        {} if df is None else {key: each for key, each in zip(series, df[usable], strict=True) if each > 0},
    )


def _is_a_labs_measure(name: str) -> bool:
    try:
        return bool(find_measure(name))
    except KeyError:
        return False
