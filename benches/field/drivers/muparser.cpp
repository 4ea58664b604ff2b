// Evaluates a formula over arrays, in bulk: `muparser POINTS`.
#include <vector>

#include "common.h"
#include "muParser.h"

int main(int argc, char **argv) {
    const int count = argument(argc, argv, 1);
    std::vector<double> x(count), y(count), results(count);
    unsigned state = 1;
    for (int at = 0; at < count; at++) {
        x[at] = 6 * fraction(&state);
        y[at] = fraction(&state);
    }
    mu::Parser parser;
    parser.DefineVar("x", x.data());
    parser.DefineVar("y", y.data());
    parser.SetExpr("sum(sin(x)*cos(y), sin(2*x)/2, sin(3*x)/3, sin(4*x)/4, sin(5*x)/5, tanh(x*y), atan2(y,x))"
                   " + (x > 3 ? exp(-x*y) : ln(1+x)) * sqrt(x^2+y^2) + x^y + asinh(x) - acos(y) + sinh(y)*tan(y)");
    parser.Eval(results.data(), count);
    printf("%08x\n", checksum(results.data(), count * sizeof(double)));
}
