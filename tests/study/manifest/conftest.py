import re
import shlex

import numpy as np
import pandas as pd
import pytest

from cutis.errors import UsageError
from cutis.study.protocol_file import protocol_text
from cutis.study.study import Study


@pytest.fixture
def clean():
    """Twelve subjects in two arms, who start on three dates and are seen after 0, 14 and 28 days."""
    rng = np.random.default_rng(5)
    rows = [
        (
            f"S{number:02}",
            ("vehicle", "serum")[number % 2],
            visit,
            f"{pd.Timestamp(2026, 1, 13) + pd.Timedelta(days=number % 3 + day):%Y-%m-%d}",
            "hydration",
            round(rng.normal(40, 4) + day / 7 * (number % 2), 2),
        )
        for number in range(1, 13)
        for day, visit in {0: "Baseline", 14: "Week 2", 28: "Week 4"}.items()
    ]
    return pd.DataFrame(rows, columns=["subject", "arm", "visit", "date", "measure", "value"])


@pytest.fixture
def read(study, tmp_path):
    """Each value of a manifest with its entry. With `twice`, the written protocol must give the same."""

    def joined(manifest):
        return manifest.values.join(manifest.entries, on="entry").astype({"subject": str, "arm": str})

    def read(table, twice=False, **options):
        first = study(table, **options)
        if not twice:
            return joined(first.manifest)
        assert first.describe().startswith(f"Design: {first.protocol.design}")
        (tmp_path / "again.yaml").write_text(protocol_text(first.protocol), encoding="utf-8")
        again = Study(first.manifest.path, protocol=tmp_path / "again.yaml")
        pd.testing.assert_frame_equal(joined(again.manifest), joined(first.manifest))
        assert again.protocol == first.protocol
        return joined(first.manifest)

    return read


@pytest.fixture
def refusal(study):
    """The message with which a manifest is refused."""

    def refusal(table, **options):
        with pytest.raises(UsageError) as error:
            study(table, **options)
        return str(error.value)

    return refusal


@pytest.fixture
def cured(read, refusal):
    """Reads a manifest with `option`, after checking that its refusal names that option."""

    def cured(table, option, **options):
        flag, value = shlex.split(option)
        assert re.search(rf"{flag}\b", refusal(table, **options))
        name = {"column": "columns"}.get(flag[2:], flag[2:].replace("-", "_"))
        return read(table, **options, **{name: value})

    return cured
