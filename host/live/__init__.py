"""Live results: from a camera or a video to tracked faces, on a page or as JSON lines."""
