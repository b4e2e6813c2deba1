"""What to call in place of the names that statsmodels' results have and ours lack."""

INSTEAD = {
    "summary2": "Call summary(), or summary_frame() for the coefficients as a frame.",
    "get_influence": "Call distances() or plot_outliers() on PCR, PLSR or SPCR "
    "results, and get_influence() on those of OLS.fit.",
    "get_robustcov_results": "Fit again with cov_type= or groups=.",
}


def absent(results: object, name: str) -> AttributeError:
    """Build the error for a name that the results lack."""
    advice = INSTEAD.get(name, "")
    if not advice and hasattr(type(results), "to_statsmodels"):
        advice = f"If statsmodels' results have it, use to_statsmodels().{name}."
    message = f"{type(results).__name__} has no attribute {name!r}. {advice}"
    return AttributeError(message.strip(), name=name, obj=results)
