"""Run by test_cuda.py under Numba's CUDA simulator, which must be chosen before Numba is imported."""

import numpy as np
from numba import cuda
from scipy.optimize import linear_sum_assignment

from castline_kernels.assignment import assign, workspace
from castline_kernels.cuda_spread import kernel_for
from castline_kernels.devices import Device
from castline_kernels.spread import Spread
from steps import every_step
from support.tracking import track


@cuda.jit
def assign_on_gpu(work, rows, columns):
    assign(work, rows, columns)


random = np.random.default_rng(0)
for _ in range(100):
    rows, columns = random.integers(1, 9, 2)
    gain = (random.integers(1, 9, (rows, columns)) * (random.random((rows, columns)) < 0.6)).astype(np.float32)
    work = workspace(8)
    work.gain[:rows, :columns] = gain
    assign_on_gpu[1, 1](work, rows, columns)
    total = sum(gain[row, column] for row, column in enumerate(work.column_of[:rows]) if column >= 0)
    assert total == gain[linear_sum_assignment(gain, maximize=True)].sum()

crowd = [(person, person % 10 * 50, person // 10 * 50) for person in range(70)]
scenes = [[crowd[:2]] * 4 + [crowd, []]]
for _ in range(4):
    places = random.normal(0, 12, (16, 4, 2)).cumsum(0) + random.uniform(0, 150, (4, 2))
    scenes.append(
        [[(person, *place) for person, place in enumerate(sample) if random.random() < 0.8] for sample in places]
    )
for sightings in scenes:
    assert track(sightings, cuts=[9], device=Device(0)) == track(sightings, cuts=[9])

expected = every_step()
Spread.__call__ = lambda self, count, *arguments: kernel_for(self.work)[-(-count // 32), 32](count, arguments)
for simulated, plain in zip(every_step(), expected, strict=True):
    # The simulator multiplies in single precision, so a level may round the other way.
    np.testing.assert_allclose(simulated, plain, rtol=1e-4, atol=1 if plain.dtype == np.uint8 else 1e-4)
print("agreed")
