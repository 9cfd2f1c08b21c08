"""Holding people out of training, and scoring a network on them."""

from collections.abc import Iterable

import numpy as np
from scipy.stats import rankdata

from castline.model.arrays import Bools, Floats

HELD_OUT_SHARE = 0.2


def held_out(names: Iterable[str], seed: int, at_least: int) -> list[str]:
    ordered = sorted(set(names))
    count = max(at_least, round(HELD_OUT_SHARE * len(ordered)))
    return sorted(ordered[index] for index in np.random.default_rng(seed).permutation(len(ordered))[:count])


def roc_auc(scores: Floats, truth: Bools) -> float:
    """The chance that a true case outscores a false one."""
    true, false = int(truth.sum()), int((~truth).sum())
    return float((rankdata(scores.astype(np.float64))[truth].sum() - true * (true + 1) / 2) / (true * false))


def detection_scores(said: Bools, truth: Bools) -> dict[str, float]:
    hits = int((said & truth).sum())
    return {
        "accuracy": float((said == truth).mean()),
        "precision": hits / max(1, int(said.sum())),
        "recall": hits / max(1, int(truth.sum())),
    }


def stranger_threshold(own: Floats, best_other: Floats) -> float:
    """The mean score above which naming a face is right most often.

    Every face counts twice: as a cast member, with `own` for their photos and `best_other` for the likest other
    person's, and as a stranger to a cast of the others.
    """
    scores = np.concatenate([own[own > best_other], best_other])
    gains = np.where(np.arange(len(scores)) < (own > best_other).sum(), 1, -1)
    order = np.argsort(-scores, kind="stable")
    named = int(np.cumsum(gains[order]).argmax())
    return float(scores[order][named : named + 2].mean())
