"""Simulated data in the shape of a small study of children's cognitive ability."""

import numpy as np
import pandas as pd

from dimred.arrays import Floats
from dimred.options import check_count

# Each variable's scale (mean, sd, lowest, highest, decimals), its loadings on the three
# factors, and its correlation with the outcome.
MEASURES = {
    "Act_Eng": ((32, 10, 0, 100, 1), (0.08, 0.05, -0.66), 0.43),
    "Pas_Eng": ((54, 12, 0, 100, 1), (-0.08, 0.56, -0.06), 0.12),
    "CALPEng": ((3.5, 0.8, 1, 6, 1), (0.06, 0.92, 0.04), 0.16),
    "SocLangEng": ((6.2, 1.3, 0, 10, 1), (0.03, 0.85, 0.07), 0.13),
    "AcaLangEng": ((30, 8, 0, 55, 0), (0.08, 0.93, -0.03), 0.19),
    "Oral1": ((66, 11, 0, 100, 0), (0.07, 0.06, 0.88), -0.14),
    "Oral2": ((48, 14, 0, 100, 0), (0.02, 0.03, 0.91), -0.35),
    "Def1": ((56, 14, 0, 100, 0), (0.81, 0.06, 0.10), 0.14),
    "Def2": ((38, 12, 0, 100, 0), (0.80, 0.02, 0.07), 0.16),
    "Def3": ((64, 11, 0, 100, 0), (0.84, -0.03, -0.06), 0.39),
    "Samp1": ((52, 15, 0, 100, 0), (0.80, 0.05, 0.06), 0.17),
    "Samp2": ((36, 12, 0, 100, 0), (0.82, 0.00, -0.07), 0.37),
    "Samp3": ((61, 13, 0, 100, 0), (0.85, -0.02, -0.04), 0.36),
    "kbit": ((92, 12, 40, 160, 0), (0, 0, 0), 1),
}


def load_kbit(nobs: int = 13, *, seed: int = 0) -> pd.DataFrame:
    """Simulate 13 correlated measures of children, and an intelligence score.

    The data are **simulated**. They take their variables and their pattern of
    correlations from the study of 13 children in [1]_, whose own data are not public.
    The scales are invented, and nothing here is evidence about children.

    Parameters
    ----------
    nobs : int
        The number of children, at least 4. With the study's 13, least squares
        cannot estimate every coefficient.
    seed : int
        Changes the rows, but hardly their correlations.

    Returns
    -------
    DataFrame
        A row per child, with these columns.

        ======================  ==================================================
        ``Act_Eng, Pas_Eng``    active and passive engagement, % of time observed
        ``CALPEng``             academic language proficiency in English, 1 to 6
        ``SocLangEng``          use of social English, 0 to 10
        ``AcaLangEng``          use of academic English, 0 to 55
        ``Oral1, Oral2``        reading easy and harder science words, % right
        ``Def1`` to ``Def3``    defining easy, harder and everyday words, % right
        ``Samp1`` to ``Samp3``  using the same words in sentences, % right
        ``kbit``                the outcome: Kaufman Brief Intelligence Test score
        ======================  ==================================================

    Notes
    -----
    A three-factor model fixes a correlation matrix. Its components are word knowledge
    (``Def`` and ``Samp``), classroom language and word reading, with about 34%, 24%
    and 18% of the variance. The study reports 15% for the third, but in 13 rows that
    is less than parallel analysis expects of noise at its 95th percentile (17.5%), so
    it is raised. As in the study, ``kbit`` correlates above 0.3 with ``Act_Eng``,
    ``Def3``, ``Samp2`` and ``Samp3``, below -0.3 with ``Oral2``, and weakly with the
    rest, and the three components explain about a quarter of its variance.

    Normal draws are made exactly uncorrelated, multiplied by a root of that matrix,
    put on each scale and rounded. So the *sample* has the structure, whatever the
    seed, and samples differ less than independent ones would: do not use them to
    study sampling error. Fewer than 15 rows have no room for all 14 dimensions, and
    leave out the smallest.

    References
    ----------
    .. [1] Finch, W. H., Hernández Finch, M. E. and Moss, L. E. (2014). Dimension
       reduction regression techniques for high dimensional data. *Multiple Linear
       Regression Viewpoints*, 40(2).

    Examples
    --------
    >>> load_kbit().shape
    (13, 14)
    >>> print(load_kbit(200).corr().loc["Act_Eng", "kbit"].round(1))
    0.4
    """
    check_count("nobs", nobs, 4)
    scales, loadings, with_outcome = map(np.array, zip(*MEASURES.values(), strict=True))
    correlation = loadings @ loadings.T
    correlation[-1] = correlation[:, -1] = with_outcome
    np.fill_diagonal(correlation, 1)

    scores = _sample_with(correlation, nobs, np.random.default_rng(seed))
    mean, sd, low, high, decimals = scales.T
    frame = pd.DataFrame((mean + sd * scores).clip(low, high), columns=list(MEASURES))
    return frame.round(pd.Series(decimals, frame.columns, int))


def _sample_with(correlation: Floats, nobs: int, rng: np.random.Generator) -> Floats:
    """Draw standard scores whose sample correlations are as near these as can be."""
    rank = min(nobs - 1, len(correlation))
    values, vectors = np.linalg.eigh(correlation)
    # LAPACK builds differ in the signs they pick, and the rows must not.
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), range(len(values))])
    root = (vectors * np.sqrt(values))[:, -rank:]
    draws = rng.standard_normal((nobs, rank))
    basis, triangle = np.linalg.qr(draws - draws.mean(axis=0))
    scores = (basis * np.sign(triangle.diagonal())) @ root.T
    return scores / scores.std(axis=0, ddof=1)
