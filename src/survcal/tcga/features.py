"""The UNI2-h patch features of TCGA's slides, from their gated Hugging Face data set."""

from __future__ import annotations

import gzip
import os
import re
import shutil
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from filelock import FileLock

from survcal.errors import InputError
from survcal.progress import track
from survcal.tcga.projects import project_ids
from survcal.tcga.records import read_record, write_record

if TYPE_CHECKING:
    from huggingface_hub import RepoFile

_DATA_SET = "MahmoodLab/UNI2-h-features"
_HOW_TO_GET_ACCESS = (
    f"Ask for access at https://huggingface.co/datasets/{_DATA_SET} and wait for approval. Then "
    "run `hf auth login`, or set HF_TOKEN, with a token of that account that may read gated "
    "repositories."
)
_BUFFER = 1 << 20


def fetch_features(projects: str | Sequence[str], out: str | Path) -> dict[str, int]:
    """Put one ``<slide>.h5`` for each slide of `projects` in `out`; count them by archive.

    The Hugging Face token is the user's own, wherever ``huggingface_hub`` finds it. Archives that
    are already unpacked in `out` are not fetched again.
    """
    out, counts = Path(out).expanduser(), {}
    for archive in _archives(project_ids(projects)):
        name = Path(archive.path).name.removesuffix(".tar.gz")
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / f".{name}.lock"):  # A second run waits, and finds the work done.
            counts[name] = _fetch(archive, name, out)
    return counts


@contextmanager
def _explaining_hub_errors() -> Iterator[None]:
    from huggingface_hub.errors import HfHubHTTPError

    try:
        yield
    except Exception as error:  # The library's network errors share no base across its versions.
        cause = error.__cause__ if isinstance(error.__cause__, HfHubHTTPError) else error
        if isinstance(cause, HfHubHTTPError) and cause.response.status_code in (401, 403):
            problem = f"Your Hugging Face token has no access to {_DATA_SET}. {_HOW_TO_GET_ACCESS}"
        else:
            problem = f"Could not fetch {_DATA_SET}: {cause}\nRun the same command again to resume."
        raise InputError(problem) from error


def _archives(projects: list[str]) -> list[RepoFile]:
    from huggingface_hub import RepoFile, get_token, list_repo_tree

    if get_token() is None:
        raise InputError(f"{_DATA_SET} is gated, and you are not logged in. {_HOW_TO_GET_ACCESS}")
    with _explaining_hub_errors():
        listed = list(list_repo_tree(_DATA_SET, "TCGA", repo_type="dataset"))
    archives = []
    for project in projects:
        # A large project comes in parts, such as TCGA-BRCA_IDC and TCGA-BRCA_OTHERS.
        pattern = re.compile(rf"TCGA/{project}(_[\w-]+)?\.tar\.gz")
        parts = [f for f in listed if isinstance(f, RepoFile) and pattern.fullmatch(f.path)]
        if not parts:
            raise InputError(f"{_DATA_SET} has no archive for {project}. Check the project's name.")
        archives += parts
    return archives


def _fetch(archive: RepoFile, name: str, out: Path) -> int:
    from huggingface_hub import hf_hub_download

    record = out / f"{name}.json"
    if count := _already_unpacked(record, archive):
        return count
    # A folder of a fixed name, so that a rerun clears the tens of gigabytes that a kill leaves.
    work = out / f".{name}"
    for leftover in work.rglob("*.incomplete"):
        leftover.unlink()
    with _explaining_hub_errors():
        path = Path(hf_hub_download(_DATA_SET, archive.path, repo_type="dataset", local_dir=work))
    staging = work / "slides"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        sizes = unpack(path, staging)
    except InputError:
        shutil.rmtree(work)
        raise
    for slide in sizes:
        os.replace(staging / slide, out / slide)
    write_record({"blob_id": archive.blob_id, "slides": sizes}, record)
    shutil.rmtree(work)
    return len(sizes)


def _already_unpacked(record: Path, archive: RepoFile) -> int:
    """The number of the archive's slides if all are in place and whole, else 0."""
    content = read_record(record)
    if content is None:
        return 0
    slides = {record.parent / slide: size for slide, size in content["slides"].items()}
    whole = all(path.is_file() and path.stat().st_size == size for path, size in slides.items())
    return len(slides) if whole and content["blob_id"] == archive.blob_id else 0


def unpack(archive: Path, folder: Path) -> dict[str, int]:
    """Copy the archive's ``.h5`` files into the empty `folder`, flat; return their sizes by name.

    Only their bytes and base names are taken: no folder, link, owner or mode.
    """
    sizes: dict[str, int] = {}
    try:
        with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
            for member in track(tar, f"Unpacking {archive.name}"):
                name = PurePosixPath(member.name).name
                if name.startswith(".") or not name.endswith(".h5"):
                    continue
                if fault := _fault(member, folder / name):
                    raise InputError(f"{archive.name} was refused: {member.name!r} {fault}.")
                if member.size > shutil.disk_usage(folder).free:
                    raise OSError(f"No room in {folder} for {name}, of {member.size:,} bytes.")
                source = tar.extractfile(member)
                assert source is not None
                with (folder / name).open("xb") as target:
                    shutil.copyfileobj(source, target, _BUFFER)
                sizes[name] = member.size
            while stream.read(_BUFFER):  # gzip checks its sum only at the very end.
                pass
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{archive.name} is damaged ({error}). Run again to refetch it.") from None
    if not sizes:
        raise InputError(f"{archive.name} holds no .h5 files.")
    return sizes


def _fault(member: tarfile.TarInfo, target: Path) -> str | None:
    path = PurePosixPath(member.name)
    if path.is_absolute() or ".." in path.parts or re.search(r"[\\:]", path.name):
        return "points outside the archive"
    if not member.isfile():
        return "is not a plain file"
    return "repeats another slide's name" if target.exists() else None
