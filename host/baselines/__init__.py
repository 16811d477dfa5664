"""Two classic methods of reading a face, to compare the networks with."""
