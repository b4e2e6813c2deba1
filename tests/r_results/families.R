# Writes families.csv and families.json. Run from this folder: Rscript families.R
library(brglm2)
library(survival)
library(jsonlite)

set.seed(2)
n <- 60
f <- matrix(rnorm(n * 2), n)
x <- round(f[, rep(1:2, each = 4)] + matrix(rnorm(n * 8, sd = 0.6), n) + 10, 3)
colnames(x) <- paste0("x", 1:8)
age <- round(50 + 8 * (0.5 * f[, 1] + rnorm(n)))
risk <- f %*% c(1, -0.5) + (age - 50) / 20
d <- data.frame(
  x, age,
  site = sample(c("a", "b", "c"), n, replace = TRUE),
  died = rbinom(n, 1, plogis(risk)),
  split = as.integer(rowSums(x) > 80),
  time = ceiling(6 * rexp(n, exp(risk))),
  event = rbinom(n, 1, 0.7),
  w = round(runif(n, 0.5, 3), 2)
)
write.csv(d, "families.csv", row.names = FALSE)

# The components are those of what the covariates leave of the scaled predictors.
fits <- function(covariates, weights) {
  spread <- sqrt(diag(cov.wt(x, weights)$cov))
  left <- resid(lm(reformulate(covariates, "sweep(x, 2, spread, '/')"), d, weights = weights))
  axes <- svd(left * sqrt(weights))$v[, 1:2]
  scores <- x %*% (axes / spread)
  report <- function(fit) {
    own <- startsWith(names(coef(fit)), "scores")
    list(
      params = c(coef(fit)[!own], (axes / spread) %*% coef(fit)[own]),
      bse = sqrt(diag(vcov(fit)))[!own],
      z = abs(coef(fit) / sqrt(diag(vcov(fit))))[own],
      llf = as.numeric(logLik(fit)),
      predicted = predict(fit, type = if (inherits(fit, "glm")) "response" else "lp")
    )
  }
  model <- function(response) reformulate(c(covariates, "scores"), response, env = environment())
  firth <- function(response) {
    suppressWarnings(glm(model(response), binomial, d, weights, method = "brglmFit", epsilon = 1e-12, maxit = 2000))
  }
  cox <- coxph(model("Surv(time, event)"), d, weights, robust = FALSE, eps = 1e-11)
  list(died = report(firth("died")), split = report(firth("split")), time = report(cox))
}
results <- list(
  plain = fits("1", rep(1, n)),
  covariates = fits(c("age", "site"), rep(1, n)),
  weighted = fits("age", d$w / mean(d$w))
)
write_json(results, "families.json", digits = 12, auto_unbox = TRUE)
