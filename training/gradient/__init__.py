"""Gradient descent, which seeds the genetic algorithm. Every module here but `graph` needs PyTorch."""
