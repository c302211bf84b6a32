"""The default cleft appraisal, beside an analysis and beside the paper's 500 steps at 1024 px."""

from functools import partial

from inputs import ENDS

import cutis
from cutis.cleft.options import STEPS


def run(bench):
    paper = None if bench.inputs.small else _paper_seconds(bench)
    for name, path in bench.inputs.photos(ENDS).items():
        cleft = bench.row(
            "cleft",
            name,
            lambda path=path: cutis.appraise_cleft(path).to_dict(),
            bench.command("cleft", path, "--json"),
            bench.post("/api/cleft", photo=path),
        )["library"]
        (analysis,) = bench.seconds(partial(cutis.analyze, path))
        faster = f", {paper / cleft:,.0f} times faster than the paper's {paper:,.0f} s" if paper else ""
        bench.note(f"Cleft ({name}): {cleft / analysis:.2f} of an analysis{faster}")


def _paper_seconds(bench):
    """Scaled up from one step of each kind. Random weights cost the same as trained ones."""
    import torch

    from cutis.cleft.stylegan2.generator import FFHQ_1024, Generator
    from cutis.cleft.stylegan2.normaliser import ADAPTATION_RATE, search_lpips
    from cutis.cleft.stylegan2.projection import adapt, latent_spread, project

    generator, lpips = Generator(FFHQ_1024).requires_grad_(False), search_lpips("cpu")
    target, spread = torch.rand(1, 3, 1024, 1024) * 2 - 1, latent_spread(generator)
    latents = project(generator, lpips, target, spread, 1)

    def one_step(search):  # Without what is done once
        return bench.once(partial(search, 2)) - bench.once(partial(search, 1))

    projection = one_step(partial(project, generator, lpips, target, spread))
    adaptation = one_step(lambda steps: adapt(generator, lpips, target, latents, steps, ADAPTATION_RATE))
    return STEPS["lpips"][0] * projection + STEPS["lpips"][1] * adaptation
