/* Hashes a generated picture again and again: `libb2 SIDE ROUNDS`. */
#include "blake2.h"
#include "common.h"

int main(int argc, char **argv)
{
    int side = argument(argc, argv, 1), rounds = argument(argc, argv, 2);
    unsigned char *data = picture(side);
    for (int round = 0; round < rounds; round++) {
        blake2bp(data, data, NULL, 64, 4ul * side * side, 0);
    }
    printf("%08x\n", checksum(data, 64));
    return 0;
}
