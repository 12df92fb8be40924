/* Turns a call's arguments into a problem, and a problem into text. */
#include "core/problem.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

gpunn_status gn_problem_build(const gn_request *request, gpunn_precision precision,
                              size_t workspace_limit, gn_problem *problem)
{
    const gn_operation *operation = request->operation;
    int count = GN_MAX_OPERANDS;
    while (count > GN_MAX(operation->required, 1) && !request->operand[count - 1])
        count--;
    memset(problem, 0, offsetof(gn_problem, operand) + (size_t)count * sizeof(gpunn_tensor));
    problem->operand_count = (uint8_t)count;
    problem->operation = operation;
    problem->workspace_limit = workspace_limit;
    problem->precision = precision;
    problem->reads_output = request->beta[0] != 0 || request->beta[1] != 0;
    problem->unscaled = request->alpha[0] == 1 && request->alpha[1] == 0;
    memcpy(problem->option, request->option, sizeof problem->option);

    for (int i = 0; i < count; i++) {
        const gpunn_tensor *given = request->operand[i];
        if (!given && (i == GN_OUTPUT || i < operation->required))
            return gn_invalid("%s is NULL", operation->operand_names[i]);
        if (!given)
            continue;
        if (given->rank < 0 || given->rank > GPUNN_MAX_RANK || given->type == 0)
            return gn_tensor_check(given, operation->operand_names[i]);
        gpunn_tensor *tensor = &problem->operand[i];
        tensor->type = given->type;
        tensor->rank = given->rank;
        for (int axis = 0; axis < given->rank; axis++) {
            tensor->shape[axis] = given->shape[axis];
            tensor->strides[axis] = given->strides[axis];
        }
        uintptr_t address = (uintptr_t)given->data | GN_MAX_ALIGNMENT;
        problem->alignment[i] = (uint8_t)(address & -address);
        const gpunn_tensor *output = request->operand[operation->in_place_of[i]];
        problem->in_place[i] = (operation->may_be_in_place >> i & 1) && output &&
                               (given == output || (given->data && given->data == output->data));
    }
    return GPUNN_OK;
}

void gn_problem_complete(gn_problem *problem)
{
    size_t size = gn_problem_size(problem);
    memset((char *)problem + size, 0, sizeof *problem - size);
}

static bool is_written(const gn_problem *problem, int index)
{
    return gn_operation_writes(problem->operation, index) && gn_problem_has(problem, index);
}

bool gn_problem_is_empty(const gn_problem *problem)
{
    for (int i = 0; i < problem->operand_count; i++)
        if (is_written(problem, i) && gn_tensor_count(&problem->operand[i]) > 0)
            return false;
    return true;
}

gpunn_status gn_problem_validate(const gn_problem *problem)
{
    const char *const *names = problem->operation->operand_names;
    for (int i = 0; i < GN_MAX_OPERANDS; i++) {
        if (!gn_problem_has(problem, i))
            continue;
        const gpunn_tensor *tensor = &problem->operand[i];
        GN_TRY(gn_tensor_check(tensor, names[i]));
        size_t part = gpunn_type_size(tensor->type) >> gn_type_is_complex(tensor->type);
        if (problem->alignment[i] < part && gn_tensor_count(tensor) > 0)
            return gn_invalid("the data of %s is not aligned to %zu bytes, as %s must be", names[i],
                              part, gpunn_type_name(tensor->type));
    }
    GN_TRY(problem->operation->validate(problem));
    for (int i = 0; i < problem->operand_count; i++) {
        const gpunn_tensor *output = &problem->operand[i];
        if (is_written(problem, i) && gn_tensor_overlaps_itself(output))
            return gn_invalid("%s overlaps itself: its shape is %s and its strides are %s",
                              names[i], gn_shape_print(output->shape, output->rank).text,
                              gn_shape_print(output->strides, output->rank).text);
    }
    return GPUNN_OK;
}

static void print_list(char *text, const char *before, const char *between, const int64_t *values,
                       int count)
{
    for (int i = 0; i < count; i++)
        gn_append(text, GN_MESSAGE_SIZE, "%s%" PRId64, i ? between : before, values[i]);
}

void gn_problem_print(const gn_problem *problem, char text[GN_MESSAGE_SIZE])
{
    static const char *const precisions[] = {"", "accurate", "ieee", "fast"};
    snprintf(text, GN_MESSAGE_SIZE, "%s", problem->operation->name);
    for (int i = 0; i < GN_MAX_OPERANDS; i++) {
        const gpunn_tensor *tensor = &problem->operand[i];
        if (!gn_problem_has(problem, i))
            continue;
        gn_append(text, GN_MESSAGE_SIZE, " %d=%s", i, gpunn_type_name(tensor->type));
        print_list(text, ":", "x", tensor->shape, tensor->rank);
        print_list(text, ":", ",", tensor->strides, tensor->rank);
        gn_append(text, GN_MESSAGE_SIZE, "@%d%s", problem->alignment[i],
                  problem->in_place[i] ? ":in-place" : "");
    }
    /* Trailing zeros are left out, so that a new option does not change the stored keys. */
    int options = GN_MAX_OPTIONS;
    while (options > 0 && problem->option[options - 1] == 0)
        options--;
    print_list(text, " options=", ",", problem->option, options);
    gn_append(text, GN_MESSAGE_SIZE, "%s%s %s limit=%zu", problem->unscaled ? "" : " alpha",
              problem->reads_output ? " beta" : "", precisions[problem->precision],
              problem->workspace_limit);
}
