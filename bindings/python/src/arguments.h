/* Turns Python values into the arguments of a call by name. The interpreter's own compiler builds
 * the extension, so it is C11. Functions that return false have set an exception. */
#ifndef GPUNN_PYTHON_ARGUMENTS_H
#define GPUNN_PYTHON_ARGUMENTS_H

#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include <gpunn.h>

#include <stdbool.h>

enum {
    MOST_ARGUMENTS = 32,
    NO_DEVICE = -2,
    HOST = -1
};

typedef struct argument_list {
    gpunn_argument items[MOST_ARGUMENTS];
    PyObject *capsules[MOST_ARGUMENTS]; /* each keeps an array's memory alive, or is NULL */
    int count;
    int device; /* of the arrays: HOST, or a GPU's index */
} argument_list;

/* A new argument at the end, or NULL. It borrows the name. */
gpunn_argument *arguments_add(argument_list *list, PyObject *name, gpunn_argument_kind kind);

/* Adds a word, a number or a sequence of integers. It borrows a word. */
bool arguments_add_option(argument_list *list, PyObject *name, PyObject *value);

/* Makes the index-th argument the tensor in a DLPack capsule, whose reference it takes. */
bool arguments_set_tensor(argument_list *list, int index, PyObject *capsule, bool is_written);

void arguments_release(argument_list *list);

#endif
