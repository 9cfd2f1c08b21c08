"""Draws a benchmark's latencies."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from castline.services.benchmarking import STAGES, Benchmark


def plot_latency(result: Benchmark, path: Path) -> None:
    figure = Figure((11, 4), layout="constrained")
    by_frame, spread = figure.subplots(1, 2, width_ratios=(2, 1))
    by_frame.stackplot(np.arange(len(result.stage_ms)), result.stage_ms.T, labels=STAGES, step="mid")
    by_frame.set(xlabel="Decoded frame", ylabel="Latency at batch 1, ms")
    by_frame.legend(loc="upper right", ncols=3)
    spread.ecdf(result.stage_ms.sum(1))
    spread.set(xlabel="Latency, ms", ylabel="Share of frames", xscale="log")
    spread.grid(alpha=0.3, which="both")
    figure.suptitle(f"{result.frames / result.seconds:,.0f} frames/s in batches on {result.device}")
    figure.savefig(path, dpi=110)
