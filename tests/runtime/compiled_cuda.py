"""Run by test_cuda.py: builds each kernel as a launch does, standing in for the driver's one question."""

import re
from types import SimpleNamespace
from unittest.mock import patch

import torch

from castline.execute import vetting
from castline.media.opening import open_video
from castline_kernels import cuda_compiling
from castline_kernels.cuda_spread import compiled, described
from castline_kernels.devices import Memory
from castline_kernels.spread import Spread
from support.surfaces import as_surface

launches, on_cpu, to_cubin, parameters = {}, Spread.__call__, cuda_compiling.to_cubin, []


def noted(self, count, *arrays):
    launches[self.work] = [described(each if isinstance(each, Memory) else torch.tensor(each)) for each in arrays]
    on_cpu(self, count, *arrays)


def counted(ptx, capability):
    parameters[:] = re.findall(r"\.param \.(\w+)", re.search(r"\.entry [^(]*\((.*?)\)", ptx, re.DOTALL)[1])
    return to_cubin(ptx, capability)


Spread.__call__, cuda_compiling.to_cubin = noted, counted
with vetting.built_in_clip() as clip, open_video(clip) as reader:
    vetting.through_kernels([as_surface(frame.pixels) for frame in reader.frames()])
with patch("numba.cuda.dispatcher.get_current_device", return_value=SimpleNamespace(compute_capability=(8, 0))):
    for work, arrays in launches.items():
        layouts, fields = zip(*arrays, strict=True)
        path, name = compiled(work, layouts, (8, 0))
        assert path.read_bytes().startswith(b"\x7fELF") and name.encode() in path.read_bytes()
        assert parameters == ["u64"] * (1 + sum(map(len, fields)))
        with patch.object(cuda_compiling, "to_ptx", None):
            assert compiled(work, layouts, (8, 0)) == (path, name)
        print(work.__name__)
