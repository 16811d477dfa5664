// Yosys techmap rules that rewrite a netlist so that its Verilog passes a linter, with the same function.
//
// Yosys writes each cell as one operator, and relies on Verilog to widen or cut the operands silently. Linters warn
// of that, since in written code it is mostly a mistake. These rules give every operand the width that is meant.
// A rule fails on a cell that is already in that form, which also ends the recursion.

// An operand with its sign or zeros above it. Amaranth also gives operands of no bits, which are 0.
`define WIDENED(value, is_signed, width, more) (width ? {{more{is_signed ? value[width-1] : 1'b0}}, value} : 0)

// Operators whose low bits depend only on the operands' low bits work at the width of the result.
(* techmap_celltype = "$add $sub $and $or $xor $xnor" *)
module binary_at_result_width (A, B, Y);
  parameter _TECHMAP_CELLTYPE_ = "", A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire _TECHMAP_FAIL_ = A_WIDTH == Y_WIDTH && B_WIDTH == Y_WIDTH;

  wire [Y_WIDTH-1:0] a = `WIDENED(A, A_SIGNED, A_WIDTH, Y_WIDTH);
  wire [Y_WIDTH-1:0] b = `WIDENED(B, B_SIGNED, B_WIDTH, Y_WIDTH);
  case (_TECHMAP_CELLTYPE_)
    "$add": assign Y = a + b;
    "$sub": assign Y = a - b;
    "$and": assign Y = a & b;
    "$or": assign Y = a | b;
    "$xor": assign Y = a ^ b;
    "$xnor": assign Y = a ~^ b;
  endcase
endmodule

(* techmap_celltype = "$not $neg" *)
module unary_at_result_width (A, Y);
  parameter _TECHMAP_CELLTYPE_ = "", A_SIGNED = 0, A_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  output [Y_WIDTH-1:0] Y;
  wire _TECHMAP_FAIL_ = A_WIDTH == Y_WIDTH;

  wire [Y_WIDTH-1:0] a = `WIDENED(A, A_SIGNED, A_WIDTH, Y_WIDTH);
  if (_TECHMAP_CELLTYPE_ == "$not") assign Y = ~a;
  else assign Y = -a;
endmodule

// A product keeps its narrow operands, by which synthesis tools choose a multiplier block. Only its result may grow.
(* techmap_celltype = "$mul" *)
module product_as_wide_as_its_operands (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  localparam WIDTH = A_WIDTH > B_WIDTH ? A_WIDTH : B_WIDTH;
  wire _TECHMAP_FAIL_ = Y_WIDTH >= WIDTH;

  wire [WIDTH-1:0] y;
  if (A_SIGNED) assign y = $signed(A) * $signed(B);
  else assign y = A * B;
  assign Y = y;
endmodule

// A shift works at the width of its operand or its result, whichever is larger.
(* techmap_celltype = "$shl $shr $sshr $shift" *)
module shift_at_one_width (A, B, Y);
  parameter _TECHMAP_CELLTYPE_ = "", A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  localparam WIDTH = A_WIDTH > Y_WIDTH ? A_WIDTH : Y_WIDTH;
  wire _TECHMAP_FAIL_ = A_WIDTH == Y_WIDTH || B_SIGNED;

  wire [WIDTH-1:0] a = `WIDENED(A, A_SIGNED, A_WIDTH, WIDTH), y;
  if (_TECHMAP_CELLTYPE_ == "$shl") assign y = a << B;
  else if (_TECHMAP_CELLTYPE_ == "$sshr" && A_SIGNED) assign y = $signed(a) >>> B;
  else assign y = a >> B;
  assign Y = y;
endmodule

// A comparison has operands of one width. If their constant bits already decide it, it becomes that constant.
(* techmap_celltype = "$eq $ne $lt $le $gt $ge" *)
module comparison_at_one_width (A, B, Y);
  parameter _TECHMAP_CELLTYPE_ = "", A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  parameter [A_WIDTH-1:0] _TECHMAP_CONSTMSK_A_ = 0, _TECHMAP_CONSTVAL_A_ = 0;
  parameter [B_WIDTH-1:0] _TECHMAP_CONSTMSK_B_ = 0, _TECHMAP_CONSTVAL_B_ = 0;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  localparam WIDTH = A_WIDTH > B_WIDTH ? A_WIDTH : B_WIDTH, KIND = _TECHMAP_CELLTYPE_;
  localparam [A_WIDTH-1:0] A_LEAST = _TECHMAP_CONSTVAL_A_ & _TECHMAP_CONSTMSK_A_, A_MOST = A_LEAST | ~_TECHMAP_CONSTMSK_A_;
  localparam [B_WIDTH-1:0] B_LEAST = _TECHMAP_CONSTVAL_B_ & _TECHMAP_CONSTMSK_B_, B_MOST = B_LEAST | ~_TECHMAP_CONSTMSK_B_;
  localparam NEVER_ABOVE = !A_SIGNED && (KIND == "$le" || KIND == "$gt") && A_MOST <= B_LEAST;
  localparam NEVER_BELOW = !A_SIGNED && (KIND == "$ge" || KIND == "$lt") && A_LEAST >= B_MOST;
  wire _TECHMAP_FAIL_ = A_WIDTH == B_WIDTH && Y_WIDTH == 1 && !NEVER_ABOVE && !NEVER_BELOW;

  wire [WIDTH-1:0] a = `WIDENED(A, A_SIGNED, A_WIDTH, WIDTH);
  wire [WIDTH-1:0] b = `WIDENED(B, B_SIGNED, B_WIDTH, WIDTH);
  wire y;
  if (NEVER_ABOVE || NEVER_BELOW) assign y = KIND == "$le" || KIND == "$ge";
  else case (KIND)
    "$eq": assign y = a == b;
    "$ne": assign y = a != b;
    "$lt": assign y = A_SIGNED ? $signed(a) < $signed(b) : a < b;
    "$le": assign y = A_SIGNED ? $signed(a) <= $signed(b) : a <= b;
    "$gt": assign y = A_SIGNED ? $signed(a) > $signed(b) : a > b;
    "$ge": assign y = A_SIGNED ? $signed(a) >= $signed(b) : a >= b;
  endcase
  assign Y = y;
endmodule

// `!` is meant for one bit.
(* techmap_celltype = "$logic_not" *)
module is_zero (A, Y);
  parameter A_SIGNED = 0, A_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  output [Y_WIDTH-1:0] Y;
  wire _TECHMAP_FAIL_ = A_WIDTH == 1 && Y_WIDTH == 1;

  wire y = A == {A_WIDTH{1'b0}};
  assign Y = y;
endmodule

// Yosys would write a one-hot multiplexer as a `casez` with overlapping items and a `parallel_case` pragma, which
// simulators and synthesis tools read differently. An OR of the selected words means the same to both.
(* techmap_celltype = "$pmux" *)
module one_hot_multiplexer (A, B, S, Y);
  parameter WIDTH = 1, S_WIDTH = 1;
  input [WIDTH-1:0] A;
  input [WIDTH*S_WIDTH-1:0] B;
  input [S_WIDTH-1:0] S;
  output [WIDTH-1:0] Y;

  genvar n;
  for (n = 0; n < S_WIDTH; n = n + 1) begin : choice
    wire [WIDTH-1:0] word = S[n] ? B[n*WIDTH+:WIDTH] : {WIDTH{1'b0}}, so_far;
    if (n == 0) assign so_far = word;
    else assign so_far = choice[n-1].so_far | word;
  end
  assign Y = |S ? choice[S_WIDTH-1].so_far : A;
endmodule
