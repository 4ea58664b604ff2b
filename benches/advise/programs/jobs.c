// A linked list of integrals, each worked out in a buffer that all of them use.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct job {
    double upper, result;
    struct job *next;
};

static double integrate(double upper, double *samples, int count) {
    for (int i = 0; i < count; i++) samples[i] = sin(upper * i / count) * exp(-upper * i / count / 9);
    double sum = 0;
    for (int i = 1; i < count; i++) sum += (samples[i - 1] + samples[i]) / 2;
    return sum * upper / count;
}

int main(int argc, char **argv) {
    struct job *head = NULL, *job;
    double samples[20000];
    for (int i = argc > 1 ? atoi(argv[1]) : 10; i > 0; i--) {
        job = malloc(sizeof *job);
        *job = (struct job){i / 100.0, 0, head};
        head = job;
    }
    //+ #pragma omp parallel
    //+ #pragma omp single
    for (job = head; job; job = job->next) {
        //+ #pragma omp task firstprivate(job) private(samples)
        job->result = integrate(job->upper, samples, 20000);
    }
    double total = 0;
    for (job = head; job; job = job->next) total += job->result;
    printf("%.9f\n", total);
}
