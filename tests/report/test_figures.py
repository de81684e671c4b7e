import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import survcal
from survcal import InputError, NotEstimable
from survcal.auditing.tables import SCHEMAS
from survcal.report import figures
from survcal.report.figures.files import journal_style, plan, write_figures
from survcal.report.view import View
from tests.report.samples import HOSTILE, predictions

NINE = ["calibration", "failures", "grid", "recalibration", "reconstruction"]
NINE += ["smooth", "discrimination", "over-time", "decisions"]


@pytest.fixture
def ax():
    return Figure().add_subplot()


def has_line(ax, rows, x, y):
    wanted = rows.select(x, y).to_numpy()
    assert len(wanted) > 1
    return any(np.array_equal(line.get_xydata(), wanted, equal_nan=True) for line in ax.lines)


def drawn_texts(figure):
    """Each text that drawing the figure shows, with its box."""
    found, draw = [], Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text():
            found.append((text, text.get_window_extent(renderer)))
        draw(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        FigureCanvasAgg(figure).draw()
    return found


def renamed(audit, models):
    """`audit` with its first run repeated under each of these names."""
    first = audit.runs["model"][0]
    tables = {
        name: pl.concat(
            getattr(audit, name).filter(model=first).with_columns(model=pl.lit(model))
            for model in models
        )
        for name, columns in SCHEMAS.items()
        if "model" in columns
    }
    return replace(audit, **tables)


def test_the_demo_has_all_nine_figures_at_journal_widths(demo_folder):
    folder = demo_folder / "figures"
    assert {p.name for p in folder.iterdir()} == {
        f"{name}.{kind}" for name in NINE for kind in ("pdf", "png")
    }
    for name in NINE:
        with Image.open(folder / f"{name}.png") as picture:
            assert picture.width in (3.4 * 300, 7 * 300)
        assert b"/Type3" not in (folder / f"{name}.pdf").read_bytes()


def test_another_process_with_other_settings_writes_the_same_bytes(demo_folder, tmp_path):
    code = (
        "import sys, pathlib, matplotlib\n"
        "import survcal.report.write as w, survcal.auditing.results as r\n"
        "matplotlib.rcParams.update({'font.size': 20, 'savefig.bbox': 'tight'})\n"
        "w.write_report(r.Results.load(sys.argv[1]), pathlib.Path(sys.argv[2]))"
    )
    done = subprocess.run([sys.executable, "-c", code, demo_folder, tmp_path], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    again = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.*")]
    assert len(again) == 26
    assert [n for n in again if (tmp_path / n).read_bytes() != (demo_folder / n).read_bytes()] == []


@pytest.mark.parametrize("case", ["demo", "single", "long names"])
def test_no_text_is_tiny_cut_off_or_over_another(case, request):
    if case == "long names":
        names = [f"AMILsm_nll_surv_a0.0_5foldcv_gc32_sig_{'W' * 9 * k}_s{k}" for k in range(7)]
        audit = renamed(request.getfixturevalue("paper"), names)
    else:
        audit = request.getfixturevalue(case)
    for name, sheet in plan(View(audit)):
        with journal_style():
            figure = sheet()
            texts = drawn_texts(figure)
        for text, box in texts:
            assert text.get_fontsize() >= 7
            assert figure.bbox.contains(*box.min), (name, text)
            assert figure.bbox.contains(*box.max), (name, text)
        for (a, first), (b, second) in combinations(texts, 2):
            assert not first.padded(-0.5).overlaps(second), (name, a, b)


def test_calibration_curves_draw_the_audits_groups(demo, ax):
    assert figures.calibration_curves(demo, "Network", ax=ax) is ax
    horizon = demo.summary.filter(headline=True)["horizon"][0]
    bins = demo.bins.filter(model="Network", method="original", horizon=horizon)
    assert has_line(ax, bins.filter(pl.col("fold").is_null()), "predicted", "observed")
    thin = min(ax.lines, key=lambda line: line.get_alpha() or 1).get_xydata()
    folds = bins.drop_nulls("fold").select("predicted", "observed").to_numpy()
    assert np.array_equal(thin[~np.isnan(thin[:, 0])], folds)
    assert ax.get_xlabel() == f"Predicted risk by {horizon:g} years"


@pytest.mark.parametrize("method", ["km_shift", "recalibrated"])
@pytest.mark.parametrize(
    ("function", "table", "x", "y", "options"),
    [
        (figures.smooth_curves, "smooth", "predicted", "observed", {"horizon": 3}),
        (figures.decision_curves, "decisions", "threshold", "net_benefit", {"horizon": 3}),
        (figures.error_over_time, "over_time", "time", "brier", {}),
    ],
)
def test_curves_draw_each_methods_rows(demo, ax, method, function, table, x, y, options):
    function(demo, "SVM", ax=ax, **options)
    assert has_line(ax, getattr(demo, table).filter(model="SVM", method=method, **options), x, y)
    assert ax.get_xlabel()
    assert ax.get_ylabel()


def test_recalibration_curves_show_every_repair(paper, ax):
    figures.recalibration_curves(paper, "Network", ax=ax)
    pooled = paper.bins.filter(pl.col("fold").is_null(), model="Network")
    for method in ("original", "platt", "isotonic"):
        assert has_line(ax, pooled.filter(method=method), "predicted", "observed")


def test_the_reconstruction_control_shows_all_three_curves(demo, ax):
    figures.reconstruction_control(demo, ax=ax)
    pooled = demo.control_bins.filter(pl.col("fold").is_null())
    for control in ("cox", "cox_km_shift", "shuffled"):
        assert has_line(ax, pooled.filter(control=control), "predicted", "observed")


def test_each_model_is_a_point_at_its_c_index_and_ici(demo, ax):
    figures.discrimination_and_calibration(demo, ax=ax)
    given = demo.summary.filter(pl.col("method") != "recalibrated", headline=True)
    points = [tuple(line.get_xydata()[0]) for line in ax.lines if len(line.get_xdata()) == 1]
    assert points == given.select("c_index", "ici").rows()


def test_the_heat_map_puts_each_count_in_its_cell(hostile, ax):
    figures.failure_heat_map(hostile, HOSTILE[1:], ["/X", "../x"], ax=ax)
    assert len(ax.texts) == 6
    for text in ax.texts:
        j, i = text.get_position()
        model = ax.get_yticklabels()[i].get_text()
        cohort, _ = ax.get_xticklabels()[j].get_text().split("\n")
        (row,) = hostile.summary.filter(model=model, cohort=cohort, method="original").to_dicts()
        assert text.get_text() == f"{row['verdict']}\n{row['folds_rejected']}/3"


@pytest.mark.parametrize("name", [*HOSTILE, "_first", "$\\frac$"])
def test_a_name_is_never_read_as_mathematics(single, name):
    audit = renamed(single, [name])
    for function in (
        figures.calibration_curves,
        figures.discrimination_and_calibration,
        figures.calibration_grid,
    ):
        ax = function(audit, ax=Figure(dpi=30).add_subplot())
        shown = [text for text, _ in drawn_texts(ax.figure) if name in text.get_text()]
        assert shown
        assert not any(text.get_parse_math() for text in shown)


def test_a_character_that_no_font_has_is_reported_once(single, tmp_path):
    view = View(renamed(single, ["Z\u00fcrich \u03b2 \U0010fffd"]))
    with pytest.warns(UserWarning, match="The figures show \U0010fffd as boxes") as caught:
        write_figures(view, tmp_path)
    assert len(caught) == 1


def test_without_axes_a_new_figure_is_made(single):
    matplotlib.use("agg")
    from matplotlib import pyplot

    ax = figures.smooth_curves(single)
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_a_wrong_request_names_the_choices(demo, paper, ax):
    with pytest.raises(InputError, match=r"Name the model\. Choose from: 'Cox', 'Network', 'SVM'"):
        figures.calibration_curves(demo, ax=ax)
    with pytest.raises(InputError, match="no model 'cox'"):
        figures.failure_heat_map(demo, ["cox"], ax=ax)
    with pytest.raises(InputError, match=r"no horizon 4\. Choose from: 3, 5"):
        figures.smooth_curves(demo, "Cox", horizon=4, ax=ax)
    with pytest.raises(NotEstimable, match="paper's protocol"):
        figures.decision_curves(paper, "Cox", ax=ax)
    with pytest.raises(NotEstimable, match="covariates"):
        figures.reconstruction_control(paper, ax=ax)


def test_many_horizons_go_on_several_heat_maps():
    table = predictions({"A": 1})
    audit = survcal.audit(table, horizons=range(1, 9), protocol="paper", recalibrate="none")
    maps = [sheet().axes[0] for name, sheet in plan(View(audit)) if name.startswith("failures")]
    shown = [[label.get_text() for label in ax.get_xticklabels()] for ax in maps]
    assert shown == [[f"time {t}" for t in part] for part in (range(1, 5), range(5, 9))]
    counts = [text.get_text() for ax in maps for text in ax.texts]
    assert counts == [f"{n}/3" for n in audit.summary.sort("horizon")["folds_rejected"]]


def test_the_grid_shows_a_constant_prediction(ax):
    table = predictions({"A": 1}).with_columns(pl.lit(0.5).alias("S(4)")).drop("S(8)")
    figures.calibration_grid(survcal.audit(table, recalibrate="none"), ax=ax)
    assert [len(line.get_xdata()) for line in ax.lines if line.get_marker() == "o"] == [1]


def test_many_models_go_on_several_sheets(paper):
    names = [name for name, _ in plan(View(renamed(paper, [f"m{k}" for k in range(25)])))]
    assert len(set(names)) == len(names)
    assert {"calibration_3", "failures_2", "grid_5"} <= set(names)
