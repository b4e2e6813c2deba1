# Writes conventions.json, on which docs/equivalents.md rests. Run from this folder.
library(pls)
library(car)
library(jsonlite)

d <- read.csv("simulated.csv")
simpls <- plsr(d$y ~ as.matrix(d[3:10]), 3, scale = TRUE, method = "simpls")
cell_means <- summary(lm(y ~ g + x1 - 1, d))
robust <- function(formula, type) {
  table <- Anova(lm(formula, d), type = 2, white.adjust = type)
  as.list(setNames(table$F, rownames(table))[-nrow(table)])
}
formulas <- c("y ~ x1 * g + x5 + x2", "y ~ x1 * x5 * g")

write_json(list(
  source = paste(R.version.string, "with pls", packageVersion("pls"), "and car", packageVersion("car")),
  simpls = list(
    scores = unclass(scores(simpls)), weights = simpls$projection, loadings = unclass(loadings(simpls))
  ),
  cell_means = list(rsquared = cell_means$r.squared, df_model = cell_means$fstatistic[[2]]),
  robust_type_2 = sapply(formulas, function(f) {
    list(HC0 = robust(as.formula(f), "hc0"), HC3 = robust(as.formula(f), "hc3"))
  }, simplify = FALSE)
), "conventions.json", digits = NA, auto_unbox = TRUE)
