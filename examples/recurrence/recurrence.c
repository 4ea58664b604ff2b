/* The swing of a driven pendulum, step by step. It has no annotations: choose its loop with --loop.
 *
 * The lesson: Suitability promises a gain, because it only looks at time. Dependencies shows that
 * each step needs the one before, so this loop cannot be parallel.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long steps = argc > 1 ? atol(argv[1]) : 20000000;
    const double dt = 1e-5;
    double angle = 1, speed = 0;
    for (long step = 0; step < steps; step++) {
        speed += dt * (0.5 * cos(step * dt) - sin(angle) - 0.1 * speed);
        angle += dt * speed;
    }
    printf("angle %.6f\n", angle);
    return 0;
}
