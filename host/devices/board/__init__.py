"""The driver of a board, real or virtual: from the serial port up to a device that runs stages."""
