"""The SDRAM controller, and the arbiter that shares it."""
