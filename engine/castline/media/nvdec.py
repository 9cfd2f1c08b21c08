"""Decoding on a GPU that leaves frames there."""

import torch
from av.codec.hwaccel import HWAccel

from castline_kernels.devices import Device


def accelerator(device: Device) -> HWAccel:
    """Use it on the thread that called this."""
    # FFmpeg joins the context that torch makes current, so both see the same memory.
    torch.cuda.set_device(str(device))
    torch.cuda.current_stream().synchronize()
    options: dict[str, object] = {"primary_ctx": "0", "current_ctx": "1"}
    return HWAccel("cuda", device.gpu, allow_software_fallback=False, options=options, is_hw_owned=True)
