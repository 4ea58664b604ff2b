#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <errno.h>
#include <math.h>
static long heavy(long x) { for (int k = 0; k < 1000; k++) x = x * 31 % 1000003; return x; }
static long hs(const char *s) { long x = 0; for (; *s; s++) x = heavy(x + *s); return x; }
static long clampl(long x, long off) { return heavy(x + off) >= 0 && x > 100 ? 100 : x; }
long step_reads_work(long *len, int n) { long off = 0;
    for (int i = 0; i < n; i++) { // loop
        len[i] = clampl(len[i], off);
        off += len[i];
    }
    return off;
}
long s_offs(long *len, long *off, int n) { long run = 0;
    for (int i = 0; i < n; i++) { // loop
        off[i] = run;
        len[i] = heavy(i);
        run += len[i];
    }
    return run;
}
void s_ownstep2(long *a, long *out, int n) {
    long off = 0;
    for (int i = 0; i < n; i++) { // loop
        out[i] = heavy(a[i] + off);
        off = off * 3 + (a[i]++);
    }
}
void s_getline(FILE *in) {
    char *line = NULL; size_t cap = 0;
    while (getline(&line, &cap, in) > 0) { // loop
        long r = hs(line);
        printf("%ld\n", r);
    }
}
void s_endptr(FILE *in) {
    char line[256]; char *end;
    while (fgets(line, sizeof line, in)) { // loop
        long v = heavy(strtol(line, &end, 10));
        printf("%ld %s\n", v, end);
    }
}
void s_errno(FILE *in) {
    char line[256];
    while (fgets(line, sizeof line, in)) { // loop
        errno = 0;
        long v = strtol(line, NULL, 10);
        long r = heavy(v);
        printf("%ld %d\n", r, errno == ERANGE);
    }
}
int e_j(const long *a, int n) {
    int i, j = 0;
    for (i = 0; i < n; i++) { // loop
        for (j = 0; j < n; j++)
            if (heavy(a[i]) == a[j]) goto found;
    }
    return -1;
found:
    return i * n + j;
}
int e_addr(const long *a, int n) {
    long sum = 0; long *p = &sum;
    for (int i = 0; i < n; i++) { // loop
        long v = heavy(a[i]);
        sum += v;
        if (v < 0) return *p; // never ran
    }
    return 0;
}
long e_gotov(const long *a, int n) { long v = 0;
    for (int i = 0; i < n; i++) { // loop
        v = heavy(a[i]);
        if (v < 0) goto fail; // never ran
    }
    return 0;
fail: printf("bad %ld\n", v); return 1;
}
int e_errno2(char **s, int n) { long t = 0;
    for (int i = 0; i < n; i++) { // loop
        errno = 0;
        long v = heavy(strtol(s[i], NULL, 10));
        if (errno)
            return -errno; // never ran
        t += v;
    }
    return t;
}
long h_opt(const int *k, int n, long bins[16]) { long t = 0;
    for (int i = 0; i < n; i++) { // loop
        long v = heavy(k[i]); t += v;
        if (bins) bins[v & 15]++;
    }
    return t;
}
long h_opt2(const int *k, int n, int m, int want) { long t = 0; long *bins = NULL;
    if (want) bins = calloc(m, sizeof *bins);
    for (int i = 0; i < n; i++) { // loop
        long v = heavy(k[i]); t += v;
        if (want) bins[v % m]++;
    }
    return t + (want ? bins[0] : 0);
}
long b_opt(long *o, int n, int m, int want) { long *w = NULL;
    if (want) w = malloc(m * sizeof *w);
    for (int i = 0; i < n; i++) { // loop
        if (w) { for (int k = 0; k < m; k++) w[k] = heavy(k + i); long t = 0; for (int k = 0; k < m; k++) t += w[k]; o[i] = t; }
        else o[i] = 0;
    }
    free(w); return 0;
}
struct O { int no; long *wo; };
void mko(struct O *s, int want) { s->wo = NULL; if (want) s->wo = malloc(8 * s->no); }
static long fo(struct O *s, int i) { if (!s->wo) return -1; long t = 0; for (int k = 0; k < s->no; k++) s->wo[k] = i; for (int k = 0; k < s->no; k++) t += s->wo[k]; return t; }
void b_optf(struct O *s, long *o, int n) {
    for (int i = 0; i < n; i++) // loop
        o[i] = fo(s, i);
}
struct cfg { int m; };
void b_field(long *o, int n, struct cfg *c) {
    long *w = malloc(c->m * sizeof *w); int m = c->m;
    c->m = 1;
    for (int i = 0; i < n; i++) { // loop
        for (int k = 0; k < m; k++) w[k] = heavy(k + i);
        long t = 0; for (int k = 0; k < m; k++) t = t * 3 + w[k];
        o[i] = t;
    }
    free(w);
}
long h_vla(const int *k, int n, int m) {
    long bins[m]; memset(bins, 0, sizeof bins);
    m--;
    for (int i = 0; i < n; i++) // loop
        bins[k[i]] += heavy(i);
    return bins[m];
}
static void growb(long **b, int m) { *b = realloc(*b, m * sizeof **b); memset(*b, 0, m * sizeof **b); }
long h_grow(const int *k, int n, int m) {
    long *bins = calloc(16, sizeof *bins);
    if (m > 16) growb(&bins, m);
    for (int i = 0; i < n; i++) // loop
        bins[k[i]] += heavy(i);
    return bins[0];
}
long h_arrparam(const int *k, int n, long bins[16]) {
    for (int i = 0; i < n; i++) // loop
        bins[k[i]] += heavy(i);
    return bins[0];
}
static void shrink(struct cfg *c) { c->m /= 2; }
long h_field2(const int *k, int n, struct cfg *c) {
    long *bins = calloc(c->m, sizeof *bins);
    shrink(c);
    for (int i = 0; i < n; i++) // loop
        bins[k[i]] += heavy(i);
    return bins[0];
}
struct Q { int nq; long *wq; };
void mkq(struct Q *q) { q->wq = malloc(8 * q->nq); }
static long fq(struct Q *q, int i) { long t = 0; for (int k = 0; k < q->nq; k++) q->wq[k] = i; for (int k = 0; k < q->nq; k++) t += q->wq[k]; return t; }
void b_nullable(struct Q *q, long *o, int n) {
    for (int i = 0; i < n; i++) // loop
        o[i] = q ? fq(q, i) : heavy(i);
}
void *xalloc(size_t n){ static char pool[1<<20]; static size_t at; at += n; return pool + at - n; }
void b_arena2(int **x, long *o, int n) {
    int *w = xalloc(4096);
    for (int i = 0; i < n; i++) { // loop
        for (int k = 0; k < 100; k++) w[k] = heavy(k + i);
        o[i] = w[7];
    }
}
struct C { int nc; double wc[16]; double *cur; };
static double fc(struct C *s, int i) { for (int k = 0; k < 16; k++) s->wc[k] = i * k; return s->wc[3]; }
void b_copyout(struct C *s, struct C *saved, double *o, int n) {
    for (int i = 0; i < n; i++) // loop
        o[i] = fc(s, i);
    *saved = *s; fwrite(s, sizeof *s, 1, stdout);
}
static int seed = 1;
static int lcg(void) { seed = (seed * 9301 + 49297) % 233280; return seed; }
void g_small(long *o, long *tab, int n) {
    for (int i = 0; i < n; i++) { // loop --split-generator
        long t = 0; for (int k = 0; k < 99; k++) t += tab[lcg() % 10];
        o[i] = t;
    }
}
static unsigned short lf = 0xACE1;
static unsigned lfsr(void) { lf = (lf >> 1) ^ (-(lf & 1u) & 0xB400u); return lf; }
void g_lfsr(long *o, int n) {
    for (int i = 0; i < n; i++) { // loop --split-generator
        long t = 0; while (lfsr() % 100 != 1) t++;
        o[i] = t;
    }
}
static void count_in(int at, double bins[]) { bins[at] += 1; }
static void count_at(int at, double bins[4][4]) { (bins + at)[0][at] += 1; }
void array_parameters(int n, const int *k, double *bins, double (*grid)[4]) {
    for (int i = 0; i < n; i++) { // loop
        count_in(k[i], bins);
        count_at(k[i], grid);
    }
}
void planes(int n, double a[n][n], double b[n][n]) {
    for (int i = 1; i < n; i++) // loop
        for (int j = 0; j < n; j++)
            a[i][j] = b[i - 1][j];
}
long low_bits(const int *k, int n, long bins[16]) {
    for (int i = 0; i < n; i++) // loop
        bins[k[i] & 15] += heavy(i);
    return bins[0];
}
long second_counter_at_exit(long *out, int n, int stops) { long step = 0;
    for (int i = 0; i < n; i++) { // loop
        out[i] = heavy(i) + step;
        step += 3;
        if (stops) {
            if (heavy(i) > 90) break; // never ran
        }
    }
    return step;
}
