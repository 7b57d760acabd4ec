"""k-medoids: the estimator, and one file per algorithm."""
