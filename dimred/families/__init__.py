"""The kinds of outcome, one in each file. Nothing outside asks which one a fit has."""

from typing import Any

from dimred.families.binomial import Binomial
from dimred.families.cox import Cox
from dimred.families.family import Family
from dimred.families.gaussian import Gaussian
from dimred.families.multinomial import Multinomial
from dimred.families.poisson import Poisson
from dimred.options import check_choice

FAMILIES = {
    family.name: family
    for family in (Gaussian(), Binomial(), Poisson(), Cox(), Multinomial())
}


def as_family(family: Any) -> Family:
    """Accept a family's name, one of statsmodels' family objects, or a `Family`."""
    if isinstance(family, Family):
        return family
    if hasattr(family, "links"):
        return _from_statsmodels(family() if isinstance(family, type) else family)
    check_choice("family", family, list(FAMILIES))
    return FAMILIES[family]


def _from_statsmodels(given: Any) -> Family:
    name, link = type(given).__name__.lower(), type(given.link).__name__.lower()
    check_choice("family", name, list(FAMILIES))
    if link != (own := FAMILIES[name].link):
        raise ValueError(
            f"family={name!r} is fitted with the {own} link only, not with {link}."
        )
    return FAMILIES[name]
