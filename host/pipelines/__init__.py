"""The stages from a frame to its faces, written once for every device."""
