"""Short texts that name things: SKUs, references, tracking numbers."""

import re
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _printable(text: str) -> str:
    if _CONTROL.search(text):
        raise ValueError("must not hold control characters")
    return text


def _short(sku: str) -> str:
    # Wider SKUs could fill a message and leave no room for its timeline.
    if len(sku.encode()) > 255:
        raise ValueError("must be at most 255 bytes of UTF-8")
    return sku


Label = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=255),
    AfterValidator(_printable),
]
Sku = Annotated[Label, AfterValidator(_short)]
