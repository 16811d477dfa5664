// A Yosys techmap rule that makes every signed product from an unsigned multiplier.
// In bitstreams from the open tools, a GW2A's signed products have been measured to be wrong, and unsigned ones exact.
(* techmap_celltype = "$mul" *)
module _80_unsigned_product (A, B, Y);
    parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
    (* force_downto *) input [A_WIDTH-1:0] A;
    (* force_downto *) input [B_WIDTH-1:0] B;
    (* force_downto *) output [Y_WIDTH-1:0] Y;

    wire _TECHMAP_FAIL_ = !A_SIGNED;

    generate
        if (Y_WIDTH <= 18) begin
            // Factors that are extended to the product's width give its bits whatever their signs. The block is named,
            // since Yosys would see the extension and make a plain product signed again.
            wire [17:0] a = $signed(A), b = $signed(B);
            wire [35:0] product;
            MULT18X18 multiplier (
                .A(a), .B(b), .ASIGN(1'b0), .BSIGN(1'b0), .DOUT(product),
                .SIA(18'b0), .SIB(18'b0), .ASEL(1'b0), .BSEL(1'b0), .CLK(1'b0), .CE(1'b0), .RESET(1'b0)
            );
            assign Y = product;
        end else begin
            // Read as unsigned, a negative factor is 2**WIDTH too large. The excess is summed beside the multiplier.
            wire [A_WIDTH+B_WIDTH-1:0] product = A * B;
            wire [A_WIDTH+B_WIDTH-1:0] excess = {B & {B_WIDTH{A[A_WIDTH-1]}}, {A_WIDTH{1'b0}}}
                                              + {A & {A_WIDTH{B[B_WIDTH-1]}}, {B_WIDTH{1'b0}}};
            wire [A_WIDTH+B_WIDTH-1:0] difference = product - excess;
            assign Y = $signed(difference);
        end
    endgenerate
endmodule
