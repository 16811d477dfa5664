"""The genetic algorithms, whose fitness is the bit-accurate model. They need no PyTorch."""
