"""Looks again at footage that is very dark, or that is tilted, sideways or upside down without saying so."""

import math
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from castline.media.adjusted import Brightened, Turned
from castline.media.stacking import stacked
from castline.model.arrays import Bytes, Floats, overlap_of
from castline.model.detections import Detections
from castline.model.segments import Change
from castline.model.tracks import CLEAR_BODY
from castline.passes.faces.sampling import Sample
from castline.passes.faces.scales import Scanner
from castline.passes.shots.thumbnails import HEIGHT, WIDTH
from castline_kernels.devices import to_host
from castline_kernels.limits import MIN_OVERLAP

# A picture is dark if its highlights are below the first level. They are then raised towards the second.
DARK_LEVEL, BRIGHT_LEVEL, MAX_GAIN = 64, 200, 10
# In degrees, anticlockwise. The detector copes with what lies between.
TURNS = (0, 30, -30, 60, -60, 90, -90, 180)
PROBE_SIDE, HEAD_SIDE = 224, 96
# A turn must raise the best score by this much.
LEAST_GAIN = 0.02
# An upright face scores about the same when it is tilted either way.
LOPSIDED = 0.12
FIRST_WAIT_S = 1.0


def clearest_turn(scores: Floats, clear_score: float) -> int:
    """The position of the best score, if that is clear and beats the first, which is the upright one's. Otherwise 0."""
    return int(scores.argmax()) if scores.max() >= max(clear_score, scores[0] + LEAST_GAIN) else 0


@dataclass(frozen=True)
class Turn:
    degrees: int
    size: tuple[int, int]
    """Of the displayed picture."""

    def of(self, sample: Sample) -> Sample:
        return replace(sample, frame=replace(sample.frame, pixels=Turned(sample.frame.pixels, self.size, self.degrees)))

    def undone(self, faces: Detections, size: tuple[int, ...]) -> Detections:
        """From a turned picture of this size back to the displayed one."""
        cos, sin = math.cos(math.radians(self.degrees)), math.sin(math.radians(self.degrees))
        matrix, turned, middle = np.array([[cos, sin], [-sin, cos]]), np.divide(size, 2), np.divide(self.size, 2)
        centres = ((faces.boxes[:, :2] + faces.boxes[:, 2:]) / 2 - turned) @ matrix + middle
        halves = (faces.boxes[:, 2:] - faces.boxes[:, :2]) / 2 @ matrix**2
        landmarks = ((faces.landmarks - turned) @ matrix + middle).astype(np.float32)
        boxes = np.hstack([centres - halves, centres + halves], dtype=np.float32)
        return replace(faces, boxes=boxes, landmarks=landmarks)


class Adjuster:
    def __init__(self, scanner: Scanner) -> None:
        self._scanner, self._square = scanner, replace(scanner, size=(max(scanner.size),) * 2)
        self._is_dark, self._degrees = False, 0
        self._shot_s = self._probe_s = 0.0

    def improve(self, sample: Sample, faces: Detections) -> Detections:
        """Call with every sample's faces, in order. A dark sample's frame is replaced, so its crops are bright too."""
        time_s = sample.frame.time_s
        if sample.change is Change.CUT:
            self._shot_s = time_s
        if sample.change or self._is_dark:
            faces = self._brightened(sample, faces)
        if sample.change is Change.CUT or (time_s >= self._probe_s and not self._is_clear(faces)):
            # The wait doubles, so that a long shot with nobody in it costs little.
            self._probe_s = time_s + max(FIRST_WAIT_S, time_s - self._shot_s)
            self._probe(sample, faces)
        if self._degrees:
            turn = Turn(self._degrees, self._scanner.size)
            turned = turn.undone(self._square.scan([turn.of(sample)])[0], self._square.size)
            # One person may be lying down among upright ones, whose faces then stay.
            is_other = overlap_of(faces.boxes[:, None], turned.boxes).max(1, initial=0) < MIN_OVERLAP
            faces = Detections.joined([turned, faces[is_other & self._scanner.are_sure(faces)]])
        if sample.bound:  # No segment may depend on another.
            self._degrees = 0
        return faces

    def _brightened(self, sample: Sample, faces: Detections) -> Detections:
        highlights = float(np.percentile(to_host(sample.frame.pixels(WIDTH, HEIGHT, rough=True)).max(2), 99))
        self._is_dark = highlights < DARK_LEVEL
        if not self._is_dark or highlights < 1:
            return faces
        pixels = Brightened(sample.frame.pixels, min(BRIGHT_LEVEL / highlights, MAX_GAIN))
        sample.frame = replace(sample.frame, pixels=pixels)
        return self._scanner.scan([sample])[0]

    def _is_clear(self, faces: Detections) -> bool:
        """Neither detector is ever this sure of somebody who is sideways or upside down."""
        has_body = self._scanner.are_sure(faces) & (faces.bodies >= CLEAR_BODY)
        return bool((has_body | (faces.scores >= self._scanner.models.detect.clear_score)).any())

    def _probe(self, sample: Sample, faces: Detections) -> None:
        """Takes the turn that shows the clearest face. With none, the last turn stays, since it may be the camera's."""
        scanner = self._scanner
        if self._is_clear(faces):
            was_turned, self._degrees = self._degrees, 0
            if not was_turned and not self._is_tilted(sample, faces):
                return
        scores = self._scores(to_host(sample.frame.pixels(*scanner.fitted(PROBE_SIDE))), TURNS, PROBE_SIDE)
        if best := clearest_turn(scores, scanner.models.detect.clear_score):
            self._degrees = TURNS[best]

    def _is_tilted(self, sample: Sample, faces: Detections) -> bool:
        """A tilted face gets a good score and wrong landmarks. It gives itself away when it is tilted further."""
        scanner = self._scanner
        picture = Image.fromarray(to_host(sample.frame.pixels(*scanner.fitted(scanner.side))))
        box = faces.boxes[faces.scores.argmax()] * picture.width / scanner.size[0]
        middle, reach = (box[:2] + box[2:]) / 2, max(1.25 * (box[3] - box[1]), 2)
        head = picture.crop((*(middle - reach).tolist(), *(middle + reach).tolist())).resize((HEAD_SIDE,) * 2)
        upright, *tilted = self._scores(np.asarray(head), TURNS[:3], HEAD_SIDE)
        return bool(max(tilted) > upright and np.ptp(tilted) > LOPSIDED)

    def _scores(self, picture: Bytes, turns: tuple[int, ...], side: int) -> Floats:
        """The best face's, at each turn."""
        turned = [Turned(lambda *_, **__: picture, (picture.shape[1], picture.shape[0]), each) for each in turns]
        return np.array(
            [each.scores.max(initial=0) for each in self._scanner.models.detect(stacked(turned, (side, side)))]
        )
