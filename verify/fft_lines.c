/* Judges every output of a batch at the cost of a few references. Lines that share a filter are
 * added up with random signs, inputs and outputs alike, and the sum is checked as one line. */
#include "verify/fft_lines.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    REFERENCE_ELEMENTS = 1 << 18, /* about so many outputs meet the reference */
    OUTLIER = 8                   /* one output may have this many times the normwise limit */
};

typedef struct operand {
    gpunn_tensor tensor; /* with a line's axes last */
    gpunn_tensor batch;  /* spread over the output's batch axes */
    int64_t *offset;     /* of each element of a line */
} operand;

typedef struct judge {
    const verify_lines_job *job;
    operand operand[VERIFY_LINE_OPERANDS];
    verify_line line;
    double complex *got;
    double error, size,
        worst; /* squared; the worst is of one output, over its line's mean square */
} judge;

static double squared(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

static gpunn_tensor with_axes_last(gpunn_tensor tensor, int count, const int *axes)
{
    gpunn_tensor moved = tensor;
    for (int axis = 0, leading = 0; axes && axis < tensor.rank; axis++) {
        int place = -1;
        for (int index = 0; index < count; index++)
            place = axes[index] == axis ? tensor.rank - count + index : place;
        place = place < 0 ? leading++ : place;
        moved.shape[place] = tensor.shape[axis];
        moved.strides[place] = tensor.strides[axis];
    }
    return moved;
}

static bool prepare(judge *j, int index, gpunn_tensor tensor)
{
    operand *own = &j->operand[index];
    gpunn_tensor *line = &j->line.layout[index];
    line->rank = j->job->own[index];
    own->tensor = tensor = with_axes_last(tensor, line->rank, j->job->axes);
    int leading = tensor.rank - line->rank;
    own->batch = index == VERIFY_LINE_OUTPUT ? tensor : j->operand[VERIFY_LINE_OUTPUT].batch;
    own->batch.rank = index == VERIFY_LINE_OUTPUT ? leading : own->batch.rank;
    for (int axis = own->batch.rank - 1, mine = leading - 1; axis >= 0; axis--, mine--)
        own->batch.strides[axis] = mine >= 0 && tensor.shape[mine] > 1 ? tensor.strides[mine] : 0;
    for (int axis = 0; axis < line->rank; axis++) {
        // NOLINTNEXTLINE(*ArrayBound): a line's axes are the tensor's last
        line->shape[axis] = tensor.shape[leading + axis];
        line->strides[axis] = tensor.strides[leading + axis];
    }

    int64_t count = j->line.count[index] = verify_count(line);
    own->offset = calloc((size_t)count + 1, sizeof *own->offset);
    j->line.values[index] = calloc((size_t)count + 1, sizeof(double complex));
    for (int64_t position = 0; own->offset && position < count; position++) {
        int64_t at[GPUNN_MAX_RANK];
        verify_unravel(line, position, at);
        own->offset[position] = verify_offset(line, at);
    }
    return own->offset && j->line.values[index];
}

static void add_line(const judge *j, int index, const int64_t *at, double sign, double complex *sum)
{
    const operand *own = &j->operand[index];
    int64_t start = verify_offset(&own->batch, at);
    for (int64_t position = 0; position < j->line.count[index]; position++)
        sum[position] += sign * verify_get(&own->tensor, start + own->offset[position]);
}

/* Checks the sum of lines `first` to `end` - 1 of those that share filter number `filter`. */
static bool check_sum(judge *j, const gpunn_tensor *filters, int64_t filter,
                      const gpunn_tensor *sharers, int64_t first, int64_t end)
{
    const verify_line *line = &j->line;
    int64_t outputs = line->count[VERIFY_LINE_OUTPUT];
    for (int index = 0; index < VERIFY_LINE_OPERANDS; index++)
        for (int64_t position = 0; position < line->count[index]; position++)
            line->values[index][position] = 0;
    for (int64_t position = 0; position < outputs; position++)
        j->got[position] = 0;

    uint64_t seed = (uint64_t)first;
    int64_t base[GPUNN_MAX_RANK];
    verify_unravel(filters, filter, base);
    add_line(j, VERIFY_LINE_FILTER, base, 1, line->values[VERIFY_LINE_FILTER]);
    for (int64_t sharer = first; sharer < end; sharer++) {
        int64_t at[GPUNN_MAX_RANK];
        verify_unravel(sharers, sharer, at);
        for (int axis = 0; axis < sharers->rank; axis++)
            at[axis] += base[axis];
        double sign = sharer == first || verify_uniform(&seed) < 0.5 ? 1 : -1;
        add_line(j, VERIFY_LINE_OUTPUT, at, sign, j->got);
        add_line(j, VERIFY_LINE_INPUT, at, sign, line->values[VERIFY_LINE_INPUT]);
        add_line(j, VERIFY_LINE_HISTORY, at, sign, line->values[VERIFY_LINE_HISTORY]);
    }
    if (!j->job->reference(j->job, line))
        return false;

    double size = 0;
    double worst = 0;
    for (int64_t position = 0; position < outputs; position++) {
        double error = squared(j->got[position] - line->values[VERIFY_LINE_OUTPUT][position]);
        size += squared(line->values[VERIFY_LINE_OUTPUT][position]);
        j->error += error;
        worst = fmax(worst, error);
    }
    size = fmax(size, squared(j->job->least_size) * (double)(outputs * (end - first)));
    j->size += size;
    j->worst = fmax(j->worst, worst * (double)outputs / size);
    return true;
}

static bool check_outputs(judge *j)
{
    gpunn_tensor filters = j->operand[VERIFY_LINE_OUTPUT].batch;
    gpunn_tensor sharers = filters;
    for (int axis = 0; axis < filters.rank; axis++)
        (j->operand[VERIFY_LINE_FILTER].batch.strides[axis] ? &sharers : &filters)->shape[axis] = 1;
    int64_t lines = verify_count(&sharers);
    int64_t total = verify_count(&j->operand[VERIFY_LINE_OUTPUT].tensor);
    int64_t group = j->job->is_linear ? 1 + total / REFERENCE_ELEMENTS : 1;
    for (int64_t filter = 0; total > 0 && filter < verify_count(&filters); filter++)
        for (int64_t first = 0; first < lines; first += group)
            if (!check_sum(j, &filters, filter, &sharers, first,
                           first + group < lines ? first + group : lines))
                return false;
    return true;
}

/* The history must end up as the last samples of itself and the input, bit for bit. */
static bool history_is_right(const verify_job *job, const gpunn_tensor *after)
{
    const gpunn_tensor *before = &job->operand[VERIFY_LINE_HISTORY].host;
    const gpunn_tensor *input = &job->operand[VERIFY_LINE_INPUT].host;
    int last = after->rank - 1;
    for (int64_t position = 0; position < verify_count(after); position++) {
        int64_t at[GPUNN_MAX_RANK];
        verify_unravel(after, position, at);
        double complex got = verify_get(after, verify_offset(after, at));
        at[last] += input->shape[last];
        const gpunn_tensor *source = at[last] < after->shape[last] ? before : input;
        at[last] -= source == input ? after->shape[last] : 0;
        if (got != verify_get(source, verify_offset(source, at)))
            return false;
    }
    return true;
}

static void judge_lines(const verify_job *job, const gpunn_tensor *result, const char *method,
                        verify_verdict *verdict)
{
    (void)method;
    judge j = {.job = (const verify_lines_job *)job};
    bool has_memory = prepare(&j, VERIFY_LINE_OUTPUT, result[0]);
    for (int index = VERIFY_LINE_INPUT; index < VERIFY_LINE_OPERANDS && has_memory; index++) {
        const verify_buffer *buffer =
            &job->operand[index == VERIFY_LINE_INPUT && j.job->in_place ? 0 : index];
        has_memory = !buffer->context || prepare(&j, index, buffer->host);
    }
    j.got = calloc((size_t)j.line.count[VERIFY_LINE_OUTPUT] + 1, sizeof *j.got);
    has_memory = has_memory && j.got && check_outputs(&j);

    double limit = result->type == GPUNN_F64 || result->type == GPUNN_COMPLEX_F64 ? 1e-13 : 2e-6;
    *verdict = (verify_verdict){.error = j.error == 0 ? 0 : sqrt(j.error / j.size)};
    char *reason = verdict->reason;
    size_t size = sizeof verdict->reason;
    if (!has_memory)
        snprintf(reason, size, "the host has no memory for the reference");
    else if (!(verdict->error <= limit))
        snprintf(reason, size, "the normwise error is %.2g, over the limit of %.2g", verdict->error,
                 limit);
    else if (sqrt(j.worst) > OUTLIER * limit)
        snprintf(reason, size, "an output is off by %.2g of the mean size", sqrt(j.worst));
    else if (job->operand[VERIFY_LINE_HISTORY].context &&
             !history_is_right(job, &result[VERIFY_LINE_HISTORY]))
        snprintf(reason, size, "the history does not hold the latest samples");
    verdict->passed = !*reason;

    for (int index = 0; index < VERIFY_LINE_OPERANDS; index++) {
        free(j.operand[index].offset);
        free(j.line.values[index]);
    }
    free(j.got);
}

gpunn_status verify_lines_create(gpunn_context *context, size_t size,
                                 const gpunn_tensor layouts[VERIFY_LINE_OPERANDS], int offset,
                                 verify_job **job)
{
    verify_lines_job *made = calloc(1, size);
    *job = NULL;
    if (!made)
        return GPUNN_ERROR_OUT_OF_MEMORY;
    made->job.judge = judge_lines;
    made->job.also_writes = 1U << VERIFY_LINE_HISTORY;
    made->in_place = layouts[VERIFY_LINE_INPUT].type == 0;
    made->is_linear = true;
    for (int index = 0; index < VERIFY_LINE_OPERANDS; index++) {
        if (layouts[index].type == 0)
            continue;
        verify_buffer *buffer = &made->job.operand[index];
        gpunn_status status = verify_buffer_create(context, &layouts[index], offset, buffer);
        if (status != GPUNN_OK) {
            verify_job_destroy(&made->job);
            return status;
        }
        if (index != VERIFY_LINE_OUTPUT || made->in_place)
            verify_buffer_randomize(buffer, (uint64_t)index + 1);
    }
    *job = &made->job;
    return GPUNN_OK;
}
