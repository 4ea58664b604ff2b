/* Each function has one loop to advise on. The arguments are the numbers of the functions to run. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define N 40

/* Tasks sleep, so threads gain however busy the machine is. */
static int work(int i) {
    usleep(2000);
    return (i * 37 + 11) % 23;
}

static void show(const int *values, int count) {
    for (int i = 0; i < count; i++) printf("%d ", values[i]);
    printf("\n");
}

static void sums(void) {
    int i, value, most = 0;
    double total = 0;
    for (i = 0; i < N; i++) { // patched: reduction(+:total) reduction(max:most)
        value = work(i);
        total += 1.0 / (value + 1);
        if (value > most) most = value;
    }
    printf("%.12f %d\n", total, most);
}

static void histogram(void) {
    int bins[8] = {0};
    for (int i = 0; i < N; i++) // patched: reduction(+:bins[:8])
        bins[work(i) % 8]++;
    show(bins, 8);
}

static int global_bins[8];

static void global_histogram(void) {
    for (int i = 0; i < N; i++) // patched: reduction(+:global_bins)
        global_bins[work(i) % 8]++;
    show(global_bins, 8);
}

static void first_best(void) {
    int best = 100, at = -1;
    for (int i = 0; i < N; i++) { // patched: firstprivate(best_seen)
        int value = work(i) / 4;
        if (value < best) {
            best = value;
            at = i;
        }
    }
    printf("%d at %d\n", best, at);
}

static void last_and_step(void) {
    int out[2 * N] = {0}, last = 0, k = 0;
    for (int i = 0; i < N; i++) { // patched: lastprivate(last) linear(k:2)
        last = work(i);
        out[k] = last;
        k += 2;
    }
    show(out, k);
    printf("%d\n", last);
}

static void heap_scratch(void) {
    int out[N], size = 5;
    int *buffer = malloc(size * sizeof *buffer);
    for (int i = 0; i < N; i++) { // patched: for schedule
        for (int j = 0; j < size; j++) buffer[j] = i + j;
        out[i] = work(buffer[2]) + buffer[4];
    }
    free(buffer);
    show(out, N);
}

struct node {
    int value;
    struct node *next;
};

static void list_walk(void) {
    static struct node nodes[N];
    for (int i = 0; i < N; i++) nodes[i] = (struct node){i, i + 1 < N ? &nodes[i + 1] : NULL};
    struct node *at = nodes;
    while (at) { // patched: task firstprivate(at)
        at->value = work(at->value);
        at = at->next;
    }
    for (at = nodes; at; at = at->next) printf("%d ", at->value);
}

static void appends(void) {
    int found[N], count = 0;
    for (int i = 0; i < N; i++) { // patched: ordered
        int value = work(i);
        if (value % 2) found[count++] = value;
    }
    show(found, count);
}

static void prints(void) {
    for (int i = 0; i < N; i++) { // patched: ordered
        int value = work(i);
        printf("%d: %d\n", i, value);
    }
}

struct stats {
    long hits;
    int any;
};

static void tally(struct stats *stats) {
    for (int i = 0; i < N; i++) { // patched: reduction(+:hits_all)
        if (work(i) < 3) continue;
        stats->hits += i;
    }
}

static void fields(void) {
    struct stats stats = {5, 0};
    tally(&stats);
    printf("%ld\n", stats.hits);
}

static long calls;

static int counted(int i) {
    calls++;
    return work(i);
}

static void callee_counter(void) {
    int out[N];
    for (int i = 0; i < N; i++) out[i] = counted(i); // patched: parallel for
    printf("%ld %d\n", calls, out[7]);
}

static void running_sum(void) {
    int out[N], sum = 0;
    for (int i = 0; i < N; i++) { // patched: ordered
        sum += work(i);
        out[i] = sum;
    }
    show(out, N);
}

static void shuffled_stores(void) {
    int out[N], order[N];
    for (int i = 0; i < N; i++) order[i] = i * 7 % N;
    for (int i = 0; i < N; i++) // patched: task depend
        out[order[i]] = work(i);
    show(out, N);
}

static void rare_branch(void) {
    int out[N], shift = 0;
    for (int i = 0; i < N; i++) { // patched: ordered
        out[i] = work(i) + shift;
        if (out[i] > 100) shift = out[i] / 2;
    }
    show(out, N);
}

static void untaken_exit(void) {
    int out[N] = {0};
    for (int i = 0; i < N; i++) { // by-hand: `break`
        out[i] = work(i);
        if (out[i] > 100) break;
    }
    show(out, N);
}

static void fill_through(int *out, int *buffer) {
    for (int i = 0; i < N; i++) { // patched: for schedule
        for (int j = 0; j < 5; j++) buffer[j] = i + j;
        out[i] = work(buffer[2]) + buffer[4];
    }
}

static void lent_scratch(void) {
    int out[N], *buffer = malloc(5 * sizeof *buffer);
    fill_through(out, buffer);
    free(buffer);
    show(out, N);
}

static void sized_histogram(void) {
    int size = getpid() > 0 ? 7 : 0;
    int *bins = calloc(size, sizeof *bins);
    for (int i = 0; i < N; i++) // patched: for schedule
        bins[work(i) % size] += i;
    show(bins, size);
    free(bins);
}

static __thread int scale;

static void thread_local(void) {
    int out[N];
    scale = getpid() < 0;
    for (int i = 0; i < N; i++) // by-hand: thread-local
        out[i] = work(i) + scale;
    show(out, N);
}

static int note(int i) {
    calls = calls / 2 + i;
    return 1;
}

static void guarded_call(void) {
    int out[N];
    for (int i = 0; i < N; i++) // by-hand: never ran
        out[i] = work(i) == getpid() + 23 && note(i);
    show(out, N);
}

static void counted_while(void) {
    int i = 0, sum = 0;
    while (i < N) { // patched: reduction(+:sum)
        sum += work(i);
        i++;
    }
    printf("%d\n", sum);
}

static void far_offset(void) {
    int cells[2 * N] = {0}, distance = getpid() > 0 ? N : 1;
    for (int i = 0; i < N; i++) // patched: 40 <= distance
        cells[i + distance] = work(cells[i] + i);
    show(cells + N, N);
}

int main(int count, char **words) {
    void (*cases[])(void) = {
        sums,    histogram, global_histogram, first_best,     last_and_step, heap_scratch,    list_walk,   appends,      prints,
        fields,  callee_counter, running_sum, shuffled_stores, rare_branch, untaken_exit, lent_scratch,
        sized_histogram, thread_local, guarded_call, counted_while, far_offset,
    };
    for (int i = 1; i < count; i++) cases[atoi(words[i])]();
    return 0;
}
