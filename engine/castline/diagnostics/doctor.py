"""What is installed, and whether it works."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version

from castline.faces.packs import load_pack
from castline.library import AnyPath, Library
from castline.parallel import worker_count


@dataclass(frozen=True)
class Finding:
    part: str
    works: bool
    needed: bool
    detail: str


def _package(module: str, distribution: str) -> Callable[[], str]:
    def check() -> str:
        import_module(module)
        return version(distribution)

    return check


def examine(
    *, library: AnyPath | None = None, models: AnyPath | None = None, device: str = "auto"
) -> Iterator[Finding]:
    """Downloads nothing, and never raises: a fault is a finding."""

    def chosen_device() -> str:
        from castline.faces.runtime import choose_gpu, describe

        return f"{describe(choose_gpu(device))}; {worker_count()} workers"

    def nvdec() -> str:
        from av.codec import Codec

        from castline.faces.runtime import choose_gpu
        from castline.video.probe import nvdec

        nvdec(choose_gpu(device if device.startswith("cuda") else "cuda") or 0).create(Codec("h264"))
        return "opens"

    def faiss() -> str:
        from castline_kernels.neighbours import faiss_gpu

        return f"{import_module('faiss').__version__}, {'GPU' if faiss_gpu() else 'CPU only'}"

    def networks() -> str:
        from castline.faces.models import FaceModels

        pack = load_pack(models, may_download=False)
        FaceModels(pack, device=device)
        return f"{pack.detector.source.name} + {pack.embedder.source.name} ({pack.id})"

    def stored() -> str:
        with Library(library) as opened:
            return f"{opened.database.folder}, {len(opened.files.all())} files"

    checks = [
        ("device", True, chosen_device),
        ("decoder: PyAV", True, _package("av", "av")),
        ("decoder: Decord", False, _package("castline.video.decord_reader", "decord2")),
        ("decoder: NVDEC", False, nvdec),
        ("runtime: OpenVINO", True, _package("castline.faces.openvino_runtime", "openvino")),
        ("runtime: torch", True, _package("torch", "torch")),
        ("kernels: Numba", True, _package("numba", "numba")),
        ("kernels: Numba CUDA", False, _package("numba.cuda", "numba-cuda")),
        ("kernels: CuPy", False, lambda: str(import_module("cupy").__version__)),
        ("search: faiss", True, faiss),
        ("models", True, networks),
        ("library", True, stored),
    ]
    for part, needed, check in checks:
        try:
            yield Finding(part, True, needed, check())
        except Exception as error:
            yield Finding(part, False, needed, " ".join(str(error).split()))
