/* Times a job: a sample is a run of calls through the sets, replayed as a graph where that can be.
 */
#include "bin/bench/timing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SET_ALIGNMENT = 256,
    MOST_CALLS = 2048, /* in a sample */
    MOST_SAMPLES = 15
};

static const double gpu_rotation = 160e6, cpu_rotation = 8e6; /* bytes */

/* In seconds. A sample hides the cost of its launch, and cuts the rotation short only for calls
 * too slow for the cache to matter. */
static const double shortest_sample = 1e-3, longest_sample = 20e-3, all_samples = 25e-3;
static const double one_sample_suffices = 0.1;

typedef struct timer {
    gpunn_context *context;
    const bench_sets *sets;
    gpunn_graph *graph;
    int calls;
    gpunn_event *marks[MOST_SAMPLES + 1];
} timer;

static size_t room_for(const verify_buffer *buffer)
{
    return buffer->context ? (buffer->bytes + SET_ALIGNMENT - 1) / SET_ALIGNMENT * SET_ALIGNMENT
                           : 0;
}

gpunn_status bench_sets_create(gpunn_context *context, const verify_job *job, bench_sets *sets)
{
    *sets = (bench_sets){.job = job, .context = context, .count = 1};
    double touched = 0;
    for (int index = 0; index < VERIFY_MAX_OPERANDS; index++) {
        sets->bytes += room_for(&job->operand[index]);
        if (job->operand[index].context)
            touched += (double)gpunn_tensor_bytes(&job->operand[index].device);
    }
    bool on_cpu = strcmp(gpunn_context_device(context), "cpu") == 0;
    sets->count = (int)fmin(ceil((on_cpu ? cpu_rotation : gpu_rotation) / touched), MOST_CALLS);
    size_t total = (size_t)(sets->count - 1) * sets->bytes;
    if (total == 0)
        return GPUNN_OK;

    void *memory = NULL;
    gpunn_status status = gpunn_memory_allocate(context, total, &memory);
    sets->copies = memory;
    size_t filled = 0;
    for (int index = 0; index < VERIFY_MAX_OPERANDS && status == GPUNN_OK; index++) {
        const verify_buffer *buffer = &job->operand[index];
        if (buffer->context)
            status = gpunn_memory_transfer_async(context, buffer->device_base, buffer->bytes,
                                                 sets->copies + filled);
        filled += room_for(buffer);
    }
    for (; filled < total && status == GPUNN_OK; filled *= 2)
        status = gpunn_memory_transfer_async(context, sets->copies,
                                             filled < total - filled ? filled : total - filled,
                                             sets->copies + filled);
    return status == GPUNN_OK ? gpunn_context_synchronize(context) : status;
}

void bench_sets_destroy(bench_sets *sets)
{
    if (sets->copies)
        gpunn_memory_free(sets->context, sets->copies);
    sets->copies = NULL;
}

static gpunn_status call(const timer *t, int set)
{
    const verify_job *job = t->sets->job;
    gpunn_tensor operands[VERIFY_MAX_OPERANDS];
    size_t start = set > 0 ? (size_t)(set - 1) * t->sets->bytes : 0;
    for (int index = 0; index < VERIFY_MAX_OPERANDS; index++) {
        const verify_buffer *buffer = &job->operand[index];
        operands[index] = buffer->device;
        if (set > 0 && buffer->context)
            operands[index].data = t->sets->copies + start +
                                   ((unsigned char *)buffer->device.data - buffer->device_base);
        start += room_for(buffer);
    }
    return job->call(t->context, job, operands);
}

static gpunn_status play(const timer *t)
{
    if (t->graph)
        return gpunn_graph_launch(t->context, t->graph);
    gpunn_status status = GPUNN_OK;
    for (int index = 0; index < t->calls && status == GPUNN_OK; index++)
        status = call(t, index % t->sets->count);
    return status;
}

/* Leaves no graph if the device has none, or if recording fails or changes the method. */
static void record(timer *t)
{
    char method[64];
    snprintf(method, sizeof method, "%s", gpunn_context_last_method(t->context));
    if (gpunn_graph_begin(t->context) != GPUNN_OK)
        return;
    bool same = play(t) == GPUNN_OK && strcmp(method, gpunn_context_last_method(t->context)) == 0;
    if (gpunn_graph_end(t->context, &t->graph) != GPUNN_OK || !same) {
        gpunn_graph_destroy(t->graph);
        t->graph = NULL;
    }
}

static int ascending(const void *a, const void *b)
{
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

/* The samples are queued back to back, so the device never waits for the host. */
static gpunn_status median_of(const timer *t, int samples, double *seconds_per_call)
{
    gpunn_status status = gpunn_event_record(t->context, t->marks[0]);
    for (int index = 0; index < samples && status == GPUNN_OK; index++) {
        status = play(t);
        if (status == GPUNN_OK)
            status = gpunn_event_record(t->context, t->marks[index + 1]);
    }
    double seconds[MOST_SAMPLES] = {0};
    for (int index = 0; index < samples && status == GPUNN_OK; index++)
        status = gpunn_event_elapsed(t->marks[index], t->marks[index + 1], &seconds[index]);
    qsort(seconds, (size_t)samples, sizeof *seconds, ascending);
    *seconds_per_call = fmax(seconds[samples / 2] / t->calls, 1e-9);
    return status;
}

static gpunn_status measure(timer *t, double *seconds)
{
    t->calls = 1;
    gpunn_status status = median_of(t, 1, seconds);
    if (status != GPUNN_OK || *seconds >= one_sample_suffices)
        return status;

    double rotations = ceil(shortest_sample / *seconds / t->sets->count);
    t->calls =
        (int)fmin(fmin(rotations * t->sets->count, MOST_CALLS), ceil(longest_sample / *seconds));
    record(t);
    status = median_of(t, 1, seconds); /* warms up, and tells how many samples fit */
    int samples = (int)fmax(3, fmin(all_samples / (*seconds * t->calls), MOST_SAMPLES)) | 1;
    return status == GPUNN_OK ? median_of(t, samples, seconds) : status;
}

gpunn_status bench_time(gpunn_context *context, const bench_sets *sets, double *microseconds)
{
    timer t = {.context = context, .sets = sets};
    gpunn_status status = call(&t, 0); /* plans */
    for (int index = 0; index <= MOST_SAMPLES && status == GPUNN_OK; index++)
        status = gpunn_event_create(context, &t.marks[index]);
    double seconds = NAN;
    if (status == GPUNN_OK)
        status = measure(&t, &seconds);
    *microseconds = status == GPUNN_OK ? seconds * 1e6 : NAN;
    gpunn_graph_destroy(t.graph);
    for (int index = 0; index <= MOST_SAMPLES; index++)
        gpunn_event_destroy(t.marks[index]);
    return status;
}
