// Prices an option by Monte Carlo, with one generator for all paths.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long long state = 88172645463325252ULL;

static double uniform(void) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return ((state >> 11) + 0.5) / 9007199254740992.0;
}

int main(int argc, char **argv) {
    int paths = argc > 1 ? atoi(argv[1]) : 1000;
    double payoff = 0;
    for (int path = 0; path < paths; path++) {
        double price = 100;
        for (int day = 0; day < 250; day++)
            price *= exp(0.01 * sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform()));
        payoff += fmax(price - 100, 0);
    }
    printf("%.2f\n", payoff / paths);
}
