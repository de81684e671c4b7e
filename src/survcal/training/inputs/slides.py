"""Finding each patient's feature files, and reading those of CLAM, TRIDENT and UNI2-h."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from numpy.typing import NDArray

from survcal.errors import InputError

_IMAGE_SUFFIX = re.compile(r"\.(svs|tiff?|ndpi|mrxs|scn|bif|vms|vmu|czi|dcm|h5|pt)$")
# A TCGA sample type of 10 or more is normal tissue or a control.
_NOT_TUMOUR = re.compile(r"tcga-\w\w-\w{4}-[1-9]\d")
_TWIN_FOLDERS = ({"h5_files", "pt_files"}, {"feats_h5", "feats_pt"})


def find_slides(folder: Path) -> dict[str, Path]:
    """Every feature file under `folder`, by its lower-case name without the extension."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give --slides the folder of feature files.")
    found: dict[str, Path] = {}
    for parent, children, names in os.walk(folder, followlinks=True):
        # CLAM and TRIDENT keep files that hold only coordinates under `patches`.
        children[:] = sorted(c for c in children if not c.startswith(".") and c != "patches")
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in (".h5", ".pt"):
                first = found.setdefault(path.stem.lower(), path)
                if first != path and not _two_formats(first, path):
                    raise InputError(
                        f"{first} and {path} are features of the same slide. Give --slides the "
                        "folder of one encoder and one magnification."
                    )
    if not found:
        raise InputError(f"{folder} holds no .h5 or .pt file. Unpack the slide features into it.")
    return found


def _two_formats(a: Path, b: Path) -> bool:
    twins = a.parent.parent == b.parent.parent and {a.parent.name, b.parent.name} in _TWIN_FOLDERS
    return twins or (a.parent == b.parent and a.suffix != b.suffix)


def slide_key(name: str) -> str:
    """How `find_slides` would name the slide that a table calls `name`."""
    return _IMAGE_SUFFIX.sub("", re.split(r"[/\\]", name.lower())[-1])


def match_slides(
    found: Mapping[str, Path], listed: Mapping[str, Sequence[str]]
) -> dict[str, list[Path]]:
    """Each patient's files: the slides `listed` for them, or if none is, those named after them."""
    patients = {patient.lower() for patient in listed}
    if len(patients) < len(listed):
        raise InputError("Some patient ids differ only in letter case. Spell each in one way.")
    named = defaultdict(list)
    for key in found:
        ends = [separator.start() for separator in re.finditer(r"[-_.]|$", key)]
        owner = next((key[:end] for end in reversed(ends) if key[:end] in patients), None)
        if owner and (owner == key or not _NOT_TUMOUR.match(key)):
            named[owner].append(key)

    matched: dict[str, list[Path]] = {}
    owners: dict[str, str] = {}
    for patient, slides in listed.items():
        keys = {slide_key(slide) for slide in slides} & found.keys()
        if not slides:
            keys = set(named[patient.lower()])
        elif not keys and patient.lower() in found:  # One file with all the patient's slides.
            keys = {patient.lower()}
        for key in keys:
            if owners.setdefault(key, patient) != patient:
                raise InputError(
                    f"{found[key]} belongs to both {owners[key]!r} and {patient!r}, so it could "
                    "be trained on and held out at once. Give each slide to one patient."
                )
        matched[patient] = [found[key] for key in sorted(keys)]
    return matched


def read_features(path: Path) -> NDArray[np.float16]:
    """A slide's (patches, width) features. Nothing in the file is run as code."""
    try:
        values = _read_h5(path) if path.suffix.lower() == ".h5" else _read_pt(path)
    except InputError:
        raise
    except Exception as error:  # A damaged pickle or HDF5 file can raise nearly anything.
        raise InputError(
            f"{path} cannot be read as slide features ({type(error).__name__}). It is damaged, or "
            "holds objects other than arrays. Extract it again, or move it away."
        ) from error
    if values.ndim == 3 and len(values) == 1:
        values = values[0]
    elif values.ndim == 1:
        values = values[None] if len(values) else values[:, None]
    if values.ndim != 2 or not values.shape[1]:
        raise InputError(f"{path} has shape {tuple(values.shape)}; expected (patches, features).")
    stored = values.detach().half()
    if not stored.isfinite().all():
        raise InputError(
            f"{path} holds a value that is NaN, infinite or beyond ±65,504. Extract it again, "
            "rescale the features, or move it away."
        )
    return stored.numpy()


def _read_h5(path: Path) -> torch.Tensor:
    with h5py.File(path, "r") as file:
        if "features" not in file:
            raise InputError(
                f"{path} has no dataset `features`, only {', '.join(file) or 'nothing'}. Give "
                "--slides the folder that the feature extractor wrote."
            )
        return torch.from_numpy(file["features"].astype(np.float32)[()])


def _read_pt(path: Path) -> torch.Tensor:
    # TRIDENT saves NumPy arrays, which a safe load admits only by name, under NumPy 1 and 2.
    rebuild = np.empty(0).__reduce__()[0]
    arrays: list[Any] = [bytes, np.ndarray, np.dtype, *(type(np.dtype(kind)) for kind in "efd")]
    arrays += [(rebuild, f"numpy.{core}.multiarray._reconstruct") for core in ("core", "_core")]
    with torch.serialization.safe_globals(arrays):
        values = torch.load(path, map_location="cpu", weights_only=True)
    return torch.as_tensor(values["features"] if isinstance(values, dict) else values)
