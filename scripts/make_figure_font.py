"""Make the figures' font: the Latin letters of Matplotlib's DejaVu Sans, under another name.

Matplotlib parses a font's every glyph for each PDF that embeds it. With DejaVu Sans's 6,000 that
is a third of a report's time. Any character outside this part still comes from the whole font.

    python scripts/make_figure_font.py
"""

import shutil
from pathlib import Path

import matplotlib
from fontTools import subset

SOURCE = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
TARGET = Path(__file__).resolve().parents[1] / "src" / "survcal" / "report" / "figures" / "font"
SYMBOLS = "\N{NO-BREAK SPACE}\N{MINUS SIGN}\N{EN DASH}\N{RIGHTWARDS ARROW}\N{HORIZONTAL ELLIPSIS}"
NAMES = {1: "Survcal Sans", 2: "Regular", 3: "Survcal Sans", 4: "Survcal Sans", 6: "SurvcalSans"}


def main() -> None:
    options = subset.Options(layout_features=["kern"], notdef_outline=True, hinting=False)
    options.drop_tables += ["FFTM", "MATH"]
    font = subset.load_font(SOURCE / "DejaVuSans.ttf", options)
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=range(0x20, 0x7F), text=SYMBOLS)
    subsetter.subset(font)
    for record in font["name"].names:
        record.string = NAMES.get(record.nameID, record.string)
    subset.save_font(font, TARGET / "SurvcalSans.ttf", options)
    shutil.copyfile(SOURCE / "LICENSE_DEJAVU", TARGET / "LICENSE")


if __name__ == "__main__":
    main()
