"""Finds the face models and the person detector: a named pack, downloaded once, or the user's folder."""

import contextlib
import logging
import os
import sys
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path

from castline import runtime
from castline.drafts import write_atomically
from castline.errors import ModelError, UsageError
from castline.files import cache_folder, sha256_of

log = logging.getLogger(__name__)

# Raise when `graphs.py` or `quantize.py` changes what it writes.
GRAPH_VERSION = 6
DETECTOR_FAMILIES = ("yunet", "scrfd")
EMBEDDER_FAMILIES = ("sface", "arcface")
PERSON_FAMILIES = ("fastestdet",)
UNKNOWN_FAMILY = "unknown"


@dataclass(frozen=True)
class HubFile:
    repository: str
    name: str
    sha256: str


YUNET = HubFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = HubFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
AURAFACE = HubFile(
    "fal/AuraFace-v1", "glintr100.onnx", "a7933ea5330113b01c9b60351d8f4c33003f145d8470ac5f0e52ee2effe25c60"
)
FASTESTDET_URL = (
    "https://raw.githubusercontent.com/dog-qiuqiu/FastestDet/50473cd155cb088aa4a99e64ff6a4b3c24fa07e1"
    "/example/onnx-runtime/FastestDet.onnx"
)
FASTESTDET_SHA256 = "31cb14c017fce347cb4c846ec62fdf00d76bb3beecdf4be21e7116ac67feb880"
HUB_PACKS = {"opencv": (YUNET, SFACE), "auraface": (YUNET, AURAFACE)}
INSIGHTFACE_PACKS = {
    "buffalo_l": ("det_10g.onnx", "w600k_r50.onnx"),
    "buffalo_s": ("det_500m.onnx", "w600k_mbf.onnx"),
    "antelopev2": ("scrfd_10g_bnkps.onnx", "glintr100.onnx"),
}


@dataclass(frozen=True)
class Model:
    source: Path
    sha256: str
    family: str
    graph: Path
    """The source rewritten into the form that both runtimes take."""

    @property
    def id(self) -> str:
        return f"{self.family}:{self.sha256[:16]}"


@dataclass(frozen=True)
class Pack:
    detector: Model
    embedder: Model
    person_detector: Model | None = None
    """Without one, people are found only by their faces."""

    @property
    def models(self) -> list[Model]:
        return [self.detector, self.embedder, *filter(None, [self.person_detector])]

    @property
    def id(self) -> str:
        """Names the face models' weights. Embeddings are compared only under equal ids."""
        return f"{self.detector.id}+{self.embedder.id}"


def load_pack(models: str | PathLike[str] | None = None, *, may_download: bool = True) -> Pack:
    """The default is `CASTLINE_MODELS`, then the opencv pack."""
    models = models or os.environ.get("CASTLINE_MODELS") or "opencv"
    if models in HUB_PACKS:
        paths = _from_hub(HUB_PACKS[str(models)], may_download) + _person_detector(may_download)
    elif models in INSIGHTFACE_PACKS:
        paths = _from_insightface(str(models), may_download) + _person_detector(may_download)
    elif Path(models).is_dir():
        paths = sorted(path for path in Path(models).glob("[!.]*") if path.suffix.lower() == ".onnx")
    else:
        packs = ", ".join([*HUB_PACKS, *INSIGHTFACE_PACKS])
        raise UsageError(f"models is {str(models)!r}, which is neither a folder nor one of {packs}")
    found = [_prepare(path) for path in paths]
    return Pack(
        _only(found, DETECTOR_FAMILIES, f"{models}: needs one face detector (YuNet, or SCRFD with landmarks)"),
        _only(found, EMBEDDER_FAMILIES, f"{models}: needs one face embedder (SFace or ArcFace)"),
        next((model for model in found if model.family in PERSON_FAMILIES), None),
    )


def _only(found: list[Model], families: tuple[str, ...], need: str) -> Model:
    matching = [model for model in found if model.family in families]
    if len(matching) != 1:
        names = ", ".join(model.source.name for model in matching) or "none"
        raise ModelError(f"{need} as an .onnx file; found {names}")
    return matching[0]


def _prepare(source: Path) -> Model:
    try:
        digest = sha256_of(source)
        folder, stem = cache_folder() / f"graphs-{GRAPH_VERSION}", digest[:32]
        graph = next(folder.glob(f"{stem}.*.onnx"), None)
        if graph is None:
            family, content = runtime.graphs.rewrite(source) or (UNKNOWN_FAMILY, b"")
            graph = folder / f"{stem}.{family}.onnx"
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(graph, content)
    except OSError as error:
        raise ModelError(f"{error.filename or source}: {error.strerror}") from None
    return Model(source, digest, graph.name.split(".")[1], graph)


def _from_hub(wanted: tuple[HubFile, ...], may_download: bool) -> list[Path]:
    folder = cache_folder() / "models"
    with contextlib.suppress(OSError):  # What failed shows below as missing.
        for file in wanted:
            if may_download and not (folder / file.name).exists():
                runtime.hub.download(file.repository, file.name, folder)
    if missing := [file for file in wanted if not (folder / file.name).exists()]:
        names = " and ".join(f"{file.name} (huggingface.co/{file.repository})" for file in missing)
        state = "cannot download the models" if may_download else "not downloaded yet"
        raise ModelError(f"{state}: put {names} in {folder}, or pass --models DIR")
    return [_checked(folder / file.name, file.sha256) for file in wanted]


def _checked(path: Path, sha256: str) -> Path:
    if sha256_of(path) != sha256:
        raise ModelError(f"{path}: its SHA-256 is not {sha256}; delete it to fetch it again")
    return path


def _person_detector(may_download: bool) -> list[Path]:
    """A machine that is offline, and has only the face models, goes on with those."""
    path = cache_folder() / "models" / FASTESTDET_URL.rpartition("/")[2]
    if may_download and not path.exists():
        try:
            runtime.hub.download_url(FASTESTDET_URL, path, FASTESTDET_SHA256)
        except OSError as error:
            log.warning("people who turn away will be missed until that file is in %s (%s)", path.parent, error)
    return [_checked(path, FASTESTDET_SHA256)] if path.exists() else []


def _from_insightface(name: str, may_download: bool) -> list[Path]:
    log.warning("InsightFace licenses the %s models for non-commercial research only", name)
    root, wanted = Path("~/.insightface").expanduser(), INSIGHTFACE_PACKS[name]
    folder = root / "models" / name
    if may_download and not folder.exists():
        try:
            storage = import_module("insightface.utils.storage")
        except ImportError as error:
            raise ModelError(f"the {name} pack needs Castline's [insightface] extra ({error})") from None
        # It prints to stdout and raises bare exceptions; a failure shows below as missing files.
        with contextlib.redirect_stdout(sys.stderr), contextlib.suppress(Exception):
            storage.ensure_available("models", name, root=str(root))
    paths = [path for file in wanted for path in sorted(folder.rglob(file))[:1]]
    if len(paths) < len(wanted):
        raise ModelError(f"cannot download {name}: put {' and '.join(wanted)} in {folder}, or pass --models DIR")
    return paths
