"""Heads without faces, and pictures that are dark or turned."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

import castline
from castline.demo import COLLINS, HOPPER, portrait
from castline.model.detections import Detections
from castline.passes.faces.bodies import BodyDetector, body_scores
from castline.runtime.packs import load_pack
from castline_kernels.colours import HUE_NOISE, count_colours
from support import generated_networks
from support.footage import assert_appearances, scene, write_video

BLUR = ImageFilter.GaussianBlur(45)


def two_people():
    return scene(1.2, (90, 110, 140), {HOPPER: 130, COLLINS: 330}, (640, 360), (200, 226))


@pytest.mark.parametrize("degrees", [30, -35, 90, -90, 180])
def test_turned_footage_gives_the_same_people_in_the_turned_places(engine, cast, tmp_path, degrees):
    pictures = (np.array(Image.fromarray(each).rotate(degrees, expand=degrees % 90 == 0)) for each in two_people())
    result = engine.label(write_video(tmp_path / "a.mp4", pictures), cast)
    assert_appearances(result, {HOPPER: [(0, 1.2)], COLLINS: [(0, 1.2)]})
    upright = engine.label(write_video(tmp_path / "b.mp4", two_people()), cast)

    def place(result):
        _, left, top, right, bottom = next(track for track in result.tracks if track.name == HOPPER).boxes[0]
        return complex(left + right - result.video.width, result.video.height - top - bottom) / 2

    assert abs(place(result) - place(upright) * np.exp(1j * np.radians(degrees))) < 12


def test_dark_footage_is_embedded_from_bright_crops(engine, cast, tmp_path):
    video = write_video(tmp_path / "a.mp4", ((each * 0.12).astype(np.uint8) for each in two_people()))
    result = engine.label(video, cast)
    assert_appearances(result, {HOPPER: [(0, 1.2)], COLLINS: [(0, 1.2)]})
    (tmp_path / "crop.jpg").write_bytes(engine.library.portrait(video, result.tracks[0].id))
    assert np.mean(Image.open(tmp_path / "crop.jpg")) > 60


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_turned_photo_enrols_the_same_face(engine, tmp_path, degrees):
    portrait(HOPPER).save(tmp_path / "A.png")
    portrait(HOPPER).rotate(degrees, expand=True).save(tmp_path / "B.png")
    upright, turned = engine.executor.read_photos([tmp_path / "A.png", tmp_path / "B.png"])
    assert upright.embeddings[0] @ turned.embeddings[0] > 0.95


def test_a_body_is_given_to_the_best_face_at_its_top():
    rows = np.zeros((4, 15), np.float32)
    rows[:, :4] = [(40, 200, 60, 230), (40, 12, 60, 42), (42, 15, 62, 45), (300, 12, 320, 42)]
    bodies = np.array([(20, 10, 80, 300, 0.6), (22, 8, 82, 290, 0.9)])
    assert body_scores(Detections.of_rows(rows), bodies).tolist() == pytest.approx([0, 0.9, 0, 0])


def test_the_person_detector_s_cells_are_read_as_boxes():
    output = np.zeros((1, 6, 22, 22), np.float32)
    output[0, :, 11, 5] = 0.9, np.arctanh(0.5), 0, 0, np.log(3), 0.9
    ((box,),) = BodyDetector(lambda _: output)(None)
    assert box == pytest.approx([0, 0.125, 0.5, 0.875, 0.9], abs=1e-6)


def test_colours_are_counted_as_plain_interpolation_does():
    random, bins = np.random.default_rng(0), (4, 5, 6)
    cells, weights = random.uniform(0, 255, (1, 3, 3, 3)).astype(np.float32), random.random((1, 3, 3))
    count_colours(cells, weights, counts := np.zeros((1, *bins), np.float32))
    red, green, blue = cells.reshape(-1, 3).T
    total = red + green + blue
    hues = np.array([2 * (red - green), 1.4 * (red + green - 2 * blue)]) / (total + HUE_NOISE) + [[0.45], [0.4]]
    axes = zip([(total / 765) ** 0.5 * 1.2 - 0.1, *hues], bins, strict=True)
    shares = [(1 - abs(at.clip(0, 1)[:, None] * (count - 1) - np.arange(count))).clip(0) for at, count in axes]
    np.testing.assert_allclose(counts[0], np.einsum("n,ni,nj,nk->ijk", weights.ravel(), *shares), atol=1e-5)


def test_a_hidden_face_keeps_its_screen_time_and_loses_its_face_time(tmp_path, models_folder, cast):
    (models := tmp_path / "models").mkdir()
    for file in models_folder.iterdir():
        (models / file.name).symlink_to(file)
    generated_networks.fastestdet(models / "people.onnx", (0.3, 0.2, 0.7, 0.95))
    assert load_pack(models).person_detector.family == "fastestdet"

    def pictures():
        for step, picture in enumerate(scene(4, "navy", {HOPPER: 220}, (640, 360), (200, 226))):
            # Such blur leaves the detector no more than the back of a head does.
            if 40 <= step < 75:
                picture[55:175, 265:385] = np.array(Image.fromarray(picture[55:175, 265:385]).filter(BLUR))
            yield picture

    video = write_video(tmp_path / "a.mp4", pictures())
    (person,) = castline.label(video, cast, models=models).people
    assert person.screen_time_s == pytest.approx(4, abs=0.05) and person.face_time_s == pytest.approx(2.6, abs=0.3)
    (person,) = castline.label(video, cast).people
    assert person.face_time_s == pytest.approx(2.6, abs=0.3)
