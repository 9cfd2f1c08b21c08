"""What a pass's result is stored under."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


@dataclass(frozen=True)
class Pass:
    name: str
    version: int
    settings: Mapping[str, object]
    """Only those that change what this pass finds."""
    input: "Pass | None" = None

    @cached_property
    def key(self) -> str:
        """Equal for passes that find the same in the same content."""
        facts = [self.name, self.version, self.settings, self.input and self.input.key]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:24]


class Plan(NamedTuple):
    """The passes that turn a video into tracks. Each reads the one before it."""

    shots: Pass
    faces: Pass
    stitching: Pass
