/* Plans and runs the steps of a layer, and checks the rules that layers share. */
#include "layers/program.h"

#include "layers/via_host.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *gn_program_add(gn_program *program, size_t size, gn_step_function *run)
{
    gn_step *step = calloc(1, size);
    if (!step)
        return NULL;
    step->run = run;
    *(program->last ? &program->last->next : &program->first) = step;
    program->last = step;
    return step;
}

void gn_program_note(gn_program *program, const char *format, ...)
{
    char *detail = program->plan->detail;
    char note[sizeof program->plan->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    gn_append(detail, sizeof note, "%s%s", *detail ? "; " : "", note);
}

gn_view gn_view_of(const gn_program *program, int operand)
{
    const gn_problem *problem = program->problem;
    return (gn_view){problem->operand[operand], {operand, 0}, problem->alignment[operand]};
}

gn_view gn_view_temporary(gn_program *program, gpunn_type type, int rank, const int64_t *shape)
{
    gpunn_tensor tensor = gpunn_tensor_dense(NULL, type, rank, shape);
    size_t offset = gn_plan_reserve(program->plan, gpunn_tensor_bytes(&tensor));
    return (gn_view){tensor, {GN_IN_WORKSPACE, offset}, GN_MAX_ALIGNMENT};
}

gn_view gn_view_temporary_like(gn_program *program, gpunn_type type, const gpunn_tensor *image)
{
    gn_view view = gn_view_temporary(program, type, image->rank, image->shape);
    if (image->strides[1] == 1)
        view.tensor = gpunn_tensor_channels_last(NULL, type, image->rank, image->shape);
    return view;
}

gn_view gn_view_insert_axis(gn_view view, int axis)
{
    gpunn_tensor *tensor = &view.tensor;
    if (tensor->type == 0)
        return view;
    for (int at = tensor->rank++; at > axis; at--) {
        tensor->shape[at] = tensor->shape[at - 1];
        tensor->strides[at] = tensor->strides[at - 1];
    }
    tensor->shape[axis] = 1;
    tensor->strides[axis] = 0;
    return view;
}

static gpunn_status plan_program(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_program *program = plan->state;
    *program = (gn_program){context, problem, plan, .on_cpu = plan->method->device == GN_CPU};
    plan->variants = program->on_cpu ? 1 : GN_LAYER_VARIANTS;
    for (int index = 0; index < problem->operand_count; index++)
        program->wide |= problem->operand[index].type == GPUNN_F64;
    return ((const gn_layer *)problem->operation)->compose(program);
}

static gpunn_status run_program(gpunn_context *context, const gn_plan *plan,
                                const gn_arguments *arguments)
{
    const gn_program *program = plan->state;
    for (const gn_step *step = program->first; step; step = step->next)
        GN_TRY(step->run(context, step, arguments));
    return GPUNN_OK;
}

static void destroy_program(gpunn_context *, gn_plan *plan)
{
    gn_program *program = plan->state;
    while (program->first) {
        gn_step *step = program->first;
        program->first = step->next;
        free(step);
    }
}

#define PROGRAM_METHOD(kind, needs)                                                                \
    {.name = "layers",                                                                             \
     .device = (kind),                                                                             \
     .library = (needs),                                                                           \
     .state_size = sizeof(gn_program),                                                             \
     .plan = plan_program,                                                                         \
     .run = run_program,                                                                           \
     .destroy = destroy_program}

static const gn_method on_cpu = PROGRAM_METHOD(GN_CPU, 0);
static const gn_method on_gpu = PROGRAM_METHOD(GN_CUDA, GN_LIBRARY_NVRTC);

const gn_method *const gn_layer_methods[] = {&on_cpu, &on_gpu, &gn_via_host, NULL};

static gpunn_status check_in_place(const gn_problem *problem, int index)
{
    int owner = gn_problem_owner(problem, index);
    const gpunn_tensor *input = &problem->operand[index];
    const gpunn_tensor *output = &problem->operand[owner];
    gpunn_tensor spread = *input;
    bool same = input->type == output->type && gn_tensor_broadcast(input, output, &spread);
    for (int axis = 0; same && axis < output->rank; axis++)
        same = output->shape[axis] == 1 || spread.strides[axis] == output->strides[axis];
    if (same || gn_tensor_count(output) == 0)
        return GPUNN_OK;
    const char *const *names = problem->operation->operand_names;
    return gn_invalid("%s overlaps %s; in place, both need the same type and strides, but they are "
                      "%s %s and %s %s",
                      names[index], names[owner], gpunn_type_name(input->type),
                      gn_shape_print(spread.strides, spread.rank).text,
                      gpunn_type_name(output->type),
                      gn_shape_print(output->strides, output->rank).text);
}

gpunn_status gn_layer_check_operands(const gn_problem *problem, unsigned integers)
{
    for (int index = 0; index < problem->operand_count; index++) {
        gpunn_type type = problem->operand[index].type;
        if (type > GPUNN_F64 && !(integers >> index & 1))
            return gn_invalid("%s is %s, but must be f16, bf16, f32 or f64",
                              problem->operation->operand_names[index], gpunn_type_name(type));
        if (problem->in_place[index])
            GN_TRY(check_in_place(problem, index));
    }
    return GPUNN_OK;
}

gpunn_status gn_layer_check_shape(const gn_problem *problem, int operand, int rank,
                                  const int64_t *shape, const char *source)
{
    const gpunn_tensor *tensor = &problem->operand[operand];
    if (!gn_problem_has(problem, operand) ||
        (tensor->rank == rank && memcmp(tensor->shape, shape, (size_t)rank * sizeof *shape) == 0))
        return GPUNN_OK;
    return gn_invalid(
        "%s has shape %s, but %s calls for %s", problem->operation->operand_names[operand],
        gn_shape_print(tensor->shape, tensor->rank).text, source, gn_shape_print(shape, rank).text);
}

gpunn_status gn_layer_check_alike(const gn_problem *problem, unsigned operands, int model)
{
    const gpunn_tensor *tensor = &problem->operand[model];
    for (int index = 0; index < problem->operand_count; index++)
        if (operands >> index & 1)
            GN_TRY(gn_layer_check_shape(problem, index, tensor->rank, tensor->shape,
                                        problem->operation->operand_names[model]));
    return GPUNN_OK;
}

gpunn_status gn_layer_check_rank(const gn_problem *problem, int operand, int least, int most)
{
    int rank = problem->operand[operand].rank;
    if (rank < least || rank > most)
        return gn_invalid("%s has %d axes, but must have %d to %d",
                          problem->operation->operand_names[operand], rank, least, most);
    return GPUNN_OK;
}
