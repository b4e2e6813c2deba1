# Writes vif.json. Run from this folder: Rscript vif.R
library(car)
library(survival)
library(jsonlite)

d <- read.csv("families.csv")
terms <- "~ x1 + x2 + x5 + age + site"
exact <- glm.control(epsilon = 1e-14)
fits <- list(
  binomial = glm(paste("died", terms), binomial, d, control = exact),
  poisson = glm(paste("time", terms), poisson, d, offset = log(w), control = exact),
  cox = coxph(as.formula(paste("Surv(time, event)", terms)), d)
)
write_json(lapply(fits, function(fit) unname(vif(fit)[, 1])), "vif.json", digits = 12)
