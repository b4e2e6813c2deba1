"""The components of one fit, rotated or not: weights, loadings, scores and tests."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, ratio
from dimred.design.names import abridged
from dimred.inference.components.rotated_effects import ModerationFit, RotatedEffects
from dimred.numerics.adequacy import cronbach_alpha
from dimred.numerics.equation import evaluate
from dimred.numerics.rotation import OBLIQUE, ROTATIONS, RotatedScores
from dimred.options import check_choice, check_level, forwarded, own_methods
from dimred.report import Summary
from dimred.report.apa import MEANINGFUL_LOADING
from dimred.results.scores.loadings import Names, names_and_signs
from dimred.results.scores.moderation import Moderation, Moderator
from dimred.results.scores.opls import OrthogonalComponents
from dimred.results.scores.score_effects import CITED, Inferences, ScoreEffects


class FittedScores(ScoreEffects):
    """Components that are weighted sums of one sample's predictors."""

    _score_weights: Any  # what turns the centred predictors into the scores, (p, k)
    _matrix: Floats  # what turns the unrotated loadings into these, (k, k)
    _correlation: Floats
    _effects: Any = None  # a rotation's refits

    @cached_property
    def weights(self) -> pd.DataFrame:
        """W, which turns the centred and scaled predictors into the scores.

        For PCR without rotation, these are the eigenvectors V.
        """
        scale = self._reduction.batch.scale[0, :, None]
        return self._by_predictor(ratio(self._score_weights, scale))

    @property
    def loadings(self) -> pd.DataFrame:
        """The pattern: each predictor's standardized regression on the components.

        Unless the rotation is oblique, these are its correlations with them.
        """
        lengths = self._reduction.batch.lengths[0, :, None]
        unrotated = ratio(self._reduction.projections, lengths, np.nan)
        return self._by_predictor(unrotated @ self._matrix)

    @property
    def structure(self) -> pd.DataFrame:
        """The correlation of each predictor with each component."""
        return self.loadings @ self.correlation

    @property
    def correlation(self) -> pd.DataFrame:
        """The components' correlations with one another, given any covariates."""
        return pd.DataFrame(self._correlation, self.names, self.names, copy=True)

    def _shares(self, coordinates: Floats) -> Floats:
        """Divide squares among the components, given unrotated coordinates (j, k)."""
        # Pattern times structure shares out what correlated components have in common.
        pattern = coordinates @ self._matrix
        return np.sum(pattern * (pattern @ self._correlation), axis=0)

    @property
    def _response_loadings(self) -> pd.DataFrame:
        """Each response's correlation with each component before any rotation."""
        reduction, model = self._reduction, self.model
        values = np.sign(reduction.effects) * np.sqrt(reduction.y_share)
        labels = list(model.family.seen_as) or model.design.fitted_names
        at = [one.fit.response for one in self.inferences]
        return pd.DataFrame(values.T, labels, self.names).iloc[at]

    @property
    def communalities(self) -> pd.Series:
        """The share of each predictor's variance that the components explain."""
        shares = (self.loadings * self.structure).sum(axis=1, skipna=False)
        return shares.rename("communality")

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
        x = self._shares(reduction.projections) / reduction.batch.size[0] ** 2
        y = self._shares(self._response_loadings.to_numpy()) / len(self.inferences)
        return self._variance(np.column_stack([x, y]))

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
        coded = Moderator(self.model.design, moderator, categorical, at)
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

    title, _step = "Rotated components", "one standard deviation"
    _values = forwarded("_effects.values", "Gives one response's coefficients.")
    _estimate = forwarded("_effects.estimates", "Gives them with their tests.")

    def __init__(
        self, parts: "Components", method: str, names: Names, normalize: bool
    ) -> None:
        check_choice("method", method, ROTATIONS)
        numbered = pd.Index([f"RC{j + 1}" for j in range(len(parts.names))])
        super().__init__(parts.model, parts.inferences, numbered)
        self.method = self._rotation = method
        self.normalize = bool(normalize)
        self._has_t_tests = True
        scores = RotatedScores.of(self._reduction, method, self.normalize)
        self._matrix = scores.matrix
        self.names, signs = names_and_signs(self.loadings, names)
        scores = replace(scores, signs=signs)
        self._matrix, self._score_weights = scores.matrix, scores.weights
        axes = scores.axes if method in OBLIQUE else np.eye(len(signs))
        self._correlation = axes.T @ axes
        self._effects = RotatedEffects(self.inferences[0].shared, scores)
        how = " with Kaiser's normalization" * self.normalize
        self._later_steps = [f"We rotated them by {CITED.get(method, method)}{how}."]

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

    def cov_params(self) -> pd.DataFrame:
        """Return the covariance matrix, by response if there are several."""
        factors = [self._effects.covariance(one).factor for one in self.inferences]
        each = [pd.DataFrame(f @ f.T, self.names, self.names) for f in factors]
        return each[0] if len(each) == 1 else pd.concat(each, keys=self._responses)

    def summary(self, alpha: float = 0.05, *, max_rows: int | None = 100) -> Summary:
        """Like `Components.summary`, with the correlations of oblique components."""
        note = (
            f"A coefficient is the change in {abridged(self._outcomes)} "
            f"({self._unit}) for {self._step} of a component, fitted to "
            f"{self._reduction.sample.nobs:,} rows. {self._effects.note()}"
        )
        return self._summary(alpha, max_rows, [note, self._direction_note()])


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

    _is_permuted = property(lambda self: self.inferences[0].test_name == "permutation")

    def __init__(self, model: Any, inferences: Inferences, prefix: str) -> None:
        numbers = range(1, inferences[0].shared.count + 1)
        super().__init__(model, inferences, pd.Index([f"{prefix}{j}" for j in numbers]))
        self._matrix = self._correlation = np.eye(len(numbers))

    @property
    def _score_weights(self) -> Floats:
        return self._reduction.directions * self._reduction.lengths

    def rotated(
        self, method: str = "promax", *, names: Names = None, normalize: bool = True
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
        return RotatedComponents(self, method, names, normalize)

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
        return self._summary(alpha, max_rows, [])
