"""`Study`: the public way from a manifest to results."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from cutis.analysis.options import Options
from cutis.batch.cluster import checked_address
from cutis.batch.table import route
from cutis.errors import CutisError, PhotoError, UsageError
from cutis.outputs import check_not_input
from cutis.study.describe import describe_design
from cutis.study.endpoints import check_endpoints, with_both_sides
from cutis.study.log import Log
from cutis.study.manifest import read_manifest
from cutis.study.photos.cache import open_cache
from cutis.study.photos.measure import Measured, measure_photos
from cutis.study.photos.values import PhotoTables, photo_values, possible_series
from cutis.study.protocol import Protocol
from cutis.study.protocol_file import protocol_path, read_protocol, save_protocol
from cutis.study.result import PhotoCounts, StudyResult, study_output, unchanged_study
from cutis.study.stats.changes import SERIES, on_baseline_skin
from cutis.study.stats.mixed import MixedFit, Terms, fit_mixed
from cutis.study.stats.run import analyse
from cutis.study.youthfulness import can_derive, with_parameters
from cutis.tables.people import TWINS
from cutis.tables.table import Locate
from cutis.youthfulness.index import INDEX


class Study:
    """A product trial. Creating one reads and checks the manifest; `run` does the work.

    Args:
        manifest: A CSV or xlsx file with a row for each photo or value (see docs/manifests.md).
        protocol: A `Protocol`, or the path of a protocol file. Without one, the manifest must have only one
            possible reading.
        locate: Finds the file for a photo's name. By default it is sought from the manifest's folder.
        **options: Fields of `Protocol`, such as `control`, `primary` and `visits`, which override those of
            `protocol`, and `model` and `device` as in `Options`. `feature` is another name for `featured`.

    Attributes:
        protocol: The protocol that `run` will use, completed with what the manifest says.

    Raises:
        UsageError: The manifest or an option is wrong, or the manifest can be read in two ways.
            The message names the rows at fault, and the option that settles it.

    Example:
        >>> study = cutis.Study("trial.csv", control="vehicle", primary="pore_area_mm2:cheek:28")
        >>> effects = study.run("results").effects
    """

    def __init__(
        self,
        manifest: str | Path,
        *,
        protocol: Protocol | str | Path | None = None,
        locate: Locate | None = None,
        **options: Any,
    ) -> None:
        self._protocol_file = None if protocol is None or isinstance(protocol, Protocol) else Path(protocol)
        if not isinstance(protocol, Protocol):
            protocol = Protocol() if protocol is None else read_protocol(protocol)
        protocol, self.options = _apply(protocol, options, Path(manifest).parent, locate)
        self._exclusions, self._flags = Log(), Log()
        self.manifest = read_manifest(manifest, protocol, self._exclusions, self._flags, locate)
        self._check_own_measures()
        self.protocol = check_endpoints(self.manifest, self._regions_of_measures())

    def _check_own_measures(self) -> None:
        """Another instrument's readings must not be averaged with those from the same person's photos."""
        entries, values = self.manifest.entries, self.manifest.values
        photographed = entries["subject"].isin(entries["subject"][entries["photo"].notna()])
        own = values.loc[photographed[values["entry"]].to_numpy(), SERIES].drop_duplicates()
        measured = possible_series(entries, self.options)
        for name, region in own.itertuples(index=False):
            if name != INDEX and region in measured.get(name, ()):
                raise UsageError(
                    f"the manifest has values of {name}, which cutis also measures in those subjects' "
                    f"photos: give yours another name, such as lab_{name}, or leave it out of --measures"
                )

    def _regions_of_measures(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for measure, region in self.manifest.values[SERIES].drop_duplicates().itertuples(index=False):
            found.setdefault(measure, set()).add(region)
        if self.options.wants_index and can_derive(found):
            found[INDEX] = {"face"}
        for measure, regions in possible_series(self.manifest.entries, self.options).items():
            found.setdefault(measure, set()).update(regions)
        return found

    def describe(self) -> str:
        """Describes the design as it was read. Nothing is measured.

        Returns:
            Lines that give the design, the baseline, the subjects by arm and visit, and what was not used.

        Example:
            >>> text = cutis.Study("trial.csv").describe()
        """
        return describe_design(self.manifest, self.protocol)

    def write_protocol(self, folder: str | Path, overwrite: bool = False) -> Path:
        """Writes the protocol as `protocol.yaml`, ready to edit and pass back. `run` does this too.

        Args:
            folder: Where to write it.
            overwrite: Whether to replace a protocol that someone has edited.

        Returns:
            The file. It is `protocol-used.yaml` if the folder's edited `protocol.yaml` is the one in use.

        Raises:
            UsageError: The folder holds an edited protocol that this study was not given.

        Example:
            >>> path = cutis.Study("trial.csv", control="vehicle").write_protocol("planning")
        """
        path = protocol_path(Path(folder), self._protocol_file, overwrite)
        save_protocol(self.protocol, path, overwrite)
        return path

    def run(
        self,
        output: str | Path | None = None,
        *,
        cache: str | Path | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        overwrite: bool = False,
    ) -> StudyResult:
        """Measures the photos and computes every table.

        Args:
            output: A folder for the tables, protocol and cache of photos. By default nothing is written.
            cache: Another folder for the cache.
            workers: The number of processes. By default, one for each core unless the photos are few.
            scheduler: The address of a Dask scheduler that measures the photos instead.
            progress: Called with the number of photos done and the total.
            overwrite: Whether to replace files in `output` that cutis did not write, or that were edited
                since. An edited protocol that this study was given is kept.

        Returns:
            The study's tables.

        Raises:
            UsageError: There is no value to analyse, or `output` holds files that would be overwritten.
            PhotoError: Every photo was refused.
        """
        manifest, plan = self.manifest, self.protocol
        folder = None if output is None else Path(output)
        if folder is not None:
            files = study_output(folder, overwrite)
            for name in files.present():
                check_not_input(folder / name, manifest.path, "the manifest")
            files.check()
            protocol_path(folder, self._protocol_file, overwrite)
        address = None if scheduler is None else checked_address(scheduler)
        exclusions, flags = self._exclusions.copy(), self._flags.copy()
        sources = [manifest.values.assign(baseline_shift=0.0)]
        from_photos, counts, inputs = PhotoTables(), PhotoCounts(), ""
        if manifest.entries["photo"].notna().any():
            with open_cache(folder if cache is None else Path(cache)) as store:
                measured = measure_photos(
                    manifest.entries, manifest.design, self.options, store, workers, address, progress
                )
                inputs = self._hash_inputs(measured)
                if folder and not measured.fresh and (stored := unchanged_study(folder, inputs)):
                    self.write_protocol(folder, overwrite)
                    return stored
                from_photos = photo_values(measured, manifest.design, exclusions, flags)
            sources.append(from_photos.values)
            photos = from_photos.photos
            refused = photos["row"][photos["status"] == "refused"].nunique()
            counts = PhotoCounts(photos["row"].nunique(), measured.fresh, refused, tuple(measured.models))
        if not any(map(len, sources)):
            raise _nothing_to_analyse(exclusions.table(manifest.entries), counts)
        sources = [with_both_sides(values, manifest.entries, plan) for values in sources]
        result = analyse(
            sources, manifest, plan, exclusions, flags, from_photos, counts, inputs, self.options
        )
        if folder is not None:
            result.save(folder, overwrite)
            self.write_protocol(folder, overwrite)
        return result

    def _hash_inputs(self, measured: Measured) -> str:
        """A photo's key stands for its content, its options, the models and the version."""
        manifest = self.manifest
        frames = (
            manifest.entries,
            manifest.values,
            manifest.covariates,
            manifest.grades,
            measured.photos["key"],
        )
        about = (manifest.path.resolve(), manifest.design, manifest.schedule, manifest.units, manifest.notes)
        settings = (self.protocol, self.options.wants_index, sorted(measured.failures))
        text = repr((about, settings)) + "".join(frame.to_csv() for frame in frames)
        return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _apply(
    protocol: Protocol, options: dict[str, Any], folder: Path, locate: Locate | None
) -> tuple[Protocol, Options]:
    """The protocol with the keywords of `Study` applied, and the options for measuring photos."""
    given = {
        "featured" if name == "feature" else name: value
        for name, value in options.items()
        if value is not None
    }
    if "cohort" in given:
        raise UsageError("a study takes no cohort: it compares each subject with their own baseline")
    if given.keys() & set(TWINS):
        raise UsageError("a parallel or UV twin belongs to one photo: name it in the manifest's column")
    machine = {name: given.pop(name) for name in ("model", "device") if name in given}
    if isinstance(
        given.get("regions"), str | os.PathLike
    ):  # The protocol names it as the manifest names photos.
        given["regions"] = route(folder, Path(given["regions"]))
    protocol = protocol.updated(**given)
    shared = {name: value for name, value in vars(protocol).items() if name in Options.__dataclass_fields__}
    shared["measures"] = protocol.measures or None
    if protocol.regions:
        shared["regions"] = folder / protocol.regions if locate is None else locate(protocol.regions)
        if shared["regions"] is None:
            raise UsageError(f"the protocol's regions, {protocol.regions}, are not among the files: add them")
    return protocol, with_parameters(Options(**shared, **machine))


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
