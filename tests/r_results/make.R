# Writes simulated.csv and results.json. Run from this folder: Rscript make.R
library(pls)
library(car)
library(jsonlite)

set.seed(1)
n <- 40
f <- matrix(rnorm(n * 2), n)
x <- f[, rep(1:2, each = 4)] + matrix(rnorm(n * 8, sd = 0.6), n)
x <- round(sweep(x, 2, 1:8, "*") + 10, 3)
colnames(x) <- paste0("x", 1:8)
d <- data.frame(
  y = round(f %*% c(1, -0.5) + rnorm(n), 3),
  y2 = round(3 * f[, 2] + rnorm(n), 3),
  x,
  g = sample(c("a", "b", "c"), n, replace = TRUE)
)
write.csv(d, "simulated.csv", row.names = FALSE)

reduced <- function(method, scale) {
  fit <- function(rows, ...) method(y ~ ., 3, data = d[rows, c("y", colnames(x))], scale = scale, ...)
  params <- function(rows) {
    b <- drop(coef(fit(rows), intercept = TRUE))
    if (scale) b / c(1, apply(x[rows, ], 2, sd)) else b
  }
  left_out <- sapply(1:n, function(i) params(-i))
  whole <- fit(1:n, validation = "LOO")
  list(
    params = params(1:n),
    bse = sqrt((n - 1) / n * rowSums((left_out - rowMeans(left_out))^2)),
    rmsep = drop(RMSEP(whole, "CV")$val),
    x_share = unname(explvar(whole)) / 100,
    x_loadings = unclass(loadings(whole)),
    x_weights = if (is.null(whole$loading.weights)) NA else unclass(whole$loading.weights)
  )
}
two <- function(method) {
  fit <- plsr(scale(cbind(d$y, d$y2)) ~ scale(x), 3, method = method)
  drop(coef(fit))
}
terms <- lm(y ~ x1 * g + x5, d, contrasts = list(g = contr.sum))
squares <- function(table) table[c("x1", "g", "x5", "x1:g"), "Sum Sq"]
loadings <- with(prcomp(x, scale. = TRUE), rotation[, 1:3] %*% diag(sdev[1:3]))

write_json(list(
  source = paste(R.version.string, "with pls", packageVersion("pls"), "and car", packageVersion("car")),
  PCR = list(scaled = reduced(pcr, TRUE), centred = reduced(pcr, FALSE)),
  PLSR = list(scaled = reduced(plsr, TRUE), centred = reduced(plsr, FALSE)),
  nipals = two("kernelpls"),
  simpls = two("simpls"),
  anova = list(
    I = squares(anova(terms)), II = squares(Anova(terms, type = 2)), III = squares(Anova(terms, type = 3))
  ),
  varimax = unclass(varimax(loadings, eps = 1e-14)$loadings)
), "results.json", digits = NA, auto_unbox = TRUE, pretty = TRUE)
