/* Transforms a signal back and forth: `kissfft LENGTH ROUNDS`. */
#include "common.h"
#include "kiss_fft.h"

int main(int argc, char **argv)
{
    int length = argument(argc, argv, 1), rounds = argument(argc, argv, 2);
    kiss_fft_cpx *signal = malloc(length * sizeof *signal), *spectrum = malloc(length * sizeof *spectrum);
    kiss_fft_cfg forward = kiss_fft_alloc(length, 0, NULL, NULL), inverse = kiss_fft_alloc(length, 1, NULL, NULL);
    unsigned state = 1;
    for (int at = 0; at < length; at++) {
        signal[at] = (kiss_fft_cpx){fraction(&state), 0};
    }
    for (int round = 0; round < rounds; round++) {
        kiss_fft(forward, signal, spectrum);
        for (int at = 0; at < length; at++) {
            spectrum[at].r /= length;
            spectrum[at].i /= length;
        }
        kiss_fft(inverse, spectrum, signal);
    }
    printf("%08x\n", checksum(signal, length * sizeof *signal));
    return 0;
}
