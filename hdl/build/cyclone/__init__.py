"""The Cyclone IV family."""
