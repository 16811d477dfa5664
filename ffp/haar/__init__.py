"""The Haar cascade detector in integers: cascades, the image pyramid, the scan, and their forms on the board."""
