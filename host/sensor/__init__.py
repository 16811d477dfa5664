"""Listens to a sensor build: on a serial port, in simulation, or as the Python model."""
