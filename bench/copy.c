/* gpunn_copy's own code against a plain transfer that reads and writes as many bytes in all. */
#include "bench/overhead.h"

#include <stdio.h>
#include <string.h>

typedef struct copy_case {
    const char *name;
    gpunn_type from, to;
    int64_t channels;
    bool from_last, to_last; /* channels last */
    int offset;              /* of the destination, in elements */
} copy_case;

typedef struct copy {
    gpunn_tensor source, destination;
    char *plain;
    size_t bytes;
} copy;

static void call_copy(gpunn_context *context, void *user)
{
    const copy *c = user;
    REQUIRE(gpunn_copy(context, 1, &c->source, &c->destination));
}

static void call_transfer(gpunn_context *context, void *user)
{
    const copy *c = user;
    REQUIRE(gpunn_memory_transfer_async(context, c->plain, c->bytes, c->plain + c->bytes));
}

static gpunn_tensor place(char *memory, gpunn_type type, const int64_t *shape, bool last)
{
    return (last ? gpunn_tensor_channels_last : gpunn_tensor_dense)(memory, type, 4, shape);
}

void overhead_copy(gpunn_context *context)
{
    static const copy_case cases[] = {
        {"dense", GPUNN_F32, GPUNN_F32, 256, false, false, 0},
        {"dense", GPUNN_F32, GPUNN_F16, 256, false, false, 0},
        {"dense", GPUNN_U8, GPUNN_F32, 256, false, false, 0},
        {"misaligned", GPUNN_F32, GPUNN_F32, 256, false, false, 1},
        {"misaligned", GPUNN_F16, GPUNN_F16, 256, false, false, 1},
        {"NCHW to NHWC", GPUNN_F32, GPUNN_F32, 256, false, true, 0},
        {"NHWC to NCHW", GPUNN_F32, GPUNN_F32, 256, true, false, 0},
        {"NCHW to NHWC", GPUNN_F16, GPUNN_F16, 256, false, true, 0},
        {"NCHW to NHWC", GPUNN_F64, GPUNN_F64, 256, false, true, 0},
        {"NHWC to NCHW, 3 channels", GPUNN_U8, GPUNN_F32, 3, true, false, 0},
        {"NCHW to NHWC, 3 channels", GPUNN_F32, GPUNN_F32, 3, false, true, 0},
    };
    int64_t planes = strcmp(gpunn_context_device(context), "cpu") == 0 ? 1024 : 16384;
    size_t room = (size_t)planes * 56 * 56 * sizeof(double) + 256;
    void *memory = NULL;
    REQUIRE(gpunn_memory_allocate(context, 2 * room, &memory));

    for (const copy_case *row = cases; row < cases + COUNT(cases); row++) {
        const int64_t shape[] = {planes / row->channels, row->channels, 56, 56};
        copy c = {place(memory, row->from, shape, row->from_last),
                  place((char *)memory + room + row->offset * gpunn_type_size(row->to), row->to,
                        shape, row->to_last),
                  memory, 0};
        gpunn_tensor plane =
            overhead_operand(context, gpunn_tensor_matrix(NULL, row->from, 56, 56));
        REQUIRE(gpunn_copy(context, 1, &plane, &c.source));
        c.bytes = (gpunn_tensor_bytes(&c.source) + gpunn_tensor_bytes(&c.destination)) / 512 * 256;
        char label[80];
        snprintf(label, sizeof label, "%s to %s, %s, %.0f MB", gpunn_type_name(row->from),
                 gpunn_type_name(row->to), row->name, 2e-6 * (double)c.bytes);
        overhead_compare(context, label, call_copy, call_transfer, &c);
    }
    REQUIRE(gpunn_memory_free(context, memory));
}
