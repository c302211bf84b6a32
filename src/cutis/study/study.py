"""`Study`: the public way from a manifest to results."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Unpack

import pandas as pd

from cutis.analysis.options import Options, OptionsDict
from cutis.batch.cluster import checked_address
from cutis.errors import CutisError, PhotoError, UsageError
from cutis.measures.catalogue import CATALOGUE
from cutis.study.log import Log
from cutis.study.manifest import read_manifest
from cutis.study.outcomes import respell
from cutis.study.photos.cache import open_cache
from cutis.study.photos.measure import Measured, measure_photos
from cutis.study.photos.values import PHOTO_COLUMNS, photo_values, possible_regions
from cutis.study.protocol import Endpoint, Protocol
from cutis.study.result import PhotoCounts, StudyResult, check_folder, unchanged_study
from cutis.study.stats.changes import SERIES, on_baseline_skin
from cutis.study.stats.mixed import MixedFit, Terms, fit_mixed
from cutis.study.stats.run import analyse
from cutis.study.youthfulness import can_derive, with_parameters
from cutis.tables.table import Locate
from cutis.youthfulness.index import INDEX

Names = str | Iterable[str]
Days = str | Iterable[int]


class Study:
    """A product trial. Creating one reads and checks the manifest; `run` does the work.

    Args:
        manifest: A CSV or xlsx file with a row for each photo or value (see docs/studies.md).
        control: The arm that the others are compared with.
        primary: The primary endpoint, as `measure:region:day`.
        visits: The planned days after the baseline. By default they are inferred.
        baseline: The day or visit of the baseline, if it follows a run-in.
        date_order: `dmy` or `mdy`, for dates such as 01/02/2024.
        covariates: Columns to adjust for.
        feature: What to plot and model, each as `measure` or `measure:region`.
        lower_is_better: Measures that improve by falling.
        higher_is_better: Measures that improve by rising.
        windows: The last day of each time window.
        clean_days: The length of the window in which outliers are found.
        clean_sd: An outlier's distance from that window's mean, in standard deviations.
        detect_percent: The change that a next trial is sized for.
        locate: Finds the file for a photo's name. By default it is sought from the manifest's folder.
        **photo_options: Fields of `Options`, for each row that does not set its own.

    Raises:
        UsageError: The manifest or an option is wrong. The message names the rows at fault.

    Example:
        >>> study = cutis.Study("trial.csv", control="vehicle", primary="pore_area_mm2:cheek:28")
        >>> effects = study.run("results").effects
    """

    def __init__(
        self,
        manifest: str | Path,
        *,
        control: str | None = None,
        primary: str | None = None,
        visits: Days = (),
        baseline: str | int | None = None,
        date_order: str | None = None,
        covariates: Names = (),
        feature: Names = (),
        lower_is_better: Names = (),
        higher_is_better: Names = (),
        windows: Days = Protocol.windows,
        clean_days: int = Protocol.clean_days,
        clean_sd: float = Protocol.clean_sd,
        detect_percent: float = Protocol.detect_percent,
        locate: Locate | None = None,
        **photo_options: Unpack[OptionsDict],
    ) -> None:
        plan = Protocol(
            control=control,
            primary=None if primary is None else Endpoint.parse(primary),
            visits=visits,
            baseline=None if baseline is None else str(baseline),
            date_order=date_order and date_order.lower(),
            covariates=covariates,
            featured=feature,
            lower_is_better=lower_is_better,
            higher_is_better=higher_is_better,
            windows=windows,
            clean_days=clean_days,
            clean_sd=clean_sd,
            detect_percent=detect_percent,
        )
        self.options = with_parameters(Options(**photo_options))
        if self.options.cohort is not None:
            raise UsageError("a study takes no cohort: it compares each subject with their own baseline")
        if self.options.parallel is not None or self.options.uv is not None:
            raise UsageError("a parallel or UV twin belongs to one photo: name it in the manifest's column")
        self._exclusions, self._flags = Log(), Log()
        self.manifest = read_manifest(manifest, plan, self._exclusions, self._flags, locate)
        measures, regions = (set(self.manifest.values[name].unique()) for name in SERIES)
        photos = self.manifest.entries.dropna(subset="photo")
        if self.options.wants_index and can_derive(measures):
            measures, regions = measures | {INDEX}, regions | {"face"}
        if len(photos):
            measures |= set(self.options.measures or CATALOGUE)
            regions |= possible_regions(photos, self.options.closeup)
        self.protocol = respell(plan, sorted(measures), sorted(regions), self.manifest.schedule)

    def run(
        self,
        output: str | Path | None = None,
        *,
        cache: str | Path | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> StudyResult:
        """Measures the photos and computes every table.

        Args:
            output: A folder for the tables and the cache of measured photos. By default nothing is written.
            cache: Another folder for the cache.
            workers: The number of processes. By default there is one for each core.
            scheduler: The address of a Dask scheduler that measures the photos instead.
            progress: Called with the number of photos done and the total.

        Returns:
            The study's tables.

        Raises:
            UsageError: There is no value to analyse, or `output` holds files that would be overwritten.
            PhotoError: Every photo was refused.
        """
        manifest, plan = self.manifest, self.protocol
        folder = None if output is None else Path(output)
        if folder is not None:
            check_folder(folder, manifest.path)
        address = None if scheduler is None else checked_address(scheduler)
        exclusions, flags = self._exclusions.copy(), self._flags.copy()
        sources = [manifest.values.assign(baseline_shift=0.0)]
        photos, counts, inputs = pd.DataFrame(columns=PHOTO_COLUMNS), PhotoCounts(), ""
        if manifest.entries["photo"].notna().any():
            with open_cache(folder if cache is None else Path(cache)) as store:
                measured = measure_photos(manifest.entries, self.options, store, workers, address, progress)
                inputs = self._hash_inputs(measured)
                if folder and not measured.fresh and (stored := unchanged_study(folder, inputs)):
                    return stored
                from_photos, photos = photo_values(measured, store, exclusions, flags)
            sources.append(from_photos)
            refused = photos["row"][photos["status"] == "refused"].nunique()
            counts = PhotoCounts(photos["row"].nunique(), measured.fresh, refused, tuple(measured.models))
        if not any(map(len, sources)):
            raise _nothing_to_analyse(exclusions.table(manifest.entries), counts)
        result = analyse(sources, manifest, plan, exclusions, flags, photos, counts, inputs, self.options)
        if folder is not None:
            result.save(folder)
        return result

    def _hash_inputs(self, measured: Measured) -> str:
        """A photo's key stands for its content, its options, the models and the version."""
        manifest = self.manifest
        frames = (manifest.entries, manifest.values, manifest.covariates, measured.photos["key"])
        about = (manifest.path.resolve(), manifest.design, manifest.schedule, manifest.unused_columns)
        settings = (self.protocol, self.options.wants_index, sorted(measured.failures))
        text = repr((about, settings)) + "".join(frame.to_csv() for frame in frames)
        return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _nothing_to_analyse(exclusions: pd.DataFrame, counts: PhotoCounts) -> CutisError:
    first = exclusions.iloc[0]
    reason = f"the study has no value to analyse; in row {first['row']}, {first['reason']}"
    return PhotoError(first["code"], reason) if counts.listed else UsageError(reason)


def fit_model(
    result: StudyResult, measure: str, region: str, terms: Terms, follow_up_only: bool = False
) -> MixedFit:
    """Fits a mixed model of your own to one measure of a study. A day's repeats are averaged first.

    Args:
        result: A finished study.
        measure: The measure to model.
        region: Its region.
        terms: They can name `value`, `baseline`, `day`, `visit`, `hours`, `period`, `arm`, `side` and the
            study's covariates.
        follow_up_only: Leaves out the baseline visit.

    Returns:
        The fit, with `coefficients` and `standard_errors`, or with the reason in `failure`.

    Raises:
        UsageError: The study has no values of that measure on that region.

    Example:
        >>> result = cutis.read_study("trial")
        >>> fit = cutis.fit_model(result, "pore_count", "cheek", cutis.Terms("value ~ day"))
    """
    values = result["values"]
    values = values[(values["measure"] == measure) & (values["region"] == region)]
    if values.empty:
        raise UsageError(f"the study has no values of {measure} on {region}")
    site = ["subject", "arm", "side"]
    values = values.assign(value=on_baseline_skin(values)).astype(dict.fromkeys(site, str))
    baseline = values[values["visit"] == 0].groupby(site)["value"].mean().rename("baseline")
    # Studies stored by cutis 0.2 have no periods and no readings within a day.
    times = ["day", *values.columns.intersection(["period", "hours"])]
    frame = values.groupby([*site, *times], as_index=False)[["value", "visit"]].mean().join(baseline, on=site)
    frame = frame.join(result["covariates"].set_index("subject"), on="subject")
    if follow_up_only:
        frame = frame[frame["visit"] > 0]
    named = [name for name in ("baseline", "visit") if name in terms.fixed + terms.by_subject]
    return fit_mixed(frame.dropna(subset=named), terms)
