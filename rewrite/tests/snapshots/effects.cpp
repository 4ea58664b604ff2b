#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <vector>
static long out[4096], buffer[4];

void library_output(int n) {
    for (int i = 0; i < n; i++) { // loop
        out[i] = i;
        if (out[i] > 99)
            std::fprintf(stdout, "%d\n", i); // never ran
    }
}

void library_copy(int n, bool mode) {
    for (int i = 0; i < n; i++) { // loop
        long own[4] = {i}, *from = own;
        if (mode) {
            std::copy(own, own + 4, buffer); // never ran
            from = buffer; // never ran
        }
        out[i] = from[0];
    }
}

int caught_outside(const std::vector<long> &table, int n) {
    try {
        for (int i = 0; i < n; i++) { // loop
            // Nothing will catch this here.
            out[i] = table.at(i);
        }
    } catch (const std::exception &) {
        return 1;
    }
    return 0;
}

long handler_reads_output(const std::vector<long> &table, int n) {
    try {
        for (int i = 0; i < n; i++) out[i] = table.at(i); // loop
    } catch (const std::exception &) {
    }
    return out[n - 1];
}

void lookup_inserts(std::map<int, long> &table, int n) {
    for (int i = 0; i < n; i++) out[i] = table[i % 7]; // loop
}

struct Shape {
    virtual long area(int scale) const = 0;
};
struct Square : Shape {
    long area(int scale) const override { return scale * scale; }
};
struct Counted : Shape {
    mutable long calls = 0;
    long area(int) const override {
        return calls++; // never ran
    }
};

void any_override(const Shape &shape, int n) {
    for (int i = 0; i < n; i++) out[i] = shape.area(i); // loop
}

class Grid {
    std::vector<double> cells;
    int width, height;

public:
    double &at(int x, int y) { return cells[y * width + x]; }

    void accessor() {
        for (int y = 0; y < height; y++) // cut
            for (int x = 0; x < width; x++) at(x, y) = x;
    }
};

template <class F> void each(int n, F f) {
    for (int i = 0; i < n; i++) f(i); // loop
}

void functor(std::vector<long> &values) {
    each(values.size(), [&](int i) { values[i] *= 2; });
}
