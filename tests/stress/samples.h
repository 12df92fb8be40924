/* Random small cases of every operation that gpunn-bench knows. */
#ifndef TESTS_STRESS_SAMPLES_H
#define TESTS_STRESS_SAMPLES_H

#include "bin/bench/case.h"

/* Consecutive numbers go through all the kinds of case. */
extern const int sample_kinds;

/* The job for this number, and its line of BENCH_TEXT_SIZE. NULL if it cannot be built. */
verify_job *sample_job(gpunn_context *context, int number, char *line);

/* The same for a pattern of the form in samples.c, which a plain case is too. */
verify_job *sample_job_like(gpunn_context *context, const char *pattern, uint64_t seed, char *line);

#endif
