"""The design of a study as it was read: its arms, which of them are compared, and its visits."""

from dataclasses import dataclass
from itertools import combinations

from cutis.study.protocol import Kind, Visit


@dataclass(frozen=True)
class Design:
    kind: Kind
    arms: tuple[str, ...]
    control: str | None = None
    has_baseline: bool = True  # An on/off series has none, and a crossover need not have one.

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


@dataclass(frozen=True)
class Schedule:
    visits: tuple[int | float, ...]  # Planned times in days, starting with 0.
    inferred: bool  # Whether they come from the days on which people came, for want of a list or names.
    baseline: str  # In words.
    windows: tuple[Visit, ...] = ()  # The same visits, with their windows and names.


def contrast_name(arm: str, other: str) -> str:
    return f"{arm} - {other}"
