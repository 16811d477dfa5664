"""Fitting the identity networks to a crowd of unnamed faces."""
