// The Mandelbrot set as a histogram of escape times, indented with tabs.
#include <stdio.h>
#include <stdlib.h>

#define LIMIT 1000

static long histogram[LIMIT + 1];

static int escape(double cr, double ci)
{
	double zr = 0, zi = 0;
	int n = 0;
	while (n < LIMIT && zr * zr + zi * zi < 4) {
		double t = zr * zr - zi * zi + cr;
		zi = 2 * zr * zi + ci;
		zr = t;
		n++;
	}
	return n;
}

int main(int argc, char **argv)
{
	int size = argc > 1 ? atoi(argv[1]) : 100;
	unsigned char *image = malloc(size * size);
	unsigned hash = 0;

	//+ #pragma omp parallel for schedule(dynamic) reduction(+ : histogram)
	for (int y = 0; y < size; y++) {
		for (int x = 0; x < size; x++) {
			int n = escape(-2 + 2.6 * x / size, -0.3 + 1.6 * y / size);
			image[y * size + x] = n % 256;
			histogram[n]++;
		}
	}
	for (int i = 0; i < size * size; i++)
		hash = hash * 31 + image[i];
	printf("%u, %ld inside, %ld after two steps\n", hash, histogram[LIMIT], histogram[2]);
	return 0;
}
