#include <algorithm>
#include <numeric>
#include <vector>
#include <string>
#include <string_view>
#include <iostream>
#include <iomanip>
#include <sstream>
#include <fstream>
#include <map>
#include <memory>
#include <random>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
using std::vector; using std::string;
static long heavy(long x) { for (int k = 0; k < 1000; k++) x = x * 31 % 1000003; return x; }
static long hs(const string &s) { long x = 0; for (char c : s) x = heavy(x + c); return x; }
int e_refk(vector<long> &v) {
    for (size_t i = 0; i < v.size(); i++) { // loop
        long &x = v[i];
        if (heavy(x) == 7) { x = 0; break; }
    }
    return -1;
}
struct Sz { vector<long> tmpz; long one(int i) { tmpz.clear(); for (int k = 0; k < i; k++) tmpz.push_back(heavy(k)); return tmpz.size(); } };
long sz_after(Sz &s, vector<long> &o) {
    for (size_t i = 0; i < o.size(); i++) // loop
        o[i] = s.one(i);
    return s.tmpz.size();
}
struct Out { long &r; long s = 0; ~Out() { r = s; } };
int e_dtor(vector<long> &v, long &res) { Out o{res};
    for (size_t i = 0; i < v.size(); i++) { // loop
        long h = heavy(v[i]);
        if (h < 0) return -1; // never ran
        o.s += h;
    }
    return 0;
}
void s_line(std::istream &in) {
    string line;
    while (std::getline(in, line)) { // loop
        long r = hs(line);
        std::cout << r << "\n";
    }
}
