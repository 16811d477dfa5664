"""cocotb testbenches, which run the emitted Verilog."""
