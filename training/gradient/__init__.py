"""Gradient descent, which seeds the genetic algorithm. The modules here need PyTorch."""
