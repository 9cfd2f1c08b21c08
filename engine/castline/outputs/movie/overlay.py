"""Paints each face's box and name onto frames."""

import unicodedata
from collections import deque
from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import ColorRange
from PIL import Image, ImageOps

from castline.model.arrays import Bytes
from castline.model.results import Result
from castline.outputs.boxes import MovingBox
from castline.outputs.movie.canvas import Canvas, planes_of
from castline.outputs.movie.lettering import Lettering
from castline.outputs.roles import UNNAMED_COLOUR, named_roles

INK = "#12151b"
LINES_OF_TYPE, SMALLEST_TYPE = 36, 11
LONGEST_NAME = 48


@dataclass(frozen=True)
class _Style:
    colour: list[int]
    """Y, U and V."""
    thickness: int
    tag: list[Bytes] | None
    """The planes of the name on its backing."""


class Overlay:
    def __init__(self, result: Result, canvas: Canvas) -> None:
        self._canvas = canvas
        self._scale = np.tile([canvas.width / result.video.width, canvas.height / result.video.height], 2)
        size = max(SMALLEST_TYPE, min(canvas.width, canvas.height) // LINES_OF_TYPE)
        thickness = max(2, size // 10 * 2)
        roles = named_roles(result)
        titles = [_shortened(role.title) for role in roles]
        lettering = Lettering(titles, size)
        styles: dict[str | None, _Style] = {None: _Style(self._yuv(UNNAMED_COLOUR), max(2, thickness // 2), None)}
        for role, title in zip(roles, titles, strict=True):
            tag = self._tag(np.pad(lettering.line(title), ((0, 0), (size // 3, size // 3))), role.colour)
            styles[role.person.name] = _Style(self._yuv(role.colour), thickness, tag)
        tracks = sorted(result.tracks, key=lambda track: track.start_s)
        self._coming = deque((MovingBox.of(track), styles[track.name]) for track in tracks)
        self._showing: list[tuple[MovingBox, _Style]] = []

    def draw(self, frame: av.VideoFrame, time_s: float) -> None:
        """Call in time order."""
        while self._coming and self._coming[0][0].start_s <= time_s:
            self._showing.append(self._coming.popleft())
        self._showing = [(box, style) for box, style in self._showing if time_s < box.end_s]
        if not self._showing:
            return
        frame.make_writable()  # The decoder may still predict from it.
        planes = planes_of(frame)
        limits = [frame.width, frame.height] * 2
        faces = [
            (np.rint(box.at(time_s) * self._scale).clip(0, limits).astype(int).tolist(), style)
            for box, style in self._showing
        ]
        for edges, style in faces:
            _outline(planes, style, *edges)
        for edges, style in faces:  # Last, so that no line crosses a name.
            if style.tag:
                _attach(planes, style.tag, *edges)

    def _tag(self, ink: Bytes, colour: str) -> list[Bytes]:
        ink = np.pad(ink, [(0, side % 2) for side in ink.shape])[: self._canvas.height, : self._canvas.width]
        return self._planes(ImageOps.colorize(Image.fromarray(ink), colour, INK))

    def _yuv(self, colour: str) -> list[int]:
        return [int(plane[0, 0]) for plane in self._planes(Image.new("RGB", (2, 2), colour))]

    def _planes(self, image: Image.Image) -> list[Bytes]:
        frame = av.VideoFrame.from_image(image)
        return planes_of(
            frame.reformat(format="yuv420p", dst_colorspace=self._canvas.matrix, dst_color_range=ColorRange.MPEG)
        )


def _shortened(title: str) -> str:
    title = unicodedata.normalize("NFC", title)
    return title if len(title) <= LONGEST_NAME else title[: LONGEST_NAME - 1] + "…"


def _outline(planes: list[Bytes], style: _Style, left: int, top: int, right: int, bottom: int) -> None:
    for plane, level, step in zip(planes, style.colour, (1, 2, 2), strict=True):
        box, thickness = plane[top // step : bottom // step, left // step : right // step], style.thickness // step
        box[:thickness] = box[-thickness:] = box[:, :thickness] = box[:, -thickness:] = level


def _attach(planes: list[Bytes], tag: list[Bytes], left: int, top: int, _: int, bottom: int) -> None:
    """Under the box, or over it where the picture ends, and always whole."""
    (height, width), (frame_height, frame_width) = tag[0].shape, planes[0].shape
    x = min(left, frame_width - width)
    y = bottom if bottom + height <= frame_height else max(top - height, 0)
    for plane, part, step in zip(planes, tag, (1, 2, 2), strict=True):
        plane[y // step : (y + height) // step, x // step : (x + width) // step] = part
