# Writes further.csv: every measure on every case. Run it in this folder with `Rscript further.R`.
# A package gives each value where one can. The rest are the definitions, over `survfit`'s curves.
library(survival)
Hist <- prodlim::Hist
tight <- coxph.control(eps = 1e-11, toler.chol = 1e-13, timefix = FALSE)

# An entry of 0 includes time 0.
any_event <- function(d) Surv(ifelse(d$entry > 0, d$entry, -1), d$time, d$event > 0)

observed <- function(d, horizon) {
  d$id <- seq_len(nrow(d))
  d$start <- ifelse(d$entry > 0, d$entry, -1)
  fit <- survfit(Surv(start, time, factor(event, 0:2)) ~ 1, d, id = id, timefix = FALSE)
  summary(fit, horizon)$pstate[, 2]
}

# Survival just before each patient's exit, over the number then at risk (Geskus 2011).
exit_mass <- function(d) {
  fit <- survfit(any_event(d) ~ 1, timefix = FALSE)
  (c(1, fit$surv)[seq_along(fit$time)] / fit$n.risk)[match(d$time, fit$time)]
}

weights_at <- function(d, horizon) {
  if (all(d$entry == 0)) {
    # `rttright` counts those censored at its time as followed, so ask just after the horizon.
    y <- Surv(d$time, d$event > 0)
    return(c(rttright(y ~ 1, times = horizon + 1e-6, renorm = FALSE, timefix = FALSE)))
  }
  ended <- exit_mass(d) * (d$time <= horizon & d$event > 0)
  followed <- d$time > horizon & d$entry <= horizon
  nrow(d) * (ended + followed * (1 - sum(ended)) / sum(followed))
}

# Each patient's share of the population at time 0.
shares <- function(d, x) {
  z <- (x - mean(x)) / sqrt(mean((x - mean(x))^2))
  y <- any_event(d)
  offset <- z * coef(coxph(y ~ ridge(z, theta = 1, scale = FALSE), control = tight))
  held <- coxph(y ~ offset, init = 1, iter.max = 0, ties = "breslow")
  baseline <- basehaz(held, centered = FALSE)
  before <- stepfun(baseline$time, c(0, baseline$hazard))(d$entry) * (d$entry > 0)
  proportions(exp(before * exp(offset)))
}

auc_brier_ipa <- function(d, risk, horizon) {
  if (all(d$entry == 0)) {
    found <- riskRegression::Score(
      list(risk), Hist(time, event) ~ 1, d, times = horizon, cause = 1, summary = "ipa"
    )
    return(c(found$AUC$score$AUC, found$Brier$score$Brier[2], found$Brier$score$IPA[2]))
  }
  weight <- weights_at(d, horizon)
  case <- d$event == 1 & d$time <= horizon
  pairs <- outer(weight * case, weight * !case)
  brier <- mean(weight * (case - risk)^2)
  auc <- sum(pairs * (sign(outer(risk, risk, "-")) + 1) / 2) / sum(pairs)
  c(auc, brier, 1 - brier / mean(weight * (case - mean(weight * case))^2))
}

harrell <- function(d, risk, horizon) {
  # After a competing event, a patient outlasts every case (Wolbers et al. 2009).
  time <- ifelse(d$event > 1, max(d$time) + 1, d$time)
  y <- Surv(ifelse(d$entry > 0, d$entry, -1), time, d$event == 1 & d$time <= horizon)
  fit <- concordancefit(y, risk, reverse = TRUE, timefix = FALSE)
  c(fit$concordance, sqrt(fit$var))
}

by_pairs <- function(d, risk_at, weight, horizon) {
  sums <- sapply(which(d$event == 1 & d$time <= horizon), function(i) {
    t <- d$time[i]
    outlasts <- (d$time > t | d$time == t & d$event != 1) & (d$entry < t | d$entry == 0)
    pair <- weight[i] * (outlasts * weight[i] + (d$event > 1 & d$time < t) * weight)
    risk <- risk_at(t)
    c(sum(pair * (sign(risk[i] - risk) + 1) / 2), sum(pair))
  })
  sum(sums[1, ]) / sum(sums[2, ])
}

# Cox's model, or Fine and Gray's, on follow-up cut at the horizon.
refit <- function(d, terms, horizon) {
  late <- d$time > horizon
  cut <- data.frame(terms, start = ifelse(d$entry > 0, d$entry, -1), stop = pmin(d$time, horizon))
  cut$event <- d$event * !late
  cut <- cut[cut$start < cut$stop, ]
  cut$weight <- 1
  if (any(cut$event > 1)) {
    long <- finegray(Surv(stop, factor(event, 0:2)) ~ ., cut[c(names(terms), "stop", "event")])
    cut <- long[c(names(terms), "fgstart", "fgstop", "fgstatus", "fgwt")]
    names(cut) <- c(names(terms), "start", "stop", "event", "weight")
  }
  model <- reformulate(names(terms), "Surv(start, stop, event)")
  coxph(model, cut, weights = weight, robust = FALSE, control = tight, model = TRUE)
}

smooth_gaps <- function(d, risk, x, horizon) {
  bend <- Hmisc::rcspline.eval(x, quantile(x, c(0.1, 0.5, 0.9)))
  fit <- refit(d, data.frame(x, bend), horizon)
  curves <- survfit(fit, newdata = data.frame(x, bend), se.fit = FALSE)
  gap <- abs(1 - curves$surv[nrow(curves$surv), ] - risk)
  c(mean(gap), quantile(gap, c(0.5, 0.9, 1)))
}

at_horizon <- function(d, risk, horizon) {
  x <- log(-log1p(-risk))
  weight <- weights_at(d, horizon)
  share <- shares(d, x)
  case <- d$event == 1 & d$time <= horizon
  threshold <- round(mean(risk), 2)
  flagged <- risk > threshold
  among <- observed(d[flagged, ], horizon)
  high <- risk >= sort(risk)[nrow(d) %/% 2 + 1]
  gaps <- sapply(list(!high, high), function(rows) {
    c(abs(observed(d[rows, ], horizon) - weighted.mean(risk[rows], share[rows])), sum(share[rows]))
  })
  slope <- refit(d, data.frame(x), horizon)
  list(
    observed_risk = observed(d, horizon),
    censoring_weights = c(weight[1:3], sum(weight^2)),
    harrell_c = harrell(d, risk, horizon),
    uno_c = by_pairs(d, function(t) risk, exit_mass(d), horizon),
    auc_brier_ipa = auc_brier_ipa(d, risk, horizon),
    sensitivity_specificity = c(
      weighted.mean(flagged, weight * case), weighted.mean(!flagged, weight * !case)
    ),
    net_benefit = sum(share[flagged]) * (among - (1 - among) * threshold / (1 - threshold)),
    oe_ratio = observed(d, horizon) / sum(share * risk),
    calibration_slope = c(coef(slope), sqrt(vcov(slope))),
    smooth_calibration = smooth_gaps(d, risk, x, horizon),
    binned_calibration = c(sum(gaps[1, ] * gaps[2, ]), max(gaps[1, ]))
  )
}

over_time <- function(d, horizons, risks) {
  risk_at <- function(t) apply(risks, 1, function(row) approx(c(0, horizons), c(0, row), t)$y)
  end <- max(horizons)
  brier <- function(t) mean(weights_at(d, t) * ((d$event == 1 & d$time <= t) - risk_at(t))^2)
  list(
    antolini_c = by_pairs(d, risk_at, rep(1, nrow(d)), end),
    integrated_brier = mean(sapply((1:100 - 0.5) * end / 100, brier))
  )
}

cases <- c("rotterdam_gbsg", "ties", "competing", "delayed_entry")
files <- c(file.path(cases, "predictions.csv"), "paired/model_b.csv")
lines <- "file,horizon,measure,values"
for (file in files) {
  d <- read.csv(file, check.names = FALSE)
  if (is.null(d$entry)) d$entry <- 0
  columns <- grep("^[SF]\\(", names(d), value = TRUE)
  horizons <- as.numeric(gsub("[SF()]", "", columns))
  risks <- if (startsWith(columns[1], "S")) 1 - as.matrix(d[columns]) else as.matrix(d[columns])
  d <- d[c("time", "event", "entry")]
  found <- lapply(seq_along(horizons), function(k) at_horizon(d, risks[, k], horizons[k]))
  found <- c(found, list(over_time(d, horizons, risks)))
  for (k in seq_along(found)) {
    values <- sapply(found[[k]], function(each) paste(signif(each, 12), collapse = " "))
    lines <- c(lines, paste(file, c(horizons, max(horizons))[k], names(values), values, sep = ","))
  }
}
writeLines(lines, "further.csv")
