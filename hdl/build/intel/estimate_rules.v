// Yosys techmap rules for what Quartus maps better than ABC does.

// An adder, subtracter or comparator takes one logic element a bit.
(* techmap_celltype = "$alu" *)
module _80_carry_chain (A, B, CI, BI, X, Y, CO);
    parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
    parameter _TECHMAP_CONSTMSK_CI_ = 0, _TECHMAP_CONSTMSK_BI_ = 0, _TECHMAP_CONSTVAL_BI_ = 0;
    (* force_downto *) input [A_WIDTH-1:0] A;
    (* force_downto *) input [B_WIDTH-1:0] B;
    input CI, BI;
    output [Y_WIDTH-1:0] X, Y, CO;

    wire _TECHMAP_FAIL_ = Y_WIDTH <= 2;  // plain LUTs do as well

    wire [Y_WIDTH-1:0] a, b;
    \$pos #(.A_SIGNED(A_SIGNED), .A_WIDTH(A_WIDTH), .Y_WIDTH(Y_WIDTH)) extend_a (.A(A), .Y(a));
    \$pos #(.A_SIGNED(B_SIGNED), .A_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH)) extend_b (.A(B), .Y(b));
    wire [Y_WIDTH-1:0] flipped = b ^ {Y_WIDTH{BI}};
    assign X = a ^ flipped;

    wire [Y_WIDTH:0] chain;
    genvar i;
    generate
        if (_TECHMAP_CONSTMSK_CI_) assign chain[0] = CI;
        else carry_end start (.A(CI), .S(chain[0]));
        for (i = 0; i < Y_WIDTH; i = i + 1) begin : bits
            carry #(.INVERT_B(_TECHMAP_CONSTMSK_BI_ && _TECHMAP_CONSTVAL_BI_)) element (
                .A(a[i]), .B(_TECHMAP_CONSTMSK_BI_ ? b[i] : flipped[i]), .CI(chain[i]), .S(Y[i]), .CO(chain[i + 1])
            );
            carry_end tap (.A(chain[i + 1]), .S(CO[i]));
        end
    endgenerate
endmodule

// A four-way multiplexer takes two LUTs: when T is high, the first passes S on for the second to choose by.
(* techmap_celltype = "$_MUX4_" *)
module _80_four_way (input A, B, C, D, S, T, output Y);
    wire first;
    lut4 low (.A({A, B, S, T}), .S(first));
    lut4 high (.A({C, D, first, T}), .S(Y));
endmodule
