"""Where a stage runs: on the Python model, or on a real or virtual board."""
