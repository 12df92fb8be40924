/* gpunn_dynamic_describe and gpunn_dynamic_run: reads named arguments into a call's structs. */
#include "dynamic/dynamic.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static gpunn_status read_integers(const gpunn_argument *argument, gn_integers *integers)
{
    bool is_whole = argument->kind == GPUNN_ARGUMENT_INTEGERS;
    if (!is_whole && argument->kind != GPUNN_ARGUMENT_NUMBERS)
        return gn_invalid("%s takes integers", argument->name);
    if (argument->count < 0 || argument->count > GPUNN_MAX_RANK)
        return gn_invalid("%s has %d values, but the most is %d", argument->name, argument->count,
                          GPUNN_MAX_RANK);
    *integers = (gn_integers){.count = argument->count};
    for (int i = 0; i < argument->count; i++) {
        double number = is_whole ? 0 : argument->value.numbers[i];
        if (number != trunc(number) || fabs(number) >= 0x1p63)
            return gn_invalid("%s is %g, but it must be an integer", argument->name, number);
        integers->values[i] = is_whole ? argument->value.integers[i] : (int64_t)number;
    }
    return GPUNN_OK;
}

static gpunn_status read_scalar(const gpunn_argument *argument, gn_field_kind kind, void *field)
{
    bool is_number = argument->kind == GPUNN_ARGUMENT_NUMBERS;
    if ((!is_number && argument->kind != GPUNN_ARGUMENT_INTEGERS) || argument->count != 1)
        return gn_invalid("%s takes one number", argument->name);
    if (kind == GN_FIELD_DOUBLE) {
        *(double *)field =
            is_number ? argument->value.numbers[0] : (double)argument->value.integers[0];
        return GPUNN_OK;
    }
    gn_integers integers;
    GN_TRY(read_integers(argument, &integers));
    int64_t value = integers.values[0];
    if (kind == GN_FIELD_INT64)
        *(int64_t *)field = value;
    else if (value == (int)value)
        *(int *)field = (int)value;
    else
        return gn_invalid("%s is %lld, which is out of range", argument->name, (long long)value);
    return GPUNN_OK;
}

static const char *word_at(const gn_field *field, int index)
{
    return field->words ? field->words[index] : gpunn_type_name((gpunn_type)index);
}

static gpunn_status read_word(const gpunn_argument *argument, const gn_field *field, int *value)
{
    const char *word = argument->kind == GPUNN_ARGUMENT_WORD ? argument->value.word : NULL;
    int first = field->words ? 0 : GPUNN_F16;
    for (*value = first; word && word_at(field, *value); ++*value)
        if (strcasecmp(word, word_at(field, *value)) == 0)
            return GPUNN_OK;
    char words[256] = "";
    for (int i = first; word_at(field, i); i++)
        gn_append(words, sizeof words, "%s%s", i > first ? ", " : "", word_at(field, i));
    return word ? gn_invalid("%s is '%.60s', but it must be one of %s", field->name, word, words)
                : gn_invalid("%s takes one of the words %s", field->name, words);
}

static gpunn_status read_spatial(const gn_dynamic *dynamic, const gpunn_argument *argument,
                                 int64_t *values)
{
    gn_integers integers;
    GN_TRY(read_integers(argument, &integers));
    const gpunn_tensor *image = dynamic->tensor[dynamic->tensor[0] ? 0 : 1];
    int axes = image && image->rank > 2 ? image->rank - 2 : integers.count;
    if (integers.count != 1 && integers.count != axes)
        return gn_invalid("%s has %d values, but it takes one, or one for each of %d spatial axes",
                          argument->name, integers.count, axes);
    for (int i = 0; i < GN_MIN(integers.count == 1 ? INT32_MAX : axes, GPUNN_CONV_MAX_AXES); i++)
        values[i] = integers.values[integers.count == 1 ? 0 : i];
    return GPUNN_OK;
}

static gpunn_status read_tensor(const gpunn_argument *argument, gpunn_tensor **tensor)
{
    if (argument->kind != GPUNN_ARGUMENT_TENSOR && argument->kind != GPUNN_ARGUMENT_RESULT)
        return gn_invalid("%s takes a tensor", argument->name);
    *tensor = (gpunn_tensor *)&argument->value.tensor;
    bool is_wanted = argument->kind == GPUNN_ARGUMENT_RESULT && (*tensor)->rank == gn_undescribed;
    return is_wanted ? GPUNN_OK : gn_tensor_check(*tensor, argument->name);
}

static gpunn_status refuse_name(const gn_dynamic_call *call, const char *name)
{
    char names[512] = "";
    for (int i = 0; i < gn_dynamic_most_tensors && call->tensors[i]; i++)
        gn_append(names, sizeof names, "%s%s", i ? ", " : "", call->tensors[i]);
    for (const gn_field *field = call->params->fields; field->name; field++)
        gn_append(names, sizeof names, ", %s", field->name);
    return gn_invalid("there is no argument '%.60s'; the names are %s", name, names);
}

static gpunn_status read_field(gn_dynamic *dynamic, const gpunn_argument *argument)
{
    const gn_field *field = dynamic->call->params->fields;
    while (field->name && strcmp(field->name, argument->name) != 0)
        field++;
    if (!field->name)
        return refuse_name(dynamic->call, argument->name);
    void *value = (char *)dynamic + field->offset;
    switch (field->kind) {
    case GN_FIELD_WORD:
    case GN_FIELD_TYPE:
        return read_word(argument, field, value);
    case GN_FIELD_SPATIAL:
        return read_spatial(dynamic, argument, value);
    case GN_FIELD_INTEGERS:
        return read_integers(argument, value);
    case GN_FIELD_TENSOR:
        return read_tensor(argument, value);
    default:
        return read_scalar(argument, field->kind, value);
    }
}

/* Where the declaration has a tensor of this name, or -1. */
static int place_of(const gn_dynamic_call *call, const char *name)
{
    for (int i = 0; i < gn_dynamic_most_tensors && call->tensors[i]; i++)
        if (strcmp(call->tensors[i], name) == 0)
            return i;
    return -1;
}

static gpunn_status read_call(const char *name, const gpunn_argument *arguments, int count,
                              gn_dynamic *dynamic)
{
    const gn_dynamic_call *call = gn_dynamic_calls;
    while (call->name && (!name || strcmp(call->name, name) != 0))
        call++;
    if (!call->name)
        return gn_invalid("libgpunn %s has no such call", PACKAGE_VERSION);
    if (count < 0 || (count > 0 && !arguments))
        return gn_invalid("there are %d arguments at %p", count, (const void *)arguments);
    *dynamic = (gn_dynamic){.call = call, .params = call->params->defaults};
    dynamic->shape.count = dynamic->axes.count = dynamic->lengths.count = dynamic->taps.count = -1;

    /* The tensors come first, since they say how many spatial axes there are. */
    for (int i = 0; i < count; i++) {
        if (!arguments[i].name)
            return gn_invalid("argument %d has no name", i);
        int place = place_of(call, arguments[i].name);
        if (place >= 0)
            GN_TRY(read_tensor(&arguments[i], &dynamic->tensor[place]));
    }
    for (int i = 0; i < count; i++)
        if (place_of(call, arguments[i].name) < 0)
            GN_TRY(read_field(dynamic, &arguments[i]));
    return call->params->complete ? call->params->complete(dynamic) : GPUNN_OK;
}

/* Names the call in the message, unless a public function has already named itself. */
static gpunn_status finish(const char *call, gpunn_status status)
{
    if (status == GPUNN_OK || strncmp(gpunn_last_error(), "gpunn_", 6) == 0)
        return status;
    return gn_fail(status, "gpunn_%.60s: %s", call ? call : "", gpunn_last_error());
}

static bool reads_output(const gn_dynamic *dynamic)
{
    const gn_dynamic_params *family = dynamic->call->params;
    const gn_any_params *params = &dynamic->params;
    if (family == &gn_dynamic_gemm)
        return params->gemm.beta != 0 || params->gemm.beta_imag != 0;
    return (family == &gn_dynamic_conv && params->conv.beta != 0) ||
           (family == &gn_dynamic_arithmetic && params->arithmetic.beta != 0);
}

static gpunn_status describe(const char *call, gpunn_argument *arguments, int count)
{
    for (int i = 0; arguments && i < count; i++)
        if (arguments[i].kind == GPUNN_ARGUMENT_RESULT)
            arguments[i].value.tensor = (gpunn_tensor){.rank = gn_undescribed};
    gn_dynamic dynamic;
    GN_TRY(read_call(call, arguments, count, &dynamic));
    if (reads_output(&dynamic))
        return gn_invalid("beta scales what the output holds, so the output must be given");
    GN_TRY(dynamic.call->describe(&dynamic));
    for (int i = 0; arguments && i < count; i++) {
        if (arguments[i].kind != GPUNN_ARGUMENT_RESULT)
            continue;
        if (arguments[i].value.tensor.rank == gn_undescribed)
            return gn_invalid("%s is no result of this call", arguments[i].name);
        GN_TRY(gn_tensor_check(&arguments[i].value.tensor, arguments[i].name));
    }
    return GPUNN_OK;
}

gpunn_status gpunn_dynamic_describe(const char *call, gpunn_argument *arguments, int count)
{
    return finish(call, describe(call, arguments, count));
}

static gpunn_status run(gpunn_context *context, const char *call, const gpunn_argument *arguments,
                        int count)
{
    gn_dynamic dynamic;
    GN_TRY(read_call(call, arguments, count, &dynamic));
    int place = dynamic.check ? place_of(dynamic.call, "statuses") : -1;
    const gpunn_tensor *statuses = place < 0 ? NULL : dynamic.tensor[place];
    if (dynamic.check && !statuses)
        return gn_invalid("check is set, but there are no statuses to check");
    GN_TRY(dynamic.call->run(context, &dynamic));
    return statuses ? gn_statuses_check(context, statuses) : GPUNN_OK;
}

gpunn_status gpunn_dynamic_run(gpunn_context *context, const char *call,
                               const gpunn_argument *arguments, int count)
{
    return finish(call, run(context, call, arguments, count));
}
