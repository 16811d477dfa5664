"""The ECP5 family."""
