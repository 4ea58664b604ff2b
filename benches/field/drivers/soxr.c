/* Resamples noise from 44.1 to 48 kHz: `soxr CHANNELS SECONDS`. */
#include "common.h"
#include "soxr.h"

enum { IN = 44100, OUT = 48000 };

int main(int argc, char **argv)
{
    int channels = argument(argc, argv, 1), seconds = argument(argc, argv, 2);
    float *in = malloc(sizeof(float) * IN * channels), *out = malloc(sizeof(float) * OUT * channels);
    unsigned state = 1, sum = 0;
    for (int at = 0; at < IN * channels; at++) {
        in[at] = fraction(&state) - 0.5;
    }
    soxr_runtime_spec_t all_threads = soxr_runtime_spec(0);
    soxr_t resampler = soxr_create(IN, OUT, channels, NULL, NULL, NULL, &all_threads);
    for (int second = 0; second < seconds; second++) {
        size_t written;
        soxr_process(resampler, in, IN, NULL, out, OUT, &written);
        sum += checksum(out, sizeof(float) * written);
    }
    printf("%08x\n", sum);
    return 0;
}
