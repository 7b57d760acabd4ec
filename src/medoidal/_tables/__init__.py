"""From cells as people type them to data that an estimator can cluster."""
