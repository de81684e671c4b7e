"""The JSON files that say what a folder holds, each with a format version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from survcal import __version__
from survcal.errors import InputError
from survcal.files import whole_file

FORMAT_VERSION = 1


def write_record(content: Mapping[str, object], path: Path) -> None:
    record = {"format_version": FORMAT_VERSION, "survcal": __version__, **content}
    with whole_file(path) as scratch:
        scratch.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def read_record(path: Path) -> dict[str, Any] | None:
    """The record at `path`, if any. One that this release must not write over is refused."""
    if not path.exists():
        return None
    try:
        record = dict(json.loads(path.read_bytes()))
        newer = record["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not survcal's. Move it, or choose another --out.") from None
    if newer:
        raise InputError(f"{path} is from a newer survcal. Upgrade, or choose another --out.")
    return record
