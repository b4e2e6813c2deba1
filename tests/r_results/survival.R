# Writes survival.json from families.csv (simulated). Run in this folder.
library(survival)
d <- read.csv("families.csv")
row <- seq_len(nrow(d)) - 1
d$start <- pmin(row %% 4, d$time - 0.5)
d$centre <- row %% 5 %/% 2
d$w <- d$w / mean(d$w)
models <- list(
  plain = Surv(time, event) ~ site + x1 + x2,
  strata = Surv(time, event) ~ site + x1 + x2 + strata(centre),
  entry = Surv(start, time, event) ~ site + x1 + x2,
  both = Surv(start, time, event) ~ site + x1 + x2 + strata(centre)
)
survival_of <- function(fit) t(sapply(1:4, function(i)
  summary(survfit(fit, d[i, ]), times = c(0.5, 1, 2.5, 4), extend = TRUE)$surv))
found <- lapply(models, function(model) {
  fit <- eval(bquote(coxph(.(model), d, eps = 1e-11)))
  weighted <- eval(bquote(coxph(.(model), d, weights = w, id = row, robust = TRUE, eps = 1e-11)))
  list(
    params = coef(fit), bse = sqrt(diag(vcov(fit))), llf = fit$loglik[2],
    concordance = fit$concordance[["concordance"]], survival = survival_of(fit),
    weighted = coef(weighted), weighted_bse = sqrt(diag(vcov(weighted))),
    weighted_survival = survival_of(weighted),
    zph = sapply(c("km", "rank", "identity", "log"),
                 function(g) cox.zph(fit, g)$table[, "chisq"], simplify = FALSE),
    scaled = unname(cox.zph(fit, terms = FALSE)$y[, "x1"])
  )
})
km <- survfit(Surv(start, time, event) ~ 1, d)
at <- km$n.event > 0 & km$surv > 0
found$km <- list(survival = km$surv[at], lower = km$lower[at], upper = km$upper[at],
                 time = km$time[at], at_risk = km$n.risk[at])
jsonlite::write_json(found, "survival.json", digits = 12, auto_unbox = TRUE)
