"""Reads a model as the transformers library saves it, from a folder or the Hugging Face hub."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from shotindex.arrays import Floats
from shotindex.errors import InputError
from shotindex.vision.networks.layers import DenseLayer, NormLayer

REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
}
"""The commits of the default models, past and present. Others come from their main branch."""

_LONGEST_WAIT_S = 86_400  # a timeout of years, meant as none, overflows in the hub's HTTP library
_REMEDIES = {
    "dinov2": (
        "give a copy of the model with `--set encoders.tokens.model=FOLDER`, point HF_HOME at a "
        "cache that holds it, or choose `--preset classic`, which needs no weights"
    ),
    "siglip": (
        "point HF_HOME at a cache that holds the model, or give a copy once, which the index then "
        "keeps using: to `--names` with `--set text_model=FOLDER`, or to `--preset text` with "
        "`--set encoders.siglip.model=FOLDER`"
    ),
}


class Checkpoint:
    """model: a folder, or a name on the hub. kind: the `model_type` that it must have."""

    def __init__(self, model: str, kind: str) -> None:
        folder = Path(model).expanduser()
        self.model = str(folder.resolve()) if folder.is_dir() else model
        self.kind = kind
        self.config = self.json("config.json")
        if (found := self.config.get("model_type")) != kind:
            raise InputError(f"{model} is a {found} model. Set `model` to one of type {kind}.")
        path = self.file("model.safetensors")
        try:
            self._tensors = safe_open(path, "numpy")
        except SafetensorError as error:
            raise InputError(f"{path} is damaged ({error}). Fetch it again.") from error

    def file(self, name: str) -> Path:
        folder = Path(self.model)
        if folder.is_dir():
            if not (folder / name).is_file():
                raise InputError(f"{folder} has no {name}. Copy the model's whole folder.")
            return folder / name
        try:
            return _from_hub(self.model, name)
        except Exception as error:  # a proxy or a broken download raises its HTTP library's own
            raise InputError(
                f"{self.model} is not a folder, and its {name} could not be fetched from the "
                f"Hugging Face hub ({_reason(error)}): {_REMEDIES[self.kind]}."
            ) from error

    def json(self, name: str) -> dict[str, Any]:
        path = self.file(name)
        try:
            return dict(json.loads(path.read_bytes()))
        except (TypeError, ValueError) as error:
            raise InputError(f"{path} is not a JSON object ({error}). Fetch it again.") from error

    def __getitem__(self, name: str) -> Floats:
        try:
            return np.asarray(self._tensors.get_tensor(name), np.float32)
        except (SafetensorError, TypeError) as error:
            raise InputError(
                f"{self.model} has no float32 or float16 tensor {name}. Use a model with the "
                "layers of the default one, and no task head."
            ) from error

    def rows(self, name: str, places: Sequence[int]) -> Floats:
        """Some rows of a tensor that is too large to be worth reading whole."""
        tensor = self._tensors.get_slice(name)
        return np.concatenate([tensor[place : place + 1] for place in places], dtype=np.float32)

    def dense(self, *names: str, gains: Floats | float = 1.0) -> DenseLayer:
        """The named layers side by side, with their outputs multiplied by `gains`."""
        weights = np.concatenate([self[f"{name}.weight"] for name in names])
        biases = np.concatenate([self[f"{name}.bias"] for name in names])
        return DenseLayer(np.ascontiguousarray(weights.T * gains), biases * gains)

    def norm(self, name: str, epsilon: float) -> NormLayer:
        return NormLayer(self[f"{name}.weight"], self[f"{name}.bias"], epsilon)

    def patch_embedding(self, name: str) -> DenseLayer:
        """A strided convolution as a layer over `patches`, with the pixel scaling folded in."""
        scaling = self.json("preprocessor_config.json")
        mean, spread = (255 * np.float32(scaling[key]) for key in ("image_mean", "image_std"))
        filters = self[f"{name}.weight"].transpose(0, 2, 3, 1) / spread
        biases = self[f"{name}.bias"] - (filters @ (mean - 128)).sum(axis=(1, 2))
        return DenseLayer(np.ascontiguousarray(filters.reshape(len(filters), -1).T), biases)


def _from_hub(model: str, name: str) -> Path:
    """A file of a model. One that is in the hub's cache costs no request."""
    import huggingface_hub as hub  # slow to import, and executors never need it
    from huggingface_hub import constants
    from huggingface_hub.errors import HfHubHTTPError

    revision = REVISIONS.get(model)
    cached = hub.try_to_load_from_cache(model, name, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_S)
    # A download would retry an unreachable hub for minutes, so ask once first. If the hub answers
    # with an error, the download knows best whether to try again.
    address = hub.hf_hub_url(model, name, revision=revision)
    with suppress(HfHubHTTPError):
        hub.get_hf_file_metadata(address, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    return Path(hub.hf_hub_download(model, name, revision=revision))


def _reason(error: Exception) -> str:
    """The error's first sentence, or its type if it has no text."""
    first_line = str(error).partition("\n")[0]
    first_sentence = first_line.partition(". ")[0].rstrip(".")
    return first_sentence or type(error).__name__
