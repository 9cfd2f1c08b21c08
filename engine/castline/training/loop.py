"""The training loop: seeded step by step, so a resumed run ends exactly as an unbroken one."""

import hashlib
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from castline.drafts import write_atomically
from castline.errors import UsageError
from castline.model.weights import Kind, Weights
from castline.runtime.tensors import tensors_of, weights_of

log = logging.getLogger(__name__)

LEARNING_RATE = 3e-3
# The rate decays exponentially, to this share by the last step.
FINAL_RATE_SHARE = 0.05
CHECKPOINT_EVERY_S = 10.0

Progress = Callable[[str, float, float | None], None]
"""Takes the name of a stage, how much of it is done, and its total."""


@dataclass(frozen=True)
class Run:
    """Refuses bad options when it is made, before any time is spent."""

    kind: Kind
    output: Path
    steps: int
    seed: int
    progress: Progress | None

    def __post_init__(self) -> None:
        if self.steps < 1 or not 0 <= self.seed < 2**32:
            raise UsageError(f"steps is {self.steps} and seed {self.seed}; steps start at 1, and seeds are 0 to 2^32-1")
        if not os.path.isdir(self.output.parent) or not os.access(self.output.parent, os.W_OK):
            raise UsageError(f"{self.output}: its folder is missing or cannot be written")
        if os.path.lexists(self.output):
            try:
                Weights.read(self.output, self.kind)
            except UsageError:
                raise UsageError(f"{self.output}: exists and is not {self.kind} weights; choose another name") from None

    @property
    def checkpoint(self) -> Path:
        return self.output.with_name(self.output.name + ".checkpoint")

    def report(self, stage: str, done: float, total: float | None) -> None:
        if self.progress:
            self.progress(stage, done, total)

    def fit[Network: nn.Module](
        self,
        build: Callable[[], Network],
        loss_of: Callable[[Network, np.random.Generator], Tensor],
        examples: Tensor,
        device: torch.device,
    ) -> Network:
        """`loss_of` draws one batch with the generator. `examples` tell this run's checkpoint from another's."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            network = build().to(device)
        optimizer = torch.optim.Adam(network.parameters())
        identity = [self.kind, self.steps, self.seed, hashlib.sha256(examples.contiguous().numpy().data).hexdigest()]
        first, saved_at = self._resume(network, optimizer, identity), time.monotonic()
        with torch.backends.cudnn.flags(enabled=True, deterministic=True):
            for step in range(first, self.steps):
                optimizer.param_groups[0]["lr"] = LEARNING_RATE * FINAL_RATE_SHARE ** (step / self.steps)
                optimizer.zero_grad()
                loss = loss_of(network, np.random.default_rng([self.seed, step]))
                loss.backward()
                optimizer.step()
                if time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
                    facts = {"run": identity, "step": step + 1}
                    _write(self.checkpoint, weights_of(_state(network, optimizer), "checkpoint", facts))
                    log.info("step %d of %d, loss %.3f", step + 1, self.steps, loss.item())
                    saved_at = time.monotonic()
                self.report("Training", step + 1, self.steps)
        return network.eval().requires_grad_(False)

    def _resume(self, network: nn.Module, optimizer: torch.optim.Optimizer, identity: list[Any]) -> int:
        """Gives the number of steps already taken."""
        if not self.checkpoint.exists():
            return 0
        saved = Weights.read(self.checkpoint, "checkpoint")
        if saved.facts["run"] != identity:
            raise UsageError(
                f"{self.checkpoint}: is from a run with other photos or options; repeat those, or delete it"
            )
        tensors, state = tensors_of(saved), optimizer.state_dict()
        for name in [name for name in tensors if ":" in name]:
            position, key = name.split(":")
            state["state"].setdefault(int(position), {})[key] = tensors.pop(name)
        network.load_state_dict(tensors)
        optimizer.load_state_dict(state)
        log.info("resuming after step %d of %d", saved.facts["step"], self.steps)
        return int(saved.facts["step"])

    def finish(self, network: nn.Module, facts: dict[str, Any]) -> dict[str, Any]:
        """Writes the weights, and gives all that their file records."""
        weights = weights_of(network.state_dict(), self.kind, {"steps": self.steps, "seed": self.seed, **facts})
        _write(self.output, weights)
        self.checkpoint.unlink(missing_ok=True)
        return weights.facts


def _state(network: nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    moments = optimizer.state_dict()["state"]
    return network.state_dict() | {f"{at}:{key}": value for at in moments for key, value in moments[at].items()}


def _write(path: Path, weights: Weights) -> None:
    try:
        write_atomically(path, weights.content)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
