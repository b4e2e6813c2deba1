"""What each term adds to a model, in the senses of types I, II and III."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from dimred.arrays import Floats
from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import directions_spanned
from dimred.numerics.equation import LinearFit
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import factorize


def added_directions(
    sample: Sample, columns: list[list[int]], factors: list[frozenset[str]], typ: int
) -> Iterator[Floats]:
    """Yield each term's orthonormal directions (df, r), in the whole fit's basis."""
    whole, terms = sample.predictor_factors, list(zip(columns, factors, strict=True))
    for own, name in terms:
        kept = np.isin(whole.kept, own)
        if typ == 1:
            yield 1.0 * (np.flatnonzero(kept)[:, None] == np.arange(len(kept)))
            continue
        given = [
            others
            for others, other in terms
            if other != name and (typ == 3 or not name < other)
        ]
        if len(given) == len(columns) - 1 and not len(whole.aliased):
            # These rows of the inverse span what the term adds to all the rest.
            yield np.linalg.qr(whole.inverse[kept].T)[0].T
        else:
            yield spanned(sample, own, list(chain(*given)))


def recoded_directions(
    fit: LinearFit, recoded: Floats, columns: list[list[int]]
) -> Iterator[Floats]:
    """Yield the directions of type III for other columns with the same span."""
    sample = fit.sample
    other = Sample.of(recoded, intercept=sample.intercept, weights=sample.weights)
    rows = other.residual_rows(slice(None))
    coordinates = fit.basis()[:, sample.n_fixed :].T @ rows
    factor = other.predictor_factors
    turn = coordinates[:, factor.kept] @ factor.inverse
    terms = [frozenset([str(at)]) for at in range(len(columns))]
    for added in added_directions(other, columns, terms, 3):
        yield added @ turn.T


def given_relatives(
    sample: Sample, covariance: Covariance, added: Floats, relatives: list[int]
) -> Floats:
    """Free a term's directions of their covariance with the terms that contain it.

    A Wald test along the result is that of the term and those relatives, less that of
    the relatives alone. Under the classical covariance nothing changes. One estimated
    from few units cannot spare the directions, so there nothing changes either.
    """
    if not relatives or covariance.joint_df is not None:
        return added
    others = np.delete(np.arange(sample.n_predictors), relatives).tolist()
    without = spanned(sample, others)
    beyond = np.linalg.svd(without)[2][len(without) :]
    both = np.vstack([added, beyond])
    joint = Covariance(both @ covariance.factor[sample.n_fixed :], covariance.df)
    if directions_spanned(joint) < len(both):
        return added
    own, theirs = np.split(joint.factor, [len(added)])
    return added - own @ np.linalg.pinv(theirs) @ beyond


def spanned(sample: Sample, columns: list[int], given: Sequence[int] = ()) -> Floats:
    """Return the orthonormal directions (s, r) that columns add, in the whole basis."""
    both, whole = [*given, *columns], sample.predictor_factors
    factor = factorize(sample.x_root[:, both], sample.raw_norm[both], sample.df)
    return factor.basis[:, factor.kept >= len(given)].T @ whole.basis
