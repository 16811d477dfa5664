"""The virtual board: the gateware, compiled to C++, behind the interface of a serial port."""
