"""Distances between runs of vectors on a GPU, reduced as they are computed, so no pair is ever stored."""

import cupy

from castline_kernels.devices import Array, Device

THREADS = 128

# One thread for each pair of a run of queries and a run of points. `bounds` arrays hold each run's start, then the end.
SOURCE = r"""
extern "C" __global__ void run_distances(
    const float* queries, const long long* query_bounds, long long query_runs,
    const float* points, const long long* point_bounds, long long point_runs,
    long long dimensions, long long take_mean, float* out)
{
    long long cell = blockIdx.x * (long long) blockDim.x + threadIdx.x;
    if (cell >= query_runs * point_runs) return;
    long long row = cell / point_runs, column = cell % point_runs;
    float least = 3.4e38f, total = 0;
    long long pairs = 0;
    for (long long query = query_bounds[row]; query < query_bounds[row + 1]; query++)
        for (long long point = point_bounds[column]; point < point_bounds[column + 1]; point++) {
            float distance = 0;
            for (long long axis = 0; axis < dimensions; axis++) {
                float gap = queries[query * dimensions + axis] - points[point * dimensions + axis];
                distance += gap * gap;
            }
            least = distance < least ? distance : least;
            total += distance;
            pairs++;
        }
    out[cell] = take_mean ? total / pairs : least;
}
"""

KERNEL = cupy.RawKernel(SOURCE, "run_distances")


def run_distances(
    queries: Array, query_bounds: Array, points: Array, point_bounds: Array, *, mean: bool, device: Device
) -> Array:
    rows, columns, number = len(query_bounds) - 1, len(point_bounds) - 1, cupy.int64
    with cupy.cuda.Device(device.gpu):
        out = cupy.empty((rows, columns), cupy.float32)
        sides = [
            (cupy.asarray(vectors, cupy.float32, "C"), cupy.asarray(bounds, number, "C"), number(len(bounds) - 1))
            for vectors, bounds in ((queries, query_bounds), (points, point_bounds))
        ]
        arguments = *sides[0], *sides[1], number(queries.shape[1]), number(mean), out
        KERNEL((-(-rows * columns // THREADS),), (THREADS,), arguments)
        distances: Array = out.get()
    return distances
