"""Runs jobs on the cores, whoever gives them."""
