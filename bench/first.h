/* The data and the sizes that first.c and first_vendor.c share. */
#ifndef BENCH_FIRST_H
#define BENCH_FIRST_H

#include <stdio.h>
#include <unistd.h>

enum {
    FIRST_SIDE = 1024, /* of the product, and the transforms' length */
    FIRST_COUNT = FIRST_SIDE * FIRST_SIDE,
    FIRST_CHANNELS = 64,
    FIRST_IMAGE = 128
};

static float first_data[FIRST_COUNT];

static inline const float *first_fill(void)
{
    for (int i = 0; i < FIRST_COUNT; i++)
        first_data[i] = (float)(i % 7) + 0.5F;
    return first_data;
}

/* The libraries' clean-up at exit comes after the result, so it is left out. */
[[noreturn]] static inline void first_report(float result)
{
    printf("%.4g\n", result);
    fflush(stdout);
    _exit(0);
}

#endif
