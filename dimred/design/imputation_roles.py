"""Tell the imputation what a design's transforms, products and outcome ask of it."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints, ratio
from dimred.design.design import Design, encoded
from dimred.design.formula.factors import Factor
from dimred.design.formula.syntax import factors_of
from dimred.design.formula.terms import Layout
from dimred.design.input.imputation import CodedFrame, Roles
from dimred.design.input.table import InputTable
from dimred.numerics.gaps.chain import Analysis
from dimred.numerics.gaps.donors import Variable
from dimred.numerics.outcomes.risk_sets import Lifetimes

OUTCOME = ["the model's status", "the model's offset", "the model's hazard"]


def outcome_columns(design: Design) -> pd.DataFrame:
    """A survival time counts as its cumulative hazard (White and Royston 2009)."""
    found: dict[str, Any] = {"status": design.status, "offset": design.offset}
    if design.status is not None:
        found["hazard"] = _cumulative_hazard(design)(np.zeros(design.nobs))
    if design.strata is not None:
        found["strata"] = pd.Categorical(design.strata)
    if design.weights is not None:
        found["weights"] = design.weights / design.weights.mean()
    used = {name: values for name, values in found.items() if values is not None}
    return pd.DataFrame(used).add_prefix("the model's ")


def _cumulative_hazard(design: Design) -> Callable[[Floats], Floats]:
    """Return Breslow's hazard over each row's time at risk, as a function of eta."""
    assert design.status is not None
    lives = Lifetimes(design.y[:, 0], design.status, design.entry, design.strata)
    return lambda eta: lives.faced(ratio(1.0, lives.at_risk(np.exp(eta))))


def roles_of(design: Design, coded: CodedFrame) -> Roles:
    place, joined = coded.place, design.without_covariates()
    uses: dict[str, dict[str, Factor | None]] = defaultdict(dict)
    bent, categories, transformed = set(), [], {}
    for layout in joined.terms, design.response_terms:
        for key in layout.keys:
            own = {f: layout.factors.get(f) for f in factors_of(key)}
            for text, factor in own.items():
                read = factor.columns if factor else (text,)
                for name in filter(place.__contains__, read):
                    uses[name][text] = factor
                    if len(own) > 1 or len(read) > 1:
                        bent.add(name)
    unbounded = set(place.values())
    for name, own in uses.items():
        at, factor = place[name], next(iter(own.values()))
        if len(own) > 1:
            bent.add(name)
        if not all(_is_defined_beyond(one, coded, at) for one in own.values()):
            unbounded.remove(at)
        if not (factor and factor.source and factor.columns == (name,)):
            continue
        seen = np.flatnonzero(~coded.gaps[at])
        order = seen[np.unique(coded.values[at, seen], return_index=True)[1]]
        if factor.levels is not None and len(factor.levels) >= len(order):
            categories += [at] * (len(order) > 2)
        elif (curve := _monotone(factor, coded.table, order)) is not None:
            transformed[at] = curve
        else:
            bent.add(name)
    responses = [place[n] for n in design.response_terms.inputs + OUTCOME if n in place]
    analysis = _analysis(joined, coded, bent - set(design.response_terms.inputs))
    return Roles(responses, categories, transformed, analysis, unbounded)


def _is_defined_beyond(factor: Factor | None, coded: CodedFrame, at: int) -> bool:
    """Try a factor, such as a spline, on values far past those seen of a column."""
    if factor is None or not factor.source or not coded.gaps[at].any():
        return True
    if at in coded.labels:
        return False
    seen = Variable(coded.values[at, ~coded.gaps[at]])
    far = seen.levels[[0, -1]] + np.array([-100, 100]) * seen.unit
    far = far.clip(*np.array(seen.natural_limits) + np.array([1e-9, -1e-9]))
    rows = coded.table.frames[0].rename(columns=str).filter(factor.columns)
    rows = rows.bfill().iloc[[0, 0]].copy()
    rows[coded.names[at]] = far
    try:
        return bool(np.isfinite(factor.read(InputTable([rows]))).all())
    except ValueError:
        return False


def _monotone(factor: Factor, table: InputTable, order: Ints) -> Floats | None:
    """Return a factor's values, if they only rise or only fall along these rows."""
    if factor.levels is not None or factor.width > 1:
        return None
    try:
        values = factor.read(table)[:, 0].astype(float)
    except ValueError:
        return None
    steps = np.diff(values[order])
    return values if (steps > 0).all() or (steps < 0).all() else None


def _analysis(design: Design, coded: CodedFrame, bent: set[str]) -> Analysis | None:
    """Describe the model to the sampler, unless it cannot score a row on its own."""
    place, terms = coded.place, design.terms
    tried = range(len(terms) if bent else 0)
    layout = terms.subset([at for at in tried if bent & {*terms.subset([at]).inputs}])
    is_single = design.response != "classes" and design.y.shape[1] == 1
    if not (is_single and set(layout.inputs) <= set(place)):
        return None

    def read(own: Layout, values: Floats) -> Floats:
        if not own:
            return values[:0]
        new = {n: coded.decoded(place[n], values[place[n]]) for n in own.inputs}
        return encoded(own, InputTable([pd.DataFrame(new)])).T

    known = design.y[:, 0] if design.status is None else design.status
    inputs = [place[n] for n in design.response_terms.inputs if n in place]
    is_imputed = coded.gaps[inputs].any()

    def response(values: Floats) -> Floats:
        y = read(design.response_terms, values)[0] if is_imputed else known
        return (y - known.mean()) / known.std() if design.response == "numbers" else y

    hazard = None if design.status is None else _cumulative_hazard(design)

    def offset(eta: Floats) -> Floats:
        if hazard:
            return np.log(hazard(eta).clip(1e-12))
        given = np.zeros(len(eta)) if design.offset is None else design.offset
        return given + np.log(known.sum() / np.exp(given).sum())

    try:
        read(layout, np.nanmax(coded.values, axis=1, keepdims=True))
    except ValueError:
        return None
    bends = np.array(sorted(place[name] for name in bent), dtype=int)
    return Analysis(design.response, bends, partial(read, layout), response, offset)
