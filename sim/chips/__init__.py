"""Models of the chips around the FPGA."""
