"""Training for the paper pipeline: the eye template, the three pyramids and the 12-5-7 network."""
