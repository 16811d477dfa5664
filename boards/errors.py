"""The error that a board file's author is meant to read."""


class BoardError(ValueError):
    """An unknown board or a faulty board file. The message is meant for the user."""
