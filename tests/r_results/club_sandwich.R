# Writes club_sandwich.csv from the simulated survey.csv.
# Run from this folder: Rscript club_sandwich.R
library(clubSandwich)

d <- read.csv("survey.csv")
d$district <- findInterval(d$school, c(2, 3, 4, 6, 9)) # 4, 4, 4, 8, 12 and 16 rows
d$row <- seq_len(nrow(d))
tested <- function(weighted, groups, formula = "y ~ x1 + x2 + g") {
  fit <- if (weighted) lm(formula, d, weights = w) else lm(formula, d)
  found <- coef_test(fit, "CR2", cluster = d[[groups]])[1:3, ]
  joint <- Wald_test(fit, constrain_zero(2:3), "CR2", cluster = d[[groups]])
  data.frame(
    formula, weighted, groups, se = found$SE, df = found$df_Satt, p = found$p_Satt,
    joint_df = joint$df_denom
  )
}
write.csv(rbind(
  tested(FALSE, "school"), tested(TRUE, "school"), tested(FALSE, "district"),
  tested(TRUE, "district"), tested(TRUE, "row"),
  tested(FALSE, "school", "y ~ x1 + x2 + factor(school)")
), "club_sandwich.csv", row.names = FALSE)
