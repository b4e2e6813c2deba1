# Writes ridge.json from families.csv. Run from this folder: Rscript ridge.R
library(glmnet)
library(survival)
library(jsonlite)

d <- read.csv("families.csv")
x <- as.matrix(d[paste0("x", 1:8)])
n <- nrow(d)
penalty <- 7

# Weighted standard deviations, over n - 1.
spread <- function(w) sqrt(diag(cov.wt(x, w, method = "ML")$cov) * n / (n - 1))

# glmnet divides the loss by 2 n, scales its penalty factors to a mean of 1, and scales a
# numeric response to a variance of 1. The factor 0 leaves age unpenalized.
by_glmnet <- function(y, family, w, offset = NULL) {
  s <- spread(w)
  unit <- if (family == "gaussian") sqrt(cov.wt(cbind(y), w, method = "ML")$cov[1]) else 1
  fit <- glmnet(
    cbind(d$age, sweep(x, 2, s, "/")), y, family, w, offset,
    alpha = 0, lambda = penalty / n * 8 / 9 * unit, standardize = FALSE,
    penalty.factor = c(0, rep(1, 8)), thresh = 1e-22, maxit = 1e8
  )
  as.vector(coef(fit)) / c(1, 1, s)
}

by_coxph <- function(w) {
  z <- sweep(x, 2, spread(w), "/")
  d$w <- w
  fit <- coxph(
    Surv(time, event) ~ age + ridge(z, theta = penalty, scale = FALSE), d,
    weights = w, robust = FALSE, control = coxph.control(eps = 1e-11)
  )
  unname(coef(fit)) / c(1, spread(w))
}

fits <- function(w) {
  list(
    gaussian = by_glmnet(d$time, "gaussian", w),
    binomial = by_glmnet(d$died, "binomial", w),
    poisson = by_glmnet(d$time, "poisson", w, log(d$age)),
    cox = by_coxph(w)
  )
}
found <- list(penalty = penalty, plain = fits(rep(1, n)), weighted = fits(d$w / mean(d$w)))
write_json(found, "ridge.json", digits = NA, auto_unbox = TRUE, pretty = TRUE)
