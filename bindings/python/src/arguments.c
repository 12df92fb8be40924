/* Turns Python values into the arguments of a call by name. */
#include "arguments.h"

#include "dlpack.h"

#define FAIL(exception, ...) (PyErr_Format(PyExc_##exception, __VA_ARGS__), false)

gpunn_argument *arguments_add(argument_list *list, PyObject *name, gpunn_argument_kind kind)
{
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    if (!text)
        return NULL;
    if (list->count == MOST_ARGUMENTS) {
        PyErr_Format(PyExc_TypeError, "a call takes at most %d arguments", MOST_ARGUMENTS);
        return NULL;
    }
    list->capsules[list->count] = NULL;
    gpunn_argument *argument = &list->items[list->count++];
    argument->name = text;
    argument->kind = kind;
    argument->count = 1;
    return argument;
}

static bool read_sequence(gpunn_argument *argument, PyObject *values)
{
    Py_ssize_t count = PySequence_Size(values);
    if (count > GPUNN_MAX_RANK)
        return FAIL(ValueError, "%s has %zd values, but the most is %d", argument->name, count,
                    GPUNN_MAX_RANK);
    argument->count = (int)count;
    for (int i = 0; i < count && !PyErr_Occurred(); i++) {
        PyObject *item = PySequence_GetItem(values, i);
        if (item && !PyIndex_Check(item))
            PyErr_Format(PyExc_TypeError, "%s takes integers, not %R", argument->name, item);
        else if (item)
            argument->value.integers[i] = PyLong_AsLongLong(item);
        Py_XDECREF(item);
    }
    return !PyErr_Occurred();
}

bool arguments_add_option(argument_list *list, PyObject *name, PyObject *value)
{
    gpunn_argument *argument = arguments_add(list, name, GPUNN_ARGUMENT_INTEGERS);
    if (!argument)
        return false;
    if (PyUnicode_Check(value)) {
        argument->kind = GPUNN_ARGUMENT_WORD;
        argument->value.word = PyUnicode_AsUTF8AndSize(value, NULL);
    } else if (PyTuple_Check(value) || PyList_Check(value)) {
        return read_sequence(argument, value);
    } else if (PyLong_Check(value)) {
        argument->value.integers[0] = PyLong_AsLongLong(value);
    } else if (PyNumber_Check(value)) {
        argument->kind = GPUNN_ARGUMENT_NUMBERS;
        argument->value.numbers[0] = PyFloat_AsDouble(value);
    } else {
        return FAIL(TypeError, "%s takes a word, a number or a tuple, not %R", argument->name,
                    value);
    }
    return !PyErr_Occurred();
}

/* A gpunn_type, or 0. */
static int type_of(const dl_tensor *tensor)
{
    static const uint8_t codes[] = {
        [GPUNN_F16] = DL_FLOAT,
        [GPUNN_BF16] = DL_BFLOAT,
        [GPUNN_F32] = DL_FLOAT,
        [GPUNN_F64] = DL_FLOAT,
        [GPUNN_COMPLEX_F32] = DL_COMPLEX,
        [GPUNN_COMPLEX_F64] = DL_COMPLEX,
        [GPUNN_I8] = DL_INT,
        [GPUNN_U8] = DL_UINT,
        [GPUNN_I16] = DL_INT,
        [GPUNN_U16] = DL_UINT,
        [GPUNN_I32] = DL_INT,
    };
    for (gpunn_type type = GPUNN_F16; type < sizeof codes && tensor->lanes == 1; type++)
        if (codes[type] == tensor->code && 8 * gpunn_type_size(type) == tensor->bits)
            return type;
    return 0;
}

static bool refuse_type(const char *name, const dl_tensor *tensor)
{
    static const char *const words[] = {"int", "uint", "float", "?", "bfloat", "complex", "bool"};
    return FAIL(TypeError, "%s has the type %s%d, which gpunn lacks: convert it, as to float32",
                name, tensor->code < sizeof words / sizeof *words ? words[tensor->code] : "float",
                tensor->bits);
}

static bool note_device(argument_list *list, const char *name, const dl_tensor *tensor)
{
    bool is_host = tensor->device_type == DL_CPU || tensor->device_type == DL_CUDA_HOST;
    if (!is_host && tensor->device_type != DL_CUDA && tensor->device_type != DL_CUDA_MANAGED)
        return FAIL(ValueError, "%s is neither on the CPU nor on an NVIDIA GPU", name);
    int device = is_host ? HOST : tensor->device_id;
    if (list->device != NO_DEVICE && list->device != device)
        return FAIL(ValueError, "%s is on another device than %s", name, list->items[0].name);
    list->device = device;
    return true;
}

/* The capsule keeps its name, and so frees the tensor when it goes. */
static const dl_tensor *open_capsule(PyObject *capsule, const char *name, bool is_written)
{
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return PyCapsule_GetPointer(capsule, "dltensor");
    const dl_versioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (versioned->major != 1)
        PyErr_Format(PyExc_BufferError, "%s speaks DLPack %u, not 1", name, versioned->major);
    else if (is_written && versioned->flags & DL_READ_ONLY)
        PyErr_Format(PyExc_ValueError, "%s is read-only", name);
    else
        return &versioned->tensor;
    return NULL;
}

bool arguments_set_tensor(argument_list *list, int index, PyObject *capsule, bool is_written)
{
    list->capsules[index] = capsule;
    const char *name = list->items[index].name;
    const dl_tensor *given = capsule ? open_capsule(capsule, name, is_written) : NULL;
    if (!given || !note_device(list, name, given))
        return false;
    int type = type_of(given);
    if (!type)
        return refuse_type(name, given);
    if (given->rank > GPUNN_MAX_RANK)
        return FAIL(ValueError, "%s has %d axes, but the most is %d", name, given->rank,
                    GPUNN_MAX_RANK);
    gpunn_tensor *tensor = &list->items[index].value.tensor;
    char *data = given->data ? (char *)given->data + given->byte_offset : NULL;
    *tensor = gpunn_tensor_dense(data, type, given->rank, given->shape);
    for (int axis = 0; given->strides && axis < given->rank; axis++)
        tensor->strides[axis] = given->strides[axis];
    return true;
}

void arguments_release(argument_list *list)
{
    for (int i = 0; i < list->count; i++)
        Py_XDECREF(list->capsules[i]);
}
