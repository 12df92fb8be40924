/* Fourier transforms on a GPU, through cuFFT. */
#include "vendor/cufft.h"

#include "core/context.h"
#include "fft/engine.h"
#include "fft/methods.h"

enum {
    LARGEST_RADIX = 127
};

/* Large enough that the launches for a chunk cost nothing beside it. */
static const size_t most_staging = (size_t)256 << 20;

/* One side in cuFFT's terms: element (b, i, j, k) lies at
 * b * distance + ((i * embed[1] + j) * embed[2] + k) * stride. */
typedef struct cufft_side {
    long long embed[GPUNN_FFT_MAX_AXES], stride, distance;
    bool dense;
} cufft_side;

/* Returns false if those terms cannot say it. */
static bool describe(const gn_fft_layout *layout, int index, cufft_side *side)
{
    const gpunn_tensor *tensor = &layout->side[index];
    int first = layout->batch_rank;
    side->stride = tensor->strides[tensor->rank - 1];
    side->dense = side->stride == 1;
    side->embed[0] = tensor->shape[first];
    if (side->stride <= 0)
        return false;
    for (int axis = tensor->rank - 1; axis > first; axis--) {
        int64_t embed = tensor->strides[axis - 1] / tensor->strides[axis];
        if (embed < tensor->shape[axis] ||
            embed * tensor->strides[axis] != tensor->strides[axis - 1])
            return false;
        side->embed[axis - first] = embed;
        side->dense &= embed == tensor->shape[axis];
    }

    gpunn_tensor batch = *tensor;
    batch.rank = first;
    gn_tensors_merge_axes(&batch, 1);
    int64_t span = tensor->shape[first] * tensor->strides[first];
    side->distance = gn_tensor_count(&batch) == 1 ? span : batch.strides[0];
    side->dense &= side->distance == span;
    return batch.rank <= 1 && side->distance > 0;
}

static bool takes(const gn_fft_layout *layout, int index)
{
    const gpunn_tensor *tensor = &layout->side[index];
    cufft_side side;
    size_t pair = gn_fft_is_f64(layout) ? 2 * sizeof(double) : 2 * sizeof(float);
    if (layout->alignment[index] < pair || !describe(layout, index, &side))
        return false;
    if (side.dense)
        return true;
    if (gn_tensor_overlaps_itself(tensor) ||
        gpunn_tensor_bytes(tensor) / gpunn_type_size(tensor->type) > INT32_MAX)
        return false;

    /* cuFFT reads real values in pairs, so each row must start where a complex one could. */
    bool pairs = side.stride == 1;
    for (int axis = 0; axis < tensor->rank - 1; axis++)
        pairs &= tensor->shape[axis] == 1 || tensor->strides[axis] % 2 == 0;
    return gn_type_is_complex(tensor->type) || pairs;
}

static gpunn_status plan_core(const gpunn_context *context, gn_fft_core *core)
{
    static const cufftType types[GN_FFT_KINDS][2] = {
        [GN_FFT] = {CUFFT_C2C, CUFFT_Z2Z},
        [GN_IFFT] = {CUFFT_C2C, CUFFT_Z2Z},
        [GN_RFFT] = {CUFFT_R2C, CUFFT_D2Z},
        [GN_IRFFT] = {CUFFT_C2R, CUFFT_Z2D},
    };
    const gn_fft_layout *layout = &core->layout;
    const gpunn_tensor *signal = &layout->side[gn_fft_signal_side(layout->kind)];
    cufft_side input;
    cufft_side output;
    if (!describe(layout, GN_FFT_INPUT, &input) || !describe(layout, GN_OUTPUT, &output))
        return gn_decline("cuFFT cannot describe its layout");
    int rank = signal->rank - 1;
    long long lengths[GPUNN_FFT_MAX_AXES];
    for (int axis = 0; axis < rank; axis++) {
        lengths[axis] = signal->shape[1 + axis];
        /* Planning Bluestein's algorithm then fails in cuFFT 12.0, and has crashed older ones. */
        if (gn_fft_largest_prime(lengths[axis]) > LARGEST_RADIX &&
            gn_device_capturing(&context->device))
            return gn_decline("cuFFT cannot plan length %lld, which has a prime factor above %d, "
                              "while a graph is being recorded; make the call once before, or plan "
                              "it ahead",
                              lengths[axis], LARGEST_RADIX);
    }

    /* In place, the real side is described with its padding, even when there is one row. */
    bool basic = input.dense && output.dense;
    if (layout->in_place && layout->kind == GN_RFFT) {
        input.embed[0] = rank == 1 ? 2 * output.embed[0] : input.embed[0];
        input.distance = 2 * output.distance;
        basic = false;
    }

    GN_TRY(GN_CUFFT(cufftCreate, &core->handle.number));
    core->exists = true;
    GN_TRY(GN_CUFFT(cufftSetAutoAllocation, core->handle.number, 0));
    return GN_CUFFT(cufftMakePlanMany64, core->handle.number, rank, lengths,
                    basic ? NULL : input.embed, input.stride, input.distance,
                    basic ? NULL : output.embed, output.stride, output.distance,
                    types[layout->kind][gn_fft_is_f64(layout)], signal->shape[0], &core->workspace);
}

static gpunn_status run_core(const gpunn_context *context, gn_fft_core *core, void *input,
                             void *output, void *workspace)
{
    if (core->stream != context->device.stream)
        GN_TRY(GN_CUFFT(cufftSetStream, core->handle.number, context->device.stream));
    core->stream = context->device.stream;
    if (core->work_area != workspace)
        GN_TRY(GN_CUFFT(cufftSetWorkArea, core->handle.number, workspace));
    core->work_area = workspace;
    return GN_CUFFT(cufftXtExec, core->handle.number, input, output,
                    gn_fft_is_inverse(core->layout.kind) ? CUFFT_INVERSE : CUFFT_FORWARD);
}

static void destroy_core(gn_fft_core *core)
{
    gn_cufft.cufftDestroy(core->handle.number);
}

static const gn_fft_engine engine = {
    /* Clear of the 32-bit limits that some of cuFFT's algorithms have. */
    .most_elements = (int64_t)1 << 30,
    .one_batch_axis = true,
    .needs_symmetry = true,
    .takes = takes,
    .plan = plan_core,
    .run = run_core,
    .destroy = destroy_core,
};

static gpunn_status plan_cufft(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    GN_TRY(gn_library_load(GN_LIBRARY_CUFFT));
    return gn_fft_engine_plan(context, problem, &engine, most_staging, plan);
}

const gn_method gn_fft_cufft = {
    .name = "cufft",
    .device = GN_CUDA,
    .library = GN_LIBRARY_CUFFT,
    .state_size = sizeof(gn_fft_state),
    .plan = plan_cufft,
    .run = gn_fft_engine_run,
    .destroy = gn_fft_engine_destroy,
};
