"""A baseline that ranks four photos of one person by three tests of the mouth."""
