"""The kinds of outcome, one in each file. Nothing outside asks which one a fit has."""

from typing import Any

from dimred.families.binomial import Binomial
from dimred.families.cox import Cox
from dimred.families.family import Family
from dimred.families.gaussian import Gaussian
from dimred.families.multinomial import Multinomial
from dimred.families.poisson import Poisson
from dimred.options import check_choice

KINDS = Gaussian(), Binomial(), Poisson(), Cox(), Multinomial()
FAMILIES = {family.name: family for family in KINDS}


def as_family(family: Any) -> Family:
    """Accept a family's name, one of statsmodels' family objects, or a `Family`."""
    if isinstance(family, Family):
        return family
    link = None
    if hasattr(family, "links"):
        given = family() if isinstance(family, type) else family
        family, link = (type(part).__name__.lower() for part in (given, given.link))
    check_choice("family", family, list(FAMILIES))
    own = FAMILIES[family].link
    if link not in (None, own):
        raise ValueError(f"family={family!r} has the {own} link only, not {link}.")
    return FAMILIES[family]
