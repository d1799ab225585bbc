"""The sandwich covariance of a smooth penalized fit, around its penalized target."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..problem.checks import Array, FitError, as_vector, listed
from ..problem.design import blocks, diagonal_of, outer_sum
from ..problem.intervals import Estimand, Interval, row_names
from ..problem.model import MOST_UNKNOWNS
from ..problem.new_rows import new_rows
from ..problem.results import table
from ..solving.fitting import Fit
from ..solving.tuned import Tuning
from .matrices import Matrices
from .requirements import require_fixed_penalty, require_smooth

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Sandwich(Matrices):
    """The estimated covariance of a fit, and intervals for its penalized target."""

    small_sample: bool = False

    def _terms(self) -> Iterator[Array]:
        """Each independent unit's weighted term in the estimating equation, a block at a time."""
        model = self.fit.model
        if model.clusters is None:
            yield from map(self._row_terms, blocks(model.n))
            return
        sums = np.zeros((model.clusters.max() + 1, 1 + model.p))
        for rows in blocks(model.n):
            np.add.at(sums, model.clusters[rows], self._row_terms(rows).T)
        if self.small_sample:
            for cluster, shrinkage, into, out_of in self._influential_clusters:
                sums[cluster] = out_of @ (
                    into @ sums[cluster] / np.sqrt(np.maximum(shrinkage, 1e-8))
                )
        yield sums.T * np.sqrt(model.units / (model.units - 1))

    def _row_terms(self, rows: slice) -> Array:
        weight = self.fit.model.design.share[..., rows]
        if self.small_sample and self.fit.model.clusters is None:
            # A row pulls the fit towards itself, which shrinks its residual.
            weight = weight / np.sqrt(np.maximum(1 - self._leverage[rows], 1e-8))
        psi = self._psi(rows)
        return np.multiply(psi, weight[..., None, :], out=psi)

    @cached_property
    def _leverage(self) -> Array:
        design = self.fit.model.design
        parts = map(design.block, blocks(self.fit.model.n))
        reach = np.concatenate([(self._A_inverse @ Z * Z).sum(0) for Z in parts])
        return design.share * self._derivatives[1] * reach

    @cached_property
    def _influential_clusters(self) -> list[tuple[int, Array, Array, Array]]:
        """For each cluster with much leverage: one minus its leverage along each of some axes."""
        model, design = self.fit.model, self.fit.model.design
        if model.clusters is None:
            return []
        root, found = np.linalg.cholesky(self._A_inverse), []
        weights = design.share * self._derivatives[1]
        for cluster in np.flatnonzero(np.bincount(model.clusters, self._leverage) > 0.05):
            rows = np.flatnonzero(model.clusters == cluster)
            leverage, axes = np.linalg.eigh(outer_sum(root.T @ design.block(rows), weights[rows]))
            found.append(
                (int(cluster), 1 - leverage, axes.T @ root.T, np.linalg.solve(root.T, axes))
            )
        return found

    @cached_property
    def _Omega(self) -> Array:
        return self.fit.model.n * np.asarray(sum(terms @ terms.mT for terms in self._terms()))

    @cached_property
    def _covariance(self) -> Array:
        return self._A_inverse @ self._Omega @ self._A_inverse / self.fit.model.n

    @cached_property
    def covariance(self) -> Array:
        """The covariance of the estimates: ``inv(A) @ Omega @ inv(A) / n``."""
        return self._in_units(self._covariance, inverse=True)

    @property
    def se(self) -> Array:
        """The standard errors, with the intercept's first."""
        return np.sqrt(np.maximum(diagonal_of(self.covariance), 0))

    def interval(self, level: float = 0.95) -> Interval:
        """Intervals for the penalized target, which is the truth only with no penalty."""
        model = self.fit.model
        each = model.design.to_original()[..., 1 - model.intercept :, :]
        return self._combinations(each, level, names=model.terms)

    def contrasts(
        self, contrasts: Mapping[str, Mapping[str, float]], level: float = 0.95
    ) -> Interval:
        """Intervals for weighted sums of the parameters, such as one level's less another's.

        Parameters
        ----------
        contrasts : dict of dicts
            A name for each sum, and its weights by column: ``{"B vs A": {"B": 1, "A": -1}}``.
        level : float
            The coverage of each interval.
        """
        model = self.fit.model
        places = {name: j for j, name in enumerate(model.terms, 1 - model.intercept)}
        weights = np.zeros((len(contrasts), 1 + model.p))
        for row, sum_of in zip(weights, contrasts.values(), strict=True):
            if unknown := [name for name in sum_of if name not in places]:
                raise ValueError(f"contrasts names {listed(unknown)}, which the model lacks")
            row[[places[name] for name in sum_of]] = as_vector(
                list(sum_of.values()), "contrasts", len(sum_of)
            )
        return self._combinations(
            weights @ model.design.to_original(), level, names=tuple(contrasts)
        )

    def prediction(self, X: Any, level: float = 0.95, *, offset: Any = None) -> Interval:
        """Intervals for what the penalized target would predict: a mean, not a future response.

        They come from the delta method on the link scale, so they stay within the mean's range.

        Parameters
        ----------
        X, offset
            The new rows, as for `Fit.predict`.
        level : float
            The coverage of each interval.
        """
        model = self.fit.model
        rows, offset = new_rows(model, X, offset)
        Z = model.design.rows(rows, model.intercept)
        eta = self._combinations(Z, level, names=row_names(X, len(rows)), rows=rows)
        estimate, lower, upper = model.family.mean(
            offset + np.array([eta.estimate, eta.lower, eta.upper])
        )
        estimand = Estimand.PREDICTION if self.fit.penalized else Estimand.MEAN
        return replace(eta, estimate=estimate, lower=lower, upper=upper, estimand=estimand)

    def _combinations(self, C: Array, level: float, **labels: Any) -> Interval:
        """Wald intervals for ``C @ theta``."""
        fit, clustered = self.fit, self.fit.model.clusters is not None
        variance = np.maximum(np.vecdot(C @ self._covariance, C), 0)
        df: Any = fit.model.units - 1 if clustered else None
        if self.small_sample:
            variance, df = self._with_few_rows(C @ self._A_inverse, variance)
        needs = "a penalty fixed in advance" if fit.penalized else "that the model's mean is right"
        return Interval.wald(
            np.vecdot(C, fit.theta[..., None, :]),
            np.sqrt(variance),
            level,
            df=df,
            estimand=Estimand.TARGET if fit.penalized else Estimand.TRUTH,
            method=f"{self._kind}sandwich{fit.model.baseline_note}",
            assumptions=f"many independent {fit.model.unit_name} for each column, and {needs}",
            guaranteed=fit.tuning == Tuning.FIXED,
            penalty=fit.penalty,
            **labels,
        )

    def _with_few_rows(self, response: Array, variance: Array) -> tuple[Array, Array]:
        """Satterthwaite's degrees of freedom, which are few when few units supply the variance.

        A row or cluster that is fitted exactly reveals no noise, so whatever it moves is
        undetermined.
        """
        sd = np.sqrt(np.where(variance > 0, variance, 1))[:, None]
        fourth = sum((((response / sd @ terms) ** 2) ** 2).sum(1) for terms in self._terms())
        df = np.minimum(3 / np.maximum(fourth, 1e-12), self.fit.model.units - 1)
        exact = [self.fit.model.design.block(np.flatnonzero(self._leverage > 1 - 1e-8))]
        exact += [axes[:, shrinkage < 1e-8] for _, shrinkage, _, axes in self._influential_clusters]
        directions = np.concatenate(exact, axis=1)
        moved = np.abs(response @ (directions / np.linalg.norm(directions, axis=0)))
        undetermined = (moved > 1e-7 * np.abs(response).max(1, keepdims=True)).any(1)
        return np.where(undetermined, np.inf, variance), df

    @property
    def _kind(self) -> str:
        return "small-sample " * self.small_sample + "cluster-robust " * (
            self.fit.model.clusters is not None
        )

    @property
    def caption(self) -> str:
        """What the standard errors measure."""
        around = "penalized target" if self.fit.penalized else "unpenalized target"
        warning = "NO GUARANTEE. " * self.fit.tuned
        kind = f"{self._kind}sandwich".capitalize()
        return f"{warning}{kind} standard errors around the {around}; {self.fit.caption}"

    def to_frame(self) -> "pd.DataFrame":
        """The estimates beside their standard errors."""
        columns = {"estimate": self.fit.parameters, "standard error": self.se}
        return table(columns, list(self.fit.model.terms))


def sandwich(fit: Fit, *, small_sample: bool = False) -> Sandwich:
    """Estimate how a ridge, smooth-penalty or unpenalized fit varies from sample to sample.

    Rows are taken to be drawn at random, predictors and weights included, at a fixed `rho`. The
    scores are centred, and with ``standardize=True`` they allow for the standard deviations being
    estimated. The result equals the infinitesimal jackknife, and with no penalty it is HC0. With
    G clusters the terms are summed within clusters, the covariance is multiplied by G / (G - 1),
    and intervals use the t distribution on G - 1 degrees of freedom.

    Parameters
    ----------
    fit : Fit
        With a penalty that was fixed in advance, and fewer parameters than rows.
    small_sample : bool
        Divide each row's squared term by one minus its leverage (HC2; for clusters, CR2),
        and give each interval
        Satterthwaite's degrees of freedom. Coverage is then better where few rows inform a column.

    Returns
    -------
    Sandwich

    Raises
    ------
    ValueError
        For a lasso or elastic net, or a penalty tuned on the same rows.
    """
    require_fixed_penalty(fit, "the sandwich")
    require_smooth(fit, "the sandwich")
    model = fit.model
    if (rows := model.n_weighted) <= len(model.terms) or model.p > MOST_UNKNOWNS:
        raise FitError(
            f"the sandwich needs many more rows than parameters, but there are {rows} rows for "
            f"{len(model.terms)}. Use a lasso, with debias or split."
        )
    if model.units < 2:
        raise ValueError("clusters must hold at least two different labels")
    return Sandwich(fit, small_sample)
