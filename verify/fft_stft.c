/* The references for the short-time Fourier transform and its inverse. */
#include "verify/dft.h"
#include "verify/fft_fused.h"

#include <math.h>
#include <stdlib.h>

typedef struct stft_job {
    verify_lines_job lines;
    verify_stft_spec spec;
} stft_job;

static bool is_real(const gpunn_tensor *tensor)
{
    return tensor->type == GPUNN_F32 || tensor->type == GPUNN_F64;
}

/* Where the first frame starts. A stream's is the first that the earlier blocks did not complete.
 */
static int64_t first_start(const verify_stft_spec *spec)
{
    int64_t width = spec->window.shape[0];
    int64_t start = -spec->params.position - (spec->params.center ? width / 2 : 0);
    while (start + width <= 0)
        start += spec->params.hop;
    return start;
}

static double complex sample_at(const verify_stft_spec *spec, const verify_line *line,
                                int64_t position)
{
    int64_t samples = line->count[VERIFY_LINE_INPUT];
    if (spec->params.center == GPUNN_CENTER_REFLECT)
        position = samples - 1 - llabs(samples - 1 - llabs(position));
    if (position < 0 && spec->history.type)
        return line->values[VERIFY_LINE_HISTORY][line->count[VERIFY_LINE_HISTORY] + position];
    return position >= 0 && position < samples ? line->values[VERIFY_LINE_INPUT][position] : 0;
}

static bool analyse(const verify_stft_spec *spec, const verify_line *line, double complex *frames)
{
    const int64_t *shape = line->layout[VERIFY_LINE_OUTPUT].shape;
    int64_t length = spec->params.fft_length;
    int64_t start = first_start(spec);
    for (int64_t frame = 0; frame < shape[0]; frame++)
        for (int64_t index = 0; index < spec->window.shape[0]; index++)
            frames[frame * length + index] =
                creal(line->values[VERIFY_LINE_FILTER][index]) *
                sample_at(spec, line, start + frame * spec->params.hop + index);
    if (!verify_dft_rows(shape[0], length, -1, frames))
        return false;
    double scale = verify_norm_scale(spec->params.norm, false, (double)length);
    for (int64_t index = 0; index < line->count[VERIFY_LINE_OUTPUT]; index++) {
        double complex value = scale * frames[index / shape[1] * length + index % shape[1]];
        line->values[VERIFY_LINE_OUTPUT][index] =
            is_real(&spec->output) ? value * conj(value) : value;
    }
    return true;
}

static bool synthesise(const verify_stft_spec *spec, const verify_line *line,
                       double complex *frames)
{
    const int64_t *shape = line->layout[VERIFY_LINE_INPUT].shape;
    int64_t length = spec->params.fft_length;
    for (int64_t index = 0; index < line->count[VERIFY_LINE_INPUT]; index++) {
        int64_t bin = index % shape[1];
        bool has_mirror = is_real(&spec->output) && 2 * bin % length != 0;
        frames[index / shape[1] * length + bin] =
            line->values[VERIFY_LINE_INPUT][index] * (1 + has_mirror);
    }
    if (!verify_dft_rows(shape[0], length, 1, frames))
        return false;

    double scale = verify_norm_scale(spec->params.norm, true, (double)length);
    int64_t hop = spec->params.hop;
    for (int64_t position = 0; position < line->count[VERIFY_LINE_OUTPUT]; position++) {
        double complex sum = 0;
        double energy = 0;
        int64_t distance = position - first_start(spec);
        for (int64_t index = distance % hop; index < spec->window.shape[0] && index <= distance;
             index += hop) {
            int64_t frame = (distance - index) / hop;
            double weight = frame < shape[0] ? creal(line->values[VERIFY_LINE_FILTER][index]) : 0;
            sum += weight == 0 ? 0 : weight * frames[frame * length + index];
            energy += weight * weight;
        }
        sum = is_real(&spec->output) ? creal(sum) : sum;
        line->values[VERIFY_LINE_OUTPUT][position] = energy == 0 ? 0 : scale * sum / energy;
    }
    return true;
}

static bool reference(const verify_lines_job *job, const verify_line *line)
{
    const verify_stft_spec *spec = &((const stft_job *)job)->spec;
    int64_t count = line->layout[spec->inverse ? VERIFY_LINE_INPUT : VERIFY_LINE_OUTPUT].shape[0];
    double complex *frames = calloc((size_t)(count * spec->params.fft_length) + 1, sizeof *frames);
    bool done = frames && (spec->inverse ? synthesise : analyse)(spec, line, frames);
    free(frames);
    return done;
}

static gpunn_status call(gpunn_context *context, const verify_job *job,
                         const gpunn_tensor *operands)
{
    const verify_stft_spec *spec = &((const stft_job *)job)->spec;
    gpunn_stft_params params = spec->params;
    params.history = spec->history.type ? &operands[VERIFY_LINE_HISTORY] : NULL;
    return (spec->inverse ? gpunn_istft : gpunn_stft)(
        context, &params, &operands[VERIFY_LINE_INPUT], &operands[VERIFY_LINE_FILTER], operands);
}

gpunn_status verify_stft_create(gpunn_context *context, const verify_stft_spec *spec,
                                verify_job **job)
{
    const gpunn_tensor layouts[] = {spec->output, spec->input, spec->window, spec->history};
    gpunn_status status =
        verify_lines_create(context, sizeof(stft_job), layouts, spec->offset, job);
    if (status != GPUNN_OK)
        return status;
    stft_job *made = (stft_job *)*job;
    made->spec = *spec;
    made->lines.reference = reference;
    made->lines.job.call = call;
    made->lines.is_linear = spec->inverse || !is_real(&spec->output);
    for (int index = 0; index < VERIFY_LINE_OPERANDS; index++)
        made->lines.own[index] = 1;
    made->lines.own[spec->inverse ? VERIFY_LINE_INPUT : VERIFY_LINE_OUTPUT] = 2;

    const gpunn_tensor *window = &made->lines.job.operand[VERIFY_LINE_FILTER].host;
    uint64_t seed = 0;
    for (int64_t index = 0; index < window->shape[0]; index++) {
        double hann = 0.5 - 0.5 * cos(2 * M_PI * (double)index / (double)window->shape[0]);
        verify_set(window, index * window->strides[0],
                   spec->hann ? hann : 0.5 + verify_uniform(&seed));
    }
    made->lines.job.operations = 5 * log2((double)spec->params.fft_length) *
                                 (double)verify_count(spec->inverse ? &spec->input : &spec->output);
    return GPUNN_OK;
}
