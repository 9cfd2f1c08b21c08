import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from castline.passes.faces.growing import GrowingTrack, Sighting, View
from castline.passes.faces.tracker import Associator, Linker
from castline_kernels.assignment import assign, workspace
from castline_kernels.motion import Samples
from support.tracking import IDENTITIES, track


@given(st.integers(0, 9), st.integers(0, 9), st.floats(0, 1), st.integers(0, 10**6))
def test_assignment_is_optimal(rows, columns, density, seed):
    random = np.random.default_rng(seed)
    gain = (random.integers(1, 6, (rows, columns)) * (random.random((rows, columns)) < density)).astype(np.float32)
    work = workspace(9)
    work.gain[:rows, :columns] = gain
    assign(work, rows, columns)
    pairs = [(row, column) for row, column in enumerate(work.column_of[:rows]) if column >= 0]
    assert len({column for _, column in pairs}) == len(pairs) and all(gain[pair] > 0 for pair in pairs)
    assert sum(gain[pair] for pair in pairs) == gain[linear_sum_assignment(gain, maximize=True)].sum()


def test_a_steady_face_is_one_track_and_seldom_embedded():
    ids, embedded = track([[(0, 3 * step, 0)] for step in range(50)])
    assert ids == [[1]] * 50 and embedded <= 10


def test_every_frame_embeds_every_face():
    assert track([[(0, 0, 0), (1, 99, 0)]] * 9, embed_every_s=0)[1] == 18


def test_a_cut_ends_tracks():
    assert track([[(0, 0, 0)]] * 4, cuts=[2])[0] == [[1], [1], [2], [2]]


@pytest.mark.parametrize(("unseen", "who", "expected"), [(1, 0, 1), (1, 1, 2), (3, 0, 2)])
def test_after_a_gap_only_the_same_person_soon_enough_continues(unseen, who, expected):
    assert track([[(0, 0, 0)]] * 3 + [[]] * unseen + [[(who, 0, 0)]])[0][-1] == [expected]


@pytest.mark.parametrize(("part", "expected"), [([-8, 39, 32, 98], [1, 1, 1]), ([-25, 39, 15, 98], [1, 2, 1])])
def test_a_faint_box_on_part_of_a_face_continues_its_track_and_one_beside_it_does_not(part, expected):
    boxes, never = np.array([[0, 0, 63, 92], part, [0, 0, 63, 92]], np.float32), np.zeros(3, bool)
    samples = Samples(np.arange(3) * 0.2, never, never, np.arange(4), boxes, np.ones(3, np.float32), never)
    unlinked, none = np.full(3, -1, np.int32), IDENTITIES[:0]
    assert Associator(max_gap_s=0.5).update(samples, unlinked, never, none, np.ones(0)).tolist() == expected


def test_people_who_cross_keep_their_tracks():
    ids, _ = track([[(0, 10 * step, 0), (1, 200 - 10 * step, 5)] for step in range(21)])
    assert ids == [[1, 2]] * 21


def test_a_face_that_outruns_its_own_box_is_followed():
    assert track([[(0, 45 * step, 0)] for step in range(8)])[0] == [[1]] * 8


def test_a_swap_without_a_cut_is_noticed():
    ids, _ = track([[(0, 0, 0)]] * 10 + [[(1, 0, 0)]] * 10)
    assert (ids[9], ids[-1]) == ([1], [2])


def test_a_crowd_larger_than_the_arrays_loses_nobody():
    crowd = [(person, person % 20 * 50, person // 20 * 50) for person in range(200)]
    ids, _ = track([crowd[:3]] * 4 + [crowd] * 4)
    assert ids[4:] == [list(range(1, 201))] * 4


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_batch_size_changes_nothing(seed, batch):
    random = np.random.default_rng(seed)
    places = random.normal(0, 12, (24, 5, 2)).cumsum(0) + random.uniform(0, 150, (5, 2))
    sightings = [
        [(person, *place) for person, place in enumerate(sample) if random.random() < 0.8] for sample in places
    ]
    assert track(sightings, cuts=[11], batch=batch) == track(sightings, cuts=[11], batch=1)


def sighting(time_s, end_s):
    return Sighting(time_s, end_s, [0, 0, 9, 9], np.ones(3), np.nan, True)


def test_a_long_track_keeps_strong_views_that_stand_for_all_its_time():
    growing = GrowingTrack(1, 0, 0.0, max_views=4)
    for second in range(40):
        growing.extend(sighting(second, second + 1), second, View(second, IDENTITIES[0], 1 + (second == 17), b"", True))
    finished = growing.so_far()
    assert len(finished.boxes) == 40 and len(finished.faces) == 4
    assert 17 in finished.faces.times_s and finished.faces.seconds.sum() == pytest.approx(40)


@pytest.mark.parametrize(("samples", "kept"), [(1, False), (4, True)])
def test_a_faint_face_counts_only_if_it_stays(samples, kept):
    growing = GrowingTrack(1, 0, 0.0, max_views=4)
    for step in range(samples):
        growing.extend(sighting(step / 5, step / 5 + 0.1), step / 5, View(step / 5, IDENTITIES[0], 1, b"", False))
    assert growing.so_far().is_credible == kept


def test_a_faint_box_of_another_size_does_not_extend_a_track():
    boxes = np.array([[100, 0, 140, 40], [40, -40, 130, 50]], np.float32)
    flags, quality = np.zeros(2, bool), np.ones(2, np.float32)
    samples = Samples(np.array([0, 0.2]), flags, flags, np.arange(3), boxes, quality, np.array([True, False]))
    parents, wanted = Linker(embed_every_s=1.5).update(samples)
    assert Associator(max_gap_s=0.5).update(samples, parents, wanted, IDENTITIES[:1], np.ones(1)).tolist() == [1, 2]
