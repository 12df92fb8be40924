/* Stages the dense input of an inverse real transform in one launch, where passes.c needs two to
 * five. */
#include "fft/engine.h"

bool gn_fft_hermitian_plan(gpunn_context *context, const gn_fft_layout *layout, double scale,
                           gn_fft_hermitian *stage)
{
    const gpunn_tensor *input = &layout->side[GN_FFT_INPUT];
    gpunn_tensor flat = *input;
    gn_tensors_merge_axes(&flat, 1);
    int64_t count = gn_tensor_count(input);
    if (context->device.kind != GN_CUDA || flat.rank != 1 || flat.strides[0] != 1 ||
        count > INT32_MAX || layout->alignment[GN_FFT_INPUT] < gpunn_type_size(input->type))
        return false;

    hermitian_parameters *p = &stage->parameters;
    int64_t length = layout->side[GN_OUTPUT].shape[input->rank - 1];
    p->scale = scale;
    p->count = (uint32_t)count;
    p->nyquist = length % 2 ? 0 : (uint32_t)(length / 2);
    for (int index = 0; index < GPUNN_FFT_MAX_AXES; index++) {
        int axis = input->rank - 1 - index;
        p->axis[index] = gn_divider_of(axis < layout->batch_rank ? 1 : input->shape[axis]);
    }
    return gn_kernel_get(context, "fft/hermitian_kernel.cu",
                         gn_fft_is_f64(layout) ? "REAL=f64" : "REAL=f32", "hermitian",
                         HERMITIAN_THREADS, 0, &stage->kernel) == GPUNN_OK;
}

gpunn_status gn_fft_hermitian_run(const gpunn_context *context, const gn_fft_hermitian *stage,
                                  const void *input, void *staged)
{
    hermitian_parameters p = stage->parameters;
    p.input = input;
    p.output = staged;
    return gn_kernel_launch(context, &stage->kernel,
                            gn_ceil_div(p.count, HERMITIAN_THREADS * HERMITIAN_PER_THREAD), &p);
}
