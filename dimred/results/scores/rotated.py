"""The components of a fit after a rotation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dimred.design.names import abridged, closest, listed, repeated
from dimred.inference.components.given_scores import GivenScores
from dimred.inference.components.rotated_effects import RotatedEffects
from dimred.inference.factorability import cronbach_alpha
from dimred.inference.hypotheses import Estimates
from dimred.numerics.arrays import Floats, ratio
from dimred.numerics.rotations.rotated_scores import RotatedScores
from dimred.numerics.rotations.rotation import OBLIQUE, ROTATIONS
from dimred.options import check_choice
from dimred.report import Summary
from dimred.results.scores.fitted_scores import FittedScores
from dimred.results.scores.loading_tables import MEANINGFUL_LOADING, direction_note
from dimred.results.scores.score_effects import CITED


class RotatedComponents(FittedScores):
    """Scores of unit variance that give the components' fit, divided up differently.

    RC3 is not the third component. They are ordered by size, and each is signed so
    that its loadings sum to a positive number, unless ``names`` gave it a predictor to
    follow. Standard errors allow for the components and the rotation being estimated.
    Where the response shaped the components, there are no tests.

    With covariates, the loadings and correlations are those that remain once the
    covariates are held constant. With several responses, ``params`` and its tests have
    a column for each.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> res.components.rotated().pvalues.index.tolist()
    ['RC1', 'RC2', 'RC3']
    """

    title = "Rotated components"
    _is_rotated = True

    def __init__(
        self,
        model: Any,
        inferences: Sequence[GivenScores],
        method: str,
        names: Sequence[str] | Mapping[str, str] | None,
        normalize: bool,
    ) -> None:
        check_choice("method", method, ROTATIONS)
        shared = inferences[0].shared
        numbered = pd.Index([f"RC{j + 1}" for j in range(shared.count)])
        super().__init__(model, inferences, numbered)
        self.method, self.normalize, self._has_t_tests = method, bool(normalize), True
        self._rotated = RotatedScores.of(shared.reduction, method, self.normalize)
        if names is not None:
            self.names, signs = names_and_signs(self.loadings, names)
            self._rotated = replace(self._rotated, signs=signs)
        self._effects = RotatedEffects(shared, self._rotated)

    def _turned(self, matrix: Floats) -> pd.DataFrame:
        used = self._reduction.batch.lengths[0, :, None] > 0
        turned = self._rotated.rotation.loadings @ matrix
        return self._by_predictor(np.where(used, turned, np.nan))

    @property
    def _score_weights(self) -> Floats:
        return self._rotated.weights

    @property
    def loadings(self) -> pd.DataFrame:
        """The pattern: each predictor's standardized regression on the components."""
        return self._turned(self._rotated.matrix)

    @property
    def structure(self) -> pd.DataFrame:
        """The correlation of each predictor with each component."""
        return self._turned(self._rotated.axes)

    @property
    def correlation(self) -> pd.DataFrame:
        """The components' correlations with one another."""
        axes = self._rotated.axes
        found = axes.T @ axes if self.method in OBLIQUE else np.eye(len(axes))
        return pd.DataFrame(found, self.names, self.names)

    @property
    def reliability(self) -> pd.Series:
        """Cronbach's alpha of each component's items; NaN with fewer than two.

        An item belongs to the component that it loads most on, if by 0.32 or more, and
        is reversed if that loading is negative. Alpha is that of the items' plain sum.
        """
        loadings = self.loadings.fillna(0).to_numpy()
        sizes = np.abs(loadings)
        belongs = sizes >= np.maximum(sizes.max(axis=1)[:, None], MEANINGFUL_LOADING)
        keys = (np.sign(loadings) * belongs).T
        alphas = [cronbach_alpha(self._reduction.sample, signs) for signs in keys]
        return pd.Series(alphas, self.names, name="reliability")

    @property
    def weights(self) -> pd.DataFrame:
        """What turns the centred and scaled predictors into the scores."""
        scale = self._reduction.batch.scale[0, :, None]
        return self._by_predictor(ratio(self._score_weights, scale))

    def _values(self, inference: GivenScores) -> Floats:
        return self._effects.values(inference)

    def _estimate(self, inference: GivenScores) -> Estimates:
        return self._effects.estimates(inference)

    def _shares(self, coordinates: Floats) -> Floats:
        # Pattern times structure shares out what correlated components have in common.
        pattern = coordinates @ self._rotated.matrix
        return np.sum(pattern * (coordinates @ self._rotated.axes), axis=0)

    def cov_params(self) -> pd.DataFrame:
        """Return the covariance matrix, by response if there are several."""
        factors = [self._effects.covariance(one).factor for one in self.inferences]
        each = [pd.DataFrame(f @ f.T, self.names, self.names) for f in factors]
        return each[0] if len(each) == 1 else pd.concat(each, keys=self._responses)

    def _method_sentences(self) -> list[str]:
        how = " with Kaiser's normalization" * self.normalize
        return [f"We rotated them by {CITED.get(self.method, self.method)}{how}."]

    def summary(self, alpha: float = 0.05, *, max_rows: int | None = 100) -> Summary:
        """Like `Components.summary`, with the correlations of oblique components."""
        meaning = "the correlation of a predictor with a component"
        if self.method in OBLIQUE:
            meaning = "a component's weight in a predictor, given the other components"
        notes = [
            f"A coefficient is the change in {abridged(self._responses)} "
            f"({self._unit}) for one standard deviation of a component, fitted "
            f"to {self._reduction.sample.nobs:,} rows. " + self._effects.note(),
            direction_note(self.loadings),
            f"A loading is {meaning}, and alpha is Cronbach's, of the predictors that "
            "load most on a component.",
        ]
        return self._summary(alpha, max_rows, notes, self.method)


def names_and_signs(
    loadings: pd.DataFrame, names: Sequence[str] | Mapping[str, str]
) -> tuple[pd.Index, Floats]:
    """Name the components in order, by number, or by a predictor that marks each."""
    count = loadings.shape[1]
    signs = np.ones(count)
    if isinstance(names, Mapping):
        labels = list(loadings.columns)
        keys: dict[int, str] = {}
        for key, name in names.items():
            at, sign = _component_of(loadings, str(key))
            if keys.setdefault(at, key) != key:
                raise ValueError(
                    f"{keys[at]!r} and {key!r} both point to {loadings.columns[at]}, "
                    "so it would have two names. Look at rotated().sorted_loadings."
                )
            labels[at], signs[at] = str(name), sign
    else:
        labels = [names] if isinstance(names, str) else list(map(str, names))
    if len(labels) != count:
        raise ValueError(
            f"names needs a name for each of the {count} components, and has "
            f"{len(labels)}. A dict can name only some."
        )
    if twice := repeated(labels):
        raise ValueError(f"names must differ, and {listed(twice)} is there twice.")
    return pd.Index(labels), signs


def _component_of(loadings: pd.DataFrame, key: str) -> tuple[int, float]:
    """Return the position of the component that a key stands for, and its sign."""
    if key in loadings.columns:
        return list(loadings.columns).index(key), 1.0
    known = loadings.dropna()
    if key not in known.index:
        raise ValueError(
            f"names has {key!r}, which is neither a component nor a predictor with "
            "loadings. Write {predictor: name}. "
            f"{closest(key, [*loadings.columns, *known.index])}"
        )
    own = known.loc[key].to_numpy()
    at = int(np.argmax(np.abs(own)))
    return at, -1.0 if own[at] < 0 else 1.0
