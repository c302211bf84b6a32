"""Which design a manifest describes, and which arms are compared."""

from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from cutis.errors import UsageError
from cutis.study.protocol import Kind, spelled_as
from cutis.tables import Table, keyword

ONLY_ARM = "all"
MOST_ARMS = 12


@dataclass(frozen=True)
class Design:
    kind: Kind
    arms: tuple[str, ...]
    control: str | None = None
    has_baseline: bool = True

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each arm against the control or, without one, against each other."""
        if self.control is None:
            return list(combinations(self.arms, 2))
        return [(arm, self.control) for arm in self.arms if arm != self.control]

    @property
    def main_contrasts(self) -> list[str]:
        """The contrasts that answer the trial's question."""
        return [contrast_name(*pair) for pair in self.pairs] or list(self.arms)


def contrast_name(arm: str, other: str) -> str:
    return f"{arm} - {other}"


def find_design(table: Table, entries: pd.DataFrame, control: str | None) -> tuple[pd.Series, Design]:
    """Each entry's arm, and the design. Contradictions are noted on `table`."""
    arms = _fill_arms(table, entries, control)
    names = tuple(sorted(set(arms.unique()) - {""}))
    if len(names) > MOST_ARMS:
        raise UsageError(f"{table.path.name} names {len(names)} arms, and a study can have {MOST_ARMS}")
    if control is not None:
        if len(names) < 2:
            raise UsageError(f"a control needs a second arm, and {table.path.name} has only one")
        control = spelled_as(control, names, "arm")
    placed = entries[["row", "subject", "side", "visit"]].assign(arm=arms)[arms != ""]
    arms_each = placed.groupby("subject")["arm"].nunique()
    arms_at_baseline = placed[placed["visit"] == 0].groupby("subject")["arm"].nunique()
    two_sided = placed[placed["side"] != ""].groupby("subject")["side"].nunique() > 1
    paired = set(arms_at_baseline.index[arms_at_baseline > 1])
    paired |= set(arms_each.index[arms_each > 1]) & set(two_sided.index[two_sided])
    within = len(paired) * 2 >= max(len(arms_each), 1)
    # Without sides, a within-subject trial has only the arm to tell its two sites apart.
    suspects = placed[placed["subject"].isin(arms_each.index[arms_each > 1])]
    sites = (
        suspects[suspects["side"] != ""].groupby(["subject", "side"])
        if within
        else suspects.groupby(["subject"])
    )
    for (subject, *side), site in sites:
        usual = site["arm"].mode()[0]
        for arm, rows in site[site["arm"] != usual].groupby("arm")["row"]:
            whose = f"the {side[0]} side of subject {subject}" if side else f"subject {subject}"
            first = site["row"][site["arm"] == usual].iloc[0]
            table.complain(rows, f"{whose} is in arm {arm} here, but in arm {usual} in row {first}")
    return arms, Design(
        "split-face" if within else "parallel-group" if len(names) > 1 else "single-arm", names, control
    )


def _fill_arms(table: Table, entries: pd.DataFrame, control: str | None) -> pd.Series:
    """An arm need be typed only once for a subject and side. With no arms, a control can be a side."""
    arms = entries["arm"]
    if (arms == "").all():
        by_side = control is not None and keyword(control) in ("left", "right")
        arms = entries["side"] if by_side else pd.Series(ONLY_ARM, entries.index)
    elif (arms == "").any():
        typed = arms.where(arms != "").groupby([entries["subject"], entries["side"]])
        arms = arms.where(arms != "", typed.transform("first").where(typed.transform("nunique") == 1)).fillna(
            ""
        )
    table.complain(entries["row"][arms == ""], "the arm is empty")
    return arms
