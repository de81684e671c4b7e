# Time R's calls: `Rscript worker.R FILE ROWS JOB...` prints a line for each, as worker.py does.
# FILE holds the columns time, event, score and risk as doubles.
suppressMessages(library(survival))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(arguments[2])
columns <- matrix(readBin(arguments[1], "double", 4 * rows), rows)
d <- setNames(data.frame(columns), c("time", "event", "score", "risk"))
horizon <- 2

concordance_of <- function(...) {
  fit <- concordancefit(Surv(d$time, d$event), d$score, reverse = TRUE, timefix = FALSE, ...)
  c(fit$concordance, sqrt(fit$var))
}
score <- function(metric) {
  riskRegression::Score(
    list(d$risk), prodlim::Hist(time, event) ~ 1, d,
    times = horizon, metrics = metric, null.model = FALSE
  )
}
ici <- function() {
  x <- log(-log1p(-d$risk))
  bend <- Hmisc::rcspline.eval(x, quantile(x, c(0.1, 0.5, 0.9)))
  y <- Surv(pmin(d$time, horizon), d$event * (d$time <= horizon))
  fit <- coxph(y ~ x + bend, control = coxph.control(timefix = FALSE))
  hazard <- max(survfit(fit, se.fit = FALSE)$cumhaz)
  mean(abs(-expm1(-hazard * exp(fit$linear.predictors)) - d$risk))
}

calls <- list(harrell_c = concordance_of, uno_c = function() concordance_of(timewt = "n/G2", ymax = 4))
# At a million rows these take 5 to 20 s each, several times as long as the Rust package.
if (rows <= 1e5) {
  calls$auc <- function() score("auc")$AUC$score$AUC
  calls$brier <- function() score("brier")$Brier$score$Brier
  calls$smooth_calibration <- ici
}

for (job in intersect(arguments[-(1:2)], names(calls))) {
  # R's clock counts whole milliseconds, so small inputs are timed in batches.
  batch <- if (rows < 1e4) 10 else 1
  seconds <- min(replicate(2, {
    sum(system.time(for (i in seq_len(batch)) answer <<- calls[[job]]())[1:2]) / batch
  }))
  cat(job, "R", seconds, format(answer, digits = 15), sep = "\t")
  cat("\n")
}
