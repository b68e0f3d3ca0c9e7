/* tree2rules compile pump.rules --template c.j2 -o decisions.h && cc main.c -o pump && ./pump */

#include <stdio.h>

#include "decisions.h"

int main(void)
{
    struct inputs reading = {.pressure = 0.3, .temperature = NAN, .mode = "auto"};
    struct decisions decided = decide(&reading);
    printf("state: %s (rule %s), run the pump: %d\n", decided.state, decided.rule.state, decided.run_pump);
    return 0;
}
