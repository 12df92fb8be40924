/* What convolutions refuse, in which words, and the output shapes. */
#include "tests/conv_cases.h"

#include <stdlib.h>
#include <string.h>

static const conv_case shape = {"", 2, 6, 8, 2, {7, 9}, {3, 3}, .pad = {1, 1}};

static verify_job *job;
static gpunn_conv_params params;
static gpunn_tensor input, filter, output, bias, residual;

static void reset(void)
{
    params = (gpunn_conv_params)GPUNN_CONV_INIT;
    params.groups = 2;
    params.pad[0] = params.pad[1] = 1;
    output = job->operand[VERIFY_CONV_RESULT].device;
    input = job->operand[VERIFY_CONV_FIRST].device;
    filter = job->operand[VERIFY_CONV_SECOND].device;
    bias = job->operand[VERIFY_CONV_BIAS].device;
    residual = job->operand[VERIFY_CONV_RESIDUAL].device;
}

static void set_up(void)
{
    verify_conv_spec spec = conv_spec(&shape, VERIFY_CONV_FORWARD, GPUNN_F32, false);
    conv_add_terms(&spec, true);
    job = conv_job(&spec);
    for (int index = 0; index <= VERIFY_CONV_RESIDUAL; index++)
        assert_ok(verify_buffer_upload(&job->operand[index]));
    reset();
}

/* No refused call may have written anything. */
static void tear_down(void)
{
    for (int index = 0; index <= VERIFY_CONV_RESIDUAL; index++) {
        const verify_buffer *buffer = &job->operand[index];
        unsigned char *now = malloc(buffer->bytes);
        assert_ok(gpunn_memory_transfer(buffer->context, buffer->device_base, buffer->bytes, now));
        ck_assert_int_eq(memcmp(now, buffer->host_base, buffer->bytes), 0);
        free(now);
    }
    verify_job_destroy(job);
}

static gpunn_status forward(void)
{
    return gpunn_conv(test_context(NULL), &params, &input, &filter, &output);
}

static gpunn_status data_grad(void)
{
    return gpunn_conv_data_grad(test_context(NULL), &params, &output, &filter, &input);
}

static gpunn_status filter_grad(void)
{
    return gpunn_conv_filter_grad(test_context(NULL), &params, &input, &output, &filter);
}

static gpunn_status bias_grad(void)
{
    return gpunn_conv_bias_grad(test_context(NULL), &params, &output, &bias);
}

/* After `change` to a valid problem, `call` is refused with `text`. */
#define REFUSES(call, change, text)                                                                \
    (reset(), (void)(change), assert_fails(call(), GPUNN_ERROR_INVALID, text))

START_TEST(bad_parameters)
{
    set_up();
    REFUSES(
        forward, params.groups = 1,
        "gpunn_conv: the input has 6 channels, but the filter takes 3 per group and groups is 1");
    REFUSES(forward, params.groups = 0, "groups is 0");
    REFUSES(forward, params.groups = INT64_MAX, "the input has 6 channels");
    REFUSES(forward, params.stride[1] = 0, "stride[1] is 0");
    REFUSES(data_grad, params.dilation[0] = -2, "gpunn_conv_data_grad: dilation[0] is -2");
    REFUSES(forward, params.dilation[0] = INT64_MAX, "dilation[0] is 9223372036854775807");
    REFUSES(filter_grad, params.pad[1] = -1, "gpunn_conv_filter_grad: pad[1] is -1");
    REFUSES(forward, params.pad_end[0] = -1, "pad_end[0] is -1");
    REFUSES(forward, params.dilation[0] = 5, "the filter spans 11 with its dilation");
    // NOLINTNEXTLINE(*EnumCastOutOfRange)
    REFUSES(forward, params.activation = (gpunn_activation)9, "the activation is 9");
    REFUSES(forward, params.size = 0, "GPUNN_CONV_INIT");
    REFUSES(filter_grad, params.bias = &bias, "params has a bias");
    REFUSES(filter_grad, params.activation = GPUNN_RELU, "params has an activation");
    REFUSES(bias_grad, params.residual = &residual, "gpunn_conv_bias_grad: params has a residual");
    tear_down();
}
END_TEST

START_TEST(bad_tensors)
{
    set_up();
    REFUSES(forward, output.shape[3] = 7, "the output has shape [2, 8, 7, 7], but");
    REFUSES(forward, input.shape[0] = 1, "give [1, 8, 7, 9]");
    REFUSES(data_grad, input.shape[2] = 6, "the output gradient has shape [2, 8, 7, 9], but");
    REFUSES(filter_grad, filter.shape[2] = 2, "the filter gradient [8, 3, 2, 3] give");
    REFUSES(forward, filter.shape[0] = 7, "the filter has 7 output channels");
    REFUSES(forward, filter.shape[3] = 0, "the filter has 0 taps on axis 3");
    REFUSES(forward, input.rank = 2, "the input has rank 2");
    REFUSES(forward, filter.rank = 3, "the filter has rank 3, but the input has rank 4");
    REFUSES(forward, filter.type = GPUNN_F16, "the filter is f16, but the input is f32");
    REFUSES(forward, input.type = GPUNN_U8, "the input is u8");
    REFUSES(forward, input.type = GPUNN_COMPLEX_F32, "the input is complex-f32");
    REFUSES(forward, input.shape[2] = INT64_MAX / 2, "the input");
    REFUSES(forward, filter.data = NULL, "the data of the filter is NULL");
    REFUSES(forward, output.strides[1] = 0, "the output");
    REFUSES(forward, input.data = output.data, "overlaps");
    REFUSES(forward, params.residual = &output, "overlaps");
    REFUSES(data_grad, params.bias = &bias, "the bias has shape [8], but it must be [6]");
    REFUSES(forward, params.residual = &bias, "the residual has shape [8], which does not");
    REFUSES(bias_grad, bias.shape[0] = 6, "the bias gradient has shape [6], but it must be [8]");
    REFUSES(bias_grad, output.rank = 1, "the output gradient has rank 1");
    reset();
    gpunn_context *context = test_context(NULL);
    assert_fails(gpunn_conv(NULL, &params, &input, &filter, &output), GPUNN_ERROR_INVALID,
                 "context");
    assert_fails(gpunn_conv(context, &params, NULL, &filter, &output), GPUNN_ERROR_INVALID,
                 "the input");
    assert_fails(gpunn_conv(context, &params, &input, NULL, &output), GPUNN_ERROR_INVALID,
                 "the filter");
    assert_fails(gpunn_conv_bias_grad(context, NULL, &output, NULL), GPUNN_ERROR_INVALID,
                 "the bias gradient");
    tear_down();
}
END_TEST

START_TEST(output_shapes)
{
    const int64_t image[] = {8, 3, 224, 10};
    const int64_t taps[] = {64, 3, 7, 3};
    int64_t found[4] = {0};
    params = (gpunn_conv_params)GPUNN_CONV_INIT;
    params.stride[0] = 2;
    params.pad[0] = 3;
    params.dilation[1] = 4;
    params.pad_end[1] = 1;
    params.stride[2] = 0; /* past the last axis */
    assert_ok(gpunn_conv_output_shape(&params, 4, image, taps, found));
    ck_assert_int_eq(memcmp(found, (int64_t[]){8, 64, 112, 3}, sizeof found), 0);
    assert_ok(gpunn_conv_output_shape(NULL, 4, image, taps, found));

    const gpunn_status invalid = GPUNN_ERROR_INVALID;
    assert_fails(gpunn_conv_output_shape(NULL, 6, image, taps, found), invalid, "the rank is 6");
    assert_fails(gpunn_conv_output_shape(NULL, 4, NULL, taps, found), invalid, "the input's shape");
    assert_fails(gpunn_conv_output_shape(NULL, 4, image, taps, NULL), invalid,
                 "the output's shape");
    assert_fails(gpunn_conv_output_shape(NULL, 4, taps, image, found), invalid,
                 "gpunn_conv_output_shape: on axis 2, the filter spans 224");
    assert_fails(gpunn_conv_output_shape(NULL, 3, (int64_t[]){-1, 3, 9}, taps, found), invalid,
                 "the input");
    ck_assert_int_eq(memcmp(found, (int64_t[]){8, 64, 218, 8}, sizeof found), 0);
}
END_TEST

void test_register(void)
{
    test_add_devices(bad_parameters, 1);
    test_add_devices(bad_tensors, 1);
    test_add(output_shapes, 1);
}
