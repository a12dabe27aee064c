"""Methods that scikit-learn fits. What it found is kept as plain arrays, and applied without it."""
