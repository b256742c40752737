# The reference values of tests/estimators. Run it with `python -m tests.estimators.seeded`.
# Debian: r-base-core r-cran-clubsandwich r-cran-jsonlite r-cran-lmertest r-cran-psych r-cran-survival
suppressPackageStartupMessages({
  library(clubSandwich)
  library(lmerTest)
  library(survival)
})
paths <- commandArgs(trailingOnly = TRUE)
all <- read.csv(paths[1])
all$tone <- factor(all$tone, c("plain", "rude", "kind"))
all$rude <- as.numeric(all$tone == "rude")
d <- all[!is.na(all$passed), ]
d$cell <- seq_len(nrow(d))
d$pair <- paste(d$id, d$wording)

named <- function(names) {
  names <- sub("(Intercept)", "intercept", names, fixed = TRUE)
  gsub("(tone|wording)(plain|rude|kind|w[1-4])", "\\1[\\2]", names)
}
terms_of <- function(names, value, se, df = Inf) {
  reach <- qt(0.975, df) * se
  table <- data.frame(value, se, df = ifelse(is.finite(df), df, NA), low = value - reach, high = value + reach,
                      p = 2 * pt(-abs(value / se), df), row.names = named(names))
  table <- table[!grepl("^(ids|factor)", names), ]
  lapply(split(table, rownames(table)), as.list)
}
cr2 <- function(fit, cluster) coef_test(fit, "CR2", cluster = cluster)
robust <- function(fit, cluster = d$id) with(cr2(fit, cluster), terms_of(Coef, beta, SE, df_Satt))
own <- function(fit, df = Inf) {
  value <- if (inherits(fit, "merMod")) fixef(fit) else coef(fit)
  terms_of(names(value), value, sqrt(diag(as.matrix(vcov(fit)))), df)
}
crossed <- function(fit) {
  a <- cr2(fit, d$id); b <- cr2(fit, d$wording); both <- cr2(fit, d$pair)
  surplus <- pmin(both$SE^2, a$SE^2, b$SE^2)
  variance <- a$SE^2 + b$SE^2 - surplus
  df <- variance^2 / (a$SE^4 / a$df_Satt + b$SE^4 / b$df_Satt + surplus^2 / both$df_Satt)
  terms_of(a$Coef, a$beta, sqrt(variance), pmax(df, pmin(a$df_Satt, b$df_Satt)))
}
but_intercept <- function(terms) terms[names(terms) != "intercept"]
logit <- function(formula, ...) glm(formula, binomial, d, control = list(epsilon = 1e-14, maxit = 50), ...)
fit_lmer <- function(formula) lmer(formula, d, control = lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10)))
linear_mixed <- function(formula) {
  fit <- fit_lmer(formula)
  own(fit, coef(summary(fit))[, "df"])
}
logistic_mixed <- function(formula) {
  own(glmer(formula, d, binomial, control = glmerControl("bobyqa", tolPwrss = 1e-13, optCtrl = list(rhoend = 1e-9))))
}

regressions <- list(
  linear = robust(lm(score ~ tone * size, d)),
  linear_by_item = robust(lm(score ~ tone + length, d), d$item),
  linear_by_cell = robust(lm(score ~ rude * length, d), d$cell),
  linear_weighted = robust(lm(score ~ tone + size, d, weights = share + length)),
  linear_classical = own(lm(score ~ tone + size, d), nrow(d) - 4),
  linear_crossed = crossed(lm(score ~ tone + size, d)),
  no_intercept = robust(lm(score ~ 0 + tone + tone:size, d)),
  nested_terms = robust(lm(score ~ (tone + wording) * size - tone:size, d)),
  fixed_effects = but_intercept(robust(lm(score ~ tone + length + id, d))),
  fixed_effects_weighted = but_intercept(robust(lm(score ~ tone + length + id, d, weights = share))),
  fixed_effects_across_units = but_intercept(robust(lm(score ~ tone + size + factor(wording), d))),
  fixed_effects_by_cell = but_intercept(robust(lm(score ~ tone + length + id, d), d$cell)),
  fixed_effects_crossed = but_intercept(crossed(lm(score ~ tone + id, d))),
  logistic = robust(logit(passed ~ tone + size + length)),
  logistic_weighted = robust(glm(passed ~ tone + size, binomial, d, weights = share, control = list(epsilon = 1e-14))),
  logistic_classical = own(logit(passed ~ tone * size)),
  logistic_crossed = crossed(logit(passed ~ tone + size)),
  conditional = own(clogit(passed ~ tone + length + strata(id), d)),
  conditional_large_strata = own(clogit(passed ~ tone + size + strata(wording), d)),
  mixed = linear_mixed(score ~ tone + size + (1 | id)),
  mixed_slopes = linear_mixed(score ~ rude + (1 + rude | id) + (1 + rude | wording)),
  mixed_uncorrelated = linear_mixed(score ~ rude + (1 + rude || id) + (1 | item)),
  mixed_logistic = logistic_mixed(passed ~ tone + (1 | id)),
  mixed_logistic_slopes = logistic_mixed(passed ~ rude + (1 + rude | id) + (1 | wording))
)

plain <- all[all$tone == "plain" & all$wording == "w1", ]
rude <- all[all$tone == "rude" & all$wording == "w1", ]
correlation <- function(x, y, ...) {
  found <- cor.test(x, y, ...)
  bounds <- if (is.null(found$conf.int)) list() else list(low = found$conf.int[1], high = found$conf.int[2])
  c(list(value = found$estimate[[1]], p = found$p.value), bounds)
}
few <- 1:10
ratings <- as.matrix(all[, c("first", "second", "third")])
ratings <- ratings[rowSums(!is.na(ratings)) > 1, ]
# Krippendorff's alpha as he defines it, from the matrix of coincidences.
krippendorff <- function(scale) {
  seen <- Reduce(`+`, lapply(seq_len(nrow(ratings)), function(unit) {
    counts <- tabulate(ratings[unit, ], 5)
    (outer(counts, counts) - diag(counts)) / (sum(counts) - 1)
  }))
  n <- rowSums(seen)
  distance <- outer(1:5, 1:5, Vectorize(function(a, b) {
    switch(scale, nominal = a != b, interval = (a - b)^2, ordinal = (sum(n[a:b]) - (n[a] + n[b]) / 2)^2)
  }))
  list(value = 1 - (sum(n) - 1) * sum(seen * distance) / sum(outer(n, n) * distance), n = nrow(ratings))
}
kappas <- psych::cohen.kappa(na.omit(ratings[, 1:2]))
whole <- na.omit(ratings)
split <- wilcox.test(plain$first[plain$size > 20], plain$first[plain$size <= 20], "less", exact = FALSE)
signed <- wilcox.test(plain$score - rude$score)
tied <- wilcox.test(all$first - all$second, exact = FALSE, correct = FALSE)

slopes <- fit_lmer(score ~ rude + (1 + rude | id) + (1 + rude | wording))
deviations <- lapply(VarCorr(slopes), attr, "stddev")

measures <- list(
  mixed_slopes = list("sd(intercept | scenario)" = deviations$id[[1]], "sd(rude | scenario)" = deviations$id[[2]],
                      "sd(rude | wording)" = deviations$wording[[2]], "sd(residual)" = sigma(slopes)),
  pearson = correlation(plain$score, rude$score),
  pearson_one_sided = correlation(plain$score, plain$size, alternative = "greater")[c("value", "p", "low")],
  spearman = correlation(plain$first, rude$score, method = "spearman", exact = FALSE),
  spearman_of_few = correlation(plain$score[few], rude$score[few], method = "spearman"),
  kendall = correlation(plain$first, rude$second, method = "kendall", exact = FALSE),
  kendall_of_few = correlation(plain$score[few], rude$score[few], method = "kendall"),
  mann_whitney = list(p = split$p.value, u = split$statistic[[1]]),
  wilcoxon = list(p = signed$p.value, w = signed$statistic[[1]]),
  wilcoxon_tied = list(p = tied$p.value, w = tied$statistic[[1]]),
  agreement_nominal = krippendorff("nominal"),
  agreement_ordinal = krippendorff("ordinal"),
  agreement_interval = krippendorff("interval"),
  kappa = list(kappa = kappas$kappa, weighted_kappa = kappas$weighted.kappa),
  reliability = list(value = psych::alpha(whole)$total$raw_alpha, n = nrow(whole)),
  sd = list(value = sd(d$score), n = nrow(d)),
  quantile = list(value = quantile(d$score, 0.9)[[1]])
)

versions <- sapply(c("base", "clubSandwich", "lme4", "lmerTest", "psych", "survival"),
                   function(name) format(packageVersion(name)), simplify = FALSE)
lines <- function(entries) {
  texts <- sapply(entries, jsonlite::toJSON, auto_unbox = TRUE, digits = I(9), na = "null")
  paste0("{\n", paste0('  "', names(entries), '": ', texts, collapse = ",\n"), "\n }")
}
sections <- sapply(list(versions = versions, regressions = regressions, measures = measures), lines)
cat("{\n", paste0(' "', names(sections), '": ', sections, collapse = ",\n"), "\n}\n", sep = "", file = paths[2])
