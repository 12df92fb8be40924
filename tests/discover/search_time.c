/* Times the search as a program's start-up pays for it, without loading anything. */
#include "discover/search.h"

#include <stdio.h>
#include <time.h>

static gn_pool pool;
static gn_search search;

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

/* As in the loader, one search serves each library in turn. */
static gpunn_status search_each(void *user)
{
    double *total = user;
    for (gn_family family = GN_DRIVER_FAMILY; family <= GN_CUDNN_FAMILY; family++) {
        double start = milliseconds();
        if (family == GN_DRIVER_FAMILY)
            GN_TRY(gn_search_open(&search, &pool, NULL, 0));
        const gn_copy *copy = gn_choose(&search, family);
        gn_search_close(&search);
        double time = milliseconds() - start;
        *total += time;
        printf("%6.2f ms  %-8s  %s\n", time, gn_families[family].name,
               copy ? copy->file->path : "none");
    }
    return GPUNN_OK;
}

int main(void)
{
    double total = 0;
    gpunn_status status = gn_pool_run(&pool, search_each, &total);
    printf("%6.2f ms  in all\n", total);
    gn_pool_free(&pool);
    return status != GPUNN_OK;
}
