"""Detection, alignment and embedding against OpenCV's and InsightFace's own code, on the same weights."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from insightface.model_zoo import get_model
from insightface.utils.face_align import norm_crop
from scipy.ndimage import map_coordinates
from scipy.signal import convolve

from agreement import against_insightface, against_opencv, group_photo, points_of
from castline.model.arrays import unit
from castline.model.detections import Detections
from castline.passes.faces.alignment import TEMPLATE, align, view_quality
from castline.passes.faces.detection import _survivors, suppress_overlaps
from castline.passes.faces.models import FaceModels
from castline.passes.faces.patches import cut_patches
from castline.runtime.device import load_network
from castline.runtime.openvino_compiling import compiled_bytes, openvino
from castline.runtime.packs import load_pack
from castline.runtime.quantize import quantize
from castline.runtime.torch_runtime import TorchNetwork
from castline_kernels.boxes import MAX_FACES, MAX_OVERLAP
from castline_kernels.devices import CPU
from support import generated_networks


@pytest.fixture(scope="module")
def picture():
    return group_photo()


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    generated_networks.scrfd(folder / "detector.onnx")
    generated_networks.arcface(folder / "embedder.onnx")
    return load_pack(folder)


@pytest.mark.parametrize(("exact", "pixels", "cosine"), [(True, 0.05, 0.999), (False, 2, 0.98)])
def test_yunet_and_sface_agree_with_opencv(pack, exact, pixels, cosine):
    agreement = against_opencv(pack, exact=exact)
    assert agreement.faces == 6
    assert agreement.worst_point < pixels and agreement.crop_levels < 1 and agreement.least_cosine > cosine


def test_generated_arcface_agrees_with_insightface(generated, picture, exact_models):
    (faces,) = exact_models.detect(picture[None])
    ours, _ = FaceModels(generated, exact=True).embed(align(picture, faces.landmarks))
    bgr = picture[..., ::-1].copy()
    crops = [norm_crop(bgr, points) for points in faces.landmarks]
    theirs = np.concatenate([get_model(str(generated.embedder.source)).get_feat(crop) for crop in crops])
    assert ours.shape == (6, 512)
    np.testing.assert_allclose(ours, theirs / np.linalg.norm(theirs, axis=1, keepdims=True), atol=2e-3)


def test_generated_scrfd_agrees_with_insightface(generated):
    agreement = against_insightface(generated, exact=True, suppress=False)
    assert agreement.faces > 5 and agreement.worst_point < 0.05


@pytest.mark.parametrize("which", ["pack", "generated"])
def test_torch_runtime_agrees_with_the_cpu_runtime(request, which, picture):
    pack = request.getfixturevalue(which)
    for model, side in ((pack.detector, 160), (pack.embedder, 112)):
        batch = np.stack([picture[60 : 60 + side, left : left + side] for left in (100, 200, 330)])
        expected = load_network(model.graph, CPU, exact=True)(batch)
        np.testing.assert_allclose(TorchNetwork(model.graph)(batch), expected, atol=2e-3, rtol=1e-3)


def test_the_integer_embedder_agrees_with_floats(pack, exact_models, picture, tmp_path):
    (tmp_path / "int8.onnx").write_bytes(quantize(pack.embedder.graph))
    crops = align(picture, exact_models.detect(picture[None])[0].landmarks)
    crops = np.concatenate([crops, crops // 3, crops.mean(3, keepdims=True).repeat(3, 3).astype(np.uint8)])
    floats = load_network(pack.embedder.graph, CPU, exact=True)(crops)
    # Unoptimised, ONNX Runtime rounds as the graph says and multiplies in floats, on any processor.
    plain = onnxruntime.SessionOptions()
    plain.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (rounded,) = onnxruntime.InferenceSession(tmp_path / "int8.onnx", plain).run(None, {"pixels": crops})
    for integers in (rounded, load_network(pack.embedder.graph, CPU, exact=False)(crops)):
        cosines = (unit(floats) * unit(integers)).sum(1)
        assert cosines.mean() > 0.99 and cosines.min() > 0.98
        assert abs(np.linalg.norm(integers, axis=1) / np.linalg.norm(floats, axis=1) - 1).max() < 0.04
    assert quantize(pack.detector.graph) is None


def test_a_batch_equals_its_pictures_one_by_one(exact_models, picture):
    pictures = np.stack([picture, np.zeros_like(picture), picture[:, ::-1]])[:, :350, :630]
    together = exact_models.detect(pictures)
    assert [len(faces) for faces in together] == [6, 0, 6]
    for faces, alone in zip(together, pictures, strict=True):
        np.testing.assert_array_equal(points_of(faces), points_of(exact_models.detect(alone[None])[0]))


@given(st.integers(0, 40), st.integers(0, 10**6))
def test_suppression_equals_the_greedy_loop(count, seed):
    faces = np.random.default_rng(seed).random((count, 15), np.float32)
    faces[:, 2:4] = faces[:, :2] + 0.1 + faces[:, 2:4] / 3

    def clash(a, b):
        shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
        return shared > MAX_OVERLAP * min((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))

    kept = []
    for face in sorted(faces.tolist(), key=lambda face: -face[-1]):
        if not any(clash(face, better) for better in kept):
            kept.append(face)
    assert points_of(suppress_overlaps(Detections.of_rows(faces))).tolist() == [face[:-1] for face in kept]
    rows, counts = _survivors(batch := np.tile(faces, (5, 1)), np.cumsum([0, count, 0, *[count] * 4]), np.zeros(6))
    assert (batch[rows].tolist(), counts) == (kept * 5, [len(kept), 0, *[len(kept)] * 4])


def test_only_the_best_faces_of_a_countless_crowd_are_kept():
    faces = np.random.default_rng(0).random((MAX_FACES + 50, 15), np.float32)
    faces[:, :4] = np.arange(len(faces))[:, None] * 2 + [0, 0, 1, 1]
    assert (
        suppress_overlaps(Detections.of_rows(faces)).scores.tolist() == sorted(faces[:, -1], reverse=True)[:MAX_FACES]
    )


@pytest.mark.parametrize("step", [0.3, 1.4, 2.5, 5.2])
@pytest.mark.parametrize("angle", [0, 0.5, 3])
def test_alignment_equals_blurring_and_warping(picture, step, angle):
    origin, turn, side = 90.3 + 40.6j, step * np.exp(1j * angle), max(1, int(step))
    landmarks = (origin + TEMPLATE * turn).view(float).reshape(1, 5, 2)
    places = origin + (np.arange(112) + 1j * np.arange(112)[:, None]) * turn + (side - 1) / 2 * (1 + 1j)
    blurred = convolve(picture.astype(float), np.ones((side, side, 1)) / side**2, method="direct")
    planes = [map_coordinates(p, [places.imag, places.real], order=1, mode="grid-constant") for p in blurred.T.mT]
    assert abs(align(picture, landmarks)[0] - np.dstack(planes)).max() < 0.52


def test_a_patch_is_the_face_s_surroundings_whatever_the_light(picture):
    light = picture // 2 + np.uint8(90)
    boxes = np.array([[100, 100, 180, 180]] * 2 + [[-50, 600, 30, 700]], np.float32)
    plain, lit, overhanging = cut_patches(np.stack([picture, light]), np.array([0, 1, 0]), boxes)
    cells = picture[87:196:7, 87:196:7].reshape(8, 2, 8, 2, 3).sum((1, 3))
    np.testing.assert_allclose(plain, unit((cells - cells.mean((0, 1))).ravel()), atol=1e-6)
    assert plain @ lit > 0.999 and not overhanging.any()


def test_a_huge_face_aligns_like_a_small_one(exact_models, picture):
    (faces,) = exact_models.detect(picture[None])
    enlarged = cv2.resize(picture, None, fx=9, fy=9)
    difference = align(enlarged, faces.landmarks * 9 + 4).astype(int) - align(picture, faces.landmarks)
    assert abs(difference).mean() < 2


def test_a_face_outside_the_picture_or_without_extent_is_black(exact_models, picture):
    faces = exact_models.detect(picture[None])[0].landmarks[:1]
    assert not align(picture, np.concatenate([faces + 5000, faces - 5000, faces * 0])).any()


def test_blur_weakens_an_embedding_and_distance_lowers_view_quality(exact_models, picture):
    (faces,) = exact_models.detect(picture[None])
    blurred = cv2.GaussianBlur(picture, (0, 0), 4)
    assert (
        exact_models.embed(align(blurred, faces.landmarks))[1] < exact_models.embed(align(picture, faces.landmarks))[1]
    ).all()
    distant = faces.moved(1 / 3)
    assert (view_quality(distant) < view_quality(faces)).all()


def test_a_compiled_network_is_cached_and_a_damaged_one_compiled_again(pack, picture, tmp_path, monkeypatch):
    graph, crop = Path(shutil.copy(pack.embedder.graph, tmp_path)), picture[None, 60:172, 100:212]
    expected = load_network(graph, CPU, exact=False)(crop)
    (cached,) = tmp_path.glob("compiled-*")
    cached.write_bytes(cached.read_bytes()[:-1000] + bytes(1000))
    np.testing.assert_array_equal(load_network(graph, CPU, exact=False)(crop), expected)
    graph.unlink()
    np.testing.assert_array_equal(load_network(graph, CPU, exact=False)(crop), expected)


@pytest.mark.parametrize("room", [0, 10**9])
def test_many_workers_get_one_worker_s_answers_from_shared_or_copied_networks(pack, picture, monkeypatch, room):
    crops = [picture[None, 60:172, left : left + 112] for left in range(0, 480, 20)]
    expected = list(map(load_network(pack.embedder.graph, CPU, exact=False), crops))
    monkeypatch.setattr("castline.runtime.openvino_runtime.worker_count", lambda: 8)
    monkeypatch.setattr("castline.runtime.openvino_runtime.MAX_COPIED_BYTES", room)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(load_network(pack.embedder.graph, CPU, exact=False), crops))
    np.testing.assert_array_equal(found, expected)


def test_no_convolution_falls_back_to_a_kernel_a_hundred_times_slower(pack):
    core = openvino.Core()
    network = core.import_model(compiled_bytes(core, pack.embedder.graph, (112, 112, 3), False), "CPU")
    layers = [layer.get_rt_info() for layer in network.get_runtime_model().get_ops()]
    kernels = [layer["primitiveType"].astype(str) for layer in layers if layer["layerType"] == "Convolution"]
    assert kernels and not any(kernel.startswith(("jit_gemm", "gemm_any", "ref")) for kernel in kernels)


def test_openvino_loads_without_its_telemetry():
    check = "import sys, castline.runtime.openvino_runtime; sys.exit('openvino_telemetry' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
