"""What happens when a GPU is wrong or fails. The CPU plays the card."""

import logging
from contextlib import contextmanager
from dataclasses import replace

import pytest

from castline import ModelError
from castline.errors import DecoderFault, DeviceFault
from castline.execute import vetting
from castline.execute.local import LocalExecutor
from castline.execute.remote import Call, Kind, Server
from castline.model.segments import Run
from castline.passes.faces.models import FaceModels
from castline.runtime.device import load_network
from castline_kernels.devices import CPU, Device

CARD = Device(0)


@pytest.fixture
def card(monkeypatch, tmp_path):
    """Its networks' outputs go through `card["spoil"]`, and it has no decoder."""
    card = {"spoil": lambda output: output, "driver": "1"}

    def load(graph, _, *, exact):
        network = load_network(graph, CPU, exact=True)
        return lambda pixels: card["spoil"](network(pixels))

    def no_decoder(_):
        raise RuntimeError

    monkeypatch.setattr(vetting, "FaceModels", lambda *given, **how: FaceModels(*given, **{"load": load} | how))
    monkeypatch.setattr(vetting, "software_of", lambda _: card["driver"])
    monkeypatch.setattr(vetting, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr("castline.media.nvdec.accelerator", no_decoder)
    return card


@pytest.mark.parametrize("wanted", ["auto", "cuda"])
def test_a_card_with_no_decoder_still_runs_the_networks(card, pack, caplog, wanted):
    models, decoding = vetting.trusted_parts(pack, CARD, False, wanted)
    assert (models.device, decoding) == (CARD, CPU)
    assert caplog.messages[-1] == "decoding on the CPU: the GPU has no video decoder that FFmpeg can open"


@pytest.mark.parametrize("spoil", [lambda output: output + 0.5, lambda output: output * float("nan")])
def test_a_card_that_disagrees_is_not_used(card, pack, caplog, spoil):
    card["spoil"] = spoil
    assert vetting.trusted_parts(pack, CARD, False, "auto") is None
    assert caplog.messages[-1].startswith("not using the GPU: its networks disagree")
    with pytest.raises(ModelError, match="cannot use cuda: its networks disagree"):
        vetting.trusted_parts(pack, CARD, False, "cuda")


def test_a_pass_is_remembered_until_the_driver_changes(card, pack):
    assert vetting.trusted_parts(pack, CARD, False, "auto")
    card["spoil"] = lambda output: output + 0.5
    assert vetting.trusted_parts(pack, CARD, False, "auto")
    card["driver"] = "2"
    assert not vetting.trusted_parts(pack, CARD, False, "auto")


def test_the_cpu_takes_over_from_a_failed_decoder_with_no_segment_lost_or_repeated(engine, clip, monkeypatch, caplog):
    monkeypatch.setattr("castline.model.segments.SEGMENT_S", 2)
    executor, opened = engine.executor, engine.executor.open

    def found():
        return [(step.segment, len(step.tracklets)) for step in executor.analyse(clip, Run()) if step.segment]

    def failing(frames):
        for frame in frames:
            if frame.time_s > 7:
                raise DecoderFault("unknown error")
            yield frame

    @contextmanager
    def open(path, *, on_cpu):
        with opened(path) as reader:
            if not on_cpu:
                reader.frames = lambda sound=reader.frames, **how: failing(sound(**how))
            yield reader

    expected, executor.open = found(), open
    monkeypatch.setattr("castline.passes.pipeline.worker_count", lambda: 1)
    monkeypatch.setattr("castline.passes.pipeline.MAX_BATCH_SAMPLES", 1)
    assert found() == expected and len(expected) == 4
    assert "decoding on the CPU from 4 s" in caplog.text or "decoding on the CPU from 6 s" in caplog.text


def test_an_unexpected_error_on_a_gpu_condemns_its_worker(engine, pack, monkeypatch):
    logger = logging.getLogger("castline")
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(logger, name, getattr(logger, name))
    server, models = Server(replace(engine.recipe, device="cpu")), FaceModels(pack)
    server._executor, models.device = LocalExecutor(engine.recipe, models), CARD
    *_, last = server.answer(Call("no_such_method", ()))
    assert last.kind is Kind.END and isinstance(last.value, DeviceFault)
