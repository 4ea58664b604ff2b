#include <stdlib.h>
#include <string.h>
#define AT(y, x) ((y) * w + (x))
static double a[4096], b[4096], m[64][64];
static int at[4096];

static double f(double x) { return x * x + 1; }

void rows(int h, int w) {
    for (int y = 1; y < h - 1; y++) // cut
        for (int x = 1; x < w - 1; x++) a[AT(y, x)] = b[AT(y - 1, x)] + b[AT(y, x + 1)];
}

void padded_rows(int h, int w, int stride) {
    for (int y = 0; y < h; y++) // cut
        for (int x = 0; x < w; x++) a[y * stride + x] = x;
}

void columns(int h, int w) {
    for (int x = 0; x < w; x++) // cut
        for (int y = 1; y < h; y++) a[y * w + x] += a[(y - 1) * w + x];
}

void padded_columns(int h, int w, int stride) {
    for (int x = 0; x < w; x++) // cut
        for (int y = 0; y < h; y++) a[y * stride + x] = y;
}

void blocks(int n) {
    for (int start = 0; start < n; start += 64) { // cut
        int end = start + 64 < n ? start + 64 : n;
        for (int i = start; i < end; i++) a[i] = f(i);
    }
}

void triangle(int n) {
    for (int i = 0; i < n; i++) // cut
        for (int j = i + 1; j < n; j++) m[i][j] = m[j][i] = f(i + j);
}

void pivot(int n, int p) {
    for (int i = 0; i < n; i++) { // cut
        if (i == p) continue;
        for (int j = 0; j < n; j++) a[i * n + j] -= a[p * n + j];
    }
}

void below_pivot(int n, int p) {
    for (int i = p + 1; i < n; i++) // cut
        for (int j = p; j < n; j++) m[i][j] -= m[p][j];
}

void pointer_rows(unsigned char *image, int h, int w) {
    for (int y = 0; y < h; y++) { // cut
        unsigned char *pixel = image + y * w * 3;
        for (int x = 0; x < w; x++, pixel += 3) pixel[0] = pixel[2];
    }
}

void copied_rows(int h, int w) {
    for (int y = 0; y < h; y++) memcpy(a + y * w, b, w * sizeof *a); // cut
}

void distance(int n, int d) {
    for (int i = 0; i < n; i++) a[i + d] = f(a[i]); // cut
}

static void add(double *bin, double x) { *bin += x; }

void remainder_in_callee(void) {
    for (int i = 0; i < 4096; i++) add(&a[i % 1000], f(i)); // cut
}

void narrow_index(int n) {
    for (int i = 0; i < n; i++) { // loop
        unsigned char low = i;
        a[low] = i;
    }
}

void index_array(int n) {
    for (int i = 0; i < n; i++) { // loop
        a[at[i]] = f(i);
    }
}

void sparse_rows(int n) {
    for (int i = 0; i < n; i++) // loop
        for (int j = at[i]; j < at[i + 1]; j++) a[j] = f(j);
}

void sparse_rows_cut(int n) {
    for (int i = 0; i < n; i++) // cut
        for (int j = at[i]; j < at[i + 1]; j++) a[j] = f(j);
}

void unknown_pointers(double *out, const double *in, int n) {
    for (int i = 0; i < n; i++) out[i] = in[i] + in[i + 1]; // cut
}

void chosen_pointer(int mode, int n) {
    double *out = mode ? b + 1 : a;
    for (int i = 0; i < n; i++) out[i] = f(b[i]); // cut
}

void swapped_buffers(int steps, int n) {
    double *old = calloc(n, sizeof *old), *new = calloc(n, sizeof *new);
    while (steps--) {
        for (int i = 1; i < n - 1; i++) new[i] = old[i - 1] + old[i + 1]; // cut
        double *spare = old;
        old = new;
        new = spare;
    }
}
