"""Each pass runs again only when its own inputs change, and what it replaces is cleared."""

import pytest

import castline
from castline.passes import pipeline, plan, stitching


@pytest.fixture
def ran(monkeypatch):
    names = []
    for name, module, attribute in (
        ("shots", pipeline, "CutFinder"),
        ("faces", pipeline, "FaceStages"),
        ("stitching", stitching, "stitch"),
    ):
        work = getattr(module, attribute)
        monkeypatch.setattr(module, attribute, lambda *a, name=name, work=work: names.append(name) or work(*a))
    return names


def counts(library):
    tables = "passes", "segments", "tracklets", "crops", "results", "labels", "casts"
    return [library.store.database.value(f"SELECT count(*) FROM {table}") for table in tables]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("", set()),
        ("STITCHING_VERSION", {"stitching"}),
        ("FACES_VERSION", {"faces", "stitching"}),
        ("SHOTS_VERSION", {"shots", "faces", "stitching"}),
        ("detector_size: 480", {"faces", "stitching"}),
        ("look_every_s: 0.5", {"faces", "stitching"}),
        ("frame_step_s: 0", {"shots", "faces", "stitching"}),
    ],
)
def test_a_change_reruns_its_pass_and_those_that_read_it(clip, cast, tmp_path, monkeypatch, ran, change, expected):
    castline.label(clip, cast)
    ran.clear()
    (config := tmp_path / "settings.yaml").write_text(change if ":" in change else "")
    if change.isupper():
        monkeypatch.setattr(plan, change, getattr(plan, change) + 1)
    result = castline.label(clip, cast, config=config)
    assert set(ran) == expected
    assert result == castline.label(clip, cast, config=config, library=tmp_path / "new")
    with castline.Library() as changed, castline.Library(tmp_path / "new") as new:
        assert counts(changed) == counts(new)


def test_an_interrupted_analysis_keeps_the_old_result_and_goes_once_it_is_abandoned(engine, clip, cast, monkeypatch):
    monkeypatch.setattr("castline.model.segments.SEGMENT_S", 2)
    before, sizes = engine.label(clip, cast), counts(engine.library)

    def stop(time_s, _):
        if time_s > 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        castline.label(clip, cast, preset="fast", progress=stop)
    assert engine.library.result(clip) == before and counts(engine.library) != sizes
    assert engine.label(clip, cast) == before and counts(engine.library) == sizes
