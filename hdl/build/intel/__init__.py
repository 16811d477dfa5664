"""The Cyclone IV and MAX 10 families, which have the same logic, RAM blocks, multipliers and tools."""
