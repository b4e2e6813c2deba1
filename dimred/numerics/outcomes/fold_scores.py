"""The scores of all the rows, held out or not, under each fold's weights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dimred.numerics.arrays import Floats, ratio, transposed
from dimred.numerics.linear.equation import evaluate
from dimred.numerics.resample.folds import FoldBatch
from dimred.numerics.rules.path import ComponentPath


@dataclass(frozen=True)
class FoldScores:
    """The scores are freed of the whole sample's level and covariates."""

    fold: FoldBatch
    path: ComponentPath

    def of(self, part: slice) -> Floats:
        """Return some members' scores (b, k, n), unweighted and of unit size."""
        sample, path = self.fold.sample, self.path
        lengths, roots = path.lengths[part, :, None], np.sqrt(sample.row_weights)
        basis = sample.fixed_basis(slice(None))
        if sample.root_is_rows:
            # The path has the training rows' scores, so no product is as long as p.
            scores, held = path.scores[part].copy(), self.fold.held.rows[part, None]
            np.put_along_axis(scores, held, ratio(self._held[part], lengths), axis=2)
            scores -= scores @ basis @ basis.T
            return scores * (sample.level_norm / roots)
        weights = ratio(path.weights[part] * self.fold.batch.scale[part, None], lengths)
        flat = weights.reshape(-1, sample.n_predictors).T
        fixed = np.zeros((1 + len(sample.covariate_mean), flat.shape[1]))
        scores = evaluate(sample, np.vstack([fixed, flat]))
        between = sample.covariate_part[:, : sample.n_predictors] @ flat
        scores -= basis[:, 1:] / roots[:, None] @ between
        return scores.T.reshape(*weights.shape[:2], -1) * sample.level_norm

    @cached_property
    def _held(self) -> Floats:
        return transposed(self.fold.held_out(self.path, True)[0])
