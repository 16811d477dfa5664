"""Where a face's eyes are, and what follows from that: its roll, its mouth and its distance."""
