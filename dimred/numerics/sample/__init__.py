"""A data set, centred, freed of its covariates and compressed."""

from dimred.numerics.sample.sample import Sample

__all__ = ["Sample"]
