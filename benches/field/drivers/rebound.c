/* Simulates a self-gravitating disc around a star, with a tree code: `rebound PARTICLES STEPS`. */
#include <math.h>

#include "common.h"
#include "rebound.h"

int main(int argc, char **argv)
{
    int count = argument(argc, argv, 1);
    struct reb_simulation *disc = reb_simulation_create();
    disc->integrator = REB_INTEGRATOR_LEAPFROG;
    disc->gravity = REB_GRAVITY_TREE;
    disc->boundary = REB_BOUNDARY_OPEN;
    disc->opening_angle2 = 0.25;
    disc->softening = 0.02;
    disc->dt = 0.03;
    reb_simulation_configure_box(disc, 12, 1, 1, 1);
    reb_simulation_add(disc, (struct reb_particle){.m = 1});
    unsigned state = 1;
    for (int at = 0; at < count; at++) {
        double radius = 1 + 3 * fraction(&state), angle = 2 * M_PI * fraction(&state), speed = 1 / sqrt(radius);
        struct reb_particle dust = {.x = radius * cos(angle), .y = radius * sin(angle), .z = 0.01 * fraction(&state),
                                    .vx = -speed * sin(angle), .vy = speed * cos(angle), .m = 0.2 / count};
        reb_simulation_add(disc, dust);
    }
    reb_simulation_steps(disc, argument(argc, argv, 2));
    double spread = 0;
    for (unsigned at = 0; at < disc->N; at++) {
        spread += fabs(disc->particles[at].x) + fabs(disc->particles[at].vy);
    }
    printf("%u particles, spread %.9f\n", disc->N, spread);
    return 0;
}
