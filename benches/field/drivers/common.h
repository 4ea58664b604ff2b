/* Inputs and checksums for the C and C++ drivers. */
#include <stdio.h>
#include <stdlib.h>

/* The program's argument at `position`, from 1. */
static inline int argument(int argc, char **argv, int position)
{
    if (position >= argc) {
        fprintf(stderr, "%s: too few arguments\n", argv[0]);
        exit(2);
    }
    return atoi(argv[position]);
}

/* A number from 0 to 1. */
static inline double fraction(unsigned *state)
{
    *state = *state * 1664525 + 1013904223;
    return (*state >> 8) / 16777216.0;
}

/* A square of RGBA gradients with some grain. */
static inline unsigned char *picture(int side)
{
    unsigned char *rgba = (unsigned char *)malloc(4ul * side * side);
    for (int at = 0; at < side * side; at++) {
        unsigned x = at % side, y = at / side, grain = at * 2654435761u >> 13 & 31;
        rgba[4 * at] = x + grain;
        rgba[4 * at + 1] = y + grain / 2;
        rgba[4 * at + 2] = x * y / 64;
        rgba[4 * at + 3] = 255;
    }
    return rgba;
}

static inline unsigned checksum(const void *bytes, size_t length)
{
    unsigned sum = 0;
    for (size_t at = 0; at < length; at++) {
        sum = sum * 31 + ((const unsigned char *)bytes)[at];
    }
    return sum;
}
