"""Fitting the identity network to a gallery's people."""
