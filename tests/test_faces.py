"""Detection, alignment and embedding against OpenCV's and InsightFace's own code, on the same weights."""

import subprocess
import sys

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from insightface.model_zoo import get_model
from insightface.utils.face_align import norm_crop

import generated_networks
from agreement import against_insightface, against_opencv, group_photo
from castline.faces.alignment import align, view_quality
from castline.faces.detection import LANDMARKS, MAX_OVERLAP, SCORE, suppress_overlaps
from castline.faces.models import FaceModels
from castline.faces.packs import load_pack
from castline.faces.quantize import quantize
from castline.faces.runtime import load_network
from castline.faces.torch_runtime import TorchNetwork

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def picture():
    return torch.from_numpy(group_photo())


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
    ours, _ = FaceModels(generated, device="cpu", exact=True).embed(align(picture, faces.numpy()))
    bgr = picture.numpy()[..., ::-1].copy()
    crops = [norm_crop(bgr, points.view(5, 2).numpy()) for points in faces[:, LANDMARKS]]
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
        batch = torch.stack([picture[60 : 60 + side, left : left + side] for left in (100, 200, 330)])
        expected = load_network(model.graph, CPU, exact=True)(batch)
        torch.testing.assert_close(TorchNetwork(model.graph, CPU, exact=True)(batch), expected, atol=2e-3, rtol=1e-3)


def test_the_integer_embedder_agrees_with_floats(pack, exact_models, picture, tmp_path):
    (tmp_path / "int8.onnx").write_bytes(quantize(pack.embedder.graph))
    crops = align(picture, exact_models.detect(picture[None])[0].numpy())
    crops = torch.cat([crops, crops // 3, crops.float().mean(3, keepdim=True).expand_as(crops).byte()])
    floats = load_network(pack.embedder.graph, CPU, exact=True)(crops)
    # Unoptimised, ONNX Runtime rounds as the graph says and multiplies in floats, on any processor.
    plain = onnxruntime.SessionOptions()
    plain.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (rounded,) = onnxruntime.InferenceSession(tmp_path / "int8.onnx", plain).run(None, {"pixels": crops.numpy()})
    for integers in (torch.from_numpy(rounded), load_network(pack.embedder.graph, CPU, exact=False)(crops)):
        cosines = torch.cosine_similarity(floats, integers)
        assert cosines.mean() > 0.99 and cosines.min() > 0.98
        assert (integers.norm(dim=1) / floats.norm(dim=1) - 1).abs().max() < 0.04
    assert quantize(pack.detector.graph) is None


def test_a_batch_equals_its_pictures_one_by_one(exact_models, picture):
    pictures = torch.stack([picture, torch.zeros_like(picture), picture.flip(1)])[:, :350, :630]
    together = exact_models.detect(pictures)
    assert [len(faces) for faces in together] == [6, 0, 6]
    for faces, alone in zip(together, pictures, strict=True):
        torch.testing.assert_close(faces, exact_models.detect(alone[None])[0])


@given(st.integers(0, 40), st.integers(0, 10**6))
def test_suppression_equals_the_greedy_loop(count, seed):
    faces = torch.rand(count, 15, generator=torch.Generator().manual_seed(seed))
    faces[:, 2:4] = faces[:, :2] + 0.1 + faces[:, 2:4] / 3

    def clash(a, b):
        shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
        return shared > MAX_OVERLAP * min((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))

    kept = []
    for face in sorted(faces.tolist(), key=lambda face: -face[SCORE]):
        if not any(clash(face, better) for better in kept):
            kept.append(face)
    assert [part.tolist() for part in suppress_overlaps(faces.repeat(5, 1), [count, 0, *[count] * 4])] == [
        kept,
        [],
        *[kept] * 4,
    ]


def test_a_huge_face_aligns_like_a_small_one(exact_models, picture):
    (faces,) = exact_models.detect(picture[None])
    enlarged = torch.from_numpy(cv2.resize(picture.numpy(), None, fx=9, fy=9))
    difference = align(enlarged, faces.numpy() * 9 + 4).float() - align(picture, faces.numpy()).float()
    assert difference.abs().mean() < 2


def test_a_face_outside_the_picture_or_without_extent_is_black(exact_models, picture):
    faces = exact_models.detect(picture[None])[0][:1]
    assert not align(picture, torch.cat([faces + 5000, faces - 5000, faces * 0]).numpy()).any()


def test_blur_weakens_an_embedding_and_distance_lowers_view_quality(exact_models, picture):
    (faces,) = exact_models.detect(picture[None])
    blurred = torch.from_numpy(cv2.GaussianBlur(picture.numpy(), (0, 0), 4))
    assert (
        exact_models.embed(align(blurred, faces.numpy()))[1] < exact_models.embed(align(picture, faces.numpy()))[1]
    ).all()
    distant = faces.clone()
    distant[:, :SCORE] /= 3
    assert (view_quality(distant.numpy()) < view_quality(faces.numpy())).all()


def test_openvino_loads_without_its_telemetry():
    check = "import sys, castline.faces.openvino_runtime; sys.exit('openvino_telemetry' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
