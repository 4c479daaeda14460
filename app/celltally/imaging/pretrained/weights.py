"""ConvNeXt-Atto, trained on ImageNet-1k by Ross Wightman for timm; Apache 2.0."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from celltally.errors import InputError

REPOSITORY, FILE = "timm/convnext_atto.d2_in1k", "model.safetensors"
REVISION = "435c0a8d02d5b872e90c8cde36887465982cb399"
SHA256 = "0f70bc49f1896c8c15af857d2d1d418abfaf097a62b4e29a35e6e65b752f5953"


def load_weights(folder: Path | None) -> dict[str, NDArray[np.float32]]:
    """From a folder, or else from Hugging Face's cache, downloading them the first time."""
    path = folder / FILE if folder else _download()
    if not path.is_file():
        raise InputError(f"The folder named in CELLTALLY_PRETRAINED has no {FILE}.")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise InputError(f"The file {FILE} is damaged, or is not that of {REPOSITORY}.")
    return load(content)


def _download() -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    disable_progress_bars()
    # Its errors come from several libraries, and they all mean the same here.
    with suppress(Exception):
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    raise InputError(
        f"The weights could not be fetched from huggingface.co. Put {FILE} of {REPOSITORY} "
        "in a folder, and name the folder in CELLTALLY_PRETRAINED."
    )
