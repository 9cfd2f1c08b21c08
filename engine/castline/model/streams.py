"""Footage that is not a file."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Stream:
    """A URL, or "-" for standard input. Only this type is allowed to reach the network."""

    address: str

    def __str__(self) -> str:
        return "standard input" if self.address == "-" else re.sub(r"//[^/]*@", "//", self.address)
