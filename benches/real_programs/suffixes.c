/* Sorts the suffixes of generated text: `suffixes BYTES`. Prints a checksum, and the seconds taken on stderr. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "divsufsort.h"

static unsigned next(unsigned *state)
{
    *state = *state * 1664525 + 1013904223;
    return *state >> 8;
}

/* Words from a vocabulary in which some are far more common than others, as are some letters. */
static void write_text(unsigned char *text, int length)
{
    const char letters[] = "etaoinshrdlcumwfgypbvkjxqz";
    unsigned choice = 1;
    for (int at = 0; at < length;) {
        unsigned word = 2654435761u * (next(&choice) % (1 + next(&choice) % 20000));
        for (int left = 2 + next(&word) % 8; left > 0 && at < length; left--) {
            unsigned range = 1 + next(&word) % 26;
            text[at++] = letters[next(&word) % range];
        }
        if (at < length) {
            text[at++] = ' ';
        }
    }
}

int main(int argc, char **argv)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    int length = argc > 1 ? atoi(argv[1]) : 16 << 20;
    unsigned char *text = malloc(length);
    int *order = malloc(length * sizeof *order);
    write_text(text, length);
    if (divsufsort(text, order, length, 1) != 0) {
        return 1;
    }
    unsigned checksum = 0;
    for (int at = 0; at < length; at++) {
        checksum = checksum * 31 + order[at];
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%u\n", checksum);
    fprintf(stderr, "%f\n", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) * 1e-9);
    return 0;
}
