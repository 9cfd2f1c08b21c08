"""Opens a file or a stream with the decoder and device that were asked for."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from castline import media
from castline.choices import Decoder
from castline.errors import VideoError
from castline.media.probe import open_container, probe
from castline.media.pyav_reader import PyAVReader
from castline.media.reader import VideoReader
from castline.model.streams import Stream
from castline_kernels.devices import CPU, Device

log = logging.getLogger(__name__)


@contextmanager
def open_video(
    location: Path | Stream,
    decoder: Decoder = "auto",
    device: Device = CPU,
    *,
    rough: bool = False,
    duration_s: float | None = None,
) -> Iterator[VideoReader]:
    """Raises `VideoError`, naming the input and the cause, if this decoder cannot read it correctly.

    On a GPU, PyAV decodes a file there if the card can, and says so if it cannot.
    `rough` and `duration_s` are as for `probe`.
    """
    reader = media.decord_reader.DecordReader if decoder == "decord" else PyAVReader
    with ExitStack() as stack:
        opened, why = None, ""
        # A stream cannot be opened a second time, so it does not risk the card's refusal.
        if device.is_gpu and decoder != "decord" and isinstance(location, Path) and location.is_file():
            why = ", since the GPU cannot"
            with suppress(VideoError, RuntimeError):
                container = stack.enter_context(open_container(location, media.nvdec.accelerator(device)))
                opened = reader(container, *probe(container, location, device))
        if opened is None or not opened.source.device.is_gpu:
            stack.close()
            container = stack.enter_context(open_container(location))
            opened = reader(container, *probe(container, location, rough=rough, duration_s=duration_s))
            if device.is_gpu:
                log.info("%s: decoding on the CPU%s", location, why)
        yield opened
