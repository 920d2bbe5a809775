// A flow meter with no flow sensor: a pump's speed and pressure in, its flow out, all as plain
// integers. scaling.vh holds the offsets and scales from the header comment of pump_flow.v.
`timescale 1ns / 1ps
`default_nettype none

module flow_meter (
    input wire clk,
    input wire rst,
    input wire measured,
    input wire [15:0] speed_rpm,
    input wire [15:0] pressure_mbar,
    output reg flow_valid,
    output reg [16:0] flow_ml_min
);
  `include "scaling.vh"

  // y = gain * x + bias, rounded. The constants have 24 fraction bits.
  localparam real ONE = 2.0 ** 24;
  function signed [63:0] line(input signed [63:0] x, input signed [63:0] gain, bias);
    line = (gain * x + bias + (64'sd1 << 23)) >>> 24;
  endfunction

  function signed [15:0] saturated(input signed [63:0] code);
    saturated = code > 32767 ? 16'sh7fff : code < -32768 ? 16'sh8000 : code[15:0];
  endfunction

  // code = (value - offset) / scale
  localparam signed [63:0] SPEED_GAIN = ONE / in_speed_rpm_scale;
  localparam signed [63:0] SPEED_BIAS = -ONE * in_speed_rpm_offset / in_speed_rpm_scale;
  localparam signed [63:0] PRESSURE_GAIN = ONE / 1000 / in_pressure_bar_scale;
  localparam signed [63:0] PRESSURE_BIAS = -ONE * in_pressure_bar_offset / in_pressure_bar_scale;
  // value = offset + scale * code
  localparam signed [63:0] FLOW_GAIN = ONE * 1000 * out_flow_l_min_scale;
  localparam signed [63:0] FLOW_BIAS = ONE * 1000 * out_flow_l_min_offset;

  reg in_valid;
  reg signed [15:0] speed_code, pressure_code;
  wire out_valid;
  wire signed [15:0] flow_code;

  // With out_ready high, the parallel core takes a sample on every clock.
  pump_flow core (
      .clk(clk),
      .rst(rst),
      .in_valid(in_valid),
      .in_ready(),
      .out_valid(out_valid),
      .out_ready(1'b1),
      .in_speed_rpm(speed_code),
      .in_pressure_bar(pressure_code),
      .out_flow_l_min(flow_code)
  );

  always @(posedge clk) begin
    in_valid <= measured && !rst;
    speed_code <= saturated(line(speed_rpm, SPEED_GAIN, SPEED_BIAS));
    pressure_code <= saturated(line(pressure_mbar, PRESSURE_GAIN, PRESSURE_BIAS));
    flow_valid <= out_valid && !rst;
    flow_ml_min <= line(flow_code, FLOW_GAIN, FLOW_BIAS);
  end
endmodule

`default_nettype wire
