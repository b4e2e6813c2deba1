# Writes survey.csv, imputed.csv and survey_and_mice.json, all from simulated data.
# Run from this folder: Rscript make_survey_and_mice.R
library(survey)
library(mice)
library(jsonlite)

set.seed(2)
n <- 48
x <- round(rnorm(n) + matrix(rnorm(n * 4), n, dimnames = list(NULL, paste0("x", 1:4))), 2)
d <- data.frame(y = round(x[, 1] - 0.4 * x[, 2] + rnorm(n), 2), x)
d$g <- factor(sample(c("a", "b", "c"), n, replace = TRUE))
s <- cbind(d, w = round(1 + 9 * plogis(2 * d$y), 2), school = rep(1:12, each = 4))
write.csv(s, "survey.csv", row.names = FALSE)

model <- y ~ x1 + x2 + x3 + x4 + g
surveyed <- function(ids) {
  fit <- svyglm(model, svydesign(ids = ids, weights = ~w, data = s))
  list(params = as.list(coef(fit)), bse = as.list(SE(fit)))
}

for (name in c("y", "x1", "x2", "g")) d[sample(n, 6), name] <- NA
imputed <- mice(d, m = 6, printFlag = FALSE)
write.csv(complete(imputed, "long"), "imputed.csv", row.names = FALSE)
fits <- function(formula) as.mira(lapply(complete(imputed, "all"), lm, formula = formula))
full <- fits(model)
pooled <- pool(full)
test <- function(formula) as.list(D1(full, fits(formula))$result[1, 1:4])

write_json(list(
  source = paste(
    R.version.string, "with survey", packageVersion("survey"), "and mice", packageVersion("mice")
  ),
  svyglm = list(rows = surveyed(~1), schools = surveyed(~school)),
  weighted_correlation = cov.wt(x, s$w, cor = TRUE)$cor,
  pool = cbind(summary(pooled, conf.int = TRUE), fmi = pooled$pooled$fmi),
  rsquared = pool.r.squared(full)[1, 1:3],
  rsquared_adj = pool.r.squared(full, adjusted = TRUE)[1, 1],
  D1 = list(model = test(y ~ 1), block = test(y ~ x1 + x2), one = test(y ~ x1 + x3 + x4 + g))
), "survey_and_mice.json", digits = NA, auto_unbox = TRUE, pretty = TRUE)
