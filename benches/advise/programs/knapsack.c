// The 0/1 knapsack, a row of the table at a time.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int capacity = argc > 1 ? atoi(argv[1]) : 1000, items = 3000;
    long *before = calloc(capacity + 1, sizeof(long)), *now = calloc(capacity + 1, sizeof(long));
    for (int item = 0; item < items; item++) {
        int weight = 1 + rand() % 900, value = rand() % 1000;
        //+ #pragma omp parallel for
        for (int room = 0; room <= capacity; room++) {
            now[room] = before[room];
            if (room >= weight && before[room - weight] + value > now[room])
                now[room] = before[room - weight] + value;
        }
        long *old = before;
        before = now;
        now = old;
    }
    printf("best value %ld\n", before[capacity]);
}
