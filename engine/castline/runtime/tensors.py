"""Turns a trained network's tensors into its weights file, and back."""

import json
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from castline.errors import ModelError
from castline.model.weights import FACTS_KEY, FORMAT, Kind, Weights


def weights_of(tensors: dict[str, Tensor], kind: Kind, facts: dict[str, Any]) -> Weights:
    described = json.dumps({"kind": kind, "format": FORMAT, **facts})
    return Weights(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, {FACTS_KEY: described}))


def tensors_of(weights: Weights) -> dict[str, Tensor]:
    try:
        return load(weights.content)
    except SafetensorError as error:
        raise ModelError(f"{weights.source}: damaged ({error})") from None


def load_into(network: nn.Module, weights: Weights) -> None:
    """Leaves it ready to use, not to train."""
    try:
        network.load_state_dict(tensors_of(weights))
    except RuntimeError:
        raise ModelError(f"{weights.source}: its tensors do not fit a {weights.facts['kind']} network") from None
    network.eval().requires_grad_(False)
