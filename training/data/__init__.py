"""Reads, labels, splits and varies the examples that a network learns from."""
