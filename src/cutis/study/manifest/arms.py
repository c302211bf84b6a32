"""Each row's side and arm, and the kind of design that they make."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

import pandas as pd

from cutis.errors import UsageError
from cutis.study.manifest.columns import ANY_PLACES, BODY_PART, Layout
from cutis.study.protocol import Kind, Protocol, spelled_as
from cutis.tables import Table, column_key, keyword
from cutis.tables.cells import YES_NO
from cutis.tables.people import common_spellings

SIDES = {
    **dict.fromkeys(["l", "lt", "left", "left side", "links", "gauche", "\u5de6"], "left"),
    **dict.fromkeys(["r", "rt", "right", "right side", "rechts", "droite", "\u53f3"], "right"),
    **dict.fromkeys(["both", "front", "full", "whole", "face", "none"], ""),
}
ON_OFF = {"on": "on", "off": "off"} | {word: "on" if yes else "off" for word, yes in YES_NO.items()}
# Phases of a trial, which people type where the arm goes.
NO_ARMS = ("baseline", "screening", "run-in", "run in", "washout", "wash-out")
ONLY_ARM = "all"
MOST_ARMS = 12
ALIKE = 0.8  # Two names this similar, by difflib's ratio, may be one name and a typing error.


def read_arms(table: Table, column: str = "arm") -> pd.Series:
    """Each row's arm, or an empty text. `on_treatment` gives the arms `on` and `off`."""
    if "on_treatment" in table and column not in table:
        return table.choices("on_treatment", ON_OFF, "is not yes or no").fillna("")
    phase = table.each(column, lambda text: keyword(text) in NO_ARMS).astype(bool)
    return table.text(column).mask(phase, "")


def one_side_each(table: Table, rows: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """Adds `arm` and `side`. A photo that serves both sides gets a row for each, with the same index."""
    sides = table.choices(
        "side", SIDES, "is not left or right: correct it, or give --rename 'side:TEXT=left'"
    )
    rows = rows.assign(arm=read_arms(table), side=sides.fillna(""))
    in_region = rows["region"].map({name: _side_of(name) for name in rows["region"].unique()})
    if "left_arm" in table or "right_arm" in table:
        sided = rows["side"].mask((rows["side"] == "") & rows["has_value"], in_region)
        table.complain(
            rows.index[rows["has_value"] & (sided == "")],
            "a value needs a side when the sides have different arms",
        )
        halves = [
            rows.assign(side=side, arm=read_arms(table, f"{side}_arm"))[sided.isin(["", side])]
            for side in ("left", "right")
        ]
        rows = pd.concat(halves).sort_index(kind="stable")
    elif (in_region != "").any():
        armed = rows[(in_region != "") & (rows["side"] == "") & (rows["arm"] != "")]
        each_side = armed.groupby(["subject", in_region[armed.index]])["arm"].nunique()
        # In a split face, regions such as `left_cheek` may be all that names the sides.
        if (armed.groupby("subject")["arm"].nunique() > 1).any() and (each_side == 1).mean() > 0.5:
            rows["side"] = rows["side"].mask(rows["side"] == "", in_region)
    if "photo" in table and "side" in table:
        if _sides_are_views(rows, protocol):
            rows = rows.assign(side="")  # Each view is then recognised by its pose.
        rows = _halve_front_photos(rows)
    for region in rows["region"].unique():
        if side := _side_of(region):
            sided = (rows["region"] == region) & (rows["side"] != "")
            table.complain(rows.index[sided & (rows["side"] != side)], f"{region} is on the other side")
            rows["region"] = rows["region"].mask(sided, region.removeprefix(f"{side}_"))
    return rows.assign(arm=common_spellings(rows["arm"]))


def _sides_are_views(rows: pd.DataFrame, protocol: Protocol) -> bool:
    """Whether `side` only tells the front, left and right photos of whole faces that are treated alike."""
    sided = rows[rows["side"] != ""]
    by_course = sided[sided["arm"] != ""].groupby(["subject", "period"], dropna=False)["arm"]
    return bool(
        (rows[rows["photo"].notna()].groupby("subject")["side"].nunique() == len(set(SIDES.values()))).any()
        and not sided["has_value"].any()
        and (by_course.nunique() <= 1).all()
        and not _control_is_a_side(protocol)
    )


def _control_is_a_side(protocol: Protocol) -> bool:
    return protocol.control is not None and keyword(protocol.control) in ("left", "right")


def _halve_front_photos(rows: pd.DataFrame) -> pd.DataFrame:
    """Beside photos of one side, a photo of no side is another view of each.

    Whole faces and halves never mix.
    """
    sided = rows["photo"].notna() & (rows["side"] != "")
    whole = rows["photo"].notna() & (rows["side"] == "") & sided.groupby(rows["subject"]).transform("any")
    if not whole.any():
        return rows
    front = rows[whole].assign(view=rows["view"][whole].replace("", "front"))
    return pd.concat([rows[~whole], front.assign(side="left"), front.assign(side="right")]).sort_index(
        kind="stable"
    )


def _side_of(region: str) -> str:
    return region.partition("_")[0] if region.startswith(("left_", "right_")) else ""


def check_arms(table: Table, rows: pd.DataFrame, protocol: Protocol) -> pd.Series:
    """The arms, after a check for typing errors. With no arms there is one, unless the control is a side."""
    arms = rows["arm"]
    if (arms == "").all():
        return rows["side"] if _control_is_a_side(protocol) else pd.Series(ONLY_ARM, rows.index, dtype=object)
    subjects = rows["subject"][arms != ""].groupby(arms).nunique()
    if len(subjects) > MOST_ARMS:
        raise UsageError(
            f"{table.path.name} names {len(subjects)} arms, and a study can have {MOST_ARMS}: if "
            f"{table.titles.get('arm', 'that')!r} is not the arm, give the right column with --column "
            "TITLE=arm"
        )
    listed = {keyword(name) for name in protocol.arms}
    for arm, count in subjects.items():
        others = subjects.drop(arm)
        twin = mistyped(str(arm), others.index[others >= 3 * count])
        if listed and keyword(str(arm)) not in listed:
            cause, keep = "is not one of the protocol's arms", "add it to them"
        elif not listed and (twin or (count == 1 and subjects.max() >= 3)):
            cause = f"has {count} subject{'s' if count > 1 else ''}, and may be a typing error"
            keep = f"give --arms '{','.join(subjects.index)}'"
        else:
            continue
        meant = twin or mistyped(str(arm), others.index, 0) or "NAME"
        table.complain(
            rows["cell"][arms == arm],
            f"the arm {arm!r} {cause}: correct it or give --rename 'arm:{arm}={meant}', or {keep} if it is "
            "an arm",
        )
    return arms


def mistyped(name: str, known: Collection[str], least: float = ALIKE) -> str | None:
    """The one of `known` that `name` may be a typing error for.

    `Cream A` and `Serum 2%` are not such errors.
    """

    def marks(text: str) -> list[str]:
        return [word for word in column_key(text).split("_") if len(word) == 1] + list(
            filter(str.isdigit, text)
        )

    def likeness(other: str) -> float:
        return SequenceMatcher(None, column_key(name), column_key(other)).ratio()

    candidates = [other for other in known if marks(other) == marks(name) or not least]
    best = max(candidates, key=likeness, default=None)
    return best if best is not None and likeness(best) >= least else None


def find_kind(layout: Layout, rows: pd.DataFrame, protocol: Protocol) -> Kind:
    """The protocol's design, or else the only one that fits how subjects and arms go together."""
    table, armed = layout.table, rows[rows["arm"] != ""]
    if armed["arm"].nunique() < 2:
        if protocol.design not in (None, "single-arm"):
            raise UsageError(
                f"the design {protocol.design} needs two arms, and {table.path.name} has one: name the "
                "column of arms with --column TITLE=arm"
            )
        return "single-arm"
    if protocol.design == "single-arm":
        raise UsageError(
            f"{table.path.name} has several arms: for a single-arm study, give --column arm=ignore"
        )
    several = armed[armed.groupby("subject")["arm"].transform("nunique") > 1]
    if protocol.design not in (None, "parallel-group") and several.empty:
        raise UsageError(
            f"the design {protocol.design} gives subjects two arms, but in {table.path.name} each has one: "
            "give --design parallel-group, or name the right columns with --column TITLE=subject and "
            "TITLE=arm"
        )
    if protocol.design is not None:
        return protocol.design

    _refuse_shared_numbers(layout, several)
    # Arms that a subject has at the same time are on two sites. Otherwise they follow one another.
    subjects = armed["subject"].nunique()
    if several["subject"].nunique() * 2 < subjects:
        return "parallel-group"
    several = several.assign(when=several["date"].fillna(several["count"]))
    several["typed_period"] = several["cell"].map(table.each("period", keyword))
    at_once = several.groupby(["subject", "typed_period", "when"], dropna=False)["arm"].nunique() > 1
    together = at_once.groupby("subject").mean() >= 0.5
    by_side = several[several["side"] != ""].sort_values("when").drop_duplicates(["subject", "side"])
    together |= (by_side.groupby("subject")["arm"].nunique() > 1).reindex(together.index, fill_value=False)
    if together.sum() * 2 >= subjects:
        _refuse_doubtful_split(table, several)
        return "split-face"
    if (~together).sum() * 2 <= subjects:
        return "parallel-group"

    if subjects == 1:
        return "on-off"
    ordered = several.sort_values(["period", "typed_period", "when", "clock", "cell"])
    turns = ordered[ordered["arm"] != ordered.groupby("subject")["arm"].shift()]
    recurs = turns.duplicated(["subject", "arm"]).groupby(turns["subject"]).any().mean() >= 0.5
    stated = "on_treatment" in table or "period" in table
    if recurs and (stated or len(ordered.drop_duplicates(["subject", "when"])) >= 2 * len(turns)):
        return "on-off"
    first_arms = turns.groupby("subject")["arm"].first().unique()
    if not recurs and len(first_arms) > 1:
        return "on-off" if "on_treatment" in table else "crossover"
    if recurs:
        cause = "subjects change arm from one reading to the next"
        choice = "--design on-off, --design split-face"
    else:
        column = "arm" if "arm" in table else "on_treatment"
        cause = f"every subject starts in the arm {first_arms[0]!r} and later has another"
        choice = f"--rename '{column}:{first_arms[0]}=' if that only marks the baseline, --design on-off"
    raise UsageError(
        f"in {table.path.name}, {cause}: give {choice}, or --design parallel-group if the groups share "
        "subject numbers"
    )


def _refuse_shared_numbers(layout: Layout, rows: pd.DataFrame) -> None:
    """A subject with one arm at the site `Paris` and another at `Lyon` is probably two people."""
    table = layout.table
    for column in set(ANY_PLACES) & set(layout.unused):
        places = rows["cell"].map(table.each(column, keyword))
        named = [text for text in places.unique() if re.search(r"[^\W\d]{3}", text.replace("site", ""))]
        two_places = places.groupby(rows["subject"]).nunique() > 1
        if two_places.mean() > 0.5 and not all(map(BODY_PART.search, named)):
            title = table.titles[column]
            raise UsageError(
                f"in {table.path.name}, subjects have another arm at each {title} ({', '.join(named[:3])}): "
                f"give --column '{title}=centre' if these are clinics, or --column '{title}=ignore' if they "
                "are places on the skin"
            )


def _refuse_doubtful_split(table: Table, rows: pd.DataFrame) -> None:
    """Without sides, two arms for one subject may also be a crossover, or two people with one number."""
    if (rows["side"] != "").any():
        return
    for column, title in table.titles.items():
        if column_key(title) in ("sequence", "order", "phase", "cycle", "session"):
            cells = rows["cell"].map(table.each(column, keyword))
            # A phase or session that both arms share is no period.
            shared = rows["arm"].groupby([rows["subject"], cells]).nunique().max() > 1
            if shared and column_key(title) not in ("sequence", "order"):
                continue
            doubt = f"its column {title!r} suggests a crossover, which needs --column TITLE=period or dates"
        elif column_key(title) in ("age", "sex", "gender", "initials"):
            cells = rows["cell"].map(table.each(column, keyword).mask(table.empty(column)))
            if not (cells.groupby(rows["subject"]).nunique() > 1).mean() > 0.25:
                continue
            doubt = f"{title} differs between them: give --design parallel-group if they share numbers"
        else:
            continue
        raise UsageError(
            f"in {table.path.name} subjects have two arms, but {doubt}. If each subject has both arms at "
            "once, give --design split-face"
        )


def settle_arms(table: Table, rows: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """Fills in empty arms, and notes the rows whose arm contradicts the design.

    An arm need be typed only once for a subject and side or, in a crossover, for a period.
    """
    rows = rows.copy()
    armed = rows[rows["arm"] != ""]
    if kind == "parallel-group" and (armed.groupby("subject")["arm"].nunique() > 1).mean() > 0.5:
        rows["subject"] = rows["arm"] + "/" + rows["subject"]  # The groups share subject numbers.
    site = {"split-face": ["subject", "side"], "crossover": ["subject", "period"]}.get(kind, ["subject"])
    if kind != "on-off" and (empty := rows["arm"] == "").any():
        typed = rows["arm"].mask(empty).groupby([rows[name] for name in site])
        rows["arm"] = (
            rows["arm"]
            .mask(empty, typed.transform("first").where(typed.transform("nunique") == 1))
            .fillna("")
        )
    table.complain(
        rows["cell"][rows["arm"] == ""],
        "the arm is empty, or is only a phase: type it, or give --fill-down arm or --rename arm:washout=off",
    )
    if kind == "on-off":
        return rows
    # A split face without sides has only the arm to tell its two sites apart.
    placed = rows[(rows["arm"] != "") & ((rows["side"] != "") | (kind != "split-face"))]
    for (subject, *part), own in placed[placed.groupby(site)["arm"].transform("nunique") > 1].groupby(site):
        usual = own["arm"].mode()[0]
        whose = f"subject {subject}"
        if part:
            whose = (
                f"the {part[0]} side of {whose}" if kind == "split-face" else f"period {part[0]:g} of {whose}"
            )
        (first,) = table.row_numbers(own["cell"][own["arm"] == usual][:1])
        for arm, cells in own[own["arm"] != usual].groupby("arm")["cell"]:
            table.complain(cells, f"{whose} is in arm {arm} here, but in arm {usual} in row {first}")
    return rows


def find_control(arms: tuple[str, ...], kind: Kind, protocol: Protocol) -> str | None:
    if protocol.control is None:
        off = [arm for arm in arms if ON_OFF.get(keyword(arm)) == "off"]
        return off[0] if kind == "on-off" and len(off) == 1 else None
    if len(arms) < 2:
        raise UsageError("a control needs a second arm: name the column of arms with --column TITLE=arm")
    stands_for = ON_OFF.get(keyword(protocol.control), "") if arms == ("off", "on") else ""
    return stands_for or spelled_as(protocol.control, arms, "arm")
