"""`castline bench` and `castline doctor`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import castline
from castline import outputs, services
from castline.cli.messages import saving
from castline.cli.options import (
    PATH,
    cast_option,
    device_option,
    engine_options,
    json_option,
    library_option,
    models_option,
)


@click.command()
@click.argument("video", type=PATH)
@cast_option
@click.option("--plot", type=PATH, metavar="FILE", help="Draw the latencies to a .png, .svg or .pdf file.")
@json_option
@engine_options
def bench(video: Path, cast: Path | None, plot: Path | None, as_json: bool, **options: Any) -> None:
    """Measure throughput, memory and per-frame latency on a video."""
    with castline.Engine(**options) as engine:
        result = services.benchmarking.benchmark(engine.executor, video, engine.enrol(cast))
    click.echo(json.dumps(result.to_json()) if as_json else _render(result.to_json()))
    if plot:
        with saving(plot):
            outputs.latency_plot.plot_latency(result, plot)


def _render(figures: dict[str, Any]) -> str:
    latencies = {"all frames": figures["latency_ms"], "sampled frames": figures["sample_latency_ms"]}
    latencies |= {f"  {stage}": values for stage, values in figures["stage_latency_ms"].items()}
    rows = [[title, *(f"{value:.2f}" for value in values.values())] for title, values in latencies.items()]
    gpu = f", {figures['gpu_memory_mb']} MB on the GPU" if figures["gpu_memory_mb"] else ""
    return (
        "In batches on {device}: {frames_per_s:,.0f} frames/s, {times_real_time}x real time, {memory_mb} MB{gpu}\n"
        "Warm-up, not counted: {warm_up_s} s\n"
    ).format(**figures, gpu=gpu) + outputs.table.aligned(
        [["Latency at batch 1, ms", "p50", "p95", "p99"], *rows], right=(1, 2, 3)
    )


@click.command()
@json_option
@library_option
@models_option
@device_option
def doctor(as_json: bool, **options: Any) -> None:
    """Report the device, decoders, runtimes and models, and check the library for damage."""
    findings = list(services.doctor.examine(**options))
    rows = [["ok" if f.works else "FAULT" if f.needed else "absent", f.part, f.detail] for f in findings]
    click.echo(
        "\n".join(json.dumps(asdict(finding)) for finding in findings) if as_json else outputs.table.aligned(rows)
    )
    sys.exit(any(finding.needed and not finding.works for finding in findings))
