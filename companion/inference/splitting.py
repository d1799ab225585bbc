"""Choose on some rows and infer on the others, so that the choice cannot bias the inference."""

from dataclasses import replace

import numpy as np

from ..problem.baselines import with_baselines
from ..problem.checks import (
    FitError,
    Seed,
    generator,
    require_count,
    require_fraction,
)
from ..problem.intervals import Estimand, Interval
from ..problem.model import Model
from ..problem.penalties import Penalty, as_penalty
from ..solving.fitting import require_model, solve
from .parts import chosen_fit, divide
from .replication import in_chunks
from .sandwich import sandwich
from .unpenalized import unpenalized_interval

ROWS_PER_COLUMN = 5  # tuning keeps few enough columns for the other part to estimate them


def split(
    model: Model,
    penalty: Penalty | None = None,
    *,
    l1_ratio: float | None = None,
    rule: str = "min",
    share: float = 0.5,
    level: float = 0.95,
    rng: Seed,
) -> Interval:
    """Tune and select on a random part of the rows, then give robust intervals from the rest.

    After a lasso or elastic net, the selected columns are refitted with no penalty, and the
    estimand is their coefficient in that model. A selected column that, in the second part, is a
    combination of earlier ones is left out; one that separates the responses there gets an
    infinite interval; the result says so. After ridge, the second part is fitted
    at the same rho, and the estimand is that penalty's target. Either way the standard
    errors are the sandwich's, with its small-sample adjustment, so the model need not be right.

    Parameters
    ----------
    model : Model
        Of any family. Clusters are kept whole.
    penalty : Penalty, optional
        Applied to the first part. By default it is tuned there by ten-fold cross-validation,
        keeping at most one column for every five rows of the second part (for a binomial or
        count response, every five of its expected events).
    l1_ratio : float, optional
        The kind of penalty to tune; by default the lasso.
    rule : {"min", "1se"}
        As for `CrossValidation.fit`.
    share : float
        The share of the rows in the first part.
    level : float
        The coverage of each interval.
    rng : int or Generator
        Draws the split. Fix it before you look: trying several seeds voids the guarantee.

    Returns
    -------
    Interval
        Over the selected columns; for ridge, over the intercept and all the columns.
    """
    require_fraction(level, "level")
    rng = generator(rng)
    first, second = divide(model, share, rng, penalty)
    most = information(first) * (1 - share) / share / ROWS_PER_COLUMN
    fit = chosen_fit(first, penalty, l1_ratio, rule, rng, most=most)
    fixed = fit.penalty.as_rho(first.weights.sum())
    labels = {"method": "sample splitting", "penalty": fixed}
    if fit.penalty.l1_ratio == 0:
        interval = sandwich(solve(second, fixed), small_sample=True).interval(level)
        return replace(interval, assumptions="many independent rows for each column", **labels)  # type: ignore[arg-type]
    kept = np.array(fit.model.names)[
        (fit.coef != 0) | (fit.objective.l1[1:] == 0) & ~fit.objective.empty[1:]
    ]
    selected = second.select(np.isin(model.names, [*kept, *model.unpenalized]))
    return replace(
        unpenalized_interval(selected, level, Estimand.SELECTED, "sample splitting"), penalty=fixed
    )


def information(model: Model) -> int:
    """How many rows are worth counting: for rare events, only those that have one."""
    events = int(np.count_nonzero(model.y))
    if model.family.name == "binomial":
        events = min(events, int(np.count_nonzero(1 - model.y)))
    return model.units if model.family.name == "gaussian" else min(events, model.units)


def multi_split(
    model: Model,
    penalty: Penalty | None = None,
    *,
    l1_ratio: float | None = None,
    rule: str = "min",
    splits: int = 50,
    level: float = 0.95,
    rng: Seed,
    workers: int | None = None,
) -> Interval:
    """Combine many random splits, so that the answer hardly depends on the luck of one.

    A value is rejected if at least half of the splits reject it at half the miss rate; the p-value
    is twice the median. This is valid however the splits depend on each other, and is usually
    conservative. A split that leaves a column out, or whose fit fails, rejects nothing, so a
    column that is selected less than half the time gets an infinite interval.

    Parameters
    ----------
    model, penalty, l1_ratio, rule, level, rng
        As for `split`, with a lasso or elastic net.
    splits : int
        How many half-and-half splits to make.
    workers : int, optional
        As for `coverage`.

    Returns
    -------
    Interval
        For the true coefficient of every column, provided that the selection keeps all the columns
        that matter. The estimate is the median over the splits that selected the column, or zero.
    """
    require_model(model)
    require_count(splits, "splits", 2)
    require_fraction(level, "level")
    if (l1_ratio if penalty is None else as_penalty(penalty).l1_ratio) == 0:
        raise ValueError("multi_split needs a penalty that selects; for ridge, use split")
    model = with_baselines(model, model.names)  # so that every split estimates the same contrasts

    def once(_: int, rng: np.random.Generator) -> Interval | FitError:
        try:
            return split(
                model, penalty, l1_ratio=l1_ratio, rule=rule, level=(1 + level) / 2, rng=rng
            )
        except FitError as error:
            return error

    results = list(in_chunks(once, splits, 1, rng, workers))
    failures = [result for result in results if isinstance(result, FitError)]
    if 2 * len(failures) > splits:
        raise FitError(f"{len(failures)} of {splits} splits failed. The first: {failures[0]}")
    table = np.tile([np.nan, -np.inf, np.inf, 1], (splits, model.p, 1))
    places = {name: j for j, name in enumerate(model.names)}
    for row, one in zip(table, results, strict=True):
        if isinstance(one, Interval):
            row[[places[name] for name in one.names]] = np.c_[
                one.estimate, one.lower, one.upper, one.p_values
            ]
    estimates, lowers, uppers, p_values = np.sort(table, axis=0).transpose(2, 0, 1)
    half = (splits + 1) // 2
    return Interval(
        estimate=np.ma.median(np.ma.masked_invalid(estimates), axis=0).filled(0),
        lower=lowers[-half],
        upper=uppers[half - 1],
        p_values=np.minimum(1, 2 * p_values[half - 1]),
        names=model.names,
        level=level,
        estimand=Estimand.TRUTH,
        method=f"median of {splits} splits"
        + f", of which {len(failures)} failed" * bool(failures)
        + model.baseline_note,
        assumptions="a right model, and that selection keeps every column that matters",
    )
