"""The version of what training stores, and digests that tell whether it may be reused."""

import hashlib
import json
from pathlib import Path
from typing import Any

from survcal.errors import InputError

FORMAT = 1


def read_record(path: Path, kind: str) -> dict[str, Any]:
    """The JSON file that describes a stored `kind` of thing."""
    return check_record(path.read_bytes(), kind, path)


def check_record(text: str | bytes, kind: str, path: Path) -> dict[str, Any]:
    """The description in `text`, unless it is of something else or a later release wrote it."""
    try:
        record: dict[str, Any] = json.loads(text)
        found, newer = record["kind"], record["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        found, newer = None, False
    if found != kind:
        raise InputError(f"{path} is damaged or is not a survcal {kind}. Use another folder.")
    if newer:
        raise InputError(
            f"{path} has format {record['format']}, and this survcal reads up to {FORMAT}. "
            "Upgrade survcal."
        )
    return record


def digest(value: object) -> str:
    """The SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
