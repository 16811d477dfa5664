// The Cyclone IV parts that the estimate counts but LUT mapping must not look into.

// A logic element in arithmetic mode. Its LUT can invert either operand.
module carry (input A, B, CI, output S, CO);
    parameter INVERT_B = 0;
endmodule

// An element spent on getting a signal onto a carry chain, or off it.
module carry_end (input A, output S);
endmodule

module multiplier (input [17:0] A, B, output [35:0] Y);
    parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 18, B_WIDTH = 18, Y_WIDTH = 36;
endmodule

module m9k (input [95:0] A, output [35:0] Y);
endmodule

module lut4 (input [3:0] A, output S);
endmodule
