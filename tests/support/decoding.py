"""Reads test videos back."""

import pytest

from castline import VideoError
from castline.media.opening import open_video
from support.footage import number_in


def read(path, decoder, **options):
    with open_video(path, decoder) as reader:
        return reader, list(reader.frames(**options))


def assert_right_or_refused(path, decoder, expected_times):
    try:
        reader, frames = read(path, decoder)
    except VideoError as error:
        assert decoder == "decord" and "--decoder pyav" in str(error)
        return
    assert [number_in(frame) for frame in frames] == list(range(len(expected_times)))
    assert [frame.time_s for frame in frames] == pytest.approx(expected_times, abs=2e-3)
    assert reader.damage is None
