/* overhead-gpu [GROUP]...: what libgpunn adds to NVIDIA's libraries. */
#include "bench/overhead.h"

static const overhead_group groups[] = {
    {"cublaslt", "cublaslt", overhead_cublaslt},
    {"cudnn", "cudnn", overhead_cudnn},
    {"cufft", "cufft", overhead_cufft},
    {"copy", "elementwise", overhead_copy},
    {NULL, NULL, NULL},
};

int main(int argc, char **argv)
{
    return overhead_main(argc, argv, "cuda", groups);
}
