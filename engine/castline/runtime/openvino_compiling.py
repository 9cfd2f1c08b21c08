"""Compiles a network for this processor and one size of picture, and caches it: loading is five times as fast."""

import hashlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree

from llvmlite.binding import get_host_cpu_features

from castline import runtime
from castline.drafts import write_atomically
from castline.imports import hiding

# Importing OpenVINO's model converter reports to an analytics service. OpenVINO loads without it.
with hiding("openvino.tools.ovc"):
    import openvino

__all__ = ["compiled_bytes", "openvino", "options_for"]

# OpenVINO's usual kernels spill registers at every PReLU. These older ones run SFace a fifth faster, but have no AMX.
DIRECT_KERNELS = "cpu:jit_{0}_1x1,cpu:jit_{0}_dw,cpu:jit_{0}"
CHECKSUM_BYTES = 32


def options_for(streams: int, exact: bool) -> dict[str, Any]:
    options = {"NUM_STREAMS": streams, "INFERENCE_NUM_THREADS": streams, "ENABLE_CPU_PINNING": False}
    return options | ({"INFERENCE_PRECISION_HINT": "f32"} if exact else {})


def compiled_bytes(core: openvino.Core, graph: Path, shape: tuple[int, ...], exact: bool) -> bytes:
    """For `core.import_model`."""
    features = get_host_cpu_features()
    key = hashlib.sha256(repr((openvino.get_version(), features.flatten(), shape, exact)).encode()).hexdigest()
    cached = graph.with_name(f"compiled-{graph.stem}-{key[:16]}")
    with suppress(OSError), cached.open("rb") as file:
        checksum, content = file.read(CHECKSUM_BYTES), file.read()
        if hashlib.sha256(content).digest() == checksum:
            return content
    model = None if exact else _in_integers(core, graph, features)
    model = model or core.read_model(graph)
    model.reshape([1, *shape])
    content = bytes(core.compile_model(model, "CPU", options_for(1, exact)).export_model().getvalue())
    with suppress(OSError):
        write_atomically(cached, hashlib.sha256(content).digest() + content)
    return content


def _in_integers(core: openvino.Core, graph: Path, features: dict[str, bool]) -> "openvino.Model | None":
    """The network's 8-bit form, if it has one and this processor has vector instructions for bytes."""
    if not features.get("avx2"):
        return None
    if not (quantized := runtime.quantize.quantize(graph)):
        return None
    model = core.read_model(quantized)
    vectors = "avx512" if features.get("avx512f") else "avx2"
    return model if features.get("amx-int8") else _with_direct_kernels(core, model, vectors)


def _with_direct_kernels(core: openvino.Core, model: openvino.Model, vectors: str) -> openvino.Model:
    """Only OpenVINO's own file format can name the kernels to prefer."""
    with TemporaryDirectory() as folder:
        openvino.save_model(model, Path(folder, "model.xml"), compress_to_fp16=False)
        network, weights = ElementTree.parse(Path(folder, "model.xml")), Path(folder, "model.bin").read_bytes()
    for kind in ("Convolution", "GroupConvolution"):
        for options in network.iterfind(f"layers/layer[@type='{kind}']/data"):
            options.set("PrimitivesPriority", DIRECT_KERNELS.format(vectors))
    return core.read_model(ElementTree.tostring(network.getroot()), weights)
