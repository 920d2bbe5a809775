// Checks flow_meter against rows of curve.csv.
`timescale 1ns / 1ps

module flow_meter_tb;
  localparam TOLERANCE_ML_MIN = 100;

  reg clk = 0, rst = 1, measured = 0;
  reg [15:0] speed_rpm, pressure_mbar;
  wire flow_valid;
  wire [16:0] flow_ml_min;

  flow_meter meter (clk, rst, measured, speed_rpm, pressure_mbar, flow_valid, flow_ml_min);

  always #5 clk = !clk;

  task check(input integer rpm, mbar, expected);
    begin
      @(negedge clk) {measured, speed_rpm, pressure_mbar} = {1'b1, rpm[15:0], mbar[15:0]};
      @(negedge clk) measured = 0;
      while (!flow_valid) @(negedge clk);
      $display("%4d rpm, %4d mbar: %5d ml/min (the sheet has %5d)", rpm, mbar, flow_ml_min, expected);
      if (flow_ml_min > expected + TOLERANCE_ML_MIN || flow_ml_min < expected - TOLERANCE_ML_MIN)
        $fatal(1, "wrong flow");
    end
  endtask

  initial begin
    @(negedge clk) rst = 0;
    check(1000, 0, 20000);
    check(1600, 2800, 21140);
    check(2400, 1200, 42630);
    check(3000, 4000, 36740);
    check(3500, 5000, 36740);  // past the sheet's range, inputs clamp
    $finish;
  end

  initial #10000 $fatal(1, "no result");
endmodule
