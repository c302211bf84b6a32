"""Starting up, and analysing photos and folders."""

import math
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


def folders(bench):
    for count in bench.inputs.sizes(4, 30):
        folder = bench.inputs.copies(studio_photos(count))
        bench.row(
            "analyze, a folder with reports",
            f"{count} photos",
            lambda folder=folder: list(analyze_photos([folder], output=bench.inputs.fresh())),
            bench.command("analyze", folder, output=True),
        )


def papers_recipe(bench):
    """The classic U-Net over the frame's patches, and three UNet++, in eager PyTorch."""
    import torch

    from cutis.training.networks import NestedUNet, UNet

    name = "2 MP, pores"
    with torch.inference_mode():
        two_patches, face, ours = bench.seconds(
            partial(UNet().eval(), torch.rand(2, 3, PAPER_PATCH_PX, PAPER_PATCH_PX)),
            partial(NestedUNet().eval(), torch.rand(1, 3, PAPER_FACE_PX, PAPER_FACE_PX)),
            partial(cutis.analyze, bench.inputs.photo(name)),
        )
    patches = math.prod(math.ceil(side / PAPER_PATCH_PX) for side in SHOTS[name].size)
    paper = patches * two_patches / 2 + 3 * face
    bench.note(f"The papers' recipe ({name}): {paper:.1f} s, {paper / ours:.0f} times an analysis")
