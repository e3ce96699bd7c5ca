"""The base class of stored JSON documents, which record the version of their format."""

import re
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError, field_validator

from gemnet.core.cache import say_discarded
from gemnet.core.errors import InputError


class Versioned(BaseModel, frozen=True):
    """A stored JSON document. Raise `format` for a change that older files would not satisfy."""

    format: int = 1

    @field_validator("format")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version > cls.model_fields["format"].default:
            noun = re.findall("[A-Z][a-z]+", cls.__name__)[-1].lower()
            raise InputError(f"a stored {noun} has the newer format {version}. Upgrade gemnet.")
        return version

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    @classmethod
    def read_cached(cls, path: Path) -> Self | None:
        """Read a document that can be made again. Return None if it is absent or damaged."""
        try:
            return cls.read(path) if path.exists() else None
        except ValidationError:
            say_discarded(path)
            path.unlink(missing_ok=True)
            return None

    def write(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=1), encoding="utf-8")
