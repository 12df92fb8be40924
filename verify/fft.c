/* Judges a batch of transforms: some against the reference, and every one through a random probe.
 * The transform's matrix F is symmetric, so probe . (F x) = (F probe) . x, which costs one pass. */
#include "verify/fft.h"

#include "verify/dft.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    REFERENCE_ELEMENTS = 1 << 16, /* about so many outputs meet the reference */
    REFERENCE_TRANSFORMS = 32,
    PROBE_ALLOWANCE = 5 /* a probe's error is normal, with the transform's error as its deviation */
};

typedef struct fft_job {
    verify_job job;
    verify_fft_spec spec;
} fft_job;

/* The elements of one side. A transform's place is its row-major position among the lengths. */
typedef struct side {
    gpunn_tensor tensor, batch;
    int64_t count;
    int64_t *offset, *place;
} side;

typedef struct judge {
    const verify_fft_spec *spec;
    side input, output;
    int64_t lengths[GPUNN_FFT_MAX_AXES], length, transforms;
    int sign;
    double scale;
    double *weight; /* of each input: an inverse real transform counts most of them twice */
    double complex *values, *probe;
} judge;

static bool is_inverse(const verify_fft_spec *spec)
{
    return spec->kind == VERIFY_IFFT || spec->kind == VERIFY_IRFFT;
}

static const gpunn_tensor *signal_of(const verify_fft_spec *spec)
{
    return is_inverse(spec) ? &spec->output : &spec->input;
}

static gpunn_tensor placed(gpunn_tensor layout, void *data)
{
    layout.data = data;
    return layout;
}

/* verify_get for the four types here, inlined because the probe reads every element. */
static inline double complex element(const gpunn_tensor *tensor, int64_t offset)
{
    if (tensor->type == GPUNN_COMPLEX_F32)
        return ((const float complex *)tensor->data)[offset];
    if (tensor->type == GPUNN_COMPLEX_F64)
        return ((const double complex *)tensor->data)[offset];
    return tensor->type == GPUNN_F32 ? ((const float *)tensor->data)[offset]
                                     : ((const double *)tensor->data)[offset];
}

static double squared(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

static bool describe_side(const judge *j, gpunn_tensor tensor, side *described)
{
    gpunn_tensor one = {.rank = j->spec->axis_count};
    gpunn_tensor whole = gpunn_tensor_dense(NULL, GPUNN_F32, one.rank, j->lengths);
    described->tensor = described->batch = tensor;
    for (int index = 0; index < one.rank; index++) {
        int axis = j->spec->axes[index];
        one.shape[index] = tensor.shape[axis];
        one.strides[index] = tensor.strides[axis];
        described->batch.shape[axis] = 1;
    }
    described->count = verify_count(&one);
    described->offset = calloc((size_t)described->count, 2 * sizeof(int64_t));
    if (!described->offset)
        return false;
    described->place = described->offset + described->count;
    for (int64_t position = 0; position < described->count; position++) {
        int64_t index[GPUNN_MAX_RANK];
        verify_unravel(&one, position, index);
        described->offset[position] = verify_offset(&one, index);
        described->place[position] = verify_offset(&whole, index);
    }
    return true;
}

static bool prepare(judge *j, const fft_job *job, const gpunn_tensor *result)
{
    const verify_fft_spec *spec = j->spec = &job->spec;
    j->length = 1;
    for (int index = 0; index < spec->axis_count; index++)
        j->length *= j->lengths[index] = signal_of(spec)->shape[spec->axes[index]];
    j->transforms = verify_count(signal_of(spec)) / j->length;
    j->sign = is_inverse(spec) ? 1 : -1;
    j->scale = verify_norm_scale(spec->norm, is_inverse(spec), (double)j->length);

    const verify_buffer *operand = job->job.operand;
    gpunn_tensor input =
        spec->in_place ? placed(spec->input, operand->host.data) : operand[VERIFY_FFT_INPUT].host;
    gpunn_tensor output = spec->in_place ? placed(spec->output, result->data) : *result;
    if (!describe_side(j, input, &j->input) || !describe_side(j, output, &j->output))
        return false;
    j->weight = calloc((size_t)j->length, sizeof *j->weight);
    j->values = calloc((size_t)j->length, sizeof *j->values);
    j->probe = calloc((size_t)j->length, sizeof *j->probe);
    if (!j->weight || !j->values || !j->probe)
        return false;
    int64_t last = j->lengths[spec->axis_count - 1];
    for (int64_t position = 0; position < j->input.count; position++) {
        bool has_mirror = spec->kind == VERIFY_IRFFT && 2 * j->input.place[position] % last != 0;
        // NOLINTNEXTLINE(*ArrayBound): the input has no more values than the transform
        j->weight[position] = has_mirror ? 2 * j->scale : j->scale;
    }
    return true;
}

static int64_t start_of(const side *of, int64_t transform)
{
    int64_t index[GPUNN_MAX_RANK];
    verify_unravel(&of->batch, transform, index);
    return verify_offset(&of->batch, index);
}

static double complex as_output(const judge *j, double complex value)
{
    return j->spec->kind == VERIFY_IRFFT ? creal(value) : value;
}

static void clear_values(const judge *j)
{
    for (int64_t place = 0; place < j->length; place++)
        j->values[place] = 0;
}

/* Adds one transform's squared error and squared norm to sums[0] and sums[1]. */
static bool compare(const judge *j, int64_t transform, double *sums)
{
    clear_values(j);
    int64_t start = start_of(&j->input, transform);
    for (int64_t position = 0; position < j->input.count; position++)
        j->values[j->input.place[position]] =
            j->weight[position] * element(&j->input.tensor, start + j->input.offset[position]);
    if (!verify_dft(j->spec->axis_count, j->lengths, j->sign, j->values))
        return false;
    start = start_of(&j->output, transform);
    for (int64_t position = 0; position < j->output.count; position++) {
        double complex wanted = as_output(j, j->values[j->output.place[position]]);
        sums[0] += squared(element(&j->output.tensor, start + j->output.offset[position]) - wanted);
        sums[1] += squared(wanted);
    }
    return true;
}

static double complex dot(const side *of, int64_t transform, const double complex *factors)
{
    int64_t start = start_of(of, transform);
    double real = 0;
    double imaginary = 0;
    for (int64_t position = 0; position < of->count; position++) {
        double complex value = element(&of->tensor, start + of->offset[position]);
        double complex factor = factors[position];
        real += creal(value) * creal(factor) - cimag(value) * cimag(factor);
        imaginary += creal(value) * cimag(factor) + cimag(value) * creal(factor);
    }
    return real + imaginary * I;
}

/* Finds the first transform whose probe is off by more than `limit`, or -1. */
static bool probe(const judge *j, double limit, int64_t *wrong)
{
    uint64_t seed = 1;
    clear_values(j);
    for (int64_t position = 0; position < j->output.count; position++) {
        double draw = verify_uniform(&seed) - 0.5; /* no factor is small enough to hide an output */
        j->values[j->output.place[position]] = j->probe[position] = draw + copysign(0.75, draw);
    }
    if (!verify_dft(j->spec->axis_count, j->lengths, j->sign, j->values))
        return false;
    for (int64_t position = 0; position < j->input.count; position++)
        j->values[position] = j->weight[position] * j->values[j->input.place[position]];

    for (*wrong = 0; *wrong < j->transforms; ++*wrong) {
        double complex wanted = as_output(j, dot(&j->input, *wrong, j->values));
        if (!(cabs(dot(&j->output, *wrong, j->probe) - wanted) <= limit))
            return true;
    }
    *wrong = -1;
    return true;
}

static bool examine(const judge *j, verify_verdict *verdict)
{
    gpunn_type type = j->spec->output.type;
    double limit = type == GPUNN_F64 || type == GPUNN_COMPLEX_F64 ? 1e-13 : 2e-6;
    int64_t samples = 1 + REFERENCE_ELEMENTS / j->length;
    samples = samples > REFERENCE_TRANSFORMS ? REFERENCE_TRANSFORMS : samples;
    samples = samples > j->transforms ? j->transforms : samples;
    double sums[2] = {0};
    for (int64_t sample = 1; sample <= samples; sample++)
        if (!compare(j, sample * j->transforms / samples - 1, sums))
            return false;
    verdict->error = sums[0] == 0 ? 0 : sqrt(sums[0] / sums[1]);
    if (!(verdict->error <= limit)) {
        snprintf(verdict->reason, sizeof verdict->reason,
                 "the normwise error is %.2g, over the limit of %.2g", verdict->error, limit);
        return true;
    }

    int64_t wrong = -1;
    double norm = sqrt(sums[1] / (double)samples);
    if (samples < j->transforms && !probe(j, PROBE_ALLOWANCE * limit * norm, &wrong))
        return false;
    verdict->passed = wrong < 0;
    if (!verdict->passed)
        snprintf(verdict->reason, sizeof verdict->reason,
                 "transform %lld of %lld fails a random probe", (long long)wrong,
                 (long long)j->transforms);
    return true;
}

static void judge_fft(const verify_job *job, const gpunn_tensor *result, const char *method,
                      verify_verdict *verdict)
{
    (void)method;
    const fft_job *own = (const fft_job *)job;
    *verdict = (verify_verdict){.passed = verify_count(&own->spec.output) == 0};
    if (verdict->passed)
        return;
    judge j = {0};
    if (!prepare(&j, own, result) || !examine(&j, verdict))
        snprintf(verdict->reason, sizeof verdict->reason,
                 "the host has no memory for the reference");
    free(j.input.offset);
    free(j.output.offset);
    free(j.weight);
    free(j.values);
    free(j.probe);
}

static gpunn_status call_fft(gpunn_context *context, const verify_job *job,
                             const gpunn_tensor *operands)
{
    static gpunn_status (*const calls[])(gpunn_context *, const gpunn_fft_params *,
                                         const gpunn_tensor *, const gpunn_tensor *) = {
        gpunn_fft, gpunn_ifft, gpunn_rfft, gpunn_irfft};
    const verify_fft_spec *spec = &((const fft_job *)job)->spec;
    gpunn_fft_params params = GPUNN_FFT_INIT;
    params.axis_count = spec->axis_count;
    params.axes = spec->axes;
    params.norm = spec->norm;
    if (!spec->in_place)
        return calls[spec->kind](context, &params, &operands[VERIFY_FFT_INPUT], operands);
    gpunn_tensor output = placed(spec->output, operands->data);
    gpunn_tensor input = placed(spec->input, operands->data);
    return calls[spec->kind](context, &params, &input, &output);
}

verify_fft_spec verify_fft_dense(verify_fft_kind kind, gpunn_type type, int rank,
                                 const int64_t *shape, int axis_count, const int *axes)
{
    verify_fft_spec spec = {.kind = kind, .axis_count = axis_count};
    for (int index = 0; index < axis_count; index++)
        spec.axes[index] = axes ? axes[index] : rank - axis_count + index;
    gpunn_type complex_type = type == GPUNN_F64 ? GPUNN_COMPLEX_F64 : GPUNN_COMPLEX_F32;
    bool real = kind == VERIFY_RFFT || kind == VERIFY_IRFFT;
    gpunn_tensor signal = gpunn_tensor_dense(NULL, real ? type : complex_type, rank, shape);
    gpunn_tensor spectrum = signal;
    if (real) {
        // NOLINTNEXTLINE(*ArrayBound): there are 1 to 3 axes
        int halved = spec.axes[axis_count - 1];
        spectrum.shape[halved] = shape[halved] / 2 + 1;
        spectrum = gpunn_tensor_dense(NULL, complex_type, rank, spectrum.shape);
    }
    spec.input = is_inverse(&spec) ? spectrum : signal;
    spec.output = is_inverse(&spec) ? signal : spectrum;
    return spec;
}

gpunn_status verify_fft_create(gpunn_context *context, const verify_fft_spec *spec,
                               verify_job **job)
{
    fft_job *made = calloc(1, sizeof *made);
    *job = NULL;
    if (!made)
        return GPUNN_ERROR_OUT_OF_MEMORY;
    made->spec = *spec;
    made->job.call = call_fft;
    made->job.judge = judge_fft;

    verify_buffer *operand = made->job.operand;
    bool holds_input = spec->in_place && spec->kind == VERIFY_IRFFT;
    gpunn_status status = verify_buffer_create(context, holds_input ? &spec->input : &spec->output,
                                               spec->offset, &operand[VERIFY_FFT_OUTPUT]);
    if (status == GPUNN_OK && !spec->in_place)
        status =
            verify_buffer_create(context, &spec->input, spec->offset, &operand[VERIFY_FFT_INPUT]);
    if (status != GPUNN_OK) {
        verify_job_destroy(&made->job);
        return status;
    }
    verify_buffer_randomize(&operand[spec->in_place ? VERIFY_FFT_OUTPUT : VERIFY_FFT_INPUT], 1);

    /* The customary count: 5 n log2 n, and half that for real data. */
    const gpunn_tensor *signal = signal_of(spec);
    double per_element = spec->input.type == spec->output.type ? 5 : 2.5;
    for (int index = 0; index < spec->axis_count && verify_count(signal) > 0; index++)
        made->job.operations += per_element * (double)verify_count(signal) *
                                log2((double)signal->shape[spec->axes[index]]);
    *job = &made->job;
    return GPUNN_OK;
}
