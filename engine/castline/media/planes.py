"""Converts a frame with torch, on the device that holds it."""

from functools import lru_cache

import av
import torch
from av.video.reformatter import ColorRange
from torch.nn.functional import interpolate

# The red and blue shares of luma, by FFmpeg's number for the colour space. Others count as BT.601.
LUMA_SHARES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}
BT601_SHARES = (0.299, 0.114)


def from_planes(frame: av.VideoFrame, width: int, height: int, rough: bool) -> torch.Tensor:
    """For NV12, P010 and P016."""
    # PyAV refuses the stream that torch would pass. Both use CUDA's default stream, so the order holds.
    luma, chroma = (torch.from_dlpack(plane.__dlpack__()) for plane in frame.planes)  # type: ignore[attr-defined]
    planes = []
    for plane in (luma[..., None], chroma):
        if plane.element_size() == 2:
            plane = plane.view(torch.uint8).unflatten(2, (-1, 2))[..., 1]  # The high byte.
        planes.append(_resized(plane.permute(2, 0, 1)[None], width, height, rough))
    yuv = torch.cat(planes, 1)[0].flatten(1).T
    matrix, offset = _to_rgb(frame.colorspace, frame.color_range == ColorRange.JPEG, yuv.device)
    return torch.addmm(offset, yuv, matrix).clamp_(0, 255).to(torch.uint8).reshape(height, width, 3)


def _resized(planes: torch.Tensor, width: int, height: int, rough: bool) -> torch.Tensor:
    if rough:
        sampled: torch.Tensor = interpolate(planes, (height, width), mode="nearest-exact")
        return sampled.float()
    averaged: torch.Tensor = interpolate(planes.float(), (height, width), mode="area")
    return averaged


@lru_cache
def _to_rgb(colour_space: int, full_range: bool, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    red, blue = LUMA_SHARES.get(colour_space, BT601_SHARES)
    green, from_v, from_u = 1 - red - blue, 2 * (1 - red), 2 * (1 - blue)
    matrix = torch.tensor([[1, 1, 1], [0, -from_u * blue / green, from_u], [from_v, -from_v * red / green, 0]])
    if not full_range:
        matrix *= torch.tensor([[255 / 219], [255 / 224], [255 / 224]])
    black = torch.tensor([0.0 if full_range else 16.0, 128, 128])
    return matrix.to(device), (0.5 - black @ matrix).to(device)  # The half makes truncation round.
