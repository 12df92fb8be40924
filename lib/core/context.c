/* Creates, describes and destroys contexts. */
#include "core/context.h"

#include "core/plan_cache.h"
#include "core/selection.h"
#include "core/tuning.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void gn_log(const gpunn_context *context, gpunn_log_level level, const char *format, ...)
{
    const gn_settings *settings = &context->settings;
    if (level > settings->log_level)
        return;
    char line[2 * GN_MESSAGE_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    if (settings->log)
        settings->log(settings->log_user, level, line);
    else
        fprintf(stderr, "gpunn: %s%s\n", level == GPUNN_LOG_WARNING ? "warning: " : "", line);
}

gpunn_status gn_context_enter(const gpunn_context *context, bool *pushed)
{
    *pushed = false;
    return context ? gn_device_enter(&context->device, pushed) : gn_invalid("the context is NULL");
}

gpunn_status gn_context_leave(const char *call, bool pushed, gpunn_status status)
{
    gn_device_leave(pushed);
    return gn_finish(call, status);
}

static gpunn_status open_device(gpunn_context *context)
{
    const char *id = context->settings.device;
    int limit = context->settings.capability_limit;
    if (strcmp(id, "auto") != 0)
        return gn_device_open(id, limit, &context->device);
    if (gn_device_open("cuda", limit, &context->device) == GPUNN_OK)
        return GPUNN_OK;

    char cause[GN_MESSAGE_SIZE];
    snprintf(cause, sizeof cause, "%s", gpunn_last_error());
    if (gn_card_present())
        gn_log(context, GPUNN_LOG_WARNING, "using the CPU, since the GPU is not usable: %s", cause);
    else
        gn_log(context, GPUNN_LOG_INFO, "using the CPU, since this machine has no NVIDIA card");
    return gn_device_open("cpu", limit, &context->device);
}

static gpunn_status create(const char *device, const gpunn_options *options, gpunn_context **result)
{
    if (!result)
        return gn_invalid("the pointer for the new context is NULL");
    *result = NULL;
    gpunn_context *context = calloc(1, sizeof *context);
    if (!context)
        return gn_no_memory();
    gpunn_status status = gn_settings_resolve(device, options, &context->settings);
    if (status == GPUNN_OK)
        status = gn_selection_check(context->settings.methods);
    if (status == GPUNN_OK)
        status = open_device(context);
    if (status != GPUNN_OK) {
        free(context);
        return status;
    }
    context->precision = context->settings.precision;
    gn_log(context, GPUNN_LOG_INFO, "opened %s (%s)", context->device.id, context->device.name);
    *result = context;
    return GPUNN_OK;
}

gpunn_status gpunn_context_create(const char *device, const gpunn_options *options,
                                  gpunn_context **context)
{
    return gn_finish(__func__, create(device, options, context));
}

void gpunn_context_destroy(gpunn_context *context)
{
    bool pushed = false;
    /* A forked child may not touch its parent's GPU objects, even to free them. */
    if (!context || gn_device_enter(&context->device, &pushed) != GPUNN_OK)
        return;
    int mode = gn_device_relax_capture(&context->device);
    gn_device_retire(&context->device);
    gn_plan_cache_destroy(context);
    for (int i = 0; i < GN_LIBRARY_COUNT; i++)
        if (context->handles[i].value)
            context->handles[i].release(context->handles[i].value);
    gn_tuning_destroy(context->tuning);
    gn_device_close(&context->device);
    gn_device_restore_capture(&context->device, mode);
    gn_device_leave(pushed);
    free(context);
}

const char *gpunn_context_device(const gpunn_context *context)
{
    return context ? context->device.id : "";
}

const char *gpunn_context_device_name(const gpunn_context *context)
{
    return context ? context->device.name : "";
}

const char *gpunn_context_last_method(const gpunn_context *context)
{
    bool has_plan = context && context->latest && context->latest->plan;
    return has_plan ? context->latest->plan->method->name : "";
}

const char *gpunn_context_last_choice(const gpunn_context *context)
{
    return context && context->latest ? context->latest->choice : "";
}

gpunn_status gpunn_context_set_mode(gpunn_context *context, gpunn_mode mode)
{
    if (!context)
        return gn_invalid("%s: the context is NULL", __func__);
    if ((unsigned)mode > GPUNN_MODE_FROZEN)
        return gn_invalid("%s: %d is not a gpunn_mode", __func__, (int)mode);
    context->mode = mode;
    return GPUNN_OK;
}

gpunn_status gpunn_context_set_precision(gpunn_context *context, gpunn_precision precision)
{
    if (!context)
        return gn_invalid("%s: the context is NULL", __func__);
    if ((unsigned)precision > GPUNN_PRECISION_FAST)
        return gn_invalid("%s: %d is not a gpunn_precision", __func__, (int)precision);
    context->precision = precision ? precision : context->settings.precision;
    return GPUNN_OK;
}

const char *gpunn_context_method(const gpunn_context *context, const char *operation, int index)
{
    for (const gn_operation *const *row = gn_operations; context && operation && *row; row++) {
        if (strcmp((*row)->name, operation) != 0)
            continue;
        for (const gn_method *const *method = (*row)->methods; *method; method++)
            if ((*method)->device == context->device.kind && !(*method)->by_name_only &&
                index-- == 0)
                return (*method)->name;
    }
    return NULL;
}
