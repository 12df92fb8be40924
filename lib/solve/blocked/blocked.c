/* Plans and runs the blocked method: its sizes, its matrix products and its look-ahead. */
#include "solve/blocked/blocked.h"

#include "gemm/gemm.h"
#include "layers/map.h"
#include "vendor/driver.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    VARIANTS = 5 /* the rule's; half and twice its leaf; twice its panel; the other look-ahead */
};

static gpunn_tensor tensor_of(const gn_walk *walk, gn_block block, int slot)
{
    const gn_stack *dense = &walk->self->staging.dense[block.operand];
    int64_t offset = block.rows.begin * dense->row_stride + block.columns.begin;
    gpunn_tensor tensor = {
        walk->plan ? gn_stand_in(slot, GN_MAX_ALIGNMENT)
                   : dense->data + offset * dense->element_size,
        walk->self->staging.type,
        3,
        {walk->count, gn_range_length(block.rows), gn_range_length(block.columns)},
        {dense->batch_stride[0], dense->row_stride, 1}};
    return block.transposed ? gpunn_tensor_transpose(tensor, 1, 2) : tensor;
}

static gpunn_status plan_product(gn_walk *walk, const gpunn_tensor *tensors, double beta)
{
    gn_blocked *self = walk->self;
    gn_plan **longer = (gn_plan **)reallocarray((void *)self->products,
                                                (size_t)self->product_count + 1, sizeof(gn_plan *));
    if (!longer)
        return gn_no_memory();
    self->products = longer;
    gn_plan **product = &longer[self->product_count++];
    gn_request request = {.operation = &gn_gemm_operation,
                          .operand = {tensors, tensors + 1, tensors + 2},
                          .alpha = {-1},
                          .beta = {beta}};
    size_t limit = walk->problem->workspace_limit;
    size_t room = (limit - GN_MIN(walk->plan->workspace + 2UL * GN_WORKSPACE_ALIGNMENT, limit)) /
                  (self->reserved ? 2 : 1);
    GN_TRY(gn_plan_child(walk->context, walk->plan, walk->problem, &request, room, product));
    size_t *bytes = &self->product_bytes[walk->aside];
    *bytes = GN_MAX(*bytes, (*product)->workspace);
    return GPUNN_OK;
}

gpunn_status gn_step_subtract(gn_walk *walk, gn_block c, gn_block a, gn_block b)
{
    const gpunn_tensor tensors[] = {tensor_of(walk, c, 0), tensor_of(walk, a, 1),
                                    tensor_of(walk, b, 2)};
    if (gn_tensor_count(&tensors[0]) == 0 || gn_tensor_count(&tensors[1]) == 0)
        return GPUNN_OK;
    if (walk->plan)
        return plan_product(walk, tensors, !c.blank);
    gn_arguments arguments = {.data = {tensors[0].data, tensors[1].data, tensors[2].data},
                              .alpha = {-1},
                              .beta = {!c.blank},
                              .workspace =
                                  walk->workspace + walk->self->product_place[walk->aside]};
    return gn_plan_run(walk->context, walk->self->products[walk->next_product++], &arguments);
}

static gpunn_status order(const gn_walk *walk, void *earlier, void *later)
{
    if (walk->plan)
        return GPUNN_OK;
    GN_TRY(GN_DRIVER(cuEventRecord, walk->self->event, earlier));
    return GN_DRIVER(cuStreamWaitEvent, later, walk->self->event, 0);
}

/* Our products keep a block on each multiprocessor that they are told of, so each stream is shown
 * only its own share of the card. */
gpunn_status gn_step_fork(gn_walk *walk)
{
    gn_device *device = &walk->context->device;
    walk->forked = walk->aside = true;
    device->multiprocessors = walk->multiprocessors - walk->self->reserved;
    device->stream = walk->plan ? walk->stream : walk->self->side_stream;
    return order(walk, walk->stream, walk->self->side_stream);
}

void gn_step_return(gn_walk *walk)
{
    walk->aside = false;
    walk->context->device.multiprocessors = walk->self->reserved;
    walk->context->device.stream = walk->stream;
}

gpunn_status gn_step_join(gn_walk *walk)
{
    if (!walk->forked)
        return GPUNN_OK;
    gn_step_return(walk);
    walk->forked = false;
    walk->context->device.multiprocessors = walk->multiprocessors;
    return order(walk, walk->self->side_stream, walk->stream);
}

/* Leaves the device as it was, after a failure too. */
static gpunn_status walk_all(gn_walk *walk)
{
    walk->stream = walk->context->device.stream;
    walk->multiprocessors = walk->context->device.multiprocessors;
    gpunn_status status = gn_walk_task(walk);
    gpunn_status joined = gn_step_join(walk);
    return status == GPUNN_OK ? joined : status;
}

static gpunn_status choose_sizes(const gpunn_context *context, gn_plan *plan)
{
    gn_blocked *self = plan->state;
    const gn_system *system = &self->staging.system;
    int64_t k = GN_MIN(system->stack[GN_SOLVE_A].rows, system->stack[GN_SOLVE_A].columns);
    bool pivots = gn_task_pivots(system->task);
    self->leaf = k <= 256 ? 256 : 128;
    self->panel = pivots || k > 4096 ? 1024 : 256;
    bool ahead = pivots && k >= 8192 && system->batch.count == 1 && self->staging.type == GPUNN_F32;
    self->least_aside = ahead && context->device.has_clusters ? 1.5e11 : 0;
    self->leaf = plan->variant == 1 ? self->leaf / 2 : self->leaf << (plan->variant == 2);
    self->panel <<= plan->variant == 3;
    ahead ^= plan->variant == 4;
    if ((plan->variant == 2 && self->leaf > 256) || (plan->variant >= 3 && k <= self->panel))
        return gn_decline("that variant changes nothing");
    self->reserved = ahead ? context->device.multiprocessors / 5 : 0;
    plan->variants = VARIANTS;
    GN_TRY(gn_blocked_shape_strips(context, self, system->batch.count));
    snprintf(plan->detail, sizeof plan->detail, "leaves of %d, panels of %d%s", self->leaf,
             self->panel, self->reserved ? ", look-ahead" : "");
    return GPUNN_OK;
}

static gpunn_status plan_steps(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_blocked *self = plan->state;
    const gn_staging *staging = &self->staging;
    gn_walk walk = {context, self, (int)staging->slots, .problem = problem, .plan = plan};
    GN_TRY(walk_all(&walk));
    self->whole_count = self->product_count;
    walk.count = (int)(staging->system.batch.count % staging->slots);
    if (walk.count > 0)
        GN_TRY(walk_all(&walk));
    for (int side = 0; side < 2; side++)
        self->product_place[side] = gn_plan_reserve(plan, self->product_bytes[side]);
    gpunn_tensor mail = gpunn_tensor_vector(gn_stand_in(0, GN_MAX_ALIGNMENT), GPUNN_F32,
                                            staging->slots * (int64_t)staging->own_bytes / 4);
    gn_request clear = {.operation = &gn_map_operation, .operand = {&mail}};
    return walk.talks ? gn_plan_child(context, plan, problem, &clear, 0, &self->clear_mail)
                      : GPUNN_OK;
}

static gpunn_status plan_blocked(gpunn_context *context, const gn_problem *problem, gn_plan *plan)
{
    gn_blocked *self = plan->state;
    gn_staging *staging = &self->staging;
    GN_TRY(gn_staging_describe(problem, staging));
    if (gn_type_is_complex(staging->type))
        return gn_decline("it is for real matrices");
    GN_TRY(choose_sizes(context, plan));
    staging->padding = GN_STRIP;
    GN_TRY(gn_staging_plan(context, problem, plan, problem->workspace_limit / 3, staging));
    /* In place, the first product would overwrite entries that no strip has read. */
    int task = staging->system.task;
    staging->moves_a = (task == GN_TASK_CHOLESKY || task == GN_TASK_DEFINITE) &&
                       !(problem->in_place[GN_SOLVE_A] && staging->direct &&
                         staging->dense[GN_SOLVE_A].rows > self->leaf);
    if (self->reserved) {
        GN_TRY(GN_DRIVER(cuStreamCreate, &self->side_stream, CU_STREAM_NON_BLOCKING));
        GN_TRY(GN_DRIVER(cuEventCreate, &self->event, CU_EVENT_DISABLE_TIMING));
    }
    return plan_steps(context, problem, plan);
}

static gpunn_status work(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments,
                         int count, bool)
{
    gn_blocked *self = plan->state;
    if (self->clear_mail)
        GN_TRY(
            gn_plan_run(context, self->clear_mail, &(gn_arguments){.data = {self->staging.own}}));
    gn_walk walk = {context, self, count, .workspace = arguments->workspace,
                    .next_product = count == self->staging.slots ? 0 : self->whole_count};
    return walk_all(&walk);
}

static gpunn_status run(gpunn_context *context, const gn_plan *plan, const gn_arguments *arguments)
{
    return gn_staging_run(context, plan, arguments, &((gn_blocked *)plan->state)->staging, work);
}

static void destroy(gpunn_context *, gn_plan *plan)
{
    gn_blocked *self = plan->state;
    if (self->event)
        gn_driver.cuEventDestroy_v2(self->event);
    if (self->side_stream)
        gn_driver.cuStreamDestroy_v2(self->side_stream);
    free((void *)self->products);
}

const gn_method gn_solve_blocked = {
    .name = "blocked",
    .device = GN_CUDA,
    .library = GN_LIBRARY_NVRTC,
    .experimental = true,
    .state_size = sizeof(gn_blocked),
    .plan = plan_blocked,
    .run = run,
    .destroy = destroy,
};
