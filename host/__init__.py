"""Devices, the pipeline and the `ffp` command."""
