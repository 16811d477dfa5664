"""Normal noise to take slices of, since drawing it afresh for each example would cost too much."""

import numpy as np

NOISE = np.random.default_rng(0).standard_normal(1 << 18, np.float32)
