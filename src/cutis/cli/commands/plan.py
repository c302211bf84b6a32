import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cutis.errors import UsageError

if TYPE_CHECKING:
    from cutis.study.stats.power import SampleSize

DESIGNS = "single-arm, parallel-group, split-face, crossover or on-off. By default, the pilot's."
SD = (
    "The SD of the change from baseline. In a split face or a crossover, the SD of the difference between "
    "a subject's two arms. In an on/off series, the SD of people's own effects."
)


def command(
    effect: Annotated[
        str, Option(metavar="X|X%", help="The difference to detect, in units or as a share of the mean.")
    ],
    design: Annotated[str | None, Option(metavar="KIND", help=DESIGNS)] = None,
    sd: Annotated[float | None, Option(metavar="X", help=SD)] = None,
    pilot: Annotated[
        Path | None, Option(metavar="DIR", help="The results of cutis study, to take the SD from.")
    ] = None,
    endpoint: Annotated[
        str | None,
        Option(metavar="MEASURE:REGION:DAY", help="The pilot's endpoint. By default, its primary."),
    ] = None,
    mean: Annotated[
        float | None, Option(metavar="X", help="The mean at baseline, for an effect in per cent.")
    ] = None,
    power: Annotated[str, Option(metavar="SHARE", help="The chance of finding the effect.")] = "80%",
    dropout: Annotated[str, Option(metavar="SHARE", help="The share who leave before the end.")] = "0%",
    follow_ups: Annotated[
        int | None, Option(metavar="N", help="Visits after the baseline. By default, the pilot's or 1.")
    ] = None,
    correlation: Annotated[
        float | None, Option(metavar="R", help="Between two follow-ups. By default, the pilot's or 0.5.")
    ] = None,
    alpha: Annotated[str, Option(metavar="SHARE", help="The two-sided significance level.")] = "5%",
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Find how many subjects a trial needs, from a stated SD or a pilot study."""
    from cutis.study.stats.power import plan_study

    size = plan_study(
        design,
        effect=effect,
        sd=sd,
        pilot=pilot,
        endpoint=endpoint,
        mean=mean,
        power=_share(power, "--power"),
        dropout=_share(dropout, "--dropout"),
        follow_ups=follow_ups,
        correlation=correlation,
        alpha=_share(alpha, "--alpha"),
    )
    print(json.dumps(asdict(size)) if as_json else _in_words(size))


def _share(text: str, option: str) -> float:
    """Reads `0.8`, `80%` or `80`."""
    try:
        number = float(text.strip().removesuffix("%"))
    except ValueError:
        raise UsageError(f"{option} is a share such as 0.2 or 20%, not {text!r}") from None
    return number / 100 if "%" in text or number > 1 else number


def _in_words(size: "SampleSize") -> str:
    groups = {"parallel-group": "arm", "crossover": "sequence"}.get(size.design)
    source = f" It comes from the pilot's {size.pilot}." if size.pilot else ""
    lines = [
        f"Enrol {size.subjects:,} subjects"
        + (f": {size.subjects // 2:,} in each {groups}." if groups else "."),
        f"This {size.design} trial then has {size.power:.1%} power to detect an effect of {size.effect:.4g}, "
        f"in a two-sided test at {100 * size.alpha:g}%.",
        f"The SD is {size.sd:.4g}, for {size.sd_of}.{source}",
    ]
    if size.dropout:
        visits = f" over {size.follow_ups} follow-up visits" if size.follow_ups > 1 else ""
        lines.append(
            f"If {100 * size.dropout:g}% leave{visits}, about {size.completers:,} complete the trial."
        )
    if size.cautious_subjects:
        lines.append(
            f"A pilot's SD is uncertain. At its upper 80% confidence limit, enrol {size.cautious_subjects:,}."
        )
    return "\n".join(lines)
