# Times one job in R. Usage: Rscript peers.R JOB DATA.bin N P ANSWER.bin
# DATA.bin holds y and then the columns of x. ANSWER.bin gets the seconds, then the answer.
args <- commandArgs(TRUE)
n <- as.integer(args[3])
values <- matrix(readBin(args[2], "double", n * (as.integer(args[4]) + 1)), n)
y <- values[, 1]
x <- values[, -1]

jackknife <- function(method) {
  fit <- method(y ~ x, 10, scale = TRUE, validation = "LOO", jackknife = TRUE)
  pls::var.jack(fit, 10)
  drop(pls::RMSEP(fit, "CV")$val)[11]
}
ridge <- function(y, family) glmnet::cv.glmnet(x, y, family = family, alpha = 0)$lambda.min
jobs <- list(
  susie = function() length(susieR::susie(x, y)$sets$cs),
  ridge = function() ridge(y, "gaussian"),
  logistic_ridge = function() ridge(y > 0, "binomial"),
  cox_ridge = function() ridge(cbind(time = exp(-y), status = (1:n - 1) %% 3 > 0), "cox"),
  plsda = function() {
    fit <- mixOmics::plsda(x, cut(rank(y), 4), ncomp = 15)
    min(mixOmics::perf(fit, dist = "max.dist", folds = 5, progressBar = FALSE)$error.rate$BER)
  },
  mice = function() nrow(mice::mice(as.data.frame(values), m = 20, printFlag = FALSE)$data),
  plsr = function() jackknife(plsr),
  pcr = function() jackknife(pcr),
  leaps = function() summary(leaps::regsubsets(x, y, nvmax = ncol(x), really.big = TRUE))$rsq,
  psych = function() {
    capture.output(found <- psych::fa.parallel(x, fa = "pc", n.iter = 1000, sim = FALSE, plot = FALSE))
    found$ncomp
  }
)
if (args[1] %in% c("plsr", "pcr")) suppressMessages(library(pls))
if (args[1] %in% c("leaps", "mice", "psych")) invisible(loadNamespace(args[1]))
if (args[1] == "plsda") invisible(loadNamespace("mixOmics"))
if (args[1] == "susie") invisible(loadNamespace("susieR"))
if (endsWith(args[1], "ridge")) invisible(loadNamespace("glmnet"))
seconds <- c()
while (length(seconds) < 3 && sum(seconds) < 1.5) {
  seconds <- c(seconds, system.time(answer <- jobs[[args[1]]]())[["elapsed"]])
}
writeBin(as.double(c(min(seconds), answer)), args[5])
