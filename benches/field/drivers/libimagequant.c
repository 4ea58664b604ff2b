/* Reduces a picture to a palette: `libimagequant SIDE`. */
#include "common.h"
#include "libimagequant.h"

int main(int argc, char **argv)
{
    int side = argument(argc, argv, 1);
    size_t size = (size_t)side * side;
    unsigned char *indices = malloc(size);
    liq_attr *attributes = liq_attr_create();
    liq_image *image = liq_image_create_rgba(attributes, picture(side), side, side, 0);
    liq_result *result;
    if (liq_image_quantize(image, attributes, &result) != LIQ_OK || liq_set_dithering_level(result, 0) != LIQ_OK ||
        liq_write_remapped_image(result, image, indices, size) != LIQ_OK) {
        return 1;
    }
    printf("%u colours, %08x\n", liq_get_palette(result)->count, checksum(indices, size));
    return 0;
}
