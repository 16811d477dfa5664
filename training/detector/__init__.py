"""Trains the neural detector on COCO data: the proposer, then the check, then the threshold."""
