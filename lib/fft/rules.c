/* Checks and descriptions that the calls of the FFT family share. */
#include "core/problem.h"
#include "fft/fft.h"

gpunn_status gn_fft_check_axis_count(int64_t count)
{
    if (count < 1 || count > GPUNN_FFT_MAX_AXES)
        return gn_invalid("axis_count is %lld, but a transform has 1 to %d axes", (long long)count,
                          GPUNN_FFT_MAX_AXES);
    return GPUNN_OK;
}

gpunn_status gn_fft_check_norm(int64_t norm)
{
    if (norm < GPUNN_NORM_BACKWARD || norm > GPUNN_NORM_FORWARD)
        return gn_invalid("norm is %lld, which is no gpunn_fft_norm", (long long)norm);
    return GPUNN_OK;
}

gpunn_status gn_fft_check_type(const gpunn_tensor *tensor, const char *name)
{
    if (gn_type_is_half(tensor->type) || gn_type_is_integer(tensor->type))
        return gn_invalid("%s is %s, but must be f32 or f64, real or complex", name,
                          gpunn_type_name(tensor->type));
    return GPUNN_OK;
}

gpunn_status gn_fft_check_like(const gpunn_tensor *tensor, const gpunn_tensor *wanted,
                               const char *name)
{
    if (tensor->type != wanted->type)
        return gn_invalid("%s is %s, but must be %s", name, gpunn_type_name(tensor->type),
                          gpunn_type_name(wanted->type));
    bool fits = tensor->rank == wanted->rank;
    for (int axis = 0; fits && axis < wanted->rank; axis++)
        fits = tensor->shape[axis] == wanted->shape[axis];
    if (!fits)
        return gn_invalid("%s has shape %s, but must have %s", name,
                          gn_shape_print(tensor->shape, tensor->rank).text,
                          gn_shape_print(wanted->shape, wanted->rank).text);
    return GPUNN_OK;
}

gpunn_status gn_fft_check_options(const gn_problem *problem)
{
    GN_TRY(gn_fft_check_norm(problem->option[GN_FFT_NORM]));
    int rank = problem->operand[GN_FFT_INPUT].rank;
    int64_t count = problem->option[GN_FFT_AXIS_COUNT];
    GN_TRY(gn_fft_check_axis_count(count));
    if (count > rank)
        return gn_invalid("axis_count is %d, but the input has rank %d", (int)count, rank);
    for (int index = 0; index < count; index++) {
        int64_t axis = problem->option[GN_FFT_AXES + index];
        if (axis < -rank || axis >= rank)
            return gn_invalid("axes[%d] is %lld, but the input has rank %d", index, (long long)axis,
                              rank);
        for (int other = 0; other < index; other++)
            if (gn_fft_axis(problem, other) == gn_fft_axis(problem, index))
                return gn_invalid("axes names axis %d twice", gn_fft_axis(problem, index));
    }
    return GPUNN_OK;
}

gpunn_status gn_fft_check_in_place(const gn_problem *problem, int halved)
{
    const gpunn_tensor *input = &problem->operand[GN_FFT_INPUT];
    const gpunn_tensor *output = &problem->operand[GN_OUTPUT];
    if (!problem->in_place[GN_FFT_INPUT] || gn_tensor_count(output) == 0)
        return GPUNN_OK;
    gn_fft_kind kind = (gn_fft_kind)problem->option[GN_FFT_KIND];
    const gpunn_tensor *signal = &problem->operand[gn_fft_signal_side(kind)];
    const gpunn_tensor *spectrum = signal == input ? output : input;
    bool fits = !gn_tensor_overlaps_itself(spectrum);
    for (int axis = 0; axis < signal->rank; axis++) {
        if (signal->shape[axis] == 1)
            continue;
        if (axis == halved)
            fits &= signal->strides[axis] == 1 && spectrum->strides[axis] == 1;
        else
            fits &= signal->strides[axis] == spectrum->strides[axis] * (halved < 0 ? 1 : 2);
    }
    if (fits)
        return GPUNN_OK;
    return gn_invalid(
        "the output overlaps the input, and their strides are %s and %s; in place, %s",
        gn_shape_print(output->strides, output->rank).text,
        gn_shape_print(input->strides, input->rank).text,
        halved < 0 ? "they must be equal"
                   : "both need 1 on the halved axis, the real tensor's others must be "
                     "twice the complex one's, and rows padded to n / 2 + 1 pairs");
}

gpunn_status gn_fft_pose(gn_request request, gn_problem *problem)
{
    const gpunn_tensor scalar = {.type = GPUNN_F32};
    request.operand[GN_OUTPUT] = &scalar;
    GN_TRY(gn_problem_build(&request, GPUNN_PRECISION_ACCURATE, 0, problem));
    gn_problem_complete(problem);
    for (int index = 0; index < GN_MAX_OPERANDS; index++)
        if (request.operand[index])
            GN_TRY(
                gn_tensor_check(request.operand[index], request.operation->operand_names[index]));
    return GPUNN_OK;
}

gpunn_status gn_fft_describe(gn_request request,
                             gpunn_status (*describe)(const gn_problem *, gpunn_tensor *),
                             gpunn_tensor *output)
{
    if (!output)
        return gn_invalid("the output is NULL");
    gn_problem problem;
    gpunn_tensor shaped = {0};
    GN_TRY(gn_fft_pose(request, &problem));
    GN_TRY(describe(&problem, &shaped));
    *output = gpunn_tensor_dense(NULL, shaped.type, shaped.rank, shaped.shape);
    if (output->rank < 0)
        return gn_invalid("the output would have shape %s, which is too large",
                          gn_shape_print(shaped.shape, shaped.rank).text);
    return GPUNN_OK;
}

gpunn_status gn_fft_trust(const gn_problem *problem)
{
    (void)problem;
    return GPUNN_OK;
}
