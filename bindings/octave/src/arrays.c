/* Host arrays and gpunn_arrays as tensors. */
#include "arrays.h"

enum {
    NUMBER,
    TYPE,
    DIMENSIONS
};

static const mxClassID classes[] = {
    [GPUNN_F32] = mxSINGLE_CLASS,
    [GPUNN_F64] = mxDOUBLE_CLASS,
    [GPUNN_COMPLEX_F32] = mxSINGLE_CLASS,
    [GPUNN_COMPLEX_F64] = mxDOUBLE_CLASS,
    [GPUNN_I8] = mxINT8_CLASS,
    [GPUNN_U8] = mxUINT8_CLASS,
    [GPUNN_I16] = mxINT16_CLASS,
    [GPUNN_U16] = mxUINT16_CLASS,
    [GPUNN_I32] = mxINT32_CLASS,
};

static bool is_complex(gpunn_type type)
{
    return type == GPUNN_COMPLEX_F32 || type == GPUNN_COMPLEX_F64;
}

bool array_is_on_device(const mxArray *array)
{
    return !mxIsNumeric(array) && mxIsClass(array, "gpunn_device_array");
}

static gpunn_type type_of(const mxArray *array, const char *name)
{
    for (gpunn_type type = GPUNN_F32; type <= GPUNN_I32 && !mxIsSparse(array); type++)
        if (classes[type] == mxGetClassID(array) && is_complex(type) == mxIsComplex(array))
            return type;
    fail(GPUNN_ERROR_INVALID, "%s is a%s %s array: convert it, as with single()", name,
         mxIsSparse(array) ? " sparse" : "", mxGetClassName(array));
}

gpunn_tensor array_read(const mxArray *array, const char *name)
{
    const mxArray *held = array_is_on_device(array) ? mxGetProperty(array, 0, "held") : NULL;
    if (held && !mxIsDouble(held))
        fail(GPUNN_ERROR_INVALID, "%s is a damaged gpunn_array", name);
    const double *facts = held ? mxGetData(held) : NULL;
    int rank =
        held ? (int)mxGetNumberOfElements(held) - DIMENSIONS : (int)mxGetNumberOfDimensions(array);
    if (rank < 2 || rank > GPUNN_MAX_RANK)
        fail(GPUNN_ERROR_INVALID, "%s has %d dimensions, but the most is %d", name, rank,
             GPUNN_MAX_RANK);
    gpunn_type type = held ? (gpunn_type)facts[TYPE] : type_of(array, name);
    int64_t shape[GPUNN_MAX_RANK];
    for (int i = 0; i < rank; i++)
        shape[rank - 1 - i] =
            held ? (int64_t)facts[DIMENSIONS + i] : (int64_t)mxGetDimensions(array)[i];
    gpunn_tensor tensor = gpunn_tensor_dense(NULL, type, rank, shape);
    tensor.data = held ? device_find(facts[NUMBER], gpunn_tensor_bytes(&tensor)) : mxGetData(array);
    return tensor;
}

gpunn_tensor array_upload(gpunn_tensor tensor)
{
    const void *source = tensor.data;
    size_t bytes = gpunn_tensor_bytes(&tensor);
    tensor.data = device_take(bytes);
    check(gpunn_memory_transfer(device_context(), source, bytes, tensor.data));
    return tensor;
}

/* Returns how many there are: at least two, and no 1 at the end beyond those. */
static int dimensions_of(const gpunn_tensor *tensor, mwSize *dimensions)
{
    if (tensor->type < GPUNN_F32)
        fail(GPUNN_ERROR_INVALID, "an array cannot have the type %s",
             gpunn_type_name(tensor->type));
    int count = 2;
    dimensions[0] = dimensions[1] = 1;
    for (int i = 0; i < tensor->rank; i++) {
        dimensions[i] = (mwSize)tensor->shape[tensor->rank - 1 - i];
        count = i >= 2 && dimensions[i] != 1 ? i + 1 : count;
    }
    return count;
}

mxArray *array_create(const gpunn_tensor *tensor)
{
    mwSize dimensions[GPUNN_MAX_RANK];
    int count = dimensions_of(tensor, dimensions);
    size_t bytes = gpunn_tensor_bytes(tensor);

    /* Given the dimensions, Octave 7 would allocate half of a complex array. */
    mxArray *array = mxCreateNumericMatrix(0, 0, classes[tensor->type],
                                           is_complex(tensor->type) ? mxCOMPLEX : mxREAL);
    mxSetDimensions(array, dimensions, count);
    if (bytes) {
        mxFree(mxGetData(array));
        mxSetData(array, mxMalloc(bytes));
    }
    return array;
}

mxArray *array_download(const gpunn_tensor *tensor)
{
    mxArray *array = array_create(tensor);
    check(gpunn_memory_transfer(device_context(), tensor->data, gpunn_tensor_bytes(tensor),
                                mxGetData(array)));
    return array;
}

mxArray *array_keep(const gpunn_tensor *tensor)
{
    mwSize dimensions[GPUNN_MAX_RANK];
    int count = dimensions_of(tensor, dimensions);
    mxArray *held = mxCreateDoubleMatrix(1, DIMENSIONS + count, mxREAL);
    double *facts = mxGetData(held);
    facts[NUMBER] = device_keep(tensor->data);
    facts[TYPE] = tensor->type;
    for (int i = 0; i < count; i++)
        facts[DIMENSIONS + i] = (double)dimensions[i];
    return held;
}
