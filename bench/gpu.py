"""Checks the CUDA path against the CPU, and times the real command on a long loop of a clip.

A part that fails is reported, and the rest goes on.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import av
import numpy as np
import torch

import castline
from castline.execute.local import LocalExecutor
from castline.media.opening import open_video
from castline.model.arrays import unit
from castline.model.segments import Run
from castline.passes.faces.alignment import align
from castline.passes.faces.models import FaceModels
from castline.runtime.torch_runtime import TorchNetwork, prepared
from castline_kernels import cuda_queue, cuda_spread, neighbours
from castline_kernels.devices import Device
from common import loop_clip

CARD = Device(0)
# Every frame takes about five times as long as the default preset.
EVERY_FRAME_SHARE = 4


class Checks:
    """Each `check_` method returns what to print, and raises if the GPU disagrees with the CPU."""

    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.work = args, work

    def command(self, *arguments: object) -> tuple[str, float]:
        """Its output and its seconds, each time with an empty library."""
        library = [] if arguments[0] == "bench" else ["--library", tempfile.mkdtemp(dir=self.work)]
        line = [sys.executable, "-m", "castline", *map(str, arguments), "--device", "cuda", "--json", *library]
        started = time.perf_counter()
        run = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=arguments[0] != "doctor")
        return run.stdout, time.perf_counter() - started

    def looped(self, minutes: float) -> tuple[Path, int]:
        with av.open(str(self.args.clip)) as clip:
            times = round(minutes * 60 * av.time_base / clip.duration)
        return (path := self.work / "loop.mp4"), loop_clip(self.args.clip, times, path)

    def engine(self, device: str) -> castline.Engine:
        return castline.Engine(library=tempfile.mkdtemp(dir=self.work), device=device)

    def check_stages(self) -> str:
        findings = {each["part"]: each for each in map(json.loads, self.command("doctor")[0].splitlines())}
        wanted = [findings[part] for part in ("device", "runtime: CUDA", "decoder: NVDEC")]
        assert all(each["works"] for each in wanted), wanted
        return "; ".join(each["detail"] for each in wanted)

    def check_names(self) -> str:
        times = []
        for device in ("cpu", "cuda"):
            with self.engine(device) as engine:
                if device == "cpu":
                    models = FaceModels(engine.recipe.pack, load=lambda graph, *_, **__: TorchNetwork(graph))
                    engine.executor = LocalExecutor(engine.recipe, models)
                people = engine.label(self.args.clip, self.args.cast).people
                times.append({person.name: round(person.screen_time_s, 1) for person in people})
        assert times[0].keys() == times[1].keys(), times
        return f"seconds on the CPU {times[0]}, and on the GPU {times[1]}"

    def check_labelling(self) -> str:
        random = np.random.default_rng(0)
        queries, points = (unit(random.normal(size=(count, 128))).astype(np.float32) for count in (20_000, 750))
        runs = queries, np.arange(0, len(queries), 5), points, np.arange(0, len(points), 15)
        for mean in (False, True):
            found = neighbours.run_distances(*runs, mean=mean, device=CARD)
            np.testing.assert_allclose(found, neighbours.run_distances(*runs, mean=mean), atol=1e-4)
        found, _ = neighbours.nearest(points, points, 5, CARD)
        np.testing.assert_allclose(found, -np.sort(-points @ points.T)[:, :5], atol=1e-3)
        return f"distances and neighbours as on the CPU, with {'faiss' if neighbours.faiss_has_gpu() else 'torch'}"

    def check_calls(self) -> str:
        counts, (video, frames) = Counter(), self.looped(1)

        def counting(owner: object, name: str, kind: str):
            plain = getattr(owner, name)
            return patch.object(owner, name, lambda *given: (counts.update([kind]), plain(*given))[1])

        with self.engine("cuda") as engine, ExitStack() as patches:
            list(engine.executor.analyse(self.args.clip, Run()))
            patches.enter_context(counting(cuda_spread, "launch", "launches"))
            patches.enter_context(counting(torch.cuda.CUDAGraph, "replay", "launches"))
            patches.enter_context(counting(cuda_queue.Download, "wait", "blocking transfers"))
            list(engine.executor.analyse(video, Run()))
        return ", ".join(f"{count * 80 / frames:.1f} {kind}" for kind, count in counts.items()) + " for 80 frames"

    def check_throughput(self) -> str:
        start_s = self.command("label", self.args.clip, "--cast", self.args.cast)[1]
        lines = [f"the clip alone takes {start_s:.1f} s"]
        for preset, share in (("balanced", 1), ("every-frame", EVERY_FRAME_SHARE)):
            video, frames = self.looped(self.args.minutes / share)
            seconds = self.command("label", video, "--cast", self.args.cast, "--preset", preset)[1]
            rates = f"{frames / seconds:,.0f} frames/s, or {frames / (seconds - start_s):,.0f} without start-up"
            lines.append(f"{preset}: {frames:,} frames in {seconds:.1f} s; {rates}")
        return "\n    ".join(lines)

    def check_peer(self) -> str:
        """The loop that one would write first: CPU decoding, then plain torch on one frame and one face at a time."""

        def plain(graph: Path, *_: object, **__: object):
            module = prepared(graph, "cuda", half=False)
            return lambda pixels: module(torch.tensor(pixels, device="cuda")).cpu().numpy()

        with self.engine("cuda") as engine:
            models = FaceModels(engine.recipe.pack, load=plain)
        for _ in range(2):  # The first turn warms it up.
            started = time.perf_counter()
            with open_video(self.args.clip) as reader:
                width, height = reader.source.width, reader.source.height
                for frame in reader.frames():
                    (faces,) = models.detect(frame.pixels(640, height * 640 // width)[None])
                    picture = frame.pixels(width, height)
                    for landmarks in faces.landmarks:
                        models.embed(align(picture, landmarks[None] * width / 640))
        return (
            f"a frame-by-frame torch loop does {reader.source_frames / (time.perf_counter() - started):,.0f} frames/s"
        )

    def check_latency(self) -> str:
        figures = json.loads(self.command("bench", self.looped(1)[0], "--cast", self.args.cast)[0])
        return f"{figures['latency_ms']} ms at batch 1; by stage, {figures['stage_latency_ms']}"


def main() -> None:
    names = [name.removeprefix("check_") for name in vars(Checks) if name.startswith("check_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="an MP4 that begins with a keyframe")
    parser.add_argument("cast", type=Path)
    parser.add_argument("--minutes", type=float, default=120)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    args, failed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as work:
        for name in args.only:
            try:
                print(f"{name}: {getattr(Checks(args, Path(work)), f'check_{name}')()}", flush=True)
            except Exception:
                failed = True
                print(f"{name}: FAILED\n{traceback.format_exc()}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
