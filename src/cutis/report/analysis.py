"""The HTML report of one photo, or of several views of one face."""

from collections import defaultdict
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from cutis.analysis.result import Analysis
from cutis.measures.age import NOT_LEGAL_AGE
from cutis.measures.catalogue import CATALOGUE, catalogue_with, find_measure
from cutis.measures.withholding import NONE_FOUND
from cutis.report.findings import ages, figure_of, findings, why_no_age
from cutis.report.page import render_page
from cutis.report.picture import LAYERS, WASH_COLOURS, draw_picture
from cutis.scores.score import BANDS
from cutis.visits.merged import MergedAnalysis
from cutis.youthfulness.index import INDEX


def analysis_page(analysis: Analysis) -> str:
    given = {name for values in analysis.regions.values() for name in values}
    notes, marks = _notes(analysis)
    groups = defaultdict(list)
    for measure in catalogue_with(analysis.lesions).values():
        if measure.name in given - {INDEX}:  # The index has a section, and the notes list the rest.
            groups[measure.group].append(measure)
    result = analysis.to_dict()
    found = findings(result)
    pictures = {title: draw_picture(each) for title, each in _views(analysis).items()}
    topics = dict.fromkeys(overlay.topic for each in pictures.values() for overlay in each.overlays)
    # On a whole face, thousands of pores would hide the other marks.
    apart = {*LAYERS, *WASH_COLOURS, *(["pores"] * (not analysis.closeup))}
    return render_page(
        "analysis.html",
        name=" + ".join(
            dict.fromkeys(PurePath(each.photo or "Photo").name for each in _views(analysis).values())
        ),
        visit=analysis if isinstance(analysis, MergedAnalysis) else None,
        analysis=analysis,
        pictures=pictures,
        layers=[topic for topic in LAYERS if topic in topics],
        marked=[topic for topic in topics if topic not in apart],
        ages=ages(result),
        no_age=why_no_age(result),
        not_legal_age=NOT_LEGAL_AGE,
        findings=found,
        figures={
            region: {each.name: figure_of(each.name, analysis.regions, region) for each in found}
            for region in analysis.regions
            if region != "face"
        },
        bands=BANDS,
        catalogue=CATALOGUE,
        groups=groups,
        notes=notes,
        marks=marks,
    )


def _views(analysis: Analysis) -> dict[str, Analysis]:
    """The photos to draw, by title. Each view of a visit shows only the lesions that are counted from it."""
    if not isinstance(analysis, MergedAnalysis):
        return {"": analysis}
    return {
        name.replace("_", " ").capitalize(): replace(view.analysis, lesions=view.lesions)
        for name, view in analysis.views.items()
    }


def _notes(analysis: Analysis) -> tuple[list[dict[str, Any]], dict[tuple[str, str], int]]:
    """One numbered note for each reason, and the note's number for each withheld region and measure.

    A mean over no lesions has no note, because to have found none is a result.
    """
    notes: dict[str, dict[str, Any]] = {}
    marks: dict[tuple[str, str], int] = {}
    for each in analysis.withheld:
        if each.code == NONE_FOUND[0]:
            continue
        note = notes.setdefault(
            each.reason, {"number": len(notes) + 1, "reason": each.reason, "regions": {}, "measures": {}}
        )
        note["regions"] |= dict.fromkeys(each.regions)
        note["measures"] |= dict.fromkeys(find_measure(name).title for name in each.measures)
        marks |= {(region, name): note["number"] for region in each.regions for name in each.measures}
    return list(notes.values()), marks
