/* Times two calls in turns, so that a drifting clock affects both alike. A figure is the median on
 * a GPU, and the least on the CPU, where other programs only ever add time. */
#include "bench/overhead.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLES = 21,
    MOST_QUEUED = 100, /* few enough calls that the host never waits for room on the stream */
    MOST_OPERANDS = 8
};

static const double sample_seconds = 1e-3;

static verify_buffer operands[MOST_OPERANDS];
static int operand_count;

typedef struct contender {
    overhead_call call;
    gpunn_graph *graph;
    double host[SAMPLES], device[SAMPLES];
} contender;

gpunn_tensor overhead_operand(gpunn_context *context, gpunn_tensor layout)
{
    REQUIRE(operand_count == MOST_OPERANDS);
    verify_buffer *buffer = &operands[operand_count++];
    REQUIRE(verify_buffer_create(context, &layout, 0, buffer));
    verify_buffer_randomize(buffer, (uint64_t)operand_count);
    REQUIRE(verify_buffer_upload(buffer));
    return buffer->device;
}

/* The host's time for each call. */
static double repeat(gpunn_context *context, overhead_call call, void *user, int count)
{
    double start = bench_seconds();
    for (int index = 0; index < count; index++)
        call(context, user);
    return (bench_seconds() - start) / count;
}

static double replay(gpunn_context *context, const gpunn_graph *graph)
{
    gpunn_event *marks[2] = {0};
    double seconds = 0;
    for (int index = 0; index < 2; index++)
        REQUIRE(gpunn_event_create(context, &marks[index]));
    for (int index = 0; index < 2; index++) { /* the first launch hides the cost of the second */
        REQUIRE(gpunn_graph_launch(context, graph));
        REQUIRE(gpunn_event_record(context, marks[index]));
    }
    REQUIRE(gpunn_event_elapsed(marks[0], marks[1], &seconds));
    for (int index = 0; index < 2; index++)
        gpunn_event_destroy(marks[index]);
    return seconds;
}

/* In microseconds: the sample that has `place` others below it. */
static double ranked(const double *seconds, int place)
{
    for (int index = 0;; index++) {
        int below = 0;
        int above = 0;
        for (int other = 0; other < SAMPLES; other++) {
            below += seconds[other] < seconds[index];
            above += seconds[other] > seconds[index];
        }
        if (below <= place && above < SAMPLES - place)
            return seconds[index] * 1e6;
    }
}

void overhead_compare(gpunn_context *context, const char *label, overhead_call ours,
                      overhead_call direct, void *user)
{
    bool on_gpu = strcmp(gpunn_context_device(context), "cpu") != 0;
    contender pair[2] = {{.call = ours}, {.call = direct}};
    direct(context, user);
    ours(context, user);
    REQUIRE(gpunn_context_synchronize(context));
    double start = bench_seconds();
    repeat(context, ours, user, 2);
    REQUIRE(gpunn_context_synchronize(context));
    int count =
        (int)fmin(ceil(2 * sample_seconds / (bench_seconds() - start)), on_gpu ? MOST_QUEUED : 1e5);

    for (int side = 0; side < 2 && on_gpu; side++) {
        REQUIRE(gpunn_graph_begin(context));
        repeat(context, pair[side].call, user, count);
        REQUIRE(gpunn_graph_end(context, &pair[side].graph));
    }
    for (int sample = 0; sample < SAMPLES; sample++) {
        for (int side = 0; side < 2; side++) {
            contender *c = &pair[side];
            c->call(context, user); /* the first call after a wait is slow on the host */
            c->host[sample] = repeat(context, c->call, user, count);
            c->device[sample] = on_gpu ? replay(context, c->graph) / count : c->host[sample];
        }
    }

    double device[2];
    double host[2];
    for (int side = 0; side < 2; side++) {
        device[side] = ranked(pair[side].device, on_gpu ? SAMPLES / 2 : 0);
        host[side] = ranked(pair[side].host, SAMPLES / 2);
        gpunn_graph_destroy(pair[side].graph);
    }
    printf("%-52s %10.2f %10.2f %+7.1f%%", label, device[0], device[1],
           100 * (device[0] / device[1] - 1));
    if (on_gpu)
        printf(" %8.2f %8.2f %+7.2f", host[0], host[1], host[0] - host[1]);
    putchar('\n');
    fflush(stdout);
    while (operand_count > 0)
        verify_buffer_destroy(&operands[--operand_count]);
}

static void run_group(const char *device, const overhead_group *group)
{
    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.methods = group->methods;
    options.ignore_tuning = 1;
    gpunn_context *context = NULL;
    void *stream = NULL;
    REQUIRE(gpunn_context_create(device, &options, &context));
    REQUIRE(gpunn_stream_create(context, &stream));
    REQUIRE(gpunn_context_set_stream(context, stream));
    printf("\n%s on %s, in microseconds\n%-52s %10s %10s %8s", group->name,
           gpunn_context_device_name(context), "", "gpunn", "direct", "added");
    if (stream)
        printf(" %8s %8s %7s", "host", "direct", "added");
    putchar('\n');
    group->run(context);
    REQUIRE(gpunn_stream_destroy(context, stream));
    gpunn_context_destroy(context);
}

int overhead_main(int argc, char **argv, const char *device, const overhead_group *groups)
{
    for (const overhead_group *group = groups; group->name && argc < 2; group++)
        run_group(device, group);
    for (int index = 1; index < argc; index++) {
        const overhead_group *group = groups;
        while (group->name && strcmp(group->name, argv[index]) != 0)
            group++;
        if (!group->name) {
            fprintf(stderr, "'%s' is no group. The groups are:\n", argv[index]);
            for (group = groups; group->name; group++)
                fprintf(stderr, "  %s\n", group->name);
            return EXIT_FAILURE;
        }
        run_group(device, group);
    }
    return EXIT_SUCCESS;
}
