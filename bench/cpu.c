/* overhead-cpu [GROUP]...: what libgpunn adds to BLAS and FFTW. */
#include "bench/overhead.h"

static const overhead_group groups[] = {
    {"blas", "blas", overhead_blas},
    {"fftw", "fftw", overhead_fftw},
    {"copy", "elementwise", overhead_copy},
    {NULL, NULL, NULL},
};

int main(int argc, char **argv)
{
    return overhead_main(argc, argv, "cpu", groups);
}
