"""R's formulas: read what stands for one of our options, and respell the rest."""

import ast
import re

from dimred.design.formula.syntax import STRING, python_tree

# The option that each of R's special terms stands for.
SPECIALS = {"strata": "strata", "cluster": "groups", "offset": "exposure"}
_GROUPS = "pass groups= with that column's name: errors and tests then allow for it"
_ALONE = "add it on its own with '+', outside any brackets, or pass {option}="
_SPELLINGS = {
    "factor ordered": "write C({first})",
    "relevel": "write C({first}, Treatment(level)), with the reference as the level",
    "ns s rcs pspline": "write cr({first}, df=4, constraints='center')",
    "ifelse": "write np.where({all})",
    "interaction": "cross factors with ':'",
    "cbind": "join several responses with '+'; for successes and failures, give each "
    "trial a row",
    "Error frailty": _GROUPS,
    "tt": "split each subject's time into rows, and pass entry= and groups=",
    "Surv": "write it alone on the left, as in Surv(time, status) ~ x",
    **{name: _ALONE.format(option=option) for name, option in SPECIALS.items()},
}


def respelling(call: ast.Call) -> str:
    """Say how to write a call of one of R's functions; nothing for any other call."""
    name, texts = ast.unparse(call.func), [*map(ast.unparse, call.args), ""]
    for names, advice in _SPELLINGS.items():
        if name in names.split():
            ours = advice.format(first=texts[0], all=", ".join(texts[:-1]))
            return f"{ast.unparse(call)} is R's spelling. Here, {ours}."
    return ""


def refuse_r_operators(text: str) -> None:
    """Refuse the operators that mean one thing in R's formulas, another in Python."""
    bare = re.sub(STRING, "''", text)
    before = [bare[: bar.start()] for bar in re.finditer(r"\|", bare)]
    if any(sum(map(b.count, "([{")) == sum(map(b.count, ")]}")) for b in before):
        group = text.rpartition("|")[2].strip()
        raise ValueError(
            f"dimred fits no random effects, as '| {group}' asks for. Leave that out "
            f"and pass groups={group!r}, so that errors and tests allow for it, or add "
            f"C({group}) for a fixed effect. For a logical or, write I(a | b)."
        )
    for pattern, advice in (
        (r"%in%", "For nesting write a / b, and for membership I(a.isin([...]))."),
        (r"\w\$\w", "Write the column's name alone."),
        (r"!(?!=)", "Write ~ for !, or compare with == 0."),
        (r"\bas\.(factor|character)\(", "Write C(...)."),
        (r"\bas\.(numeric|integer)\(", "Convert the column with pandas.to_numeric."),
    ):
        if re.search(pattern, bare):
            raise ValueError(f"{text} is R's spelling. {advice}")


def without_specials(tokens: list[str], found: dict[str, list[str]]) -> list[str]:
    """Take strata(), cluster() and offset() out of a sum, into ``found``."""
    kept: list[str] = []
    for token, after in zip(tokens, [*tokens[1:], "+"], strict=False):
        option = SPECIALS.get(token.partition("(")[0].strip())
        summand = kept[-1:] in ([], ["+"]) and after in ("+", "-")
        call = python_tree(token) if option and summand else None
        if option and isinstance(call, ast.Call) and call.args and not call.keywords:
            found.setdefault(option, []).extend(map(ast.unparse, call.args))
            del kept[-1:]
        elif kept or token != "+":
            kept.append(token)
    return kept or ["1"] * bool(tokens)


def without_surv(tokens: list[str], found: dict[str, list[str]]) -> list[str]:
    """Leave the time of ``Surv([entry,] time, status)``; the rest go into ``found``."""
    call = python_tree(tokens[0]) if len(tokens) == 1 else None
    if not isinstance(call, ast.Call) or ast.unparse(call.func) != "Surv":
        return tokens
    named = {option.arg: option.value for option in call.keywords}
    parts = call.args + [named.pop(n) for n in ("time", "time2", "event") if n in named]
    kind = getattr(named.pop("type", None), "value", "right")
    if named or kind not in ("right", "counting") or len(parts) not in (2, 3):
        raise ValueError(
            "Write Surv(time, status), or Surv(entry, time, status) for late entry. "
            "Only times censored on the right can be fitted."
        )
    *entry, time, status = map(ast.unparse, parts)
    found["status"] = [status]
    if entry:
        found["entry"] = entry
    return [f"I({time})" if isinstance(parts[-2], ast.BinOp) else time]


def exposure_text(offsets: list[str]) -> str:
    """Return the exposure whose logarithm is the sum of these offsets."""
    match list(map(python_tree, offsets)):
        case [ast.Call(func, [exposure])] if ast.unparse(func) in ("log", "np.log"):
            return ast.unparse(exposure)
    return f"exp({' + '.join(offsets)})"
