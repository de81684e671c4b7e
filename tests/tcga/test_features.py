"""`survcal features` through the real huggingface_hub, pointed at a server on loopback."""

import json
import random
import tarfile

import pytest

from survcal.errors import InputError
from survcal.tcga.features import unpack
from tests.tcga.servers import HubServer, archive_of


@pytest.fixture
def hub():
    with HubServer() as server:
        server.archives = {
            "TCGA-BRCA_IDC.tar.gz": archive_of(
                {"./a/TCGA-AA-0001-01Z-00-DX1.AB.h5": b"one", "a/._junk.h5": b"", "README": b""}
            ),
            "TCGA-BRCA_OTHERS.tar.gz": archive_of({"TCGA-AA-0002-01Z-00-DX1.CD.h5": b"two"}),
            "TCGA-UCS.tar.gz": archive_of({"TCGA-AA-0003-01Z-00-DX1.EF.h5": b"three"}),
        }
        yield server


def slides(folder):
    return {path.name[:12]: path.read_bytes() for path in folder.rglob("*.h5")}


def test_all_parts_are_unpacked_and_a_rerun_fetches_only_what_is_missing(hub, tmp_path):
    out = tmp_path / "slides"
    done = hub.run_features("TCGA-BRCA", out)
    assert done.returncode == 0 and "2  slides in" in done.stdout
    assert slides(out) == {"TCGA-AA-0001": b"one", "TCGA-AA-0002": b"two"}
    assert not list(out.rglob("*.tar.gz"))

    next(out.glob("*0002*")).write_bytes(b"t")
    for leftover in ("slides/TCGA-AA-0002-01Z-00-DX1.CD.h5", ".cache/killed.incomplete"):
        (out / ".TCGA-BRCA_OTHERS" / leftover).parent.mkdir(parents=True)
        (out / ".TCGA-BRCA_OTHERS" / leftover).write_bytes(b"t")
    oid = json.loads((out / "TCGA-BRCA_IDC.json").read_text())["blob_id"]
    format_1 = {"format_version": 1, "blob_id": oid, "slides": {next(out.glob("*0001*")).name: 3}}
    (out / "TCGA-BRCA_IDC.json").write_text(json.dumps(format_1))
    hub.requests.clear()
    assert hub.run_features("TCGA-BRCA", out).returncode == 0
    assert slides(out) == {"TCGA-AA-0001": b"one", "TCGA-AA-0002": b"two"}
    assert not any("IDC" in path for path in hub.requests)


@pytest.mark.parametrize(
    ("project", "token", "message"),
    [
        ("BRCA", "", "you are not logged in. Ask for access at"),
        ("BRCA", "hf_not_yet_approved", "token has no access to MahmoodLab/UNI2-h-features. Ask"),
        ("UC", HubServer.TOKEN, "no archive for TCGA-UC."),
        ("UCS", HubServer.TOKEN, "TCGA-UCS.tar.gz is damaged"),
    ],
)
def test_refusals_are_explained(hub, tmp_path, project, token, message):
    hub.archives["TCGA-UCS.tar.gz"] = hub.archives["TCGA-UCS.tar.gz"][:-6]
    done = hub.run_features(project, tmp_path / "slides", token)
    assert done.returncode == 2 and message in done.stderr
    assert "Traceback" not in done.stderr and "hf_not_yet" not in done.stderr
    assert not slides(tmp_path) and not list(tmp_path.rglob("*.tar.gz"))


def link(kind):
    member = tarfile.TarInfo()
    member.type, member.linkname = kind, "../outside.h5"
    return member


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"../outside.h5": b"x"}, "points outside"),
        ({"{tmp}/outside.h5": b"x"}, "points outside"),
        ({"..\\outside.h5": b"x", "a\\..\\..\\outside.h5": b"x"}, "points outside"),
        ({"a.h5": link(tarfile.SYMTYPE)}, "not a plain file"),
        ({"a.h5": link(tarfile.LNKTYPE)}, "not a plain file"),
        ({"a/s.h5": b"x", "b/s.h5": b"y"}, "repeats another slide's name"),
        ({"notes.txt": b"x"}, "no .h5 files"),
    ],
)
def test_an_archive_cannot_write_outside_its_folder(tmp_path, members, message):
    members = {name.format(tmp=tmp_path): content for name, content in members.items()}
    (tmp_path / "a.tar.gz").write_bytes(archive_of(members))
    (tmp_path / "into").mkdir()
    with pytest.raises(InputError, match=message):
        unpack(tmp_path / "a.tar.gz", tmp_path / "into")
    assert {path.name for path in tmp_path.iterdir()} == {"a.tar.gz", "into"}


def test_one_changed_byte_is_noticed(tmp_path):
    content = bytearray(archive_of({"a.h5": random.Random(0).randbytes(200_000)}))
    content[100_000] ^= 1
    (tmp_path / "a.tar.gz").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        unpack(tmp_path / "a.tar.gz", tmp_path)
