"""Choose the inference that a fit calls for. Nothing else chooses a test."""

from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.components.given_scores import GivenScores
from dimred.inference.components.refitted import Permuted, Refitted
from dimred.inference.components.ridge_inference import (
    RefittedRidge,
    RidgeFit,
    TextbookRidge,
)


def component_inference(shared: ComponentFit, response: int) -> GivenScores:
    """Return one response's inference."""
    is_ridge = isinstance(shared, RidgeFit)
    if shared.resampling.cov_type == "nonrobust":
        return (TextbookRidge if is_ridge else GivenScores)(shared, response)
    if is_ridge:
        return RefittedRidge(shared, response)
    return (Permuted if shared.choice.used_response else Refitted)(shared, response)
