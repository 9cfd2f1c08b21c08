from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from castline.passes.faces.sampling import choose_samples
from castline.media.reader import Frame
from castline.passes.shots.cuts import Change, CutFinder


def texture(seed):
    blotches = np.random.default_rng(seed).integers(0, 256, (6, 40, 3), np.uint8)
    return np.array(Image.fromarray(blotches).resize((640, 48)))


def frame(time_s, picture, length_s=0.04, **options):
    return Frame(time_s, time_s + length_s, lambda *_, **__: picture[:, :64].copy(), **options)


def cuts(looks):
    return [look.start_s for look in looks if look.change is Change.CUT]


def test_cuts_are_found_and_a_pan_is_not_one():
    frames = [frame(step / 25, texture(step // 40)[:, step % 40 :]) for step in range(120)]
    looks = list(choose_samples(frames, 0.2))
    assert cuts(looks) == pytest.approx([0, 1.6, 3.2])
    assert len(looks) < 35 and max(b.frame.time_s - a.frame.time_s for a, b in pairwise(looks)) < 0.21


def edit(seed, rate):
    """Pans and still shots, some with a flash."""
    random, pictures = np.random.default_rng(seed), []
    for shot, length in enumerate(random.integers(rate // 2, 3 * rate, 12)):
        scenery, speed = texture(seed * 100 + shot), random.choice([0, 5, 12]) / rate
        pictures += [scenery[:, round(step * speed) :] for step in range(length)]
        if shot % 4 == 0:
            pictures[-6] = pictures[-6] | 240
    return [frame(step / rate, picture, 1 / rate) for step, picture in enumerate(pictures)]


@pytest.mark.parametrize(("seed", "rate"), [(0, 24), (1, 25), (2, 30), (3, 60), (4, 120)])
def test_skimming_finds_each_cut_at_its_very_frame(seed, rate):
    frames = edit(seed, rate)
    plain = [frame for frame, change in CutFinder(frames) if change is Change.CUT]
    skimmed = list(CutFinder(frames, 1, 0.17))
    assert [frame for frame, _ in skimmed] == frames and skimmed == list(CutFinder(frames, 32, 0.17))
    assert [frame for frame, change in skimmed if change is Change.CUT] == plain and len(plain) == 12
    assert sum(change is None for _, change in skimmed) > len(frames) / 3


def test_skimming_resumes_alike_from_any_checkpoint(monkeypatch):
    monkeypatch.setattr("castline.passes.faces.sampling.CHECKPOINT_AT_CUT_S", 0.8)
    monkeypatch.setattr("castline.passes.faces.sampling.CHECKPOINT_ANYWAY_S", 1.1)
    frames = edit(5, 30)
    looks = list(choose_samples(frames, 0.2, step_s=0.17))
    starts = [number for number, look in enumerate(looks) if look.is_checkpoint]
    assert len(starts) > 8
    for number in starts:
        resumed = list(choose_samples(frames[frames.index(looks[number].frame) :], 0.2, step_s=0.17))
        assert resumed[1:] == looks[number + 1 :]


def test_a_flickering_wall_is_one_shot():
    frames = [frame(step / 25, np.full((48, 64, 3), 127 + step // 9 % 2, np.uint8)) for step in range(50)]
    assert cuts(choose_samples(frames, 0.2)) == [0]


@pytest.mark.parametrize("every_s", [0, 0.2, 1])
def test_looks_tile_the_footage(every_s):
    looks = list(choose_samples([frame(step / 25, texture(step // 33)) for step in range(99)], every_s))
    assert (looks[0].start_s, looks[-1].end_s) == pytest.approx((0, 99 / 25))
    assert all(a.end_s == b.start_s for a, b in pairwise(looks))
    assert all(look.start_s <= look.frame.time_s < look.end_s for look in looks)
    assert every_s or len(looks) == 99


def test_no_look_stands_for_damaged_footage():
    frames = [frame(0, texture(0)), frame(0.04, texture(0)), frame(3, texture(0), after_damage=True)]
    *_, before, after = choose_samples(frames, 0.2)
    assert (before.end_s, after.start_s, after.change) == (0.08, 3, Change.CUT)


def test_a_held_frame_lasts_until_the_next():
    first, _ = choose_samples([frame(0, texture(0)), frame(10, texture(0))], 0.2)
    assert first.end_s == pytest.approx(10, abs=0.21)


def test_checkpoints_come_at_least_every_minute_and_prefer_cuts():
    frames = [frame(step / 2, texture(step >= 80), 0.5) for step in range(400)]
    assert [look.start_s for look in choose_samples(frames, 0.2) if look.is_checkpoint] == [40, 99, 158]
