# Time R's calls: `Rscript worker.R FILE ROWS JOB[:R]...` prints a line for each, as worker.py does.
# FILE holds the columns time, event, score and risk as doubles.
library(survival)
arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(arguments[2])
columns <- matrix(readBin(arguments[1], "double", 4 * rows), rows)
d <- setNames(data.frame(columns), c("time", "event", "score", "risk"))
horizon <- 2

concordance_of <- function(...) {
  fit <- concordancefit(Surv(d$time, d$event), d$score, reverse = TRUE, timefix = FALSE, ...)
  c(fit$concordance, sqrt(fit$var))
}
score <- function(metric, ...) {
  riskRegression::Score(
    list(d$risk), Hist(time, event) ~ 1, d, times = horizon, metrics = metric, se.fit = FALSE, ...
  )
}
cox <- function(x) {
  y <- Surv(pmin(d$time, horizon), d$event * (d$time <= horizon))
  coxph.fit(x, y, NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, resid = FALSE)
}
slope <- function() {
  fit <- cox(cbind(log(-log1p(-d$risk))))
  c(fit$coefficients, sqrt(fit$var))
}
ici <- function() {
  x <- log(-log1p(-d$risk))
  knots <- quantile(x, c(0.1, 0.5, 0.9), names = FALSE)
  past <- pmax(outer(x, knots, "-"), 0)
  bend <- (past * past * past) %*% (knots[c(3, 1, 2)] - knots[c(2, 3, 1)])
  relative <- exp(cox(cbind(x, bend))$linear.predictors)
  # Tied events are taken one by one, which is quicker than Efron's rule and close to it.
  falling <- order(-d$time, d$event)
  hazard <- sum((d$event * (d$time <= horizon))[falling] / cumsum(relative[falling]))
  mean(abs(-expm1(-hazard * relative) - d$risk))
}

Hist <- prodlim::Hist
calls <- list(
  harrell_c = concordance_of,
  uno_c = function() concordance_of(timewt = "n/G2", ymax = 4),
  auc = function() score("auc", null.model = FALSE)$AUC$score$AUC,
  brier = function() score("brier", null.model = FALSE)$Brier$score$Brier,
  ipa = function() score("brier", summary = "ipa")$Brier$score$IPA[2],
  calibration_slope = slope,
  smooth_calibration = ici
)

for (job in intersect(sub(":R$", "", arguments[-(1:2)]), names(calls))) {
  # R's clock counts whole milliseconds, so small inputs are timed in batches.
  batch <- if (rows < 1e4) 50 else 1
  seconds <- min(replicate(3, {
    sum(system.time(for (i in seq_len(batch)) answer <<- calls[[job]]())[1:2]) / batch
  }))
  cat(job, "R", seconds, format(answer, digits = 15), sep = "\t")
  cat("\n")
}
