"""Fitting the identity network to a crowd of unnamed faces."""
