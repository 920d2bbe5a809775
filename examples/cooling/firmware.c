/* What the CPU runs: it sweeps the peripheral's inputs, and prints each answer as a row of CSV. */
#include <stdio.h>

#include "cooling_driver.h"

#define COOLING_BASE 0x43c00000u /* wherever your interconnect puts the peripheral */

void sweep(void) {
    puts("temperature,load,fan");
    for (int celsius = 15; celsius <= 95; celsius++) /* a little beyond the range, which clamps */
        for (int percent = 0; percent <= 100; percent += 5) {
            double load = percent / 100.0;
            printf("%d,%g,%.9f\n", celsius, load, cooling_fan_predict(COOLING_BASE, celsius, load));
        }
}
