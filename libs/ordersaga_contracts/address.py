"""A postal address. Whether it is valid is for the address service to say."""

from typing import Annotated, cast

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

_Part = Annotated[str, Field(max_length=300)] | None

EXAMPLE = {
    "name": "A Buyer",
    "line1": "1 High St",
    "city": "London",
    "postal_code": "sw1a 1aa",
    "country": "GB",
}


class Address(TypedDict):
    name: str | None
    line1: str | None
    line2: str | None
    city: str | None
    region: str | None
    postal_code: str | None
    country: str | None


class AddressInput(BaseModel):
    """An address as it was typed."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{**EXAMPLE}]})

    name: _Part = None
    line1: _Part = None
    line2: _Part = None
    city: _Part = None
    region: _Part = None
    postal_code: _Part = None
    country: _Part = None

    def as_typed(self) -> Address:
        return cast(Address, self.model_dump())
