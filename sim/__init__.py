"""The compiled virtual board, models of outside chips, and cocotb testbenches."""
