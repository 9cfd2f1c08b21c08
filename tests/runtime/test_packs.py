import hashlib
import shutil

import httpx2
import pytest

from castline import ModelError, UsageError
from castline.runtime import packs
from castline.runtime.packs import SFACE, YUNET, load_pack
from support import generated_networks


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*_, **__):
        raise httpx2.ConnectError("no network")

    monkeypatch.setattr("httpx2.get", refuse)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(packs, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache" / "models"


def test_a_pack_is_downloaded_once_and_checked_every_time(cache, models_folder, monkeypatch, pack):
    asked = []

    def hub(repository, name, *, local_dir, token):
        asked.append((repository, name))
        local_dir.mkdir(parents=True, exist_ok=True)
        shutil.copy(models_folder / name, local_dir)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", hub)
    assert load_pack("opencv").id == load_pack("opencv").id == pack.id
    assert asked == [(YUNET.repository, YUNET.name), (SFACE.repository, SFACE.name)]
    (cache / SFACE.name).write_bytes(b"<html>")
    with pytest.raises(ModelError, match="SHA-256"):
        load_pack("opencv")


def test_without_a_network_the_error_names_the_files_and_their_place(cache, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError) as error:
        load_pack("opencv")
    assert all(part in str(error.value) for part in (YUNET.name, SFACE.name, str(cache)))


def test_an_insightface_pack_comes_through_its_package_with_a_licence_notice(tmp_path, monkeypatch, caplog):
    def zoo(kind, name, root):
        folder = tmp_path / ".insightface" / kind / name / name  # This archive holds a folder of its own.
        folder.mkdir(parents=True)
        generated_networks.scrfd(folder / "scrfd_10g_bnkps.onnx")
        generated_networks.arcface(folder / "glintr100.onnx")

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("insightface.utils.storage.ensure_available", zoo)
    pack = load_pack("antelopev2")
    assert (pack.detector.family, pack.embedder.family) == ("scrfd", "arcface")
    assert "non-commercial" in caplog.text
    with pytest.raises(ModelError, match=r"det_10g\.onnx and w600k_r50\.onnx"):
        load_pack("buffalo_l")


def test_a_folder_needs_one_model_of_each_kind(tmp_path, models_folder):
    shutil.copy(models_folder / YUNET.name, tmp_path)
    with pytest.raises(ModelError, match=r"needs one face embedder.*found none"):
        load_pack(tmp_path)
    generated_networks.scrfd(tmp_path / "second.onnx")
    with pytest.raises(ModelError, match=r"needs one face detector.*second\.onnx"):
        load_pack(tmp_path)


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n"])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    (tmp_path / "broken.onnx").write_bytes(content)
    with pytest.raises(ModelError, match=r"broken\.onnx: not an ONNX model"):
        load_pack(tmp_path)


def test_an_unknown_pack_lists_the_known_ones():
    with pytest.raises(UsageError, match=r"'bufalo_l'.*buffalo_l"):
        load_pack("bufalo_l")


@pytest.mark.parametrize("is_genuine", [True, False])
def test_the_person_detector_is_kept_only_if_it_is_the_pinned_file(
    cache, tmp_path, models_folder, monkeypatch, is_genuine
):
    shutil.copytree(models_folder, cache)
    content = generated_networks.fastestdet(tmp_path / "people.onnx", (0.2, 0.2, 0.6, 0.6)).read_bytes()
    monkeypatch.setattr(packs, "FASTESTDET_SHA256", hashlib.sha256(content).hexdigest())
    answer = httpx2.Response(200, content=content if is_genuine else b"<html>", request=httpx2.Request("GET", "/"))
    monkeypatch.setattr("httpx2.get", lambda *_, **__: answer)
    assert bool(load_pack("opencv").person_detector) == (cache / "FastestDet.onnx").exists() == is_genuine
