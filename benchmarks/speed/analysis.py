"""Starting up, and analysing photos and folders."""

import math
from dataclasses import replace
from functools import partial

from inputs import ENDS, SHOTS, studio_photos
from server import serving

import cutis
from cutis.report.folder import analyze_photos, save_analysis

COLOUR = "lightness,redness,yellowness,ita"
PAPER_PATCH_PX, PAPER_FACE_PX = 256, 384


def start(bench):
    def first_answer():
        with serving() as (client, _):
            client.post("/api/analyze", files={"photo": photo.read_bytes()}).raise_for_status()

    photo = bench.inputs.photo("0.3 MP")
    bench.row("--help", "", command=bench.command("--help"))
    bench.row("serve, answer once, stop", "0.3 MP", http=first_answer)


def photos(bench):
    every, whole = bench.inputs.photos(), {}
    for name, path in every.items():
        assert ("pore_count" in cutis.analyze(path).regions["face"]) == SHOTS[name].pores, name
        whole[name] = _analyze(bench, "analyze", name, path)
    for measures, names in {COLOUR: ENDS, "acne": ENDS[1:2], "pores": ENDS[1:2]}.items():
        title, shares = "colour" if measures == COLOUR else measures, []
        for name, path in bench.inputs.photos(names).items():
            alone = _analyze(bench, f"analyze, {title} alone", name, path, measures=measures)
            shares.append(f"{alone / whole[name]:.2f} ({name})")
        bench.note(f"{title.capitalize()} alone, in whole analyses: {', '.join(shares)}")
    for name, path in bench.inputs.photos(ENDS).items():
        bench.row(
            "analyze, report and masks",
            name,
            lambda path=path: save_analysis(cutis.analyze(path), bench.inputs.fresh()),
            bench.command("analyze", path, output=True),
            bench.post("/app/analyze", photo=path),
        )


def _analyze(bench, title, name, path, **options):
    return bench.row(
        title,
        name,
        lambda: cutis.analyze(path, **options).to_dict(),
        bench.command("analyze", path, "--json", *(f"--{key}={value}" for key, value in options.items())),
        bench.post("/api/analyze", photo=path, **options),
    )["library"]


def visits(bench):
    for zoom in bench.inputs.sizes(1, 3.2):
        views = bench.inputs.views(zoom)
        assert not cutis.analyze_visit(views).left_out
        size = f"3 of {zoom**2:.0f} MP"
        merged = bench.row(
            "analyze, a visit",
            size,
            lambda views=views: cutis.analyze_visit(views).to_dict(),
            bench.command("analyze", *views, "--visit", "--json"),
            bench.post("/api/analyze", photo=views, visit=True),
        )["library"]
        (apart,) = bench.seconds(lambda views=views: [cutis.analyze(each).to_dict() for each in views])
        bench.note(f"A visit ({size}) takes {merged / apart:.2f} times as long as its views apart")


def regions(bench):
    for name, path in bench.inputs.photos(["1 MP", "12 MP, P3, pores"]).items():
        for count in bench.inputs.sizes(3, 30):
            _analyze(
                bench, f"analyze, {count} own regions", name, path, regions=bench.inputs.regions(path, count)
            )


def ages(bench):
    """Both ages and the scores are part of every whole analysis."""
    for name, path in bench.inputs.photos(["1 MP", "12 MP, P3, pores"]).items():
        _analyze(bench, "analyze, apparent age alone", name, path, measures="apparent_age")
        _analyze(bench, "analyze, skin age alone", name, path, measures="youthfulness")
        whole, written = bench.seconds(
            partial(cutis.analyze, path),
            partial(lambda result: replace(result).to_dict(), cutis.analyze(path)),
        )
        bench.note(f"Scoring and writing out a result ({name}): {written / whole:.3f} of an analysis")


def folders(bench):
    def plain_loop(folder):
        for photo in sorted(folder.iterdir()):
            save_analysis(cutis.analyze(photo), bench.inputs.fresh())

    def at_once(folder):
        list(analyze_photos([folder], output=bench.inputs.fresh()))

    for count in bench.inputs.sizes(4, 40):
        folder, size = bench.inputs.copies(studio_photos(count)), f"{count} photos"
        command = bench.command("analyze", folder, output=True)
        bench.row("analyze, a folder with reports", size, partial(at_once, folder), command)
        ours, loop = bench.seconds(
            partial(at_once, folder), partial(plain_loop, folder), least_repeats=20 // count
        )
        bench.note(f"A folder of {size} takes {ours / loop:.2f} times as long as a plain loop")


def papers_recipe(bench):
    """The classic U-Net over the frame's patches, and three UNet++, in eager PyTorch."""
    import torch

    from cutis.training.networks import NestedUNet, UNet

    name = "2 MP, pores"
    assert "pore_count" in cutis.analyze(bench.inputs.photo(name)).regions["face"]
    with torch.inference_mode():
        two_patches, face, ours = bench.seconds(
            partial(UNet().eval(), torch.rand(2, 3, PAPER_PATCH_PX, PAPER_PATCH_PX)),
            partial(NestedUNet().eval(), torch.rand(1, 3, PAPER_FACE_PX, PAPER_FACE_PX)),
            partial(cutis.analyze, bench.inputs.photo(name)),
            least_repeats=5,
        )
    patches = math.prod(math.ceil(side / PAPER_PATCH_PX) for side in SHOTS[name].size)
    pores = patches * two_patches / 2
    bench.note(f"An analysis ({name}): {1000 * ours:.0f} ms")
    for title, paper in {"pore U-Net alone": pores, "whole recipe": pores + 3 * face}.items():
        bench.note(f"  the papers' {title}: {paper:.1f} s, {paper / ours:.0f} times as long")
