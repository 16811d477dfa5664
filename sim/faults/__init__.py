"""Injects faults at the pins of a whole simulated sensor, and judges all that it then reports."""
