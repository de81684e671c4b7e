import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from survcal import files
from survcal.curves import GridCurves, PooledCurves, ProportionalCurves
from survcal.errors import InputError, NotEstimable
from survcal.estimators.reconstruction import cox_curves, km_shift, paper_hazard_curves
from survcal.outcomes import Outcomes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, -2], [1, 0]), "time, row 2: -2 is negative"),
        (([1, np.nan], [1, 0]), "time, row 2: nan is not a finite"),
        (([1, 2], [0.5, 0]), "event, row 1: 0.5 is not an event code"),
        (([1, 2], [1]), "time has 2, event has 1"),
        (([1, 2], [1, 0], [0, 2]), "entry, row 2: 2 is not before"),
    ],
)
def test_bad_outcomes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Outcomes.of(*arguments)


def test_checked_outcomes_cannot_be_written_to():
    with pytest.raises(ValueError, match="read-only"):
        Outcomes.of([1.0], [1]).time[0] = 2


def test_curves_run_straight_from_no_risk_and_stop_at_their_last_time():
    curves = GridCurves.from_survival([2, 4], [[0.8, 0.4], [1.0, 0.9]])
    assert_allclose(
        curves.risk_on(np.array([0, 1, 3, 4.0])), [[0, 0.1, 0.4, 0.6], [0, 0, 0.05, 0.1]]
    )
    assert_allclose(curves.risk_at(np.array([1.0, 4.0])), [0.1, 0.1])
    with pytest.raises(NotEstimable, match="end at 4"):
        curves.risk_at(4.001)


def test_a_rising_survival_curve_is_refused_but_rounding_is_not():
    with pytest.raises(InputError, match=r"row 1, column 2: 0.6 is higher"):
        GridCurves.from_survival([1, 2], [[0.5, 0.6]])
    assert np.diff(GridCurves.from_survival([1, 2], [[0.5, 0.5 + 1e-7]]).risk).min() == 0


def test_hazard_logits_multiply_into_survival():
    assert_allclose(GridCurves.from_logits([1, 2], [[0, np.log(3)]]).risk, [[1 / 2, 7 / 8]])


def test_km_shift_by_hand():
    # Kaplan-Meier is 2/3 from time 1 to time 3, and the median score is 1.
    curves = km_shift(Outcomes.of([1, 3, 4], [1, 1, 0]), np.array([0.0, 1.0, 2.0]))
    assert_allclose(curves.risk_at(2.0), 1 - (2 / 3) ** np.exp([-1, 0, 1]))
    assert curves.end == pytest.approx(2.9)


def test_the_paper_puts_hazards_at_the_training_quartiles():
    training = Outcomes.of([0, 19, 38, 57, 76], [1] * 5)
    curves = paper_hazard_curves(training, np.array([[0.1, 0.2, 0.3, 0.4]]))
    assert_allclose(curves.times, np.arange(0, 77, 4))
    assert_allclose(curves.risk[0], curves.times * 0.4 / 76)


def test_cox_curves_by_hand_whatever_the_scores_offset():
    # Relative hazards 2, 1, 1: Breslow's steps are 1/4 at time 1 and 1/2 at time 2.
    for offset in (0, 800):
        fitted = np.log([2.0, 1.0, 1.0]) + offset
        curves = cox_curves(Outcomes.of([1, 2, 3], [1, 1, 0]), fitted, fitted[:1])
        assert_allclose(curves.risk_on(np.array([0.5, 1, 3])), [1 - np.exp([0, -0.5, -1.5])])


@given(st.lists(st.integers(0, 6), min_size=1), st.floats(0, 2))
def test_pooled_curves_are_their_parts(rows, time):
    grid = GridCurves.from_risk([1, 2], np.linspace(0, 1, 6).reshape(3, 2))
    steps = ProportionalCurves(np.array([0.5, 3]), np.array([0.1, 0.4]), np.arange(4.0))
    whole = np.concatenate([grid.risk_at(time), steps.risk_at(time)])
    some = PooledCurves([grid, steps]).take(np.array(rows))
    assert_allclose(some.risk_at(time), whole[rows])
    assert_allclose(some.risk_at(np.full(len(rows), time)), whole[rows])
    assert_allclose(some.risk_on(np.array([time]))[:, 0], whole[rows])


@pytest.mark.parametrize("interrupted_move", range(4))
def test_an_interrupt_while_moving_restores_the_earlier_files(
    tmp_path, monkeypatch, interrupted_move
):
    for name in "ab":
        (tmp_path / name).write_text("earlier")
    move, calls = files.shutil.move, iter(range(99))

    def flaky(source, target):
        if next(calls) == interrupted_move:
            raise KeyboardInterrupt
        move(source, target)

    monkeypatch.setattr(files.shutil, "move", flaky)
    with pytest.raises(KeyboardInterrupt), files.whole_files(tmp_path) as staging:
        for name in "ab":
            (staging / name).write_text("new")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == dict.fromkeys("ab", "earlier")


def test_a_spreadsheet_would_run_no_text(tmp_path):
    table = pl.DataFrame({"text": ["=1+1", "@x", "-2", "-2+3", "ok"], "number": [-1.0] * 5})
    files.write_csv(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split()[1:] == [
        f"{text},-1.0" for text in ("'=1+1", "'@x", "-2", "'-2+3", "ok")
    ]
