// Trains libsvm on generated points, whose number is the argument.
#include <cstdlib>
#include <random>
#include <vector>

#include "svm.h"

int main(int argc, char **argv) {
    const int count = argc > 1 ? std::atoi(argv[1]) : 500, features = 100;
    std::mt19937 random(1);
    std::normal_distribution<double> noise;
    std::vector<svm_node> nodes(count * (features + 1));
    std::vector<svm_node *> points(count);
    std::vector<double> labels(count);
    for (int i = 0; i < count; i++) {
        labels[i] = i % 2;
        points[i] = &nodes[i * (features + 1)];
        for (int j = 0; j < features; j++) points[i][j] = {j + 1, noise(random) + 0.1 * labels[i]};
        points[i][features].index = -1;
    }
    svm_problem problem{count, labels.data(), points.data()};
    svm_parameter parameters{};
    parameters.svm_type = C_SVC;
    parameters.kernel_type = RBF;
    parameters.gamma = 1.0 / features;
    parameters.cache_size = 100;
    parameters.eps = 1e-3;
    parameters.C = 1;
    svm_model *model = svm_train(&problem, &parameters);
    svm_free_and_destroy_model(&model);
}
