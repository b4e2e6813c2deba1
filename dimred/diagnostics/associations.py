"""Which predictors are related to the response, each on its own."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from dimred.diagnostics.term_question import TermQuestion, read_questions
from dimred.inference.pooled import Rubin, pooled_pvalues
from dimred.inference.terms import marginal_effects
from dimred.inference.terms.marginal import NOTHING, marginal_tests
from dimred.options import check_count, check_level
from dimred.report import Displayed, Facts, Paragraph, Summary, Table, apa
from dimred.report.plots.canvas import Figure, Panel
from dimred.report.plots.marginal_correlations import correlations, volcano

PVALUES = ["pvalue", "fdr", "fwer"]
EFFECTS = ["effect", "ci_lower", "ci_upper"]
MOST_IN_A_PAPER, MOST_STATED = 30, 3


def associations(
    formula: Any,
    data: Any = None,
    *,
    covariates: Any = None,
    groups: Any = None,
    weights: Any = None,
    family: Any = "gaussian",
    event: Any = None,
    status: Any = None,
    strata: Any = None,
    entry: Any = None,
    exposure: Any = None,
    subset: Any = None,
    missing: str = "drop",
    seed: int = 0,
) -> "Associations":
    """Test whether each predictor is related to the response, given the covariates.

    The other predictors are ignored, so one that merely correlates with a cause is
    related too; `credible_sets` asks which add something. A factor is tested whole. The
    tests allow for unequal variances.

    Parameters
    ----------
    formula, data, covariates, groups, weights, subset, missing
        As in `effect_tree`.
    family : {"gaussian", "binomial", "poisson", "cox", "multinomial"}
        Each predictor gets the score test of that model.
    event, status, strata, entry, exposure
        As in ``from_formula``.
    seed : int
        For the random draws behind ``fwer``.

    Examples
    --------
    >>> import dimred
    >>> found = dimred.associations("kbit ~ .", dimred.datasets.load_kbit(nobs=100))
    >>> list(found.table)
    ['correlation', 't', 'pvalue', 'fdr', 'fwer', 'effect', 'ci_lower', 'ci_upper']
    >>> bool(found.table["fwer"].min() < 0.05)
    True
    """
    first, *others = map(Associations, read_questions("associations", locals()))
    if others:
        first._tests = _pooled([report._tests for report in (first, *others)])
    return first


def _pooled(each: list[pd.DataFrame]) -> pd.DataFrame:
    """Pool the imputations' tests as normal scores, and effects by Rubin's rules."""
    from statsmodels.stats.multitest import multipletests

    each = [tests.reindex(each[0].index) for tests in each]
    pooled, widths = sum(each[1:], each[0]) / len(each), each[0]["width"].to_numpy()
    columns = ["correlation", "pvalue", "effect", "error"]
    signs, pvalues, effects, errors = np.stack([t[columns].T for t in each], axis=1)
    pvalues = np.nan_to_num(pvalues, nan=1.0).clip(1e-300)
    scores = np.copysign(special.ndtri(pvalues / 2), signs)
    signed = Rubin.of(scores, np.ones_like(scores), np.inf)
    single = 2 * special.stdtr(signed.df, -np.abs(signed.values) / signed.errors)
    pooled["pvalue"] = np.where(widths == 1, single, pooled_pvalues(pvalues, widths))
    pooled["fwer"] = multipletests(pooled["pvalue"], method="holm")[1]
    rubin = Rubin.of(effects, errors, np.nanmean(pooled["df"]))
    return pooled.assign(error=rubin.errors, df=rubin.df)


class Associations(Displayed):
    """The result of :func:`associations`.

    Attributes
    ----------
    nobs, df_resid : int
    """

    def __init__(self, question: TermQuestion) -> None:
        model, resampling, starts = question.model, question.resampling, question.starts
        sample, self._family = resampling.sample, model.family
        self.nobs = sample.nobs
        self.df_resid = min(sample.df, resampling.n_units) - 1
        if self.df_resid < 1:
            raise ValueError(
                f"{self.nobs} rows are too few: beside the intercept and covariates, "
                f"a test needs at least {sample.n_fixed + 2}."
            )
        tests = marginal_tests(resampling, starts, model.outcome)
        given, design = tests.bases.given, model.design
        widths = np.diff(starts)[given]
        effects, errors = marginal_effects.marginal_effects(tests, starts)
        columns = {"effect": effects, "error": errors, "df": tests.df, "width": widths}
        columns |= {"pvalue": tests.pvalues, "fwer": tests.familywise}
        columns["correlation"] = tests.correlations
        events = self._family.events(design)
        if events is not None and np.array_equal(events, design.y[:, 0]):
            means = marginal_effects.differences(sample, events)[:, starts[given]]
            means[:, widths > 1] = np.nan
            if len(means) > 2:
                shares = np.bincount(events.astype(int), sample.weights) / self.nobs
                means += sample.mean[starts[given]] - shares @ means
                names = [f"mean {label}" for label in design.classes or ()]
                columns |= zip(names, means, strict=True)
            columns["difference"] = np.ptp(means, 0) if len(means) > 2 else means[1]
        self._names = question.names
        self._tests = pd.DataFrame(columns, self._names[given])

        name, unit, risk = str(model.endog_names), self._family.unit, self._family.risk
        self._outcome, self._effect_name = name, f"the {unit}" if unit else name
        if (status := self._family.event_column(design, name)) != name:
            # The signs are those of the hazard, which falls as the times rise.
            self._outcome = f"the {risk} that {status} is {design.event}"
        self._facts, self._notes = question.facts(), question.notes(given)
        if risk:
            event = f" of {design.event!r}" if isinstance(design.event, str) else ""
            self._notes.insert(0, f"A positive sign means a higher {risk}{event}.")
        fixed = design.covariate_terms.term_names
        self._adjusted = f", adjusting for {apa.listing(fixed)}" if fixed else ""
        if len(copies := self._names[given][np.abs(tests.correlations) > 1 - NOTHING]):
            self._notes.append(f"The response is a copy of {apa.listing(copies)}.")
        if not tests.bases.are_columns:
            self._notes.append("A term of several columns has no sign or effect.")

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each term's test and effect, in written order.

        ``correlation`` is partial, given the covariates; a factor's is its multiple
        correlation, which has no sign. ``t`` is the t statistic on ``df_resid`` degrees
        of freedom that has the term's ``pvalue``. ``fdr`` is adjusted for the false
        discovery rate (Benjamini and Hochberg), and ``fwer`` for the chance of any
        false finding (Westfall and Young). ``effect`` is the slope, or the log odds,
        rate or hazard ratio, for one standard deviation of the term; ``ci_lower`` and
        ``ci_upper`` are its 95% limits. With two classes, ``difference`` is the term's
        mean in the event's class less that in the other, given the covariates. With
        more there is no ``effect``, but each class's mean, and their range as
        ``difference``.
        """
        from scipy.stats import false_discovery_control

        tests, pvalues = self._tests, self._tests["pvalue"]
        sizes = special.stdtrit(self.df_resid, pvalues / 2)
        t = np.copysign(sizes, tests["correlation"])
        # What guards against any false finding guards against a share of them too.
        fdr = np.minimum(false_discovery_control(pvalues), tests["fwer"])
        table = tests.assign(t=t, fdr=fdr).reindex(self._names).join(self.conf_int())
        means = tests.filter(regex="^(difference|mean )")
        return table[["correlation", "t", *PVALUES, *EFFECTS, *means]]

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the effects' limits, which exclude zero just where p < ``alpha``."""
        check_level("alpha", alpha)
        tests = self._tests[["effect", "error", "df", "pvalue"]]
        effects, errors, df, pvalues = tests.to_numpy().T
        found = marginal_effects.limits(effects, errors, df, pvalues, alpha)
        return pd.DataFrame(found, tests.index, EFFECTS[1:]).reindex(self._names)

    def summary(self, alpha: float = 0.05, *, top: int = 20) -> Summary:
        """Count the findings at the level ``alpha``, and list the ``top`` strongest."""
        check_level("alpha", alpha)
        check_count("top", top, 1)
        ranked = self._ranked.drop(columns="t").dropna(axis=1, how="all")
        meaning = (
            f"effect is the change in {self._effect_name} for one standard deviation "
            "of the term, with its 95% interval. "
        )
        facts = dict(self._facts)
        for name in PVALUES:
            facts[f"Terms with {name} < {alpha:g}"] = int((ranked[name] < alpha).sum())
        notes = [
            f"{meaning * ('effect' in ranked)}Each term is tested without the "
            "others, so one that only goes with a cause is related too.",
            f"Of the terms with fdr < {alpha:g}, at most {100 * alpha:g}% are false "
            f"findings on average. The chance that any with fwer < {alpha:g} is false "
            f"is at most {100 * alpha:g}%.",
            *self._notes,
        ]
        title = f"The {top} strongest of {len(ranked):,}" if len(ranked) > top else ""
        table = Table(ranked.head(top), title, PVALUES, shares=["correlation"])
        head, findings = Facts(facts, len(self._facts)), self._findings(alpha)
        return Summary("Associations with the Response", [head, table], notes, findings)

    def paragraph(self) -> Paragraph:
        """Describe the tests and their findings, in APA style."""
        found = self._ranked[self._ranked["fdr"] < apa.LEVEL]
        terms = apa.count(len(self._ranked), "predictor")
        groups = self._facts.get("No. Groups")
        allowed = f"the likeness of rows within {groups} groups" if groups else "skew"
        stated = [self._stated(row) for _, row in found[:MOST_STATED].iterrows()]
        return Paragraph.of(
            f"We related each of {terms} on its own to {self._outcome} "
            f"(N = {self.nobs:,}) by {self._family.method}{self._adjusted}.",
            f"The score tests allowed for {allowed}, and we controlled the false "
            "discovery rate at 5% (Benjamini & Hochberg, 1995).",
            f"Of these predictors, {len(found) or 'none'} "
            f"{'was' if len(found) < 2 else 'were'} significant.",
            f"The evidence was strongest for {apa.listing(stated)}." if stated else "",
        )

    def plot(self, alpha: float = 0.05, *, ax: Panel = None) -> Figure:
        """Plot the correlations, marking those significant after each adjustment.

        Up to 40 terms are ranked by name. More are drawn in their written order, with
        the strongest named.
        """
        check_level("alpha", alpha)
        return correlations(self.table, alpha=alpha, ax=ax)

    def plot_volcano(self, alpha: float = 0.05, *, ax: Panel = None) -> Figure:
        """Plot each term's evidence against its effect, and name the strongest.

        With two classes the effect shown is the ``difference`` in means, which is the
        log fold change if the predictors are logarithms.
        """
        check_level("alpha", alpha)
        return volcano(self.table, self._effect_name, alpha=alpha, ax=ax)

    @cached_property
    def _ranked(self) -> pd.DataFrame:
        table = self.table.dropna(subset="pvalue")
        return table.iloc[np.lexsort((-table["correlation"].abs(), table["pvalue"]))]

    def _findings(self, alpha: float) -> list[str]:
        found = self._ranked.index[self._ranked["fdr"] < alpha]
        terms = apa.count(len(self._ranked), "term")
        related = f"related to {self._outcome} (fdr < {alpha:g})"
        missed = "relations may have been missed."
        if not len(found):
            return [f"No term is shown to be {related}. Weak {missed}"]
        if len(found) == 1:
            return [f"1 of {terms} is {related}: {found[0]}.", f"Weaker {missed}"]
        several = f"{len(found):,} of {terms} are {related}: {apa.listing(found, 5)}."
        return [several, "credible_sets tells which add something to the others."]

    def _stated(self, row: pd.Series) -> str:
        figures = f"R = {apa.share(row['correlation'])}, {apa.p(row['pvalue'])}"
        if not np.isnan(row["effect"]):
            values = np.exp(row[EFFECTS]) if self._family.ratio else row[EFFECTS]
            stated = dict(values, coef=values["effect"], pvalue=row["pvalue"])
            figures = apa.effect(f"{self._family.ratio or 'B'} per SD", stated)
        return f"{row.name} ({figures})"

    def _paper_tables(self) -> list[Table]:
        shown = self._ranked.head(MOST_IN_A_PAPER)
        frame = shown.filter(["correlation", "difference", *EFFECTS, "pvalue", "fdr"])
        if self._family.ratio:
            frame = frame.assign(**np.exp(frame[EFFECTS]))
        name = (self._family.ratio or "B").capitalize()
        frame = frame.rename(columns={"correlation": "r", "effect": name, "fdr": "q"})
        frame = frame.dropna(axis=1, how="all")
        among = f"among {len(self._ranked):,} predictors"
        note = f"q is p adjusted for the false discovery rate {among}."
        if name in frame:
            note = f"{name} is for one standard deviation of the predictor. {note}"
        title = f"Associations With {self._outcome}"
        return [Table(frame, title, ["pvalue", "q"], shares=["r"], note=note)]
