/* Convolutions for the tests to share. */
#ifndef TESTS_CONV_CASES_H
#define TESTS_CONV_CASES_H

#include "tests/harness.h"
#include "verify/conv.h"

/* A stride or dilation of 0 means 1. `extra` is what pad_end has more than pad. */
typedef struct conv_case {
    const char *name;
    int64_t batch, inputs, outputs, groups;
    int64_t size[3], filter[3], stride[3], dilation[3], pad[3], extra[3];
} conv_case;

static const gpunn_type conv_types[] = {GPUNN_F32, GPUNN_F16, GPUNN_F64, GPUNN_BF16};

static inline verify_conv_spec conv_spec(const conv_case *shape, int pass, gpunn_type type,
                                         bool channels_last)
{
    int64_t input[5] = {shape->batch, shape->inputs};
    int64_t filter[5] = {shape->outputs, shape->inputs / shape->groups};
    gpunn_conv_params params = GPUNN_CONV_INIT;
    params.groups = shape->groups;
    int axes = 0;
    for (; axes < 3 && shape->filter[axes] > 0; axes++) {
        input[2 + axes] = shape->size[axes];
        filter[2 + axes] = shape->filter[axes];
        params.stride[axes] = shape->stride[axes] ? shape->stride[axes] : 1;
        params.dilation[axes] = shape->dilation[axes] ? shape->dilation[axes] : 1;
        params.pad[axes] = shape->pad[axes];
        if (shape->extra[axes] != 0)
            params.pad_end[axes] = shape->pad[axes] + shape->extra[axes];
    }
    verify_conv_spec spec;
    assert_ok(verify_conv_dense((verify_conv_pass)pass, type, channels_last, 2 + axes, input,
                                filter, &params, &spec));
    return spec;
}

/* Adds a bias, and perhaps a residual, to a forward pass or a data gradient. */
static inline void conv_add_terms(verify_conv_spec *spec, bool residual)
{
    const gpunn_tensor *result = spec->pass == VERIFY_CONV_FORWARD ? &spec->output : &spec->input;
    spec->bias = gpunn_tensor_vector(NULL, result->type, result->shape[1]);
    if (residual)
        spec->residual = *result;
}

static inline verify_job *conv_job(const verify_conv_spec *spec)
{
    verify_job *job = NULL;
    assert_ok(verify_conv_create(test_context(NULL), spec, &job));
    return job;
}

/* Sets the elements of a dense operand to one value. */
static inline void conv_fill(const verify_job *job, int operand, double value)
{
    const gpunn_tensor *tensor = &job->operand[operand].host;
    for (int64_t at = 0; at < verify_count(tensor); at++)
        verify_set(tensor, at, value);
}

#endif
