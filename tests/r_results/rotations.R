# Writes rotations.json, from psych's bfi. Run from this folder: Rscript rotations.R
library(psych)
library(GPArotation)
library(jsonlite)

items <- na.omit(bfi[1:25])

# principal() cannot pass a tolerance to promax's varimax, so give promax one that has it.
promax_with <- function(normalize) {
  converged <- stats::promax
  environment(converged) <- list2env(list(
    varimax = function(x) stats::varimax(x, normalize = normalize, eps = 1e-15)
  ))
  converged
}
arranged <- function(pattern, correlation) {
  at <- order(colSums(pattern^2), decreasing = TRUE)
  signs <- diag(sign(colSums(pattern)))[, at]
  list(loadings = unname(pattern %*% signs), correlation = t(signs) %*% correlation %*% signs)
}
rotations <- function(normalize) {
  principal_with <- function(rotate, ...) {
    fit <- principal(items, 5, rotate = rotate, normalize = normalize, ...)
    arranged(unclass(fit$loadings), if (is.null(fit$Phi)) diag(5) else fit$Phi)
  }
  promax <- promax_with(normalize)(unclass(principal(items, 5, rotate = "none")$loadings))
  list(
    promax = arranged(unclass(promax$loadings), solve(crossprod(promax$rotmat))),
    oblimin = principal_with("oblimin", eps = 1e-7, maxit = 1e5),
    varimax = principal_with("varimax", eps = 1e-15),
    quartimax = principal_with("quartimax", eps = 1e-7, maxit = 1e5)
  )
}
default <- principal(items, 5, rotate = "promax")
few <- items[1:40, c(1:3, 21:23)]

write_json(list(
  source = paste(
    R.version.string, "with psych", packageVersion("psych"), "and GPArotation", packageVersion("GPArotation")
  ),
  normalized = rotations(TRUE),
  plain = rotations(FALSE),
  default_promax = list(
    structure = unname(unclass(default$Structure)),
    first_scores = unname(default$scores[1:3, ]),
    shares = unname(default$Vaccounted["Proportion Var", ]),
    communalities = unname(default$communality)
  ),
  kmo = KMO(items)$MSA,
  msa = unname(KMO(items)$MSAi),
  bartlett = cortest.bartlett(cor(items), nrow(items)),
  bartlett_of_few = cortest.bartlett(cor(few), nrow(few))
), "rotations.json", digits = 10, auto_unbox = TRUE, pretty = TRUE)
