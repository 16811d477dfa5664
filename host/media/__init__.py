"""Reads the files that users give: pictures, video, sound and tables."""
