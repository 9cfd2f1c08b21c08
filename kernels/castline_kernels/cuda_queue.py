"""One CUDA stream on each card for all of Castline's work, and the copies to and from it.

FFmpeg's decoders use the default stream, so a network on this one never holds them up.
"""

import numpy as np
import torch

from castline_kernels.devices import Array, Device, DeviceArray

_streams: dict[Device, torch.cuda.Stream] = {}


def stream_of(device: Device) -> torch.cuda.Stream:
    return _streams.get(device) or _streams.setdefault(device, torch.cuda.Stream(device.gpu))


def queueing(device: Device) -> torch.cuda.StreamContext:
    return torch.cuda.stream(stream_of(device))


def follow_decoders(device: Device) -> None:
    """What is queued next sees every frame that has been decoded so far."""
    stream_of(device).wait_stream(torch.cuda.default_stream(device.gpu))


def empty(device: Device, shape: tuple[int, ...], kind: str) -> torch.Tensor:
    with queueing(device):
        return torch.empty(shape, dtype=getattr(torch, kind), device=str(device))


def upload(device: Device, array: DeviceArray) -> torch.Tensor:
    """Does not wait for the copy."""
    if isinstance(array, torch.Tensor):
        return array
    with queueing(device):
        pinned = torch.from_numpy(np.require(array, requirements=["C", "W"])).pin_memory()
        return pinned.to(str(device), non_blocking=True)


class Download:
    """A copy to pinned memory that has been queued."""

    def __init__(self, tensor: torch.Tensor) -> None:
        with queueing(Device(tensor.device.index)):
            self._copy = tensor.to("cpu", non_blocking=True)
            self._done = torch.cuda.Event(blocking=True)  # Otherwise each waiting thread would spin on a core.
            self._done.record()

    def wait(self) -> Array:
        self._done.synchronize()
        return self._copy.numpy()
