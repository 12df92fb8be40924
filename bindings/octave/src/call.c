/* The gateway's call by name. */
#include "call.h"

#include "arrays.h"

#include <ctype.h>
#include <string.h>

enum {
    MOST_ARGUMENTS = 32
};

typedef struct request {
    gpunn_argument arguments[MOST_ARGUMENTS];
    int count;
    bool any_on_device;

    /* The options that are the gateway's own. */
    int rank;
    bool has_matrices, as_complex;
} request;

char *text_of(const mxArray *array, const char *what)
{
    char *text = array && mxIsChar(array) ? mxArrayToString(array) : NULL;
    if (!text)
        fail(GPUNN_ERROR_INVALID, "%s must be text, such as 'this'", what);
    /* mxArrayToString's memory outlives the call in Octave. */
    size_t size = strlen(text) + 1;
    char *copy = memcpy(mxMalloc(size), text, size);
    mxFree(text);
    return copy;
}

static gpunn_argument *add(request *request, const mxArray *name, gpunn_argument_kind kind)
{
    if (request->count == MOST_ARGUMENTS)
        fail(GPUNN_ERROR_INVALID, "a call takes at most %d arguments", MOST_ARGUMENTS);
    char *text = text_of(name, "an argument's name");
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    gpunn_argument *argument = &request->arguments[request->count++];
    *argument = (gpunn_argument){.name = text, .kind = kind};
    return argument;
}

static void read_numbers(gpunn_argument *argument, const mxArray *value)
{
    size_t count = mxGetNumberOfElements(value);
    bool is_plain = (mxIsNumeric(value) || mxIsLogical(value)) && !mxIsSparse(value);
    if (!is_plain || mxIsComplex(value) || count > GPUNN_MAX_RANK)
        fail(GPUNN_ERROR_INVALID, "%s takes a word, or up to %d real numbers", argument->name,
             GPUNN_MAX_RANK);
    mxArray *doubles = (mxArray *)value;
    if (!mxIsDouble(value))
        mexCallMATLAB(1, &doubles, 1, (mxArray **)&value, "double");
    argument->count = (int)count;
    memcpy(argument->value.numbers, mxGetData(doubles), count * sizeof(double));
}

static void add_option(request *request, const mxArray *name, const mxArray *value)
{
    if (mxIsEmpty(value))
        return;
    gpunn_argument *argument = add(request, name, GPUNN_ARGUMENT_NUMBERS);
    if (mxIsChar(value)) {
        argument->kind = GPUNN_ARGUMENT_WORD;
        argument->value.word = text_of(value, argument->name);
        return;
    }
    read_numbers(argument, value);
    double number = argument->value.numbers[0];
    if (strcmp(argument->name, "rank") == 0)
        request->rank = number >= 0 && number <= GPUNN_MAX_RANK ? (int)number : GPUNN_MAX_RANK + 1;
    else if (strcmp(argument->name, "matrices") == 0)
        request->has_matrices = number != 0;
    else if (strcmp(argument->name, "complex") == 0)
        request->as_complex = number != 0;
    else
        return;
    request->count--;
}

/* Whether the library takes this tensor with one axis, whatever the rank of the others. */
static bool is_vector(const request *request, const char *name)
{
    static const char *const names[] = {
        "bias", "scale", "mean", "variance", "window", "running_mean", "running_variance"};
    for (size_t i = 0; i < sizeof names / sizeof *names && !request->has_matrices; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static void add_input(request *request, const mxArray *name, const mxArray *array)
{
    bool is_on_device = array && array_is_on_device(array);
    bool is_left_out = !array || (!is_on_device && mxGetM(array) == 0 && mxGetN(array) == 0);
    if (is_left_out)
        return;
    gpunn_argument *argument = add(request, name, GPUNN_ARGUMENT_TENSOR);
    gpunn_tensor *tensor = &argument->value.tensor;
    *tensor = array_read(array, argument->name);
    request->any_on_device |= is_on_device;
    if (!is_on_device && !device_is_cpu())
        *tensor = array_upload(*tensor);
}

/* Arrays lose their last dimensions of 1, which are a tensor's first axes. */
static void set_rank(const request *request, gpunn_argument *argument, int rank)
{
    gpunn_tensor *tensor = &argument->value.tensor;
    if (is_vector(request, argument->name)) {
        size_t length = gpunn_tensor_bytes(tensor) / gpunn_type_size(tensor->type);
        *tensor = gpunn_tensor_vector(tensor->data, tensor->type, (int64_t)length);
        return;
    }
    /* The labels of the cross-entropy lack the axis of the classes. */
    rank -= strcmp(argument->name, "labels") == 0;
    int64_t shape[GPUNN_MAX_RANK];
    for (int back = 1; back <= GPUNN_MAX_RANK; back++) {
        int64_t length = back <= tensor->rank ? tensor->shape[tensor->rank - back] : 1;
        if (rank > GPUNN_MAX_RANK || (back > rank && length != 1))
            fail(GPUNN_ERROR_INVALID, "%s has %d dimensions, but the call takes %d", argument->name,
                 tensor->rank, rank);
        if (back <= rank)
            shape[rank - back] = length;
    }
    *tensor = gpunn_tensor_dense(tensor->data, tensor->type, rank, shape);
}

/* As in the language's own arithmetic, single and complex prevail. */
static void promote(request *request, int first)
{
    bool is_single = false, is_complex = request->as_complex;
    for (int i = first; i < request->count; i++) {
        gpunn_type type = request->arguments[i].value.tensor.type;
        is_single |= type == GPUNN_F32 || type == GPUNN_COMPLEX_F32;
        is_complex |= type == GPUNN_COMPLEX_F32 || type == GPUNN_COMPLEX_F64;
    }
    gpunn_type type = is_complex  ? is_single ? GPUNN_COMPLEX_F32 : GPUNN_COMPLEX_F64
                      : is_single ? GPUNN_F32
                                  : GPUNN_F64;
    for (int i = first; i < request->count; i++) {
        gpunn_tensor *tensor = &request->arguments[i].value.tensor;
        if (tensor->type == type)
            continue;
        gpunn_tensor converted = gpunn_tensor_dense(NULL, type, tensor->rank, tensor->shape);
        converted.data = device_take(gpunn_tensor_bytes(&converted));
        check(gpunn_copy(device_context(), 1, tensor, &converted));
        *tensor = converted;
    }
}

/* Between an array's own order of axes and the call's, either way: a matrix is column-major. */
static gpunn_tensor turned(const request *request, gpunn_tensor tensor)
{
    bool is_matrix = request->has_matrices && tensor.rank == request->rank;
    return is_matrix ? gpunn_tensor_transpose(tensor, -1, -2) : tensor;
}

static void add_inputs(request *request, const mxArray *inputs)
{
    int first = request->count, most = 0;
    for (size_t i = 0; i + 1 < mxGetNumberOfElements(inputs); i += 2)
        add_input(request, mxGetCell(inputs, (mwIndex)i), mxGetCell(inputs, (mwIndex)i + 1));
    for (int i = first; i < request->count; i++) {
        const gpunn_argument *argument = &request->arguments[i];
        if (!is_vector(request, argument->name) && argument->value.tensor.rank > most)
            most = argument->value.tensor.rank;
    }
    request->rank = request->rank ? request->rank : most;
    if (request->has_matrices || request->as_complex)
        promote(request, first);
    for (int i = first; i < request->count; i++) {
        gpunn_argument *argument = &request->arguments[i];
        set_rank(request, argument, request->rank);
        argument->value.tensor = turned(request, argument->value.tensor);
    }
}

/* Gives a result memory in an array's layout. Returns that array, if the call can write there. */
static mxArray *allocate(const request *request, gpunn_tensor *result)
{
    gpunn_tensor stored = turned(request, *result);
    stored = gpunn_tensor_dense(NULL, stored.type, stored.rank, stored.shape);
    mxArray *array = !request->any_on_device && device_is_cpu() ? array_create(&stored) : NULL;
    stored.data = array ? mxGetData(array) : device_take(gpunn_tensor_bytes(&stored));
    *result = turned(request, stored);
    return array;
}

static mxArray *deliver(const request *request, const gpunn_tensor *result)
{
    gpunn_tensor stored = turned(request, *result);
    if (!request->any_on_device)
        return array_download(&stored);
    mxArray *array = NULL;
    mxArray *held = array_keep(&stored);
    mexCallMATLAB(1, &array, 1, &held, "gpunn_device_array");
    return array;
}

void call(int result_count, mxArray **results, int count, const mxArray **given)
{
    if (count < 3 || !mxIsCell(given[1]) || mxGetNumberOfElements(given[1]) % 2 ||
        !mxIsCell(given[2]))
        fail(GPUNN_ERROR_INVALID, "a call takes its name, {name, array, ...} and {output, ...}");
    const char *name = text_of(given[0], "the call's name");
    if (count % 2 == 0)
        fail(GPUNN_ERROR_INVALID, "gpunn_%s: each option needs a name and a value", name);
    request request = {.count = 0};
    for (int i = 3; i < count; i += 2)
        add_option(&request, given[i], given[i + 1]);
    add_inputs(&request, given[1]);

    int first = request.count;
    for (size_t i = 0; i < mxGetNumberOfElements(given[2]); i++)
        add(&request, mxGetCell(given[2], (mwIndex)i), GPUNN_ARGUMENT_RESULT);
    if (result_count > request.count - first)
        fail(GPUNN_ERROR_INVALID, "gpunn_%s: too many outputs", name);
    check(gpunn_dynamic_describe(name, request.arguments, request.count));
    mxArray *arrays[MOST_ARGUMENTS];
    for (int i = first; i < request.count; i++)
        arrays[i] = allocate(&request, &request.arguments[i].value.tensor);
    check(gpunn_dynamic_run(device_context(), name, request.arguments, request.count));
    for (int i = first; i < request.count && (i == first || i - first < result_count); i++)
        results[i - first] =
            arrays[i] ? arrays[i] : deliver(&request, &request.arguments[i].value.tensor);
}
