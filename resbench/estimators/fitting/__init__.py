"""What `regression` is made of: its formula, its design matrix, the fits and their standard errors."""
