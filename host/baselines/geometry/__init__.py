"""Zoican's baseline: ellipses of the lips and eyes, compared with the same person's neutral photo."""
