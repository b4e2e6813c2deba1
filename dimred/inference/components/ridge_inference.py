"""Where a ridge fit's inference differs from that of one supervised component."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from dimred.arrays import Floats, column_squares, ratio
from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.components.given_scores import GivenScores
from dimred.inference.components.refitted import Permuted
from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import FTest, slopes_test
from dimred.inference.tuning.outer_loop import BLOCKS_OF_UNITS
from dimred.inference.tuning.penalty import PenaltyChoice
from dimred.numerics.equation import LinearFit
from dimred.numerics.folds import Folds
from dimred.numerics.outcomes.penalty_path import PenalizedFit, PenaltyPath, on_axes
from dimred.numerics.partition import Partition
from dimred.numerics.refits import fit_folds
from dimred.numerics.rules.penalized import shares_kept


class RidgeFit(ComponentFit):
    choice: PenaltyChoice

    @cached_property
    def kept(self) -> Floats:
        """The share of the unpenalized fit that each axis keeps, (r,)."""
        path = self.choice.path
        penalty, least = self.choice.penalty, path.spectrum.values[-1] ** 2
        # What a smaller penalty leaves of the residuals would be lost to rounding.
        floored = penalty and max(penalty / path.curvature, 1e-8 * least)
        return shares_kept(path.spectrum, floored)

    @cached_property
    def chance_rsquared(self) -> Floats:
        used = np.sum(self.kept * (2 - self.kept), keepdims=True)
        return used / np.maximum(self.resampling.sample.effective_df, used)

    def _completed(self, found: Covariance, fit: LinearFit) -> Covariance:
        """A likelihood takes its df from one score too: all the axes may leave none."""
        found = super()._completed(found, fit)
        asked, path = self.resampling, self.choice.path
        if self.method.outcome.is_linear or not asked.is_uneven:
            return found
        linear = PenaltyPath.method(path, self.choice.penalty / path.curvature)
        fit = linear.outcome.fit(linear.reduce(asked.sample, 1), 0)
        return found.for_design(asked, fit, fit.basis_map[-len(found.factor) :])

    @cached_property
    def optimism(self) -> Floats:
        """Hold out each block's folds again, at the penalty chosen without it."""
        if self.choice.sets is None:
            return np.ones(1)
        asked, folds = self.resampling, self.resampling.cv_folds.partition
        count = min(BLOCKS_OF_UNITS, len(folds))
        # The folds are dealt in an order that sorting the data does not change.
        firsts = np.minimum.reduceat(asked.row_ranks[folds.rows], folds.starts)
        ranked = np.argsort(np.argsort(firsts))[folds.labels]
        blocks = Partition.random(ranked, count, asked.seed)
        honest = 0.0
        for block in range(count):
            sets = [folds[j] for j in np.unique(folds.labels[blocks[block]])]
            own = Folds(asked.sample, Partition.of_sets(sets))
            method = self.choice.without(blocks[block])
            honest += fit_folds(own, [method], 1)[0].loss_sums[:, -1].sum()
        return ratio(honest, self.cv_loss * self.share_held_out, 1.0)


class TextbookRidge(GivenScores):
    """Inference given the predictors and the penalty (Cule et al. 2011)."""

    shared: RidgeFit
    df_resid = Permuted.df_resid

    @cached_property
    def _on_axes(self) -> tuple[LinearFit, Covariance]:
        """The fit along all the principal axes, and its coordinates' covariance."""
        if isinstance(self.fit, PenalizedFit):
            return self.fit, Covariance(self.fit.information_factor(), np.inf)
        sample, kept = self.resampling.sample, self.shared.kept
        axes = on_axes(sample, self.shared.method.standardize)
        fit = replace(axes, effects=axes.effects * kept)
        df = sample.df - len(kept) + float(np.sum((1 - kept) ** 2))
        ssr = axes.ssr + np.sum((axes.effects - fit.effects) ** 2)
        spread = np.sqrt(ssr / df) * np.append(np.ones(sample.n_fixed), kept)
        # Satterthwaite's df for the residuals' sum of squares.
        df *= df / (sample.df - len(kept) + float(np.sum((1 - kept) ** 4)))
        return fit, Covariance(np.diag(spread), df * (not self.fit.is_exact))

    @cached_property
    def covariance(self) -> Covariance:
        fit, coordinates = self._on_axes
        return coordinates.mapped(fit.basis_map)

    @cached_property
    def model_test(self) -> FTest:
        return slopes_test(*self._on_axes)

    def of_slopes(self) -> Floats:
        """This and the next stand in for those of `LeastVariance`."""
        return column_squares(self.covariance.factor[self.predictors].T)

    def of_combinations(self, matrix: Floats) -> Floats:
        return column_squares((matrix @ self.covariance.factor[self.predictors]).T)

    @property
    def effective_df(self) -> float:
        if isinstance(self.fit, PenalizedFit):
            return self.sample.n_fixed + self.fit.df
        return self.sample.n_fixed + float(self.shared.kept.sum())

    def notes(self) -> list[str]:
        return ["These are the textbook errors and tests, for a penalty fixed ahead."]

    def methods(self) -> list[str]:
        return ["Standard errors and tests took the predictors and penalty as given."]


class RefittedRidge(Permuted):
    """The jackknife at the fit's penalty, and the permutation test of the model."""

    @cached_property
    def _least(self) -> TextbookRidge:  # type: ignore[override]
        return TextbookRidge(self.shared, self.fit.response)

    @property
    def effective_df(self) -> float:
        return self._least.effective_df
