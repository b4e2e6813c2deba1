"""The components of one fit, rotated or not: weights, loadings, scores and tests."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, column_squares, ratio
from dimred.design.names import abridged, closest, listed, repeated
from dimred.inference.components.given_scores import GivenScores
from dimred.inference.components.rotated_effects import ModerationFit, RotatedEffects
from dimred.inference.hypotheses import Estimates
from dimred.numerics.dependence import cronbach_alpha
from dimred.numerics.equation import evaluate
from dimred.numerics.rotation import OBLIQUE, ROTATIONS, RotatedScores
from dimred.options import check_choice, check_level, own_methods
from dimred.report import Summary
from dimred.results.narrative import MEANINGFUL_LOADING, direction_note
from dimred.results.scores.moderation import Moderation, Moderator
from dimred.results.scores.opls import OrthogonalComponents
from dimred.results.scores.score_effects import CITED, ScoreEffects


class FittedScores(ScoreEffects):
    """Components that are weighted sums of one sample's predictors."""

    _score_weights: Any  # what turns the centred predictors into the scores, (p, k)
    _effects: Any = None  # a rotation's refits

    @property
    def structure(self) -> pd.DataFrame:
        """The correlation of each predictor with each component."""
        return self.loadings

    @property
    def correlation(self) -> pd.DataFrame:
        """The components' correlations with one another, given any covariates."""
        return pd.DataFrame(np.eye(len(self.names)), self.names, self.names)

    @abstractmethod
    def _shares(self, coordinates: Floats) -> Floats:
        """Divide squares among the components, given coordinates (j, k) along them."""

    @property
    def communalities(self) -> pd.Series:
        """The share of each predictor's variance that the components explain."""
        reduction = self._reduction
        lengths = reduction.batch.lengths[0]
        explained = np.sum(reduction.projections**2, axis=1)
        shares = explained / np.where(lengths > 0, lengths**2, np.nan)
        return pd.Series(shares, self.model.design.names, name="communality")

    def transform(self, exog: Any = None) -> pd.DataFrame:
        """Return the scores of new rows, read by column name."""
        rows, index = self.model.encode(exog)
        sample = self._reduction.sample
        fixed = np.zeros((1 + len(sample.covariate_mean), len(self.names)))
        scores = evaluate(sample, np.vstack([fixed, self._score_weights]), rows)
        return pd.DataFrame(scores, index, self.names)

    @property
    def variance(self) -> pd.DataFrame:
        """The shares of variance explained, of what any covariates leave.

        With several responses, ``y_share`` is their mean.
        """
        reduction = self._reduction
        responses = [one.fit.response for one in self.inferences]
        x = self._shares(reduction.projections) / reduction.batch.size[0] ** 2
        signed = np.sign(reduction.effects) * np.sqrt(reduction.y_share)
        y = self._shares(signed.T[responses]) / len(responses)
        columns = ["x_share", "y_share", "x_cumulative", "y_cumulative"]
        shares = np.column_stack([x, y, x.cumsum(), y.cumsum()])
        return pd.DataFrame(shares, self.names, columns)

    def moderation(
        self,
        moderator: Any,
        *,
        categorical: bool | None = None,
        at: Sequence[float] | None = None,
        alpha: float = 0.05,
    ) -> Moderation:
        """Test whether the components' slopes depend on another variable.

        See `Moderation` for what is returned, and an example.

        Parameters
        ----------
        moderator : str or array_like
            A column's name, or a value for each row. It need not be a covariate.
        categorical : bool, optional
            Whether its values are levels. By default they are unless they are numbers
            that take more than two values and were not declared categorical.
        at : list of float, optional
            The values of a numeric moderator at which to give the slopes. The default
            is its mean, and one standard deviation to either side or, if that is
            beyond its values, their end.
        alpha : float
            One less the level of the intervals.
        """
        check_level("alpha", alpha)
        if len(self.inferences) > 1:
            raise ValueError(
                "moderation takes one response. Choose it first, as in "
                f"results[{self._responses[0]!r}].components."
            )
        if self._reduction.rule.supervised:
            raise ValueError(
                "The response shaped these components, so their slopes are fitted to "
                "its noise and cannot be compared between levels. Use PCR."
            )
        sample, scores = self._reduction.sample, self.transform().to_numpy()
        coded = Moderator.of(self.model.design, moderator, categorical, at)
        conversions = self._effects and self._effects.folds.conversions
        fit = ModerationFit.of(self.inferences[0], scores, coded.columns, conversions)
        facts = {"Dep. Variable": self._responses[0], "No. Observations": sample.nobs}
        return Moderation(fit, coded, self.names, facts, alpha)


@own_methods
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


@own_methods
class Components(FittedScores):
    """The components T = ZW, and the regression α of the response on them.

    Z holds the predictors, centred and, unless asked otherwise, standardized. The
    response is treated alike. Any covariates are held constant in finding W, and in
    α and the loadings. With several responses, ``params`` and its tests have a column
    for each.

    Standard errors take the scores as given. Where the response shaped the components,
    they and ``tvalues`` only describe, and ``pvalues`` is not derived from them.

    Examples
    --------
    >>> import numpy as np
    >>> import dimred
    >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> parts = res.components
    >>> np.allclose(parts.weights @ parts.params, res.std_params)
    True
    >>> parts.conf_int().shape, parts.summary_frame().shape
    ((3, 2), (3, 6))
    >>> list(parts.rotated(names={"Def1": "Words"}).scores)
    ['Words', 'RC2', 'RC3']
    >>> list(parts.rotated_loadings("varimax"))
    ['RC1', 'RC2', 'RC3']
    """

    def __init__(
        self, model: Any, inferences: Sequence[GivenScores], prefix: str
    ) -> None:
        numbers = range(1, inferences[0].shared.count + 1)
        super().__init__(model, inferences, pd.Index([f"{prefix}{j}" for j in numbers]))

    @cached_property
    def weights(self) -> pd.DataFrame:
        """W, which turns Z into the scores; for PCR, the eigenvectors V."""
        return self._by_predictor(self._reduction.weights)

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """The correlation of each predictor with each component."""
        lengths = self._reduction.batch.lengths[0, :, None]
        return self._by_predictor(ratio(self._reduction.projections, lengths, np.nan))

    @property
    def _score_weights(self) -> Floats:
        return self._reduction.directions * self._reduction.lengths

    def _values(self, inference: GivenScores) -> Floats:
        return inference.to_alpha @ inference.fit.effects

    def _estimate(self, inference: GivenScores) -> Estimates:
        return inference.components

    @property
    def _is_permuted(self) -> bool:
        return self.inferences[0].test_name == "permutation"

    def _shares(self, coordinates: Floats) -> Floats:
        return column_squares(coordinates)

    def rotated(
        self,
        method: str = "promax",
        *,
        names: Sequence[str] | Mapping[str, str] | None = None,
        normalize: bool = True,
    ) -> RotatedComponents:
        """Rotate the components so that each stands for one cluster of predictors.

        The fit is unchanged.

        Parameters
        ----------
        method : {"promax", "oblimin", "varimax", "quartimax"}
            The first two let the components correlate. The others do not, and so give
            a construct credit for the effects of those that it correlates with.
        names : list or dict, optional
            A name for each component in order. The keys of a dict are components, such
            as ``"RC1"``, or predictors. A predictor stands for the component that it
            loads most on, which is then signed to rise with it.
        normalize : bool
            Kaiser's normalization, which gives every predictor an equal say.
        """
        return RotatedComponents(self.model, self.inferences, method, names, normalize)

    def orthogonal(self) -> OrthogonalComponents:
        """Rotate PLSR's components into one that predicts, and others that do not.

        This is OPLS, or OPLS-DA with two classes. The fit is unchanged.
        """
        return OrthogonalComponents(self)

    def rotated_loadings(self, method: str = "varimax") -> pd.DataFrame:
        """Return the loadings of the `rotated` components, by default after varimax."""
        return self.rotated(method).loadings

    def summary(
        self,
        rotation: str | None = None,
        *,
        alpha: float = 0.05,
        max_rows: int | None = 30,
    ) -> Summary:
        """Show the components' tests and loadings, marking loadings of 0.32 or more.

        Parameters
        ----------
        rotation : {"promax", "oblimin", "varimax", "quartimax"}, optional
        alpha : float
            One less the level of the intervals.
        max_rows : int or None
            With more predictors than this, only those that load most are shown.
        """
        if rotation is not None:
            return self.rotated(rotation).summary(alpha, max_rows=max_rows)
        meaning = "A loading is the correlation of a predictor with a component."
        return self._summary(alpha, max_rows, [meaning])
