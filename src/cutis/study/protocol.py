"""The protocol: how a manifest is to be read, and what was decided before anyone looked at the results."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config

from cutis.errors import UsageError
from cutis.study.timepoints import LONGEST_STUDY_DAYS, Unit, read_time, visit_name
from cutis.tables import column_key, keyword

if TYPE_CHECKING:
    from cutis.analysis.options import Options

ALPHA = 0.05

Kind = Literal["single-arm", "parallel-group", "split-face", "crossover", "on-off"]
OPTION_NAMES = {"columns": "column", "featured": "feature"}  # Where the option is not named for its field.
KIND_SPELLINGS = {"parallel": "parallel-group", "cross-over": "crossover", "n-of-1": "on-off"}


@dataclass(frozen=True)
class Endpoint:
    """One measure on one region at one visit.

    Attributes:
        measure: A measure of the catalogue, or one that the manifest names.
        region: Its region. A name such as `crows_feet` means both sides.
        day: Days after the baseline, so one hour is 1/24. None means the last visit, and stays None in an
            on/off series, which has no visits.
    """

    measure: str
    region: str
    day: int | float | None = None

    @classmethod
    def parse(cls, text: str) -> "Endpoint":
        """Reads `acne_count:face:28`, `hydration:face:1h`, `hydration:face:week 4` or `acne_count:face`."""
        *names, last = (part.strip() for part in text.split(":"))
        day = read_time(last)
        if day is not None and len(names) > 1 and all(names):
            return cls(":".join(names[:-1]), names[-1], day)
        if day is None and len(names) == 1 and names[0] and last:
            return cls(names[0], last)
        raise UsageError(f"the endpoint {text!r} is not MEASURE:REGION:DAY, as in acne_count:face:28")

    def __str__(self) -> str:
        when = [] if self.day is None else [visit_name(self.day).removeprefix("day ")]
        return ":".join([self.measure, self.region, *when])


def listed(items: Any) -> Any:
    """The items of a list, or of text with commas between them."""
    if isinstance(items, str):
        return tuple(filter(None, map(str.strip, items.split(","))))
    return tuple(items) if isinstance(items, Iterable) and not isinstance(items, Mapping) else (items,)


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


def _lower(value: Any) -> Any:
    return keyword(value) if isinstance(value, str) else value


def _kind(value: Any) -> Any:
    name = re.sub("[ _/]", "-", keyword(str(value)))
    return KIND_SPELLINGS.get(name, name)


def _endpoint(value: Any) -> Any:
    return Endpoint.parse(value) if isinstance(value, str) else value


def _day(value: Any) -> Any:
    if (day := read_time(str(value))) is None:
        raise UsageError(f"visits are whole days, or times such as 1h, with commas between: not {value!r}")
    return day


def _pairs(value: Any) -> Any:
    """Turns a list of `KEY=VALUE`, as the command's options give it, into a mapping."""
    if isinstance(value, Mapping):
        return value
    return dict(_split(item, "=", "COLUMN=ROLE, as in site=centre") for item in _each(value))


def _renamings(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    found: dict[str, dict[str, str]] = {}
    form = "COLUMN:OLD=NEW, as in arm:vehicel=vehicle"
    for item in _each(value):
        column, change = _split(item, ":", form)
        found.setdefault(column, {}).update([_split(change, "=", form)])
    return found


def _skips(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    found: dict[str, list[str]] = {}
    for item in _each(value):
        column, texts = _split(item, "=", "COLUMN=TEXT, as in subject=S07")
        found.setdefault(column, []).extend(listed(texts) or [""])
    return found


def _each(value: Any) -> Iterable[Any]:
    """The items of a list, or the lines of a text, without any quotation marks that a shell would remove."""
    if not isinstance(value, str):
        return listed(value)
    return [re.sub(r"^(['\"])(.*)\1$", r"\2", line.strip()) for line in value.splitlines() if line.strip()]


def _split(item: Any, mark: str, form: str) -> tuple[str, str]:
    before, found, after = str(item).partition(mark)
    if not found:
        raise UsageError(f"{item!r} is not {form}")
    return before.strip(), after.strip()


Text = Annotated[str, BeforeValidator(_text)]
Names = Annotated[tuple[Text, ...], BeforeValidator(listed)]
Day = Annotated[int, Field(ge=-LONGEST_STUDY_DAYS, le=LONGEST_STUDY_DAYS)]
Window = Annotated[tuple[Day, Day], BeforeValidator(listed)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
AnEndpoint = Annotated[Endpoint, BeforeValidator(_endpoint)]
LOWER = BeforeValidator(_lower)


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Visit:
    """A planned visit. Windows give their first and last day, counted from the baseline.

    Attributes:
        day: Days after the baseline. A reading one hour after application is 1/24.
        window: The days that the protocol allows. A reading outside them is a protocol deviation.
        analysis_window: The wider span within which a reading still counts for this visit.
        names: What the manifest calls this visit.
    """

    day: Annotated[int | float, BeforeValidator(_day)]
    window: Window | None = None
    analysis_window: Window | None = None
    names: Names = ()


def _visit(value: Any) -> Any:
    return value if isinstance(value, Mapping | Visit) else {"day": value}


@dataclass(frozen=True)
class Protocol:
    """How a manifest is read and analysed. Whatever is left empty is read from the manifest.

    Each field is a key of the protocol file, an option of `cutis study` and a keyword of `Study`. Lists may
    be text with commas, and endpoints text such as `acne_count:face:28`.

    Attributes:
        title: The report's title.
        sponsor: Who the study is for.
        question: What the study asks, in a sentence for the report.
        design: `single-arm`, `parallel-group`, `split-face`, `crossover` or `on-off`.
        arms: Every arm. Any other name in the manifest is refused.
        control: The arm that the others are compared with.
        baseline: A visit's name, a day, `first` for each subject's first day, or `none` in a crossover.
        visits: The planned visits, as days or as `Visit`s.
        visit_window: The days allowed either side of each visit that gives no window of its own.
        primary: The primary endpoint.
        secondary: Further endpoints that were declared in advance.
        covariates: Columns to adjust for.
        featured: What to plot and model, each as `measure` or `measure:region`.
        lower_is_better: Measures that improve by falling.
        higher_is_better: Measures that improve by rising.
        responder_percent: The improvement that makes a subject a responder.
        windows: The last day of each time window of the trend analysis.
        clean_days: The length of the window in which outliers are found.
        clean_sd: An outlier's distance from that window's mean, in standard deviations.
        detect_percent: The change that a next trial is sized for.
        sheet: The worksheet to read.
        columns: The role of a column, by its title, as in `{"Site": "centre"}`.
        rename: By column, what a cell's text stands for, as in `{"arm": {"vehicel": "vehicle"}}`.
        skip: By column, the texts whose rows are left out. The column `row` holds row numbers.
        fill_down: Columns in which an empty cell repeats the one above it.
        missing: Codes that stand for a missing value, such as -999.
        not_missing: Numbers that look like such codes but are real values.
        decimal: `point` or `comma`, for numbers such as 1.197.
        date_order: `dmy` or `mdy`, for dates such as 01/02/2024.
        time_unit: What the number in a visit's name such as `T14` counts, if there are no dates.
        leading_zeros: `keep` if subjects 007 and 7 are two people, `ignore` if they are one.
        sitting_minutes: Baseline readings this close together are repeats.
        closeup: The photos are patches of skin.
        mirrored: The photos are flipped selfies.
        chart: A colour chart is in frame.
        chart_edition: `current`, or `before-2014` for a chart that was made before November 2014.
        mm_per_px: The scale of the photos.
        measures: The measures or groups to take from photos.
        detector: `network` or `classical`.
        regions: A LabelMe file of your own regions, or a folder of them, named from the manifest's folder.

    Raises:
        UsageError: A field has a value that it cannot take.

    Example:
        >>> protocol = cutis.Protocol(control="vehicle", primary="pore_area_mm2:cheek:28", missing=[-999])
        >>> study = cutis.Study("trial.csv", protocol=protocol)
    """

    title: Text | None = None
    sponsor: Text | None = None
    question: Text | None = None

    design: Annotated[Kind, BeforeValidator(_kind)] | None = None
    arms: Names = ()
    control: Text | None = None
    baseline: Text | None = None
    visits: Annotated[tuple[Annotated[Visit, BeforeValidator(_visit)], ...], BeforeValidator(listed)] = ()
    visit_window: Annotated[Day, Field(ge=0)] | None = None

    primary: AnEndpoint | None = None
    secondary: Annotated[tuple[AnEndpoint, ...], BeforeValidator(listed)] = ()
    covariates: Names = ()
    featured: Names = ()
    lower_is_better: Names = ()
    higher_is_better: Names = ()
    responder_percent: Positive | None = None
    windows: Annotated[tuple[Annotated[Day, Field(ge=1)], ...], BeforeValidator(listed)] = (10, 20, 30)
    clean_days: Annotated[Day, Field(ge=1)] = 3
    clean_sd: Positive = 2.0  # At 1 SD, pooled over people, simulated trials had 17% false positives.
    detect_percent: Annotated[Positive, Field(le=100)] = 10.0

    sheet: Text | None = None
    columns: Annotated[dict[Text, str], BeforeValidator(_pairs)] = field(default_factory=dict)
    rename: Annotated[dict[Text, dict[Text, Text]], BeforeValidator(_renamings)] = field(default_factory=dict)
    skip: Annotated[dict[Text, Names], BeforeValidator(_skips)] = field(default_factory=dict)
    fill_down: Names = ()
    missing: Names = ()
    not_missing: Annotated[
        tuple[Annotated[float, Field(allow_inf_nan=False)], ...], BeforeValidator(listed)
    ] = ()
    decimal: Annotated[Literal["point", "comma"], LOWER] | None = None
    date_order: Annotated[Literal["dmy", "mdy"], LOWER] | None = None
    time_unit: Annotated[Unit, LOWER] | None = None
    leading_zeros: Annotated[Literal["keep", "ignore"], LOWER] | None = None
    sitting_minutes: Positive | None = None

    closeup: bool = False
    mirrored: bool = False
    chart: bool = False
    chart_edition: Literal["current", "before-2014"] = "current"
    mm_per_px: Positive | None = None
    measures: Names = ()
    detector: str = "network"
    regions: Text | None = None

    def __post_init__(self) -> None:
        for name, adapter in _adapters().items():
            given = getattr(self, name)
            try:
                object.__setattr__(self, name, adapter.validate_python(given))
            except ValidationError as error:
                first = error.errors()[0]
                if isinstance(cause := first.get("ctx", {}).get("error"), UsageError):
                    raise cause from None
                where = " ".join([name, *(part for part in first["loc"] if isinstance(part, str))])
                message = first["msg"][0].lower() + first["msg"][1:]
                raise UsageError(f"{where} cannot be {first['input']!r:.80}: {message}") from None
        object.__setattr__(self, "windows", tuple(sorted(set(self.windows))))
        object.__setattr__(
            self, "visits", tuple(sorted(dict.fromkeys(self.visits), key=lambda each: each.day))
        )
        if not self.windows:
            raise UsageError("time windows end on days after the baseline, as in 10,20,30")
        if len({visit.day for visit in self.visits}) < len(self.visits):
            raise UsageError("two of the visits have the same day: list each once, with all its names")
        for visit in self.visits:
            for window in filter(None, (visit.window, visit.analysis_window)):
                if not window[0] <= int(visit.day) <= window[1]:
                    raise UsageError(
                        f"the window {list(window)} does not hold {visit_name(visit.day)}: "
                        "give its first and last day, counted from the baseline"
                    )
        if both := set(map(keyword, self.lower_is_better)) & set(map(keyword, self.higher_is_better)):
            raise UsageError(f"{min(both)} cannot be better both lower and higher")

    def updated(self, **changes: Any) -> "Protocol":
        """A copy with other values for some fields.

        Args:
            **changes: Fields and their values. `columns`, `rename` and `skip` add to what is there.

        Returns:
            The new protocol.

        Raises:
            UsageError: A field has a value that it cannot take.
        """
        new = replace(self, **changes)
        titles = set(map(column_key, new.columns))
        # A role that only one column can have passes to the new column.
        taken = set(new.columns.values()) - {"outcome", "rating", "repeat", "ignore", "unused"}
        kept = {
            title: role
            for title, role in self.columns.items()
            if column_key(title) not in titles and (role not in taken or " " in role)
        }
        visits = new.visits
        if "visit_window" in changes and "visits" not in changes:
            visits = tuple(Visit(each.day, names=each.names) for each in visits)
        return replace(
            new,
            visits=visits,
            columns=kept | new.columns,
            rename={
                name: self.rename.get(name, {}) | new.rename.get(name, {})
                for name in self.rename | new.rename
            },
            skip={
                name: tuple(dict.fromkeys([*self.skip.get(name, ()), *new.skip.get(name, ())]))
                for name in self.skip | new.skip
            },
        )

    @property
    def endpoints(self) -> tuple[Endpoint, ...]:
        """The primary endpoint, if there is one, and then the secondary ones."""
        return (*filter(None, [self.primary]), *self.secondary)


@cache
def _adapters() -> dict[str, TypeAdapter]:
    return {name: TypeAdapter(kind) for name, kind in Protocol.__annotations__.items()}


def stated_options(options: "Options") -> dict[str, Any]:
    """The options that differ from their defaults, as keywords of `Study`.

    The protocol decides the others.
    """
    given = vars(options)
    return {each.name: given[each.name] for each in fields(options) if given[each.name] != each.default}


def spelled_as(name: str, known: Sequence[str], what: str) -> str:
    """The one of `known` that the user means by `name`, whatever its case and spacing."""
    for key in (str, keyword, column_key):
        if len(same := [other for other in known if key(other) == key(name)]) == 1:
            return same[0]
    near = get_close_matches(name, known) or known[:20]
    raise UsageError(f"the study has no {what} {name!r}" + (f": try {' or '.join(near)}" if near else ""))
