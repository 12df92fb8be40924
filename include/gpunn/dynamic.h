/* Calls by name, for bindings to other languages: one entry for every operation, and the shapes of
 * their results. */
#ifndef GPUNN_DYNAMIC_H
#define GPUNN_DYNAMIC_H

#include <gpunn/context.h>
#include <gpunn/tensor.h>

typedef enum gpunn_argument_kind {
    GPUNN_ARGUMENT_NUMBERS = 1,  /* `count` of `numbers`; an integer field takes whole ones */
    GPUNN_ARGUMENT_INTEGERS = 2, /* `count` of `integers` */
    GPUNN_ARGUMENT_WORD = 3,     /* a value of an enumeration, such as "relu", in any case */
    GPUNN_ARGUMENT_TENSOR = 4,
    GPUNN_ARGUMENT_RESULT = 5 /* a tensor that gpunn_dynamic_describe is to fill in */
} gpunn_argument_kind;

/* `name` is that of a tensor in the function's declaration, or of a field of its parameters. */
typedef struct gpunn_argument {
    const char *name;
    gpunn_argument_kind kind;
    int count;
    union {
        double numbers[GPUNN_MAX_RANK];
        int64_t integers[GPUNN_MAX_RANK];
        const char *word;
        gpunn_tensor tensor;
    } value;
} gpunn_argument;

/* Gives each RESULT among the arguments a type, a shape and dense strides, but no data. `call` is a
 * function's name without "gpunn_", such as "conv". No data is read, and only the rules that a
 * shape depends on are checked. */
GPUNN_API gpunn_status gpunn_dynamic_describe(const char *call, gpunn_argument *arguments,
                                              int count);

/* Makes the call, in which a RESULT is a tensor like any other. A field that is not named has its
 * default, and such a tensor is NULL. */
GPUNN_API gpunn_status gpunn_dynamic_run(gpunn_context *context, const char *call,
                                         const gpunn_argument *arguments, int count);

#endif
