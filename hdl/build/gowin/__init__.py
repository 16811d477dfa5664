"""The Gowin GW2A family."""
