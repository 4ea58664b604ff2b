/* Finds the motion in a shaking film: `vidstab WIDTH HEIGHT FRAMES`. */
#include <string.h>
#include <unistd.h>

#include "common.h"
#include "libvidstab.h"
#include "transformtype_operations.h"

enum { MARGIN = 16 };

int main(int argc, char **argv)
{
    int width = argument(argc, argv, 1), height = argument(argc, argv, 2), frames = argument(argc, argv, 3);
    int stride = width + MARGIN;
    unsigned char *scene = malloc(stride * (height + MARGIN));
    for (int at = 0; at < stride * (height + MARGIN); at++) {
        unsigned tile = at % stride / 11 * 7919 + at / stride / 13 * 104729;
        scene[at] = tile * tile * 2654435761u >> 24;
    }
    VSFrameInfo info;
    VSFrame frame;
    VSMotionDetect detector = {0};
    VSMotionDetectConfig config = vsMotionDetectGetDefaultConfig("film");
    config.numThreads = sysconf(_SC_NPROCESSORS_ONLN); /* Its default leaves one of two cores idle. */
    vsFrameInfoInit(&info, width, height, PF_YUV420P);
    vsFrameAllocate(&frame, &info);
    if (vsMotionDetectInit(&detector, &config, &info) != VS_OK) {
        return 1;
    }
    unsigned state = 1;
    for (int number = 0; number < frames; number++) {
        int left = MARGIN * fraction(&state), top = MARGIN * fraction(&state), x = 0, y = 0;
        for (int row = 0; row < height; row++) {
            memcpy(frame.data[0] + row * frame.linesize[0], scene + (top + row) * stride + left, width);
        }
        LocalMotions motions;
        if (vsMotionDetection(&detector, &motions, &frame) != VS_OK) {
            return 1;
        }
        for (int at = 0; at < vs_vector_size(&motions); at++) {
            x += LMGet(&motions, at)->v.x;
            y += LMGet(&motions, at)->v.y;
        }
        printf("frame %d: %d fields moved by %d, %d\n", number, vs_vector_size(&motions), x, y);
    }
    return 0;
}
