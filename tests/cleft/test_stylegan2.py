import argparse
import math
import pickle

import numpy as np
import pytest

import cutis

torch = pytest.importorskip("torch")
pytest.importorskip("lpips")

from huggingface_hub import try_to_load_from_cache  # noqa: E402
from safetensors.torch import load_file, save_file  # noqa: E402
from torch.nn import functional  # noqa: E402

from cutis.cleft.options import EARLIER_WEIGHTS  # noqa: E402
from cutis.cleft.stylegan2 import normaliser, perceptual  # noqa: E402
from cutis.cleft.stylegan2.checkpoint import MOUTH_KEY, read_checkpoint, write_checkpoint  # noqa: E402
from cutis.cleft.stylegan2.generator import FFHQ_1024, Architecture, Generator  # noqa: E402
from cutis.cleft.stylegan2.projection import adapt, latent_spread, noise_penalty, project  # noqa: E402
from cutis.cleft.stylegan2.tone import even_tone, find_tone  # noqa: E402

FIR = torch.outer(*[torch.tensor([1.0, 3, 3, 1])] * 2) / 64


@pytest.fixture
def generator():
    torch.manual_seed(0)
    made = Generator(Architecture((8, 6, 5, 4), (7, 7, 7))).requires_grad_(False)
    for name, weight in made.named_parameters():
        if weight.ndim < 2:  # Biases and noise strengths start at values that would hide a mistake.
            weight.add_(torch.randn_like(weight) * (10 if "mapping" in name else 0.2))
    return made


@pytest.fixture
def lpips():
    """A small stand-in for VGG16, which is a download."""
    torch.manual_seed(1)
    stages = [[(torch.randn(8, inputs, 3, 3) / 4, torch.ones(8) / 2)] for inputs in (3, 8)]
    return perceptual.Lpips(stages, [torch.ones(1, 8, 1, 1)] * 2)


def as_defined(state, z):
    """One image by the paper's equations: modulated weights, zeros between pixels, and true convolution."""

    def dense(name, x, rate=1.0):
        return state[f"{name}.weight"] @ x * rate / math.sqrt(len(x)) + state[f"{name}.bias"] * rate

    def doubled(x, padding):
        sparse = torch.zeros(len(x), 2 * x.shape[1], 2 * x.shape[2])
        sparse[:, ::2, ::2] = x
        return functional.conv2d(functional.pad(sparse, padding * 2)[:, None], 4 * FIR[None, None])[:, 0]

    def modulated(name):
        weight = state[f"{name}.weight"]
        return weight * dense(f"{name}.affine", w)[:, None, None] / math.sqrt(weight[0].numel())

    w = z / z.square().mean().sqrt()
    for index in range(2):
        w = math.sqrt(2) * functional.leaky_relu(dense(f"mapping.fc{index}", w, 0.01), 0.2)
    x, image = state["synthesis.b4.const"], torch.zeros(3, 2, 2)
    for block in (f"synthesis.b{size}" for size in (4, 8, 16, 32)):
        for name in (each for each in (f"{block}.conv0", f"{block}.conv1") if f"{each}.weight" in state):
            weight = modulated(name)
            weight = weight / weight.square().sum(dim=(1, 2, 3), keepdim=True).sqrt()
            if name.endswith("0"):
                x = functional.conv2d(doubled(x, (3, 2)), weight.flip(2, 3))
            else:
                x = functional.conv2d(x, weight, padding=1)
            x = x + state[f"{name}.noise_const"] * state[f"{name}.noise_strength"]
            x = math.sqrt(2) * functional.leaky_relu(x + state[f"{name}.bias"][:, None, None], 0.2)
        image = doubled(image, (2, 1)) + functional.conv2d(
            x, modulated(f"{block}.torgb"), state[f"{block}.torgb.bias"]
        )
    return image


def nvidia_state(generator):
    extra = {"mapping.w_avg": torch.zeros(7), "synthesis.b8.resample_filter": FIR}
    return generator.state_dict() | extra | {"synthesis.b8.conv0.resample_filter": FIR.clone()}


def rosinality_state(generator):
    def modulated(name, layer):
        style = {f"{name}.conv.modulation.{key}": value for key, value in layer.affine.state_dict().items()}
        return {f"{name}.conv.weight": layer.weight[None], **style}

    state = {"input.input": generator.blocks[0].const[None]}
    state |= {"convs.0.conv.blur.kernel": 4 * FIR, "to_rgbs.0.upsample.kernel": 4 * FIR}
    for index, layer in enumerate(generator.mapping.values(), 1):
        state |= {f"style.{index}.weight": layer.weight, f"style.{index}.bias": layer.bias}
    for index, layer in enumerate(layer for block in generator.blocks for layer in block.layers):
        name = f"convs.{index - 1}" if index else "conv1"
        state |= modulated(name, layer) | {f"noises.noise_{index}": layer.noise_const[None, None]}
        state |= {f"{name}.noise.weight": layer.noise_strength[None], f"{name}.activate.bias": layer.bias}
    for index, block in enumerate(generator.blocks):
        name = f"to_rgbs.{index - 1}" if index else "to_rgb1"
        state |= modulated(name, block.torgb) | {f"{name}.bias": block.torgb.bias.view(1, 3, 1, 1)}
    return state


@pytest.mark.parametrize("layout", [nvidia_state, rosinality_state])
@pytest.mark.parametrize("suffix", [".pt", ".safetensors"])
def test_a_checkpoint_draws_what_the_equations_say(generator, tmp_path, layout, suffix):
    path, state = tmp_path / f"g{suffix}", layout(generator)
    torch.save({"g_ema": state, "latent_avg": FIR}, path) if suffix == ".pt" else save_file(state, path)
    loaded, z = read_checkpoint(path), torch.randn(2, 7)
    drawn = loaded.generator(loaded.generator.map(z), loaded.generator.stored_noise())
    assert not loaded.draws_mouths
    torch.testing.assert_close(drawn[1], as_defined(generator.state_dict(), z[1]), atol=1e-4, rtol=1e-4)


def test_the_1024_px_generator_has_the_published_size():
    with torch.device("meta"):
        generator = Generator(FFHQ_1024)
    assert sum(each.numel() for each in generator.parameters()) == 30_370_060
    assert len(generator.stored_noise()) == 17


def test_rosinalitys_layout_at_1024_px(tmp_path):
    thin = Generator(Architecture((2,) * 9, (4,) * 9))
    torch.save(rosinality_state(thin), tmp_path / "g.pt")
    torch.testing.assert_close(read_checkpoint(tmp_path / "g.pt").generator.state_dict(), thin.state_dict())


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_is_never_run(tmp_path):
    (tmp_path / "ffhq.pkl").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    with pytest.raises(cutis.UsageError, match="export its weights"):
        read_checkpoint(tmp_path / "ffhq.pkl")
    assert not (tmp_path / "ran").exists()


def test_rosinalitys_training_checkpoint_opens_with_its_arguments_and_nothing_else(generator, tmp_path):
    optimiser = torch.optim.Adam([torch.zeros(1, requires_grad=True)]).state_dict()
    stored = {"g_ema": rosinality_state(generator), "g_optim": optimiser, "ada_aug_p": 0.0}
    torch.save(stored | {"args": argparse.Namespace(size=32, path="faces")}, tmp_path / "g.pt")
    torch.testing.assert_close(
        read_checkpoint(tmp_path / "g.pt").generator.state_dict(), generator.state_dict()
    )
    assert argparse.Namespace not in torch.serialization.get_safe_globals()
    torch.save(stored | {"args": argparse.Namespace(path=Trap(tmp_path / "ran"))}, tmp_path / "g.pt")
    with pytest.raises(cutis.UsageError, match="export its weights"):
        read_checkpoint(tmp_path / "g.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("synthesis.b4.const", None, "no StyleGAN2"),
        ("mapping.fc0.weight", None, "not a whole"),
        ("synthesis.b8.conv0.bias", torch.zeros(99), "misshapen"),
        ("synthesis.b8.conv0.bias", torch.full((6,), math.nan), "not finite"),
        ("mapping.embed.weight", torch.zeros(1), "unconditional"),
        (MOUTH_KEY, torch.tensor(2), "newer"),
    ],
)
def test_wrong_checkpoints(generator, tmp_path, key, value, message):
    torch.save(generator.state_dict() | {key: value}, tmp_path / "g.pt")
    with pytest.raises(cutis.UsageError, match=message):
        read_checkpoint(tmp_path / "g.pt")


def test_the_noise_penalty_is_the_papers(generator):
    maps, expected = generator.draw_noise(1), 0
    for level in maps:
        while True:
            expected += sum((level * level.roll(1, axis)).mean() ** 2 for axis in (2, 3))
            if level.shape[-1] <= 8:
                break
            level = functional.avg_pool2d(level, 2)
    torch.testing.assert_close(noise_penalty(maps), expected)


def test_projection_and_then_adaptation_draw_nearer(generator, lpips):
    targets = generator(generator.map(torch.randn(2, 7)), generator.stored_noise())
    target, spread = targets[:1], latent_spread(generator)
    before = {name: value.clone() for name, value in generator.state_dict().items()}

    def distance(model, latents):
        return lpips.distances(model(latents.w, latents.noise), lpips.features(target)).item()

    start, found = (project(generator, lpips, target, spread, steps) for steps in (1, 40))
    tuned = adapt(generator, lpips, target, found, 10, 0.01)
    assert distance(tuned, found) < distance(generator, found) < 0.7 * distance(generator, start)
    torch.testing.assert_close(generator.state_dict(), before)
    alone, together = (project(generator, lpips, each, spread, 4) for each in (target, targets))
    torch.testing.assert_close(together.of(0).w, alone.w, atol=1e-3, rtol=0)


@pytest.mark.parametrize("loss", ["pixels", "lpips"])
@pytest.mark.parametrize("draws_mouths", [True, False])
def test_the_route_uses_the_generators_own_frame(
    generator, lpips, face, points, tmp_path, monkeypatch, draws_mouths, loss
):
    monkeypatch.setattr(normaliser, "search_lpips", lambda device: lpips)
    path = tmp_path / "g.safetensors"
    write_checkpoint(generator, path) if draws_mouths else save_file(generator.state_dict(), path)
    options = {"normaliser": "stylegan2", "checkpoint": path, "projection_steps": 2, "adaptation_steps": 1}
    options["loss"] = loss
    found = cutis.appraise_cleft(face, points=points, **options)
    assert found.pair.pixels * found.pair.mm_per_px == pytest.approx(76.8 if draws_mouths else 252, abs=1)
    assert found.percentile is None
    assert found.severity == cutis.appraise_cleft(face, points=points, **options).severity


def test_the_shipped_generator_draws_lips_redder_than_cheeks():
    shipped = read_checkpoint(normaliser.GENERATOR_FILE)
    torch.manual_seed(0)
    drawn = shipped.generator(shipped.generator.map(torch.randn(32, 128)), shipped.generator.draw_noise(32))
    redness = (drawn[:, 0] - drawn[:, 1]).mean(dim=0)
    assert shipped.draws_mouths
    assert shipped.even_tone
    assert redness[38:50, 24:40].mean() > 1.1 * redness[26:34, 8:20].mean()


def test_even_tone_undoes_skin_colour_and_light_from_one_side(appraised):
    picture = appraised["normal"].pair.original
    side_light = np.exp(np.linspace(-0.5, 0, len(picture), dtype=np.float32))[:, None]
    darker = picture * np.float32([0.55, 0.45, 0.4]) * side_light
    assert np.abs(even_tone(darker) - even_tone(picture)).mean() < 0.01


def test_even_tone_takes_most_of_the_shine_off_dark_skin_and_can_be_undone(appraised):
    picture = appraised["normal"].pair.original
    shine = np.maximum(picture.mean(axis=2, keepdims=True) - np.median(picture.mean(axis=2)), 0)
    dark = picture * np.float32([0.4, 0.3, 0.25]) + 0.7 * shine
    tone, wanted = find_tone(dark), even_tone(picture)
    assert np.abs(tone.even(dark) - wanted).mean() < 0.5 * np.abs(dark * tone.gain - wanted).mean()
    assert np.quantile(np.abs(tone.undo(tone.even(dark)) - dark), 0.95) < 1e-4


def test_the_shipped_generator_finds_a_cleft_on_light_and_dark_skin_alike(drawn, points):
    (normal, _), (cleft, mask) = drawn["normal"], drawn["complete"]
    photos = normal, cleft, (cleft * (0.55, 0.45, 0.4)).astype(np.uint8)
    normal, light, dark = (
        cutis.appraise_cleft(each, points=points, normaliser="stylegan2") for each in photos
    )
    x, y = map(round, light.peak)
    assert mask[y, x]
    assert light.severity > normal.severity + 1.5
    assert dark.severity == pytest.approx(light.severity, abs=0.3)


def test_a_scale_of_the_earlier_generator_gets_that_generator(lpips, monkeypatch):
    monkeypatch.setattr(normaliser, "search_lpips", lambda device: lpips)
    [name] = (f"{each}-450+50" for each in EARLIER_WEIGHTS if each.startswith("stylegan2"))
    assert cutis.CleftOptions(normaliser="stylegan2").load_normaliser(name).name == name


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lpips_equals_its_authors(astronaut):
    if not isinstance(backbone := try_to_load_from_cache(*perceptual.BACKBONE), str):
        pytest.skip("VGG16 has not been downloaded")
    import lpips

    with torch.device("meta"):
        theirs = lpips.LPIPS(net="vgg", pnet_rand=True, pretrained=False, verbose=False)
    vgg = load_file(backbone)
    state = {f"net.{key}": vgg["features." + key.split(".", 1)[1]] for key in theirs.net.state_dict()}
    state |= torch.load(f"{lpips.__path__[0]}/weights/v0.1/vgg.pth", "cpu", weights_only=True)
    theirs.load_state_dict(state, strict=False, assign=True)
    theirs.scaling_layer = type(theirs.scaling_layer)()
    one, other = astronaut[100:164, 190:254] / np.float32(255), astronaut[103:167, 192:256] / np.float32(255)
    pair, ours = perceptual.as_batch([one, other], torch.device("cpu")), perceptual.load_lpips()
    expected = theirs(pair[:1], pair[1:]).item()
    assert ours.distances(pair[:1], ours.features(pair[1:])).item() == pytest.approx(expected, rel=1e-3)
    assert ours.map(one, other).mean() == pytest.approx(expected, rel=1e-2)
