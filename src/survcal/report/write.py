"""The report's files, and the record of which files those were."""

import hashlib
import re
from pathlib import Path

from survcal.auditing.results import Results

_PAGE = "report.html"
_MANIFEST = re.compile(rb'<meta name="survcal-files" content="([^"]*)">')
_ENTRY = re.compile(rb"(?<!\S)((?:figures/|tables/)?[\w-]+\.(?:pdf|png|md|tex))=([0-9a-f]{16})")


def write_report(results: Results, directory: Path) -> None:
    """Write ``report.html``, ``methods.md``, ``figures/`` and ``tables/`` into `directory`."""
    # An audit without a report calls `report_files` alone, and should not wait for Matplotlib.
    from survcal.report import tabular
    from survcal.report.figures.files import write_figures
    from survcal.report.methods import describe
    from survcal.report.page import page
    from survcal.report.paper_tables import paper_tables
    from survcal.report.view import View

    view = View(results)
    methods = describe(view)
    texts = {"methods.md": methods.markdown()}
    for name, table in paper_tables(view).items():
        texts[f"tables/{name}.md"] = tabular.markdown(table)
        texts[f"tables/{name}.tex"] = tabular.latex(table, name)
    (directory / "tables").mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (directory / name).write_bytes(text.encode())
    figures = [f"figures/{name}" for name in write_figures(view, directory / "figures")]
    manifest = " ".join(f"{name}={_digest(directory / name)}" for name in (*texts, *figures))
    (directory / _PAGE).write_bytes(page(view, methods, manifest).encode())


def report_files(directory: Path) -> list[str]:
    """What an earlier report left in `directory`. A file edited since then is the user's."""
    page = directory / _PAGE
    manifest = _MANIFEST.search(page.read_bytes()) if page.is_file() else None
    if manifest is None:
        return []
    listed = {name.decode(): digest.decode() for name, digest in _ENTRY.findall(manifest[1])}
    kept = [n for n in listed if (directory / n).is_file() and _digest(directory / n) == listed[n]]
    return [_PAGE, *kept]


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
