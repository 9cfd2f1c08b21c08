"""A trained network's safetensors file. Only its header is read here, so holding one imports no torch."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from castline.errors import UsageError

Kind = Literal["verifier", "siamese", "checkpoint"]

# Raise when a network's layers or inputs change.
FORMAT = 1
# All facts go under one key, because safetensors writes several in a random order.
FACTS_KEY = "castline"
MAX_BYTES = 100_000_000


@dataclass(frozen=True)
class Weights:
    content: bytes = field(repr=False)
    source: str = field(default="the stored weights", compare=False)
    """What to call them in an error."""

    @classmethod
    def read(cls, path: str | PathLike[str], kind: Kind) -> "Weights":
        file = Path(path)
        try:
            fits = file.stat().st_size <= MAX_BYTES and file.is_file()
            weights = cls(file.read_bytes() if fits else b"", str(path))
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        if weights.facts["kind"] != kind:
            raise UsageError(f"{path}: holds {weights.facts['kind']} weights, where {kind} weights are needed")
        return weights

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:16]

    @cached_property
    def facts(self) -> dict[str, Any]:
        """What training recorded."""
        header_end = 8 + int.from_bytes(self.content[:8], "little")
        try:
            header = json.loads(self.content[8:header_end])
            facts: dict[str, Any] = json.loads(header.pop("__metadata__")[FACTS_KEY])
            version, size = facts["format"], header_end + max(tensor["data_offsets"][1] for tensor in header.values())
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UsageError(f"{self.source}: not a file that `castline train` wrote") from None
        if size != len(self.content):
            raise UsageError(f"{self.source}: damaged; it has {len(self.content):,} bytes of {size:,}")
        if version != FORMAT:
            raise UsageError(f"{self.source}: has format {version}, and this Castline reads {FORMAT}; train again")
        return facts
