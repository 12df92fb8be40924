/* Random small cases of every operation that gpunn-bench knows. */
#include "tests/stress/samples.h"

#include "core/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define REAL " type={f32|f64}"
#define ANY " type={f32|f32|f64|f16|bf16} layout={nchw|nhwc}"
#define SOLVER " batch={1-12} type={f32|f32|f64|complex-f32|complex-f64}"
#define PASSES " pass={forward|data-grad|filter-grad}" ANY
#define LAYER " n={1-9} c={1-70} size={1-20}x{1-20}" ANY
#define PASS " pass={forward|data-grad}"
#define FUSED PASS " activation={none|relu} residual={no|yes}"

/* {A-B} is a number, evenly spread in its logarithm, and {a|b} is one of the words. */
static const char *const patterns[] = {
    "gemm m={1-200} n={1-200} k={1-300} batch={1-3} trans={NN|NT|TN|TT} "
    "type={f32|f32|f64|f16|bf16|complex-f32|complex-f64}",
    "gemm m={1-24} n={1-24} k={1-24} batch={8-300} trans={NN|NT|TN|TT} type={f32|f64|f16}",
    "conv n={1-4} c={8-80} k={8-80} size={3-20}x{3-30} filter={1-4}x{1-4} stride={1-3}x{1-3} "
    "pad={0|1|2} dilation={1-2}" PASSES,
    "conv n={1-4} c={1-8} k={1-40} size={5-40}x{5-40} filter={1-12}x{1-12} stride={1-4} "
    "pad={0|1|3} pad-end={0|2}" PASSES,
    "conv n={1-4} c=24 k={24|24|48} groups={24|24|12|6|2} size={3-20}x{3-20} filter={1-7} "
    "stride={1-2} pad={0|1|3} dilation={1-2}" PASSES,
    "conv n={1-3} c=12 k=12 groups={1|3|12} size={2-6}x{2-9}x{2-9} filter={1-3}x{1-3}x{1-3} "
    "stride={1-2} pad={0|1}" PASSES,
    "conv n={1-4} c=6 k={6|36} groups={1|6} size={8-900} filter={1-70} stride={1-3} pad={0|3} "
    "pad-end=0" PASSES,
    "conv n={1-9} c=1 k={1-70} size={1-30}x{1-30} filter=1 pass=bias-grad" ANY,
    "fft size={1-3000} batch={1-9} kind={c2c|r2c|c2r|dct2|dct3}" REAL,
    "fft size={1-40}x{1-40} batch={1-5} kind={c2c|r2c|c2r}" REAL,
    "fftconv size={1-2000} filter={1-200} batch={1-3} channels={1-4}" REAL,
    "stft size={64-3000} frame={2-300} hop={1-100} batch={1-3}" REAL,
    "{cholesky|lu|inverse|solve} n={1-80}" SOLVER,
    "{qr|least_squares} n={1-50}" SOLVER,
    "{eigh|svd} n={1-40}" SOLVER,
    "{scale|dropout|cross-entropy}" LAYER,
    "{add|multiply|sum} per={element|channel|sample|tensor}" LAYER,
    "activate activation={relu|leaky-relu|sigmoid|tanh|gelu|silu|mish}" PASS LAYER,
    "{softmax|log-softmax}" PASS LAYER,
    "{batch-norm|batch-norm-inference|layer-norm}" FUSED LAYER,
    "group-norm groups={1-4}" FUSED LAYER,
    "lrn length={1-7}" PASS LAYER,
    "{max-pool|average-pool} filter={1-5}x{1-5} stride={1-3} pad={0|1}" PASS LAYER,
    "{upsample-nearest|upsample-linear} factor={1-3}" PASS LAYER,
};

const int sample_kinds = GN_COUNT(patterns);

static void choose(const char *choices, size_t length, uint64_t *seed, char *line)
{
    int count = 1;
    for (size_t i = 0; i < length; i++)
        count += choices[i] == '|';
    if (count == 1) {
        char *rest = NULL;
        double least = strtod(choices, &rest);
        double most = strtod(rest + 1, NULL);
        gn_append(line, BENCH_TEXT_SIZE, "%d",
                  (int)(least * pow((most + 1) / least, verify_uniform(seed))));
        return;
    }
    for (uint64_t skipped = verify_random(seed) % (uint64_t)count; skipped > 0; skipped--)
        choices += strcspn(choices, "|") + 1;
    gn_append(line, BENCH_TEXT_SIZE, "%.*s", (int)strcspn(choices, "|}"), choices);
}

static void expand(const char *pattern, uint64_t *seed, char *line)
{
    line[0] = '\0';
    for (size_t length = 0; *pattern; pattern += length + (pattern[length] != '\0')) {
        length = strcspn(pattern, "{}");
        if (pattern[length] == '}')
            choose(pattern, length, seed, line);
        else
            gn_append(line, BENCH_TEXT_SIZE, "%.*s", (int)length, pattern);
    }
}

/* A line that breaks a rule, such as a filter larger than its input, is drawn again. */
verify_job *sample_job_like(gpunn_context *context, const char *pattern, uint64_t seed, char *line)
{
    for (int tries = 0; tries < 100; tries++) {
        expand(pattern, &seed, line);
        bench_case c;
        bench_message why;
        verify_job *job = NULL;
        double bytes = 0;
        if (bench_case_parse(line, &c, &why) &&
            c.operation->build(&c, context, &bytes, &job, &why) == GPUNN_OK)
            return job;
    }
    return NULL;
}

verify_job *sample_job(gpunn_context *context, int number, char *line)
{
    return sample_job_like(context, patterns[number % sample_kinds], (uint64_t)number, line);
}
