"""Trains the face verifier on random crops of photos whose faces are known."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from castline.cast.folder import photos_by_person
from castline.cast.photos import detect_faces
from castline.cast.pictures import open_photo
from castline.choices import TRAINING_STEPS
from castline.errors import CastError, PhotoError
from castline.files import AnyPath
from castline.model.arrays import Floats
from castline.parallel import worker_count
from castline.runtime.device import choose_device
from castline.runtime.pixels import unit_range
from castline.runtime.verifier import SIDE, Verifier, cut_out
from castline.services.engine import Engine
from castline.training.augment import augmented
from castline.training.boxes import negatives, positives, read_boxes
from castline.training.loop import Progress, Run
from castline.training.validation import detection_scores, held_out

log = logging.getLogger(__name__)

HALF_BATCH = 48
# Of each class. The photos share these, which bounds memory at about 200 MB.
CROPS, MOST_CROPS_A_PHOTO = 32_000, 64
NO_CROPS = torch.empty((0, SIDE, SIDE, 3), dtype=torch.uint8)


@dataclass(frozen=True)
class Crops:
    faces: Tensor = NO_CROPS
    others: Tensor = NO_CROPS

    @classmethod
    def joined(cls, parts: list["Crops"]) -> "Crops":
        return cls(torch.cat([NO_CROPS, *(p.faces for p in parts)]), torch.cat([NO_CROPS, *(p.others for p in parts)]))


def train_verifier(
    engine: Engine,
    photos: AnyPath,
    output: AnyPath,
    *,
    boxes: AnyPath | None = None,
    steps: int = TRAINING_STEPS,
    seed: int = 0,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Writes the weights to `output`, and gives what that file records, the validation scores included.

    Without a CSV file of `boxes`, the engine's detector labels the photos.
    """
    run, folder = Run("verifier", Path(output), steps, seed, progress), Path(photos)
    device = torch.device(str(choose_device(engine.recipe.device)))
    given = None if boxes is None else read_boxes(Path(boxes), folder)
    people = photos_by_person(folder)
    if unknown := sorted(set(given or ()).difference(*people.values())):
        raise CastError(f"{boxes}: lists {unknown[0]}, which is not a photo in {folder}")
    person_of = {path: name for name, paths in people.items() for path in paths if given is None or path in given}
    crops = sample_crops(
        engine, list(person_of), given, seed, lambda n: run.report("Reading photos", n, len(person_of))
    )
    unseen = set(held_out((person_of[path] for path in crops if len(crops[path].faces)), seed, 1))
    training, validation = (
        Crops.joined([crops[path] for path in crops if (person_of[path] in unseen) == side]) for side in (False, True)
    )
    if not all(map(len, (training.faces, training.others, validation.faces, validation.others))):
        raise CastError(f"{photos}: training needs faces, and room around them, in at least two folders or photos")
    truth = torch.tensor([1.0, 0.0], device=device).repeat_interleave(HALF_BATCH)

    def loss_of(network: Verifier, chance: np.random.Generator) -> Tensor:
        batch = torch.cat(
            [part[chance.integers(len(part), size=HALF_BATCH)] for part in (training.faces, training.others)]
        )
        return binary_cross_entropy_with_logits(network(augmented(unit_range(batch.to(device)), chance)), truth)

    network = run.fit(Verifier, loss_of, training.faces, device)
    trained_on = {
        "photos": sum(person_of[path] not in unseen for path in crops),
        "crops": len(training.faces) + len(training.others),
    }
    scores = {"people": len(unseen), **validate(network, validation)}
    labels = "model-labelled" if given is None else "given"
    return run.finish(network, {"boxes": labels, "training": trained_on, "validation": scores})


def sample_crops(
    engine: Engine, paths: list[Path], given: dict[Path, Floats] | None, seed: int, done: Callable[[int], None]
) -> dict[Path, Crops]:
    """Leaves out, with a warning, what cannot be read."""
    count = max(1, min(MOST_CROPS_A_PHOTO, CROPS // max(1, len(paths))))

    def sample(number: int, path: Path) -> Crops:
        photo, full_width = open_photo(path)
        if given is None:
            faces, avoided = _model_labelled(engine, photo)
        else:
            faces = avoided = given[path] * (photo.width / full_width)
            if (
                (faces[:, :2] >= photo.size).any()
                or (faces[:, 2:] <= 0).any()
                or (abs(faces) > 2 * max(photo.size)).any()
            ):
                raise PhotoError("a box lies outside it")
        chance = np.random.default_rng([seed, number])
        drawn = positives(faces, count, chance), negatives(photo.size, avoided, count, chance)
        return Crops(*(cut_out(photo, boxes.tolist()) if len(boxes) else NO_CROPS for boxes in drawn))

    crops, pool = {}, ThreadPoolExecutor(worker_count())
    try:
        for number, (path, job) in enumerate([(path, pool.submit(sample, n, path)) for n, path in enumerate(paths)]):
            try:
                crops[path] = job.result()
            except PhotoError as error:
                log.warning("%s: skipped (%s)", path, error)
            done(number + 1)
    finally:
        pool.shutdown(cancel_futures=True)
    return crops


def _model_labelled(engine: Engine, photo: Image.Image) -> tuple[Floats, Floats]:
    """The boxes that are faces beyond doubt, and all that might be."""
    models = engine.executor.models()
    found = detect_faces(photo, models)
    return found.boxes[models.detect.are_sure(found)], found.boxes


def validate(network: Verifier, crops: Crops) -> dict[str, float]:
    """On equally many faces and non-faces, spread over the photos, so that guessing scores one half."""
    count = min(len(crops.faces), len(crops.others))
    even = [part[np.linspace(0, len(part) - 1, count).astype(int)] for part in (crops.faces, crops.others)]
    said = network.log_odds(torch.cat(even)).numpy() > 0
    return {"crops": 2 * count, **detection_scores(said, np.arange(2 * count) < count)}
