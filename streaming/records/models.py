"""The messages of the models topic, and what workers tell each other of their models."""

from datetime import date
from typing import Annotated, Literal

from msgspec import Meta, Struct

ModelId = Annotated[str, Meta(pattern="^[0-9a-f]{12}$")]


class Release(Struct, frozen=True):
    """Asks workers to run a bundle, whose files were sent before it as one msgpack map in parts."""

    version: Literal[1]
    kind: Literal["release"]
    model: ModelId
    published: Annotated[int, Meta(ge=0, lt=10**13)]  # milliseconds since 1970
    first: Annotated[int, Meta(ge=0, lt=2**62)]  # the offset of its first part
    parts: Annotated[int, Meta(ge=1)]
    size: int
    sha256: str
    last_date: date | None = None
    now: bool = False  # without waiting for the games in progress
    fallback: ModelId | None = None  # what withdrawing it goes back to; nil for the shipped model
    withdraws: ModelId | None = None


class ModelNote(Struct, frozen=True, omit_defaults=True):
    """The metadata, in JSON, of the offset that a worker commits for a partition."""

    model: str
    last_date: date | None = None
    pinned: bool = False
    ready: str | None = None  # another model that it could change to
    playing: bool = False  # and that it has a game in progress meanwhile
    refused: str | None = None  # a model that it cannot run
