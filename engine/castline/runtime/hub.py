"""Downloads a model file from its makers."""

import hashlib
import logging
from pathlib import Path

import httpx2
import huggingface_hub

from castline.drafts import write_atomically

log = logging.getLogger(__name__)

TIMEOUT_S = 10


def download(repository: str, name: str, folder: Path) -> None:
    """Raises `OSError` if Hugging Face does not give the file."""
    log.info("downloading %s from huggingface.co/%s", name, repository)
    huggingface_hub.hf_hub_download(repository, name, local_dir=folder, token=False)


def download_url(url: str, path: Path, sha256: str) -> None:
    """Raises `OSError` if the server does not give the file."""
    log.info("downloading %s", url)
    try:
        content = httpx2.get(url, timeout=TIMEOUT_S, follow_redirects=True).raise_for_status().content
    except (httpx2.HTTPError, ImportError) as error:  # A SOCKS proxy needs a package of its own.
        raise OSError(str(error).partition("\n")[0] or type(error).__name__) from None
    if hashlib.sha256(content).hexdigest() != sha256:
        raise OSError("the server sent something else")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
