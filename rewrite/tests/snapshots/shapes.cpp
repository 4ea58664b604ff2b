#include <algorithm>
#include <iostream>
#include <numeric>
#include <random>
#include <string>
#include <vector>

static long heavy(long x) {
    for (int k = 0; k < 1000; k++) x = x * 31 % 1000003;
    return x;
}

void transformed(const std::vector<long> &in, std::vector<long> &out) {
    std::transform(in.begin(), in.end(), out.begin(), heavy); // loop
}

void appended(const std::vector<long> &in, std::vector<long> &out) {
    std::transform(in.begin(), in.end(), std::back_inserter(out), [](long x) { return heavy(x); }); // loop
}

void changed_in_place(std::vector<long> &all) {
    std::for_each(all.begin(), all.end(), [](long &x) { x = heavy(x); }); // loop
}

void shifted_onto_itself(std::vector<long> &all) {
    std::transform(all.begin(), all.end() - 1, all.begin() + 1, heavy); // loop
}

long counted(const std::vector<long> &in) {
    return std::count_if(in.begin(), in.end(), [](long x) { return heavy(x) > 9; }); // loop
}

long summed(const std::vector<long> &in) {
    return std::accumulate(in.begin(), in.end(), 0L, [](long sum, long x) { return sum + heavy(x); }); // loop
}

long hashed(const std::vector<long> &in) {
    return std::accumulate(in.begin(), in.end(), 0L, [](long h, long x) { return h * 31 + heavy(x); }); // loop
}

void lines(std::istream &in) {
    std::string line;
    while (std::getline(in, line)) { // loop
        std::cout << heavy(line.size()) << '\n';
    }
}

double engine(int n) {
    std::mt19937 generator(1);
    std::normal_distribution<double> normal;
    double sum = 0;
    for (int i = 0; i < n; i++) { // loop --split-generator
        for (int k = 0; k < 100; k++) sum += normal(generator);
    }
    return sum;
}

class Filter {
    std::vector<double> window = std::vector<double>(9);
    std::vector<double> result;

    double median(int i) {
        for (int k = 0; k < 9; k++) window[k] = i * k;
        return window[4];
    }

public:
    void member_scratch(int n) {
        for (int i = 0; i < n; i++) { // loop
            result[i] = median(i);
        }
    }
};

struct Body { double x, fx = 1; };
void scattered_members(std::vector<Body> &bodies, const int *to, int edges) {
    for (int e = 0; e < edges; e++) // loop
        bodies[to[e]].fx += bodies[e / 2].x;
}

#include <map>
#include <unordered_map>
std::map<int, long> sorted_counts(const std::vector<int> &keys) {
    std::unordered_map<int, long> counts;
    for (int key : keys) // loop
        counts[key]++;
    return std::map<int, long>(counts.begin(), counts.end());
}
int first_of_counts(const std::vector<int> &keys) {
    std::unordered_map<int, long> counts;
    for (int key : keys) // loop
        counts[key]++;
    return counts.begin()->first;
}
