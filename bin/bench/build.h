/* The `build` of each family's operations, and the steps that they share. */
#ifndef BENCH_BUILD_H
#define BENCH_BUILD_H

#include "bin/bench/case.h"

typedef gpunn_status bench_builder(const bench_case *c, gpunn_context *context, double *bytes,
                                   verify_job **job, bench_message *why);

bench_builder bench_build_fft, bench_build_fftconv, bench_build_stft, bench_build_solve,
    bench_build_layer;

int64_t bench_number(const bench_case *c, bench_key key);

/* Says why a step of the library or the verifier failed. */
gpunn_status bench_explain(gpunn_status status, bench_message *why);

/* `tensors` ends with NULL. */
gpunn_status bench_add_bytes(const gpunn_tensor *const *tensors, double *bytes, bench_message *why);

/* Refuses a type outside `first` to f64, which `choices` lists. */
gpunn_status bench_check_type(const bench_case *c, gpunn_type first, const char *choices,
                              bench_message *why);

#endif
