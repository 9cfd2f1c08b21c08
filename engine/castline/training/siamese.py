"""Trains the Siamese identifier on a folder of photos for each person."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from castline.choices import TRAINING_STEPS, SiameseInput, check_choice
from castline.errors import CastError
from castline.files import AnyPath
from castline.model.arrays import run_starts
from castline.model.cast import Cast
from castline.runtime.device import choose_device
from castline.runtime.siamese import Siamese, inputs_of
from castline.services.engine import Engine
from castline.training.augment import augmented
from castline.training.loop import Progress, Run
from castline.training.validation import held_out, roc_auc, stranger_threshold

PEOPLE_A_BATCH, FACES_EACH = 12, 4
# Pairs need two people on each side of the split, and two photos of each.
LEAST = 2
# Validation compares every pair, so it takes at most this many people and faces of each.
VALIDATION_PEOPLE, VALIDATION_FACES = 50, 40


@dataclass(frozen=True)
class People:
    faces: Tensor
    """Everyone's network inputs, end to end."""
    counts: list[int]

    @classmethod
    def of(cls, cast: Cast, names: list[str], *, pixels: bool, most: int | None = None) -> "People":
        positions = map(cast.names.index, names)
        faces = [inputs_of(cast.references[at], pixels=pixels)[:most] for at in positions]
        return cls(torch.cat(faces), list(map(len, faces)))

    def draw(self, chance: np.random.Generator) -> tuple[Tensor, Tensor]:
        """A few faces each of a few people, and whose each is."""
        people, starts = chance.permutation(len(self.counts))[:PEOPLE_A_BATCH], run_starts(self.counts)
        rows = [starts[person] + chance.permutation(self.counts[person])[:FACES_EACH] for person in people]
        return self.faces[np.concatenate(rows)], torch.from_numpy(np.repeat(people, list(map(len, rows))))


def train_siamese(
    engine: Engine,
    people: AnyPath | Cast,
    output: AnyPath,
    *,
    on: SiameseInput = "pixels",
    steps: int = TRAINING_STEPS,
    seed: int = 0,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Writes the weights to `output`, and gives what that file records: the threshold and the validation scores."""
    check_choice("on", on, SiameseInput)
    run, pixels = Run("siamese", Path(output), steps, seed, progress), on == "pixels"
    device = torch.device(str(choose_device(engine.recipe.device)))
    cast = engine.enrol(people, progress=lambda done, total: run.report("Reading photos", done, total))
    names = [name for name, faces in zip(cast.names, cast.references, strict=True) if len(faces.crops) >= LEAST]
    if len(names) < 2 * LEAST:
        raise CastError(f"training needs {2 * LEAST} people with {LEAST} usable photos each; found {len(names)}")
    unseen = held_out(names, seed, LEAST)[:VALIDATION_PEOPLE]
    seen = People.of(cast, [name for name in names if name not in unseen], pixels=pixels)
    embedding_size = None if pixels else seen.faces.shape[1]

    def loss_of(network: Siamese, chance: np.random.Generator) -> Tensor:
        faces, person = (part.to(device) for part in seen.draw(chance))
        features = network.features(augmented(faces, chance) if pixels else faces)
        return _pair_loss(network.compare(features[:, None], features), person)

    network = run.fit(lambda: Siamese(embedding_size), loss_of, seen.faces, device)
    threshold, scores = validate(network, People.of(cast, unseen, pixels=pixels, most=VALIDATION_FACES))
    embedder = None if pixels else engine.recipe.pack.embedder.id
    facts = {"on": on, "embedder": embedder, "embedding_size": embedding_size, "threshold": threshold}
    trained_on = {"people": len(seen.counts), "faces": len(seen.faces)}
    return run.finish(network, facts | {"training": trained_on, "validation": scores})


def _pair_loss(log_odds: Tensor, person: Tensor) -> Tensor:
    """Cross-entropy over every pair of a batch, with matches and mismatches counting equally."""
    same = person[:, None] == person
    matches, mismatches = same.triu(1), (~same).triu(1)
    weights = matches / matches.sum() + mismatches / mismatches.sum()
    return binary_cross_entropy_with_logits(log_odds, same.float(), weights / 2, reduction="sum")


def validate(network: Siamese, people: People) -> tuple[float, dict[str, float]]:
    """The threshold for strangers, and the scores."""
    features = network.features_of_many(people.faces)
    log_odds = network.each_with_each(features, features).cpu().numpy()
    person = np.repeat(np.arange(len(people.counts)), people.counts)
    first, second = np.triu_indices(len(person), 1)
    auc = roc_auc(log_odds[first, second], person[first] == person[second])
    np.fill_diagonal(log_odds, 0)  # A face is never compared with itself.
    is_own = person[:, None] == np.arange(len(people.counts))
    means = np.add.reduceat(log_odds, run_starts(people.counts), axis=1) / (people.counts - is_own.astype(int))
    own, best_other = means[is_own], np.where(is_own, -np.inf, means).max(1)
    scores = {"people": len(people.counts), "pairs": len(first), "roc_auc": auc}
    return stranger_threshold(own, best_other), scores | {"nearest_person_right": float((own > best_other).mean())}
