# Times pairwise.wilcox.test: Rscript pairwise.R INPUT OUTPUT, both files of doubles.
# INPUT holds, for each cell, its numbers of learners and cases and then its values by learner.
# OUTPUT gets the seconds spent in the tests and then every pair's p-value.
paths <- commandArgs(trailingOnly = TRUE)
input <- file(paths[1], "rb")
seconds <- 0
p_values <- c()
while (length(shape <- readBin(input, "double", 2)) > 0) {
  values <- readBin(input, "double", prod(shape))
  learner <- gl(shape[1], shape[2])
  started <- Sys.time()
  p <- pairwise.wilcox.test(
    values, learner,
    p.adjust.method = "none", paired = TRUE, exact = FALSE, correct = FALSE
  )$p.value
  seconds <- seconds + as.numeric(Sys.time() - started, units = "secs")
  p_values <- c(p_values, p[lower.tri(p, diag = TRUE)])
}
close(input)
writeBin(c(seconds, p_values), paths[2])
