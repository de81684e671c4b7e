import hashlib
import shutil

import pytest

from survcal.report.write import report_files


@pytest.fixture
def folder(demo_folder, tmp_path):
    return shutil.copytree(demo_folder, tmp_path / "out")


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_every_file_of_a_report_is_recognised(folder):
    tables = {name for name in files_in(folder) if name.endswith((".csv", ".json"))}
    assert set(report_files(folder)) == files_in(folder) - tables


def test_a_later_audit_removes_our_files_and_keeps_the_users(folder, untestable):
    shutil.copy(folder / "figures/smooth.png", folder / "figures/smooth-mine.png")
    (folder / "figures/smooth.pdf").write_text("touched up by hand")
    (folder / "figures/decisions.pdf").unlink()
    untestable.save(folder)
    assert {name for name in files_in(folder) if name.startswith("figures/")} == {
        "figures/smooth-mine.png",
        "figures/smooth.pdf",
        *(name for name in report_files(folder) if name.startswith("figures/")),
    }
    assert not (folder / "figures/smooth.png").exists()


def test_someone_elses_page_is_not_ours(tmp_path):
    assert report_files(tmp_path / "absent") == []
    (tmp_path / "report.html").write_text("<h1>My own report</h1>")
    assert report_files(tmp_path) == []


def test_a_page_cannot_list_a_file_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "notes.md").write_bytes(b"mine")
    digest = hashlib.sha256(b"mine").hexdigest()[:16]
    listed = f"../notes.md={digest} {tmp_path}/notes.md={digest} figures/../../notes.md={digest}"
    (tmp_path / "out/report.html").write_text(f'<meta name="survcal-files" content="{listed}">')
    assert report_files(tmp_path / "out") == ["report.html"]


def test_names_lead_nowhere_outside_the_folder_and_never_collide(hostile_folder):
    assert all(name.startswith("deep/out/") for name in files_in(hostile_folder.parents[1]))
    sheets = sorted(path.name.lower() for path in hostile_folder.glob("figures/smooth*.pdf"))
    assert sheets == ["smooth-1-x.pdf", "smooth-2-x.pdf"]
