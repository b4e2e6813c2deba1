# Writes glm.json from families.csv (simulated). Run in this folder: Rscript glm.R
library(survival)
options(warn = -1)
d <- read.csv("families.csv")
row <- seq_len(nrow(d)) - 1
d$count <- floor(d$time * 7) %% 13
d$days <- 1 + row %% 7
d$w <- d$w / mean(d$w)
tight <- glm.control(epsilon = 1e-14, maxit = 100)
fit <- function(family, right, weights = rep(1, nrow(d))) {
  left <- c(binomial = "died ~", poisson = "count ~ offset(log(days)) +", cox = "Surv(time, event) ~")
  model <- as.formula(paste(left[family], right))
  if (family == "cox") {
    eval(bquote(coxph(.(model), d, weights = .(weights), robust = FALSE, eps = 1e-11)))
  } else {
    eval(bquote(glm(.(model), .(family), d, weights = .(weights), control = tight)))
  }
}
errors <- function(v) sqrt(diag(v))
found <- list()
for (family in c("binomial", "poisson", "cox")) {
  plain <- fit(family, "site + x1 + x2")
  weighted <- fit(family, "site + x1 + x2", d$w)
  crossed <- fit(family, "site + x1 + x2 + site:x1")
  robust <- function(m) {
    if (family == "cox") crossprod(residuals(m, "dfbeta")) else sandwich::vcovHC(m, "HC0")
  }
  found[[family]] <- list(
    params = coef(plain), bse = errors(vcov(plain)), hc0 = errors(robust(plain)),
    llf = c(logLik(plain)), aic = AIC(plain), bic = BIC(plain),
    llnull = c(logLik(fit(family, "1"))),
    weighted = coef(weighted), weighted_hc0 = errors(robust(weighted)),
    type1 = na.omit(anova(crossed, test = "Chisq")[[if (family == "cox") 4 else 5]]),
    type2 = car::Anova(crossed)[[3]]
  )
  if (family != "cox") {
    found[[family]]$hc3 <- errors(sandwich::vcovHC(plain, "HC3"))
    found[[family]]$deviance <- deviance(plain)
    found[[family]]$fitted <- fitted(plain)
  }
}
firth <- function(...) glm(..., data = d, method = brglm2::brglmFit, type = "MPL_Jeffreys", epsilon = 1e-12, maxit = 1000)
found$firth <- list(
  binomial = coef(firth(I(x1 > 10) ~ x1 + x2, binomial)),
  poisson = coef(firth(I(count * (site != "b")) ~ site + x1, poisson))
)
jsonlite::write_json(found, "glm.json", digits = 12, auto_unbox = TRUE)
