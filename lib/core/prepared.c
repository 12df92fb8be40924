/* Prepared constants. A call knows one by its data, which is the library's own copy. */
#include "core/prepared.h"

#include "core/context.h"

#include <gpunn/memory.h>

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct form_entry {
    const gn_method *method;
    int factor;
    gn_form form;
    gpunn_tensor layout;
    gn_kept_form kept;
    struct form_entry *next;
} form_entry;

struct gpunn_prepared {
    gpunn_tensor tensor;
    gpunn_context *context;
    void *memory;
    form_entry *forms;
};

static int by_data(const void *first, const void *second)
{
    uintptr_t a = (uintptr_t)((const gpunn_prepared *)first)->tensor.data;
    uintptr_t b = (uintptr_t)((const gpunn_prepared *)second)->tensor.data;
    return (a > b) - (a < b);
}

static gn_kept_form *find_form(gpunn_prepared *prepared, const form_entry *wanted,
                               bool may_allocate)
{
    for (form_entry *entry = prepared->forms; entry; entry = entry->next)
        if (entry->method == wanted->method && entry->factor == wanted->factor &&
            entry->form.key == wanted->form.key && entry->form.bytes == wanted->form.bytes &&
            memcmp(&entry->layout, &wanted->layout, sizeof entry->layout) == 0)
            return may_allocate || entry->kept.ready ? &entry->kept : NULL;

    form_entry *added = may_allocate ? malloc(sizeof *added) : NULL;
    if (!added)
        return NULL;
    *added = *wanted;
    if (gn_device_allocate(&prepared->context->device, added->form.bytes, &added->kept.memory) !=
        GPUNN_OK) {
        free(added);
        return NULL;
    }
    added->next = prepared->forms;
    prepared->forms = added;
    return &added->kept;
}

gpunn_status gn_prepared_run(gpunn_context *context, const gn_problem *problem, const gn_plan *plan,
                             bool may_allocate, gn_arguments *arguments)
{
    gn_kept_form *kept[GN_FACTORS] = {};
    for (int factor = 0; factor < GN_FACTORS; factor++) {
        if (plan->form[factor].bytes == 0)
            continue;
        gpunn_prepared key = {.tensor.data = arguments->data[1 + factor]};
        gpunn_prepared **found = (gpunn_prepared **)tfind(&key, &context->prepared, by_data);
        form_entry wanted = {plan->method, factor, plan->form[factor],
                             .layout = problem->operand[1 + factor]};
        kept[factor] = found ? find_form(*found, &wanted, may_allocate) : NULL;
        if (kept[factor])
            arguments->kept[factor] = *kept[factor];
    }
    GN_TRY(gn_plan_run(context, plan, arguments));
    for (int factor = 0; factor < GN_FACTORS; factor++)
        if (kept[factor])
            kept[factor]->ready = true;
    return GPUNN_OK;
}

/* The copy is aligned as the original is, so that both get the same plan. */
static gpunn_status fill(gpunn_prepared *prepared, const gpunn_tensor *constant)
{
    const gn_device *device = &prepared->context->device;
    gn_extent extent = gn_tensor_extent(constant);
    const char *first = constant->data ? (const char *)constant->data + extent.begin : NULL;
    size_t bytes = (size_t)(extent.end - extent.begin);
    size_t skew = (uintptr_t)first % GN_MAX_ALIGNMENT;
    GN_TRY(gn_device_allocate(device, GN_MAX_ALIGNMENT + bytes, &prepared->memory));
    prepared->tensor.data = (char *)prepared->memory + skew - extent.begin;
    if (first)
        GN_TRY(gn_device_copy(device, first, bytes, (char *)prepared->memory + skew));
    GN_TRY(gn_device_synchronize(device));
    return tsearch(prepared, &prepared->context->prepared, by_data) ? GPUNN_OK : gn_no_memory();
}

static gpunn_status create(gpunn_context *context, const gpunn_tensor *constant,
                           gpunn_prepared **prepared)
{
    if (!prepared)
        return gn_invalid("the pointer for the new object is NULL");
    *prepared = NULL;
    if (!constant)
        return gn_invalid("the constant is NULL");
    GN_TRY(gn_tensor_check(constant, "the constant"));
    if (!constant->data && gn_tensor_count(constant) > 0)
        return gn_invalid("the data of the constant is NULL");
    if (gn_device_capturing(&context->device))
        return gn_invalid("it waits, which a graph that is being recorded does not allow");
    gpunn_prepared *made = malloc(sizeof *made);
    if (!made)
        return gn_no_memory();
    *made = (gpunn_prepared){.tensor = *constant, .context = context};
    gpunn_status status = fill(made, constant);
    if (status == GPUNN_OK) {
        *prepared = made;
    } else {
        gn_device_free(&context->device, made->memory);
        free(made);
    }
    return status;
}

gpunn_status gpunn_prepared_create(gpunn_context *context, const gpunn_tensor *constant,
                                   gpunn_prepared **prepared)
{
    GN_RETURN_ENTERED(context, create(context, constant, prepared));
}

const gpunn_tensor *gpunn_prepared_tensor(const gpunn_prepared *prepared)
{
    return prepared ? &prepared->tensor : NULL;
}

void gpunn_prepared_destroy(gpunn_prepared *prepared)
{
    if (!prepared)
        return;
    gpunn_context *context = prepared->context;
    tdelete(prepared, &context->prepared, by_data);
    while (prepared->forms) {
        form_entry *entry = prepared->forms;
        prepared->forms = entry->next;
        gpunn_memory_free(context, entry->kept.memory);
        free(entry);
    }
    gpunn_memory_free(context, prepared->memory);
    free(prepared);
}
