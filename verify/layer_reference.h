/* The layers' formulas in f64, on dense row-major arrays. */
#ifndef VERIFY_LAYER_REFERENCE_H
#define VERIFY_LAYER_REFERENCE_H

#include "verify/layer.h"

/* An absent operand has NULL. A result holds what it had before the call, and has a `size` for each
 * element, at first 0: the sum of its terms' magnitudes, to which rounding errors are relative. */
typedef struct verify_arrays {
    double *value[ROLE_COUNT], *size[ROLE_COUNT];
} verify_arrays;

/* Each computes the results, and returns false if memory is short. */
typedef bool verify_reference(const verify_layer_spec *spec, const verify_arrays *a);
verify_reference verify_arithmetic_reference, verify_activation_reference, verify_dropout_reference,
    verify_softmax_reference, verify_norm_reference, verify_lrn_reference, verify_window_reference;

double verify_activation_slope(double x, gpunn_activation activation, double slope);

/* Gives a normalisation the input's true statistics. It also clears output_grad where rounding
 * could put the activation's argument on the other side of 0. */
bool verify_norm_prepare(const verify_layer_spec *spec, const verify_arrays *a);

/* The product of the lengths of the axes from `first` on. */
int64_t verify_count_from(const gpunn_tensor *tensor, int first);

#endif
