/* The element-wise operation: its rules, its methods, and the order in which they walk it. */
#include "layers/map_layout.h"

#include "layers/via_host.h"

#include <stdlib.h>

static gpunn_status validate_input(const gn_problem *problem, int index)
{
    const gpunn_tensor *output = &problem->operand[GN_OUTPUT];
    const gpunn_tensor *input = &problem->operand[index];
    const char *name = gn_map_operation.operand_names[index];
    gpunn_tensor spread;
    if (!gn_tensor_broadcast(input, output, &spread))
        return gn_invalid("%s has shape %s, which does not broadcast to the destination's %s", name,
                          gn_shape_print(input->shape, input->rank).text,
                          gn_shape_print(output->shape, output->rank).text);
    if (gn_type_is_complex(input->type) && !gn_type_is_complex(output->type))
        return gn_invalid("%s is %s, but the destination is %s and cannot hold imaginary parts",
                          name, gpunn_type_name(input->type), gpunn_type_name(output->type));
    if (!problem->in_place[index] || gn_tensor_count(output) == 0)
        return GPUNN_OK;

    bool same = gpunn_type_size(input->type) == gpunn_type_size(output->type);
    for (int axis = 0; axis < output->rank; axis++)
        same &= output->shape[axis] == 1 || spread.strides[axis] == output->strides[axis];
    if (!same)
        return gn_invalid(
            "%s overlaps the destination; in place, both need the same element size "
            "and strides, but they are %s %s and %s %s",
            name, gpunn_type_name(input->type), gn_shape_print(spread.strides, spread.rank).text,
            gpunn_type_name(output->type), gn_shape_print(output->strides, output->rank).text);
    return GPUNN_OK;
}

static gpunn_status validate(const gn_problem *problem)
{
    gpunn_type type = problem->operand[GN_OUTPUT].type;
    int64_t activation = problem->option[GN_MAP_ACTIVATION];
    GN_TRY(gn_activation_check(&problem->option[GN_MAP_ACTIVATION]));
    if (activation != GPUNN_IDENTITY && gn_type_is_complex(type))
        return gn_invalid("an activation needs a real destination, not %s", gpunn_type_name(type));
    for (int index = GN_MAP_INPUT; index < GN_MAP_OPERANDS; index++)
        if (gn_problem_has(problem, index))
            GN_TRY(validate_input(problem, index));
    return GPUNN_OK;
}

static void swap_axes(gn_map_layout *layout, int axis, int other)
{
    for (int index = 0; index < GN_MAP_OPERANDS; index++) {
        gpunn_tensor *tensor = &layout->operand[index];
        gpunn_tensor before = *tensor;
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): ranks have been checked
        tensor->shape[axis] = before.shape[other];
        tensor->shape[other] = before.shape[axis];
        tensor->strides[axis] = before.strides[other];
        tensor->strides[other] = before.strides[axis];
    }
}

static void order_axes(gn_map_layout *layout)
{
    const gpunn_tensor *output = &layout->operand[GN_OUTPUT];
    for (int sorted = 1; sorted < output->rank; sorted++)
        for (int axis = sorted;
             axis > 0 && llabs(output->strides[axis - 1]) < llabs(output->strides[axis]); axis--)
            swap_axes(layout, axis - 1, axis);
    gn_tensors_merge_axes(layout->operand, GN_MAP_OPERANDS);

    while (output->rank < 2) {
        for (int index = 0; index < GN_MAP_OPERANDS; index++) {
            gpunn_tensor *tensor = &layout->operand[index];
            tensor->shape[tensor->rank] = 1;
            tensor->strides[tensor->rank++] = 0;
        }
        swap_axes(layout, 0, output->rank - 1);
    }
    layout->column = output->rank - 1;
    layout->row = output->rank - 2;
}

static void find_transposition(gn_map_layout *layout)
{
    const int64_t *strides = layout->operand[GN_MAP_INPUT].strides;
    int fastest = layout->column;
    for (int axis = layout->row; axis >= 0; axis--)
        if (strides[axis] != 0 && llabs(strides[axis]) < llabs(strides[fastest]))
            fastest = axis;
    layout->transposes = fastest != layout->column;
    for (int axis = fastest; axis < layout->row; axis++)
        swap_axes(layout, axis, axis + 1);
}

void gn_map_lay_out(const gn_problem *problem, gn_map_layout *layout)
{
    const gpunn_tensor *output = &problem->operand[GN_OUTPUT];
    const gpunn_tensor absent = {0};
    bool wide = false;
    for (int index = 0; index < GN_MAP_OPERANDS; index++) {
        gpunn_type type = problem->operand[index].type;
        gn_tensor_broadcast(type ? &problem->operand[index] : &absent, output,
                            &layout->operand[index]);
        wide |= type == GPUNN_F64 || type == GPUNN_COMPLEX_F64 || type == GPUNN_I32;
    }
    order_axes(layout);
    find_transposition(layout);

    layout->activation = gn_activation_load(&problem->option[GN_MAP_ACTIVATION]);
    layout->last_term = -1;
    if (layout->activation.residual_last && gn_problem_has(problem, GN_MAP_RESIDUAL))
        layout->last_term = GN_MAP_RESIDUAL;
    else if (layout->activation.residual_last && problem->reads_output)
        layout->last_term = GN_OUTPUT;

    bool has_imaginary = gn_type_is_complex(output->type);
    layout->arithmetic = wide ? GPUNN_F64 : GPUNN_F32;
    if (has_imaginary)
        layout->arithmetic = wide ? GPUNN_COMPLEX_F64 : GPUNN_COMPLEX_F32;
    layout->copies = problem->operand[GN_MAP_INPUT].type == output->type && problem->unscaled &&
                     !problem->reads_output && !gn_problem_has(problem, GN_MAP_BIAS) &&
                     !gn_problem_has(problem, GN_MAP_RESIDUAL) &&
                     problem->option[GN_MAP_ACTIVATION] == GPUNN_IDENTITY &&
                     !(has_imaginary && problem->option[GN_MAP_CONJUGATE]);
}

static const gn_method *const methods[] = {
    &gn_map_memcpy_cpu, &gn_map_cpu, &gn_map_memcpy_cuda, &gn_map_kernel, &gn_via_host, NULL,
};

const gn_operation gn_map_operation = {
    .name = "copy",
    .call = "gpunn_copy",
    .operand_names = {"the destination", "the source", "the bias", "the residual"},
    .required = 1,
    .may_be_in_place = 1U << GN_MAP_INPUT | 1U << GN_MAP_BIAS | 1U << GN_MAP_RESIDUAL,
    .validate = validate,
    .methods = methods,
};
