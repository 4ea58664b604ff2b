// Compresses a texture to DXT1: `libsquish SIDE`.
#include <vector>

#include "common.h"
#include "squish.h"

int main(int argc, char **argv) {
    const int side = argument(argc, argv, 1);
    std::vector<squish::u8> blocks(squish::GetStorageRequirements(side, side, squish::kDxt1));
    squish::CompressImage(picture(side), side, side, blocks.data(), squish::kDxt1);
    printf("%08x\n", checksum(blocks.data(), blocks.size()));
}
