#include "support.h"
#include <stdio.h>
#include <stdlib.h>

long tickets;

long mix(long v) { return (v * 7 + 3) % 1013; }

long ticket(void) { return ++tickets; }

long mix_and_ticket(long v) { return mix(v) + ticket(); }

long mix_or_ticket(long v, long flag) {
    if (flag)
        return v + ticket();
    return mix(v);
}

long ticket_if_large(long v) {
    if (v >= 1000)
        return ticket();
    return 0;
}

void store(long *place, long v) { *place = v; }

long checked(long v) {
    if (v < 0) {
        printf("negative: %ld\n", v);
        exit(3);
    }
    return v;
}

void report_if_large(long v) {
    if (v >= 1000)
        printf("large: %ld\n", v);
}
