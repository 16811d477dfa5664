"""The Artix-7 family."""
