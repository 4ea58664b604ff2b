/* The potential energy of a cloud of bodies.
 *
 * The lesson: every task adds to one sum, which is a reduction. The first body has the most pairs,
 * so the schedule matters.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "advisor-annotate.h"

struct body {
    double x, y, z, mass;
};

static double potential_energy(const struct body *bodies, int count)
{
    double energy = 0;
    ANNOTATE_SITE_BEGIN(bodies);
    for (int i = 0; i < count; i++) {
        ANNOTATE_ITERATION_TASK(body);
        for (int j = i + 1; j < count; j++) {
            double dx = bodies[i].x - bodies[j].x;
            double dy = bodies[i].y - bodies[j].y;
            double dz = bodies[i].z - bodies[j].z;
            energy -= bodies[i].mass * bodies[j].mass / sqrt(dx * dx + dy * dy + dz * dz);
        }
    }
    ANNOTATE_SITE_END();
    return energy;
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 20000;
    struct body *bodies = calloc(count, sizeof *bodies);
    if (!bodies) {
        return 1;
    }
    for (int i = 0; i < count; i++) {
        bodies[i] = (struct body){sin(i), cos(3.0 * i), (double)i / count, 1.0 / count};
    }
    printf("potential energy %.6f\n", potential_energy(bodies, count));
    free(bodies);
    return 0;
}
