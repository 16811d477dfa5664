"""Amaranth components, each built from its spec in `ffp`, and the tool flows."""
