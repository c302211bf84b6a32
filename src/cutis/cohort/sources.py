"""Reads a cohort's people from a folder of photos, a table of photos, or a table of measures."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from cutis.analysis.options import Options
from cutis.analysis.pipeline import analyze_with
from cutis.batch.pool import run_each
from cutis.cohort.ages import ALIASES, AgeOf, age_lookup, read_ages, subjects, without_summaries
from cutis.cohort.people import FEWEST_PEOPLE, People, Record, gather, usual_turn
from cutis.errors import PhotoError, UsageError
from cutis.measures.catalogue import CATALOGUE
from cutis.photo.folders import find_photos
from cutis.tables import Table, column_key, read_table
from cutis.tables.people import TWINS, read_photos
from cutis.youthfulness.index import AREA, CHEEKS, INDEX, PARAMETERS, Basis, source_of

SPELLINGS = {
    **{column_key(each.title): name for name, each in CATALOGUE.items() if name != INDEX},
    **{name: name for name in CATALOGUE if name != INDEX},
    "wrinkles": "wrinkle_score",
    "pores": "pore_count",
    "spots": "spot_count",
    "uv_spots": "uv_spot_area_percent",
    "entropy": "texture_entropy",
    "idm": "texture_idm",
    "l": "lightness",
    "a": "redness",
    "b": "yellowness",
}
SIGNED = ("redness", "yellowness", "ita")
FLAGS = ("mirrored", "chart")  # Close-ups and whole faces cannot share a cohort, so no row sets that.
KNOWN = {
    *("age", "subject", "id", "photo", "mm_per_px", *FLAGS, *TWINS),
    *("region", "measure", "value", "unit", "status", "reason"),
}


@dataclass(frozen=True)
class PersonPhoto:
    person: str
    age: float
    photo: Path
    options: Options


def read_people(
    source: Path | str,
    ages: Path | str | None = None,
    options: Options | None = None,
    *,
    need_ages: bool = True,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> People:
    """Reads the people of a cohort, and measures their photos if they have any.

    Args:
        source: A folder of photos, or a table with a `photo` column or with measures.
        ages: A table of ages by photo or subject, if `source` has no `age` column.
        options: How to measure the photos, where a row does not say.
        need_ages: False for people who are only to be scored.
        workers: The number of processes. By default, one for each core unless the photos are few.
        progress: Called with the number of photos done and the total.

    Returns:
        The people. Those whose photo was refused are listed in `left_out`.

    Raises:
        UsageError: A table is wrong, or ages are missing.

    Example:
        >>> people = cutis.read_people("panel.csv")
    """
    source, options = Path(source), options or Options()
    age_of = None if ages is None else age_lookup(Path(ages))
    if source.is_dir():
        if age_of is None and need_ages:
            raise UsageError("a folder of photos needs --ages: a table with the columns photo and age")
        age_of = age_of or (lambda name: (name, math.nan))
        photos = [PersonPhoto(*age_of(str(path)), path, options) for path, _ in find_photos([source])]
        return measure_people(photos, need_ages, workers, progress)

    table, summaries = without_summaries(
        read_table(source, [("photo", "value", *PARAMETERS)], ALIASES | SPELLINGS)
    )
    if age_of is None and need_ages and "age" not in table:
        raise UsageError(f"{source.name} has no column named age: add one, or give --ages")
    who = _who(table, age_of)
    measures = [name for name in options.catalogue if name != INDEX]  # With those of a lab's own classes.
    unused = tuple(title for name, title in table.titles.items() if name not in {*KNOWN, *measures})
    if "value" in table or any(name in table for name in PARAMETERS):
        people = _from_measures(table, who, measures, options.closeup)
    else:
        people = measure_people(_listed_photos(table, who, options), need_ages, workers, progress)
    return replace(people, unused_columns=unused, left_out=(*people.left_out, *summaries))


def _who(table: Table, age_of: AgeOf | None) -> pd.DataFrame:
    """Each row's `person` and `age`."""
    subject, photo = subjects(table), table.text("photo")
    person = subject.where(subject != "", photo)
    if "value" in table or "region" in table or age_of:
        table.complain(person.index[person == ""], "it names no subject and no photo")
    who = pd.DataFrame({"person": person.where(person != "", "row " + person.index.astype(str))})
    if age_of is None:
        ages = read_ages(table)  # An age need be typed only once for each person.
        return who.assign(age=ages.fillna(ages.groupby(who["person"]).transform("first")))
    found = {}
    for names in set(zip(subject, photo, strict=True)):
        readings = [age_of(name) for name in names if name] or [("", math.nan)]
        name, age = min(readings, key=lambda reading: math.isnan(reading[1]))
        found[names] = names[0] or name, age
    return pd.DataFrame(
        [found[names] for names in zip(subject, photo, strict=True)], who.index, ["person", "age"]
    )


def _listed_photos(table: Table, who: pd.DataFrame, options: Options) -> list[PersonPhoto]:
    own = read_photos(table, FLAGS)
    paths = own.pop("photo")
    table.complain(paths.index[table.empty("photo")], "the photo is empty")
    table.check()
    return [
        PersonPhoto(person, age, paths[row], replace(options, **own.loc[row].dropna().to_dict()))
        for row, person, age in who.itertuples()
    ]


def _from_measures(table: Table, who: pd.DataFrame, measures: list[str], closeup: bool) -> People:
    rows = who.assign(
        photo=table.text("photo"), region=table.each("region", lambda text: column_key(text) or "face")
    )
    if "value" in table:
        spellings = SPELLINGS | {name: name for name in measures}
        measure = table.each("measure", lambda text: spellings.get(column_key(text)))
        numbers = table.measurements("value", table.text("measure") + rows["region"])
        columns = [("value", rows.assign(measure=measure, value=numbers))]
    else:
        named = {name: table.measurements(name, rows["region"]) for name in measures if name in table}
        columns = [(name, rows.assign(measure=name, value=numbers)) for name, numbers in named.items()]
    for column, part in columns:
        positive = part["measure"].isin(set(PARAMETERS) - set(SIGNED))
        table.reject(column, positive & (part["value"] < 0), "is below 0: leave a missing value empty")
    table.check()

    values = pd.concat([part for _, part in columns]).dropna(subset=["measure", "value"])
    held = set(values["measure"].unique())
    by_region = AREA in set(values["measure"][values["region"].isin(CHEEKS)].unique())
    by_region &= all(source_of(name, "regions") in held for name in held & set(PARAMETERS))
    if not (by_region or (values["measure"].isin(PARAMETERS) & (values["region"] == "face")).any()):
        raise UsageError(
            f"{table.path.name} has no value of the whole face for any of {', '.join(PARAMETERS)}"
        )
    rows["age"], values["age"] = rows["age"].fillna(0), values["age"].fillna(0)  # NaN cannot be a key.
    keys = ["person", "age", "photo"]
    found: dict[tuple, dict[str, dict[str, float]]] = {
        key: defaultdict(dict) for key in rows[keys].drop_duplicates().itertuples(index=False, name=None)
    }
    for (*key, region, name), value in values.groupby([*keys, "region", "measure"])["value"].mean().items():
        found[tuple(key)][region][name] = value
    basis: Basis = "closeup" if closeup else "regions" if by_region else "face"
    people = gather(
        (Record(person, age or math.nan, each) for (person, age, _), each in found.items()), basis
    )
    return _with_provenance(people, table.path.parent, set(rows["photo"]))


def _with_provenance(people: People, folder: Path, photos: set[str]) -> People:
    """Adds the models that measured the people, from the results that `cutis analyze -o` left in `folder`."""
    models: set[tuple[str, str]] = set()
    methods, yaws = set(), []
    for path in folder.glob("*/result.json"):
        try:
            result = json.loads(path.read_bytes())
            if result["photo"] in photos:
                models |= result["models"].items()
                methods.add((result["translucency_method"] == "polarised", result["closeup"]))
                yaws.append((result["pose"] or {}).get("yaw"))
        except (ValueError, KeyError, TypeError, AttributeError):  # A refusal, or not ours.
            continue
    if len(dict(models)) < len(models) or len(methods) > 1:
        raise UsageError(f"the photos behind {folder} were not all measured alike: analyze them again")
    if not methods:
        return people
    ((polarised, closeup),) = methods
    basis = "closeup" if closeup else people.basis
    return replace(
        people, models=dict(sorted(models)), polarised=polarised, basis=basis, turn_degrees=usual_turn(yaws)
    )


def measure_people(
    photos: Sequence[PersonPhoto], need_ages: bool, workers: int | None, progress: Callable[[int, int], None]
) -> People:
    """Measures the photos. One that is refused is left out, with its reason."""
    left_out = []
    if need_ages:
        left_out = [(str(each.photo), "no age is given") for each in photos if math.isnan(each.age)]
        photos = [each for each in photos if not math.isnan(each.age)]
        if (count := len({each.person for each in photos})) < FEWEST_PEOPLE:
            example = f"; {left_out[0][0]} has none, for one" if left_out else ""
            raise UsageError(f"a cohort needs {FEWEST_PEOPLE} people with ages, not {count}{example}")
    # A polarised pair and one photo measure different things as translucency, so only one kind can stay.
    polarised = 2 * sum(each.options.parallel is not None for each in photos) > len(photos)
    records, refused = [], 0
    models: dict[str, str] = {}
    progress(0, len(photos))
    for done, (each, outcome) in enumerate(run_each(_measure, photos, workers), 1):
        if isinstance(outcome, PhotoError):
            left_out.append((str(each.photo), outcome.reason))
            refused += 1
        else:
            regions, used, yaw = outcome
            models |= used
            if (each.options.parallel is not None) != polarised:
                for values in regions.values():
                    values.pop("translucency", None)
            records.append(Record(each.person, each.age, regions, yaw))
        progress(done, len(photos))
    people = gather(records, "closeup" if photos[0].options.closeup else "regions")
    return replace(
        people, models=models, polarised=polarised, left_out=(*left_out, *people.left_out), refused=refused
    )


def _measure(each: PersonPhoto) -> tuple[dict[str, dict[str, float]], dict[str, str], float | None]:
    options = each.options
    analysis = analyze_with(each.photo, replace(options, measures=options.wanted, cohort=None))
    if analysis.landmarks is None and not options.closeup:
        raise PhotoError("no_landmarks", "a cohort needs whole faces, or --closeup for patches of skin")
    if analysis.simulated:
        raise PhotoError("simulated", "it is a simulated picture: give the photo that it was made from")
    return analysis.regions, analysis.models, None if analysis.pose is None else analysis.pose.yaw
