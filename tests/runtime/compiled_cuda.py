"""Run by test_cuda.py: compiles the Numba kernels to PTX, standing in for the driver's one question."""

from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from numba import cuda
from numba.cuda.typing.typeof import typeof

from castline_kernels import association, linking
from castline_kernels.assignment import workspace
from castline_kernels.cuda_launch import associate, link
from castline_kernels.cuda_spread import kernel_for
from castline_kernels.motion import Samples
from castline_kernels.spread import Spread
from steps import every_step

flags, numbers, floats = np.zeros(1, bool), np.zeros(1, np.int64), np.zeros((1, 4), np.float32)
samples = Samples(np.zeros(1), flags, flags, numbers, floats, floats[0], flags)
cues = association.Cues(numbers.astype(np.int32), numbers, floats, flags)
examples = [
    (linking.chains(4), samples, 1.0, cues.parents, flags),
    (association.tracks(4, 4), workspace(4), samples, cues, 1.0, numbers),
]
kernels, on_cpu = dict(zip((link, associate), examples, strict=True)), Spread.__call__


def noted(self, count, *arguments):
    kernels[kernel_for(self.work)] = count, arguments
    on_cpu(self, count, *arguments)


Spread.__call__ = noted
every_step()
for capability in ((8, 0), (9, 0)):
    device = SimpleNamespace(compute_capability=capability)
    with patch("numba.cuda.dispatcher.get_current_device", return_value=device):
        for kernel, arguments in kernels.items():
            ptx, _ = cuda.compile_ptx(kernel.py_func, tuple(map(typeof, arguments)), cc=capability)
            print(ptx.split(".target ")[1].split()[0])
