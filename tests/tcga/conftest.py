import pytest
import stamina

from tests.tcga.servers import GdcServer


@pytest.fixture
def gdc():
    """An empty GDC on loopback. Retries in this process do not wait."""
    with GdcServer() as server, stamina.set_testing(True, attempts=100, cap=True):
        yield server


@pytest.fixture
def tcga(cli, gdc, tmp_path):
    """Run `survcal tcga ...` against `gdc`, into tmp_path/out."""
    return lambda *arguments: cli("tcga", *arguments, "--out", tmp_path / "out", "--api", gdc.url)
