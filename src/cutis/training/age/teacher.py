"""Labels the generated faces with ages, by a large model that sees the whole head.

It needs the `transformers` and `sentencepiece` packages. Its labels are stored, so nothing else does.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer, SiglipModel

from cutis.arrays import Array
from cutis.files import replacing
from cutis.training.age.faces import Face
from cutis.training.age.labels import CAPTIONED_AGES

TEACHER = "google/siglip-base-patch16-224"
CROP = np.s_[16:192, 32:192]  # From the hair to the chin. It halves the teacher's time.
CAPTION = "a photo of the face of a {} year old person"


@torch.no_grad()
def embed(faces: Sequence[Face], cache: Path) -> tuple[Array, Array]:
    """Unit vectors for the faces, and for a caption of each of `CAPTIONED_AGES`."""
    model = SiglipModel.from_pretrained(TEACHER).eval()
    tokens = AutoTokenizer.from_pretrained(TEACHER)(
        [CAPTION.format(age) for age in CAPTIONED_AGES], padding="max_length", return_tensors="pt"
    )
    captions = model.text_model(tokens["input_ids"]).pooler_output.numpy()
    heads = []
    for face in faces:
        file = (cache / face.name).with_suffix(".npy")
        if not file.exists():
            image = torch.tensor(face.head[CROP]).permute(2, 0, 1)[None] / 127.5 - 1
            with replacing(file) as scratch:
                np.save(scratch, model.vision_model(image, interpolate_pos_encoding=True).pooler_output[0])
        heads.append(np.load(file))
    return _unit(np.array(heads)), _unit(captions)


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
