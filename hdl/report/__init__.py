"""From a detect job's result to the sensor's I2C registers, its face pin and its lines of text."""
