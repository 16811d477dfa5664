"""Data sets, the genetic algorithm, gradient seeding, evaluation and ROM export."""
