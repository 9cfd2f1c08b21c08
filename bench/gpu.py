"""Checks the CUDA path against the CPU and times it. A missing or failing part is reported, and the rest goes on.

It runs from a checkout without installing Castline, and needs neither OpenVINO, faiss nor Decord.
`--device cpu` rehearses the script itself; its figures say nothing about a GPU.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from fractions import Fraction
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

ROOT = Path(__file__).parents[1]
sys.path += [str(ROOT / "engine"), str(ROOT / "kernels"), str(ROOT)]
if not find_spec("castline_configs"):
    sys.modules["castline_configs"] = import_module("configs")

import av
import numpy as np
import torch

from castline.cast.enrolment import cast_of
from castline.cast.folder import photos_by_person
from castline.cast.review import review_photos
from castline.demo import make_demo
from castline.evaluation.scoring import score
from castline.evaluation.truth import read_truth
from castline.execute.local import LocalExecutor
from castline.identity.labeller import Labeller
from castline.media.opening import open_video
from castline.model.arrays import unit
from castline.model.evidence import Evidence
from castline.model.segments import Run
from castline.parallel import worker_count
from castline.passes.faces.alignment import align
from castline.passes.faces.models import FaceModels
from castline.passes.faces.tracker import Associator, Linker
from castline.passes.plan import Recipe
from castline.passes.stitching import tracks_of
from castline.runtime.device import choose_device, describe
from castline.runtime.packs import load_pack
from castline.runtime.torch_runtime import TorchNetwork
from castline.services.benchmarking import benchmark
from castline.settings import load_settings
from castline_kernels import neighbours, torch_search
from castline_kernels.devices import CPU, to_host
from castline_kernels.motion import Samples
from common import as_json, loop_clip
from steps import every_step


class Checks:
    """Each `check_` method returns what to print, and raises if the GPU disagrees with the CPU."""

    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.work, self.pack = args, work, load_pack(args.models)
        self.clip, self.cast_folder = (args.clip, args.cast) if args.clip else make_demo(work)
        self.reference = FaceModels(self.pack, exact=True, load=TorchNetwork)
        self.tested = FaceModels(self.pack, choose_device(args.device), load=TorchNetwork)
        self.device = self.tested.device

    def executor(self, models: FaceModels, preset: str = "balanced") -> LocalExecutor:
        return LocalExecutor(Recipe(self.pack, load_settings(preset), "pyav", str(models.device)), models)

    def cast(self, models: FaceModels):
        photos, read = photos_by_person(self.cast_folder), self.executor(models).read_photos
        return cast_of(review_photos(photos, lambda paths: list(read(paths))), self.cast_folder, self.pack.id)

    def named_tracks(self, models: FaceModels, video: Path) -> list[dict]:
        executor, cast = self.executor(models), self.cast(models)
        segments = [(step.segment, step.tracklets) for step in executor.analyse(video, Run()) if step.segment]
        tracks = tracks_of(segments, executor.recipe.settings.max_gap_s)
        return as_json(tracks, Labeller.of(cast, device=models.device).label(Evidence(tracks), "v"), cast)

    def placed(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(str(self.device))

    def check_kernels(self) -> str:
        for ours, theirs in zip(every_step(self.placed), every_step(), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1 if theirs.dtype == np.uint8 else 1e-4)
        return "boxes, crops, patches, histograms and tones as on the CPU"

    def check_nvdec(self) -> str:
        with open_video(self.clip, device=self.device) as card, open_video(self.clip) as host:
            if not card.source.on_gpu:
                return "MISSING: frames are decoded on the CPU and uploaded"
            size, worst = (card.source.width, card.source.height), 0.0
            for ours, theirs, _ in zip(card.frames(step_s=0.17), host.frames(step_s=0.17), range(100), strict=False):
                assert ours.time_s == theirs.time_s
                worst = max(worst, abs(to_host(ours.pixels(*size)).astype(int) - theirs.pixels(*size)).mean())
        assert worst < 3, worst
        return f"pixels within {worst:.2f} levels of FFmpeg's"

    def check_networks(self) -> str:
        with open_video(self.clip) as reader:
            height = reader.source.height * 640 // reader.source.width
            pictures = np.stack([f.pixels(640, height) for f, _ in zip(reader.frames(), range(20), strict=False)])
        pixels, cosine, count = 0.0, 1.0, 0
        for batch in (pictures[:1], pictures[1:4], pictures[4:5], pictures):  # Captured, padded, replayed and plain.
            found = zip(batch, self.reference.detect(batch), self.tested.detect(self.placed(batch)), strict=True)
            for picture, theirs, ours in found:
                if len(theirs := theirs[theirs.scores > 0.85]):
                    gaps = abs(theirs.landmarks[:, None] - ours.landmarks).max((2, 3))
                    expected = self.reference.embed(align(picture, theirs.landmarks))[0]
                    embedded = self.tested.embed(align(self.placed(picture), ours.landmarks[gaps.argmin(1)]))[0]
                    pixels, count = max(pixels, gaps.min(1).max()), count + len(theirs)
                    cosine = min(cosine, (expected * embedded).sum(1).min())
        assert count and pixels < 4 and cosine > 0.97, (count, pixels, cosine)
        return f"{count} faces: points within {pixels:.2f} px, cosine at least {cosine:.4f}"

    def check_tracker(self) -> str:
        random, people, found, took = np.random.default_rng(0), 80, [], 0.0
        places = random.normal(0, 6, (64, people, 2)).cumsum(0) + random.uniform(0, 900, (people, 2))
        boxes = np.concatenate([places, places + 40], 2).astype(np.float32)
        faces = np.tile(unit(random.normal(size=(people, 128))), (8, 1)).astype(np.float32)
        for device in (CPU, self.device):
            linker, associator, ids = (
                Linker(embed_every_s=1, device=device),
                Associator(max_gap_s=0.5, device=device),
                [],
            )
            for numbers in np.arange(64).reshape(8, 8):
                started, ones = time.perf_counter(), np.ones(8 * people, np.float32)
                flat = boxes[numbers].reshape(-1, 4)
                samples = Samples(
                    numbers * 0.2, numbers == 30, numbers < 0, np.arange(9) * people, flat, ones, ones > 0
                )
                parents, wanted = linker.update(samples)
                ids += associator.update(samples, parents, wanted, faces[wanted], ones[wanted]).tolist()
                took = time.perf_counter() - started
            found.append(ids)
        assert found[0] == found[1]
        return f"the same tracks; {took / 8 * 1000:.2f} ms a sampled frame of {people} faces"

    def check_distances(self) -> str:
        random, timings = np.random.default_rng(0), []
        queries, points = (unit(random.normal(size=(count, 128))).astype(np.float32) for count in (100_000, 750))
        runs = queries, np.arange(0, len(queries), 5), points, np.arange(0, len(points), 15)
        for mean in (False, True):
            neighbours.run_distances(*runs, mean=mean, device=self.device)
            started = time.perf_counter()
            found = neighbours.run_distances(*runs, mean=mean, device=self.device)
            timings.append(f"{(time.perf_counter() - started) * 1000:.0f} ms")
            np.testing.assert_allclose(found, neighbours.run_distances(*runs, mean=mean), atol=1e-4)
        return f"20,000 tracks to 50 clouds, least and mean: {', '.join(timings)}"

    def check_neighbours(self) -> str:
        points = unit(np.random.default_rng(0).normal(size=(3000, 128))).astype(np.float32)
        found, _ = neighbours.nearest(points, points, 5, self.device)
        np.testing.assert_allclose(found, -np.sort(-points @ points.T)[:, :5], atol=1e-3)
        return "faiss on the GPU" if neighbours.faiss_has_gpu() else "MISSING faiss-gpu; torch searches in its place"

    def check_decord(self) -> str:
        if not find_spec("decord"):
            return "MISSING"
        with open_video(self.clip, "decord", self.device) as reader:
            return (
                f"{len(self.tested.detect(next(reader.frames()).pixels(640, 360)[None])[0])} faces in the first frame"
            )

    def check_names(self) -> str:
        runs = [self.named_tracks(models, self.args.reel or self.clip) for models in (self.reference, self.tested)]
        if self.args.reel:
            truth = read_truth(self.args.reel.with_suffix(".truth.json"))
            on_cpu, on_gpu = (score(truth, {"tracks": tracks}).accuracy for tracks in runs)
            assert abs(on_cpu - on_gpu) <= 0.005, (on_cpu, on_gpu)
            return f"reel accuracy {on_gpu:.3f}; on the CPU {on_cpu:.3f}"
        on_cpu, on_gpu = ({track["name"] for track in tracks} - {None} for tracks in runs)
        assert on_cpu == on_gpu, (on_cpu, on_gpu)
        return f"the same {len(on_gpu)} people"

    def check_speed(self) -> str:
        """On a 1080p H.264 copy of the clip. Each row is several files at once, as in an archive run."""
        with av.open(str(self.clip)) as source, av.open(str(self.work / "hd.mp4"), "w") as target:
            stream = target.add_stream("libx264", 25, {"preset": "veryfast"})
            stream.cctx.width, stream.cctx.height = 1920, 1080
            for index, frame in enumerate(source.decode(video=0)):
                frame.pts, frame.time_base, frame.pict_type = index, Fraction(1, 25), 0
                target.mux(stream.encode(frame.reformat(1920, 1080, "yuv420p")))
            target.mux(stream.encode())
        short, long, lanes = self.work / "hd.mp4", self.work / "long.mp4", worker_count()
        counts = {long: loop_clip(short, self.args.loops, long), short: loop_clip(short, 1, self.work / "once.mp4")}

        def rate(video: Path, job, files: int = lanes) -> str:
            job(short)
            started = time.perf_counter()
            with ThreadPoolExecutor(files) as pool:
                list(pool.map(job, [video] * files))
            return f"{counts[video] * files / (time.perf_counter() - started):,.0f} frames/s"

        def decode(video: Path) -> int:
            with open_video(video, device=self.device) as reader:
                return sum(1 for _ in reader.frames())

        def index(preset: str):
            return lambda video: sum(1 for _ in self.executor(self.tested, preset).analyse(video, Run()))

        def unbatched(*arguments, **options):
            network = TorchNetwork(*arguments, **options)
            return lambda pixels: network.forward(network.upload(pixels))

        plain = FaceModels(self.pack, self.device, exact=True, load=unbatched)

        def frame_by_frame(video: Path) -> None:
            with open_video(video) as reader:
                for frame in reader.frames():
                    (faces,) = plain.detect(self.placed(frame.pixels(640, 360)[None]))
                    for landmarks in faces.landmarks:
                        plain.embed(align(self.placed(frame.pixels(1920, 1080)), landmarks[None] * 3))

        latency = benchmark(self.executor(self.tested), short, self.cast(self.tested)).to_json()
        return "\n    ".join(
            [
                f"{lanes} files at once",
                f"decoding alone: {rate(long, decode)}",
                f"default preset: {rate(long, index('balanced'))}",
                f"every-frame: {rate(short, index('every-frame'))}",
                f"frame-by-frame torch loop, one file: {rate(short, frame_by_frame, 1)}",
                f"latency at batch 1, ms: {latency['latency_ms']}; by stage: {latency['stage_latency_ms']}",
            ]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default=os.environ.get("CASTLINE_MODELS"))
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--clip", type=Path, help="with --cast; the default is the demo")
    parser.add_argument("--cast", type=Path)
    parser.add_argument("--reel", type=Path, help="a reel of the same cast, with its .truth.json beside it")
    parser.add_argument("--loops", type=int, default=10)
    args, failed = parser.parse_args(), False

    def with_torch(queries, points, count, device):
        return torch_search.nearest(queries, points, min(count, len(points)), device)

    without_faiss = nullcontext() if find_spec("faiss") else patch("castline.identity.grouping.nearest", with_torch)
    with tempfile.TemporaryDirectory() as work, without_faiss:
        checks = Checks(args, Path(work))
        print(f"On {describe(checks.device)}, torch {torch.__version__}")
        for name in (name for name in vars(Checks) if name.startswith("check_")):
            try:
                print(f"{name[6:]}: {getattr(checks, name)()}", flush=True)
            except ImportError as error:
                print(f"{name[6:]}: MISSING {error.name}", flush=True)
            except Exception:
                failed = True
                print(f"{name[6:]}: FAILED\n{traceback.format_exc()}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
