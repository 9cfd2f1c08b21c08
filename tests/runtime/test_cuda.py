"""As much of the CUDA path as can be checked without a GPU. bench/gpu.py checks the rest on one."""

import json
import logging
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from PIL import Image

from castline import ModelError
from castline.demo import HOPPER, portrait
from castline.execute.local import LocalExecutor
from castline.media.opening import open_video
from castline.media.planes import from_planes
from castline.passes.faces.alignment import TEMPLATE, align
from castline.passes.faces.models import FaceModels
from castline.runtime.torch_runtime import TorchNetwork
from castline_kernels.cuda_distances import SOURCE
from castline_kernels.devices import CPU, Device
from steps import every_step
from support.footage import DEMO_APPEARANCES, assert_appearances


def run_script(name, **environment):
    paths = {"PYTHONPATH": os.pathsep.join(str(Path(__file__).parents[2] / folder) for folder in ("tests", "bench"))}
    script = [sys.executable, Path(__file__).with_name(name)]
    run = subprocess.run(script, env=os.environ | environment | paths, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_simulated_kernels_assign_like_scipy_and_otherwise_agree_with_the_cpu():
    assert run_script("simulated_cuda.py", NUMBA_ENABLE_CUDASIM="1") == "agreed\n"


def test_kernels_compile_for_real_gpus():
    assert run_script("compiled_cuda.py").split() == ["sm_80"] * 8 + ["sm_90"] * 8


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_cupy_kernel_compiles(architecture):
    import cupy
    from cupy_backends.cuda.libs import nvrtc

    assert cupy.RawKernel
    program = nvrtc.createProgram(SOURCE, "kernel.cu", [], [])
    nvrtc.compileProgram(program, [f"--gpu-architecture={architecture}"])
    assert b"run_distances" in nvrtc.getCUBIN(program)


@pytest.mark.parametrize("layout", ["nv12", "p010le"])
@pytest.mark.parametrize(("space", "full_range"), [(1, False), (5, False), (5, True), (9, False)])
def test_nvdec_layouts_convert_as_ffmpeg_does(layout, space, full_range):
    original = portrait(HOPPER)
    frame = av.VideoFrame.from_image(original).reformat(
        format=layout, dst_colorspace=space, dst_color_range=1 + full_range
    )
    frame.colorspace, frame.color_range = space, 1 + full_range
    for size, rough, levels in (((300, 340), False, 2), ((150, 170), False, 2), ((64, 48), True, 4)):
        expected = np.array(original.resize(size, Image.Resampling.NEAREST if rough else Image.Resampling.BOX), int)
        assert np.abs(from_planes(frame, *size, rough).numpy() - expected).mean() < levels


def test_networks_never_read_a_value_back_from_the_device(pack):
    # A tensor on the meta device has no values, so any read fails, as it would in a CUDA graph's capture.
    meta = "meta"
    for model, side, shape in ((pack.detector, 64, (3, 84, 16)), (pack.embedder, 112, (3, 128))):
        pixels = torch.zeros((3, side, side, 3), dtype=torch.uint8, device=meta)
        assert TorchNetwork(model.graph, meta, exact=True).forward(pixels).shape == shape


def test_alignment_stays_on_the_picture_s_device(monkeypatch):
    monkeypatch.setattr(
        "castline.passes.faces.alignment.cut_crops", lambda *_: None
    )  # No kernel runs on the meta device.
    faces = np.outer([1, 3], TEMPLATE.view(float)).reshape(2, 5, 2)
    crops = align(torch.zeros((400, 400, 3), dtype=torch.uint8, device="meta"), faces)
    assert (crops.device.type, crops.shape) == ("meta", (2, 112, 112, 3))


def test_the_steps_around_the_networks_take_tensors_as_they_take_arrays():
    for ours, theirs in zip(every_step(torch.from_numpy), every_step(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.fixture
def network(pack):
    """Gives each picture's first byte, and notes the batch sizes."""
    network = TorchNetwork(pack.detector.graph, CPU, exact=True)
    network.batches, network.room = [], 99

    def forward(pixels):
        if len(pixels) > network.room:
            raise torch.OutOfMemoryError
        network.batches.append(len(pixels))
        return pixels.flatten(1)[:, :1].float()

    network.forward = forward
    return network


def test_out_of_memory_shrinks_the_batch_and_goes_on(network):
    network.room, pixels = 3, torch.arange(20).view(20, 1, 1, 1)
    assert network(pixels).flatten().tolist() == list(range(20)) and max(network.batches) == 2
    network.room = 0
    with pytest.raises(ModelError, match="too little free memory"):
        network(pixels)


def test_waiting_calls_share_a_batch_and_get_their_own_answers(network):
    inputs = [torch.full((2, 1 + (number == 3), 1, 1), number) for number in range(5)]
    with ThreadPoolExecutor(5) as pool:
        with network._running:
            answers = pool.map(network, inputs)
            while len(network._waiting) < 5:
                time.sleep(0.01)
        assert [answer.flatten().tolist() for answer in answers] == [[number] * 2 for number in range(5)]
    assert sorted(network.batches) == [2, 8]


def test_the_whole_job_on_the_torch_runtime(engine, pack, clip, cast):
    engine.executor = LocalExecutor(engine.recipe, FaceModels(pack, load=TorchNetwork))
    assert_appearances(engine.label(clip, cast), DEMO_APPEARANCES)


def test_a_file_the_gpu_cannot_decode_is_decoded_on_the_cpu(clip, caplog):
    with caplog.at_level(logging.INFO, "castline"), pytest.MonkeyPatch.context() as patch:
        patch.setattr("castline.media.nvdec.accelerator", lambda gpu: av.codec.hwaccel.HWAccel("cuda", 99, False))
        with open_video(clip, device=Device(0)) as reader:
            assert len(list(reader.frames())) == 200
    assert "decoding on the CPU, since the GPU cannot" in caplog.text


def test_a_gpu_that_is_not_there_is_an_error_that_names_the_cause(command, clip):
    run = command("label", clip, "--device", "cuda:99")
    assert (run.exit_code, run.stdout) == (1, "") and "cannot use cuda:99: " in run.stderr


def test_doctor_reports_each_part_and_downloads_nothing(command, monkeypatch):
    run = command("doctor", "--json")
    findings = {finding["part"]: finding for finding in map(json.loads, run.stdout.splitlines())}
    assert run.exit_code == 0 and findings["device"]["detail"].startswith("the CPU")
    assert all(findings[part]["works"] for part in ("device", "decoder: Decord", "runtime: OpenVINO", "models"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    run = command("doctor", "--models", "auraface")
    assert run.exit_code == 1 and "not downloaded yet" in run.stdout


def test_bench_reports_throughput_and_latency_and_stores_nothing(command, engine, clip, cast, tmp_path):
    figures = json.loads(command("bench", clip, "--cast", cast, "--json", "--plot", tmp_path / "p.png").stdout)
    latency = figures["latency_ms"]
    assert figures["frames"] == 200 and figures["frames_per_s"] == pytest.approx(
        figures["times_real_time"] * 25, rel=0.05
    )
    assert (
        0 < latency["p50"] <= latency["p95"] <= latency["p99"] and latency["p50"] < figures["sample_latency_ms"]["p50"]
    )
    assert all(stage["p50"] > 0 for stage in figures["stage_latency_ms"].values())
    assert Image.open(tmp_path / "p.png").width > 900 and engine.library.store.files.all() == []
    assert "sampled frames" in command("bench", clip).stdout
