"""Plots put the result's own numbers on the axes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import companion as cp


@pytest.fixture
def ax():
    return Figure().subplots()


def test_geometry_marks_both_solutions(ax):
    summaries = cp.Summaries([[4, 2], [2, 4]], [6, 3.5])
    cp.plots.geometry(summaries, summaries.solve(cp.lasso(lam=2)), ax=ax)
    assert [line.get_xydata()[0].tolist() for line in ax.lines[:2]] == [[17 / 12, 1 / 6], [1, 0]]


def test_exact_path_bends_at_the_knots(ax):
    cp.plots.exact_path(cp.Summaries([[4, 2], [2, 4]], [6, 3.5]).lasso_path(), ax=ax)
    assert ax.lines[0].get_xydata()[1:].tolist() == [[6, 0], [1, 5 / 4], [0, 17 / 12]]


def test_intervals_name_their_estimand_and_survive_odd_names_and_infinite_ends(ax):
    X = pd.DataFrame({r"$\oops$": [1.0, 2, 4, 3, 7], "b": [0, 1, 1, 0, 1]})
    interval = cp.wald(cp.ridge(lam=1))(cp.Model(X, [1, 2, 3, 4, 5], standardize=True))
    cp.plots.intervals(replace(interval, upper=np.r_[interval.upper[:2], np.inf]), ax=ax)
    ax.figure.draw_without_rendering()
    assert ax.get_xlabel() == "95% interval for the penalized target"
    assert [segment[1, 0] for segment in ax.collections[0].get_segments()] == list(
        interval.lower[1:]
    )
    assert len(ax.texts) == 1


def test_simulation_plots(ax):
    study = cp.coverage(cp.Population(2), cp.wald(cp.ridge(rho=1)), n=50, rng=0, standardize=False)
    cp.plots.sampling_distribution(study, "x1", ax=ax)
    assert {line.get_label(): line.get_xdata()[0] for line in ax.lines} == pytest.approx(
        {"target": 1, "truth": 2}
    )
    ax.clear()
    cp.plots.coverage([50], {"target": [study.score()]}, ax=ax)
    assert ax.lines[1].get_xydata().tolist() == [[50, study.score().rate]]


def test_path_and_cv_curve(ax):
    frame = cp.datasets.diabetes()
    model = cp.Model(frame[["bmi", "bp"]], frame.progression, standardize=True)
    curve = cp.cross_validate(model, l1_ratio=1, rng=0)
    cp.plots.path(curve.path, ax=ax)
    assert {text.get_text() for text in ax.texts} == {"bmi", "bp"}
    bmi = next(line for line in ax.lines if line.get_label() == "bmi")
    assert bmi.get_ydata()[::-1] == pytest.approx(curve.path.coefs[:, 0] * frame.bmi.std(ddof=0))
    ax.clear()
    cp.plots.cv_curve(curve, ax=ax)
    assert [line.get_xdata()[0] for line in ax.lines[1:]] == [curve.rho_min, curve.rho_1se]


def test_a_grid_of_only_zero_is_refused_by_name(ax):
    model = cp.Model([1.0, 2, 4, 3, 7, 5], [1, 2, 3, 4, 5, 6], standardize=True)
    curve = cp.cross_validate(model, l1_ratio=1, rhos=[0], folds=2, rng=0)
    for draw, shown in ((cp.plots.path, curve.path), (cp.plots.cv_curve, curve)):
        with pytest.raises(ValueError, match="rhos holds only 0"):
            draw(shown, ax=ax)
