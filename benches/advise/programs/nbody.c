// Gravity between all pairs of bodies.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    double x, y, z, vx, vy, vz, mass;
} Body;

static void accelerate(Body *bodies, int n, double dt) {
    //+ #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double ax = 0, ay = 0, az = 0;
        for (int j = 0; j < n; j++) {
            double dx = bodies[j].x - bodies[i].x;
            double dy = bodies[j].y - bodies[i].y;
            double dz = bodies[j].z - bodies[i].z;
            double squared = dx * dx + dy * dy + dz * dz + 1e-3;
            double pull = bodies[j].mass / (squared * sqrt(squared));
            ax += dx * pull;
            ay += dy * pull;
            az += dz * pull;
        }
        bodies[i].vx += dt * ax;
        bodies[i].vy += dt * ay;
        bodies[i].vz += dt * az;
    }
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 100;
    Body *bodies = calloc(n, sizeof *bodies);
    for (int i = 0; i < n; i++)
        bodies[i] = (Body){drand48(), drand48(), drand48(), .mass = 1.0 / n};
    for (int step = 0; step < 40; step++) {
        accelerate(bodies, n, 0.01);
        for (int i = 0; i < n; i++) {
            bodies[i].x += 0.01 * bodies[i].vx;
            bodies[i].y += 0.01 * bodies[i].vy;
            bodies[i].z += 0.01 * bodies[i].vz;
        }
    }
    double energy = 0;
    for (int i = 0; i < n; i++)
        energy += bodies[i].mass * pow(hypot(bodies[i].vx, hypot(bodies[i].vy, bodies[i].vz)), 2) / 2;
    printf("kinetic energy %.12f\n", energy);
}
