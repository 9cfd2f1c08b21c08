from itertools import pairwise

import numpy as np
import pytest

from castline.model.segments import Change
from castline.passes.shots.cuts import CutFinder
from support.frames import cuts, frame, sampled, texture


def test_cuts_are_found_and_a_pan_is_not_one():
    frames = [frame(step / 25, texture(step // 40)[:, step % 40 :]) for step in range(120)]
    samples = sampled(frames, 0.2)
    assert cuts(samples) == pytest.approx([0, 1.6, 3.2])
    assert len(samples) < 35 and max(b.frame.time_s - a.frame.time_s for a, b in pairwise(samples)) < 0.21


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


@pytest.mark.parametrize("seed", range(4))
def test_each_segment_is_sampled_alike_wherever_reading_began(monkeypatch, seed):
    monkeypatch.setattr("castline.model.segments.SEGMENT_S", 1)
    frames = edit(seed, 30)
    samples = sampled(frames, 0.2, step_s=0.17)
    starts = [number + 1 for number, sample in enumerate(samples[:-1]) if sample.bound]
    assert [samples[number].start_s for number in starts] == list(range(1, int(frames[-1].time_s) + 1))
    for number in starts:
        assert sampled(frames[frames.index(samples[number].frame) :], 0.2, step_s=0.17) == samples[number:]


def test_a_flickering_wall_is_one_shot():
    frames = [frame(step / 25, np.full((48, 64, 3), 127 + step // 9 % 2, np.uint8)) for step in range(50)]
    assert cuts(sampled(frames, 0.2)) == [0]


@pytest.mark.parametrize("every_s", [0, 0.2, 1])
def test_samples_tile_the_footage(every_s):
    samples = sampled([frame(step / 25, texture(step // 33)) for step in range(99)], every_s)
    assert (samples[0].start_s, samples[-1].end_s) == pytest.approx((0, 99 / 25))
    assert all(a.end_s == b.start_s for a, b in pairwise(samples))
    assert all(sample.start_s <= sample.frame.time_s < sample.end_s for sample in samples)
    assert every_s or len(samples) == 99


def test_no_sample_stands_for_damaged_footage():
    frames = [frame(0, texture(0)), frame(0.04, texture(0)), frame(3, texture(0), after_damage=True)]
    *_, before, after = sampled(frames, 0.2)
    assert (before.end_s, after.start_s, after.change) == (0.08, 3, Change.CUT)


def test_a_held_frame_lasts_until_the_next():
    first, _ = sampled([frame(0, texture(0)), frame(10, texture(0))], 0.2)
    assert first.end_s == pytest.approx(10, abs=0.21)


def test_a_segment_says_whether_it_ends_at_a_cut_and_which_one_follows():
    frames = [frame(step / 2, texture(step >= 240), 0.5) for step in [*range(300), 700]]
    assert [sample.bound for sample in sampled(frames, 0.2) if sample.bound] == [
        (1, False),
        (2, True),
        (5, False),
        (None, True),
    ]
