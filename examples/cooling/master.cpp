// Stands in for the CPU: each of the driver's register accesses becomes an AXI4-Lite transfer.
#include <cstdio>
#include <cstdlib>

#include "Vtop.h"

static Vtop *axi;

static void require(bool holds, const char *complaint) {
    if (holds) return;
    std::fprintf(stderr, "%s\n", complaint);
    std::exit(1);
}

// One clock. A channel's VALID falls once the peripheral has taken it.
static void tick() {
    axi->clk = 0;
    axi->eval();
    const bool aw = axi->s_axi_awready, w = axi->s_axi_wready, ar = axi->s_axi_arready;
    axi->clk = 1;
    axi->eval();
    if (aw) axi->s_axi_awvalid = 0;
    if (w) axi->s_axi_wvalid = 0;
    if (ar) axi->s_axi_arvalid = 0;
}

static uint32_t response(const CData &valid, const CData &status) {
    for (int clocks = 0; !valid; clocks++) {
        require(clocks < 10000, "the peripheral gave no answer");
        tick();
    }
    require(status == 0, "the peripheral gave SLVERR");
    const uint32_t data = axi->s_axi_rdata;
    tick();
    return data;
}

// The interconnect passes on only the low address bits: `address_bits` in report.json.
static uint32_t offset(uintptr_t address) { return address % (1 << 6); }

static void axi_write(uintptr_t address, uint32_t value) {
    axi->s_axi_awaddr = offset(address);
    axi->s_axi_wdata = value;
    axi->s_axi_wstrb = 0xF;
    axi->s_axi_awvalid = axi->s_axi_wvalid = 1;
    response(axi->s_axi_bvalid, axi->s_axi_bresp);
}

static uint32_t axi_read(uintptr_t address) {
    axi->s_axi_araddr = offset(address);
    axi->s_axi_arvalid = 1;
    return response(axi->s_axi_rvalid, axi->s_axi_rresp);
}

#define ANFIS_READ(address) axi_read(address)
#define ANFIS_WRITE(address, value) axi_write(address, value)
#include "firmware.c"

int main() {
    Vtop peripheral;
    axi = &peripheral;
    axi->s_axi_awvalid = axi->s_axi_wvalid = axi->s_axi_arvalid = 0;
    axi->s_axi_bready = axi->s_axi_rready = 1;
    axi->rst = 1;
    tick();
    axi->rst = 0;
    sweep();
    axi->final();
}
