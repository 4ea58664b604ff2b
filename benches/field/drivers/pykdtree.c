/* Finds the nearest neighbours of many points in a k-d tree: `pykdtree POINTS QUERIES NEIGHBOURS`. */
#include <float.h>
#include <stdint.h>

#include "common.h"

/* The library has no header: its Python module declares these. */
struct tree *construct_tree_double(double *points, int8_t dimensions, uint32_t count, uint32_t leaf_size);
void search_tree_double(struct tree *tree, double *points, double *queries, uint32_t count, uint32_t neighbours,
                        double bound, double epsilon, uint8_t *mask, uint32_t *indices, double *distances);

enum { DIMENSIONS = 5 };

static double *scatter(int count, unsigned state)
{
    double *points = malloc(count * sizeof(double[DIMENSIONS]));
    for (int at = 0; at < count * DIMENSIONS; at++) {
        points[at] = fraction(&state);
    }
    return points;
}

int main(int argc, char **argv)
{
    int count = argument(argc, argv, 1), queries = argument(argc, argv, 2), neighbours = argument(argc, argv, 3);
    size_t found = (size_t)queries * neighbours;
    double *points = scatter(count, 1), *distances = malloc(found * sizeof *distances);
    uint32_t *indices = malloc(found * sizeof *indices);
    struct tree *tree = construct_tree_double(points, DIMENSIONS, count, 16);
    search_tree_double(tree, points, scatter(queries, 2), queries, neighbours, DBL_MAX, 0, NULL, indices, distances);
    printf("%08x\n", checksum(indices, found * sizeof *indices));
    return 0;
}
