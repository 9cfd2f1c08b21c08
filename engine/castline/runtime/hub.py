"""Downloads a model file from Hugging Face."""

import logging
from pathlib import Path

import huggingface_hub

log = logging.getLogger(__name__)


def download(repository: str, name: str, folder: Path) -> None:
    """Raises `OSError` if the hub does not give the file."""
    log.info("downloading %s from huggingface.co/%s", name, repository)
    huggingface_hub.hf_hub_download(repository, name, local_dir=folder, token=False)
