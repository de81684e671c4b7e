"""Draw docs/images/demo.png: the demo's smooth calibration curves, before and after repair.

python scripts/make_readme_image.py
"""

import tempfile
from pathlib import Path

from PIL import Image

from survcal.cli.audit import demo

TARGET = Path(__file__).resolve().parents[1] / "docs" / "images" / "demo.png"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        demo(out=Path(folder))
        with Image.open(Path(folder) / "figures" / "smooth.png") as picture:
            # A palette makes the file a quarter of the size.
            small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
            small.save(TARGET, optimize=True)


if __name__ == "__main__":
    main()
