/* Decides whether strided tensors share memory.
 *
 * They do when sum(step[i] * x[i]) = target has a solution with 0 <= x[i] <= most[i]. That is hard
 * in general, but slices of dense arrays take a few steps. Past a budget the answer is yes. */
#include "core/tensor.h"

#include "kernel/base.h"

#include <inttypes.h>

enum {
    MAX_TERMS = 2 * GPUNN_MAX_RANK + 1,
    SEARCH_BUDGET = 1 << 20
};

typedef struct equation {
    int count;
    struct term {
        int64_t step, most;
        int64_t reach, divisor; /* the greatest sum and the gcd of this term and those after it */
    } term[MAX_TERMS + 1];
    int budget;
} equation;

/* Keeps the terms in falling order of step, joining equal steps. */
static void add_term(equation *sum, int64_t step, int64_t most)
{
    if (step == 0 || most == 0)
        return;
    step = imaxabs(step);
    for (int i = 0; i < sum->count; i++) {
        if (sum->term[i].step == step) {
            sum->term[i].most += most;
            return;
        }
    }
    int place = sum->count++;
    for (; place > 0 && sum->term[place - 1].step < step; place--)
        sum->term[place] = sum->term[place - 1];
    sum->term[place] = (struct term){.step = step, .most = most};
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_TERMS deep
static bool search(equation *sum, int index, int64_t target)
{
    if (target == 0 || sum->budget-- <= 0)
        return true;
    const struct term *term = &sum->term[index];
    if (target < 0 || target > term->reach || target % term->divisor != 0)
        return false;
    int64_t least = gn_ceil_div(GN_MAX(target - term[1].reach, 0), term->step);
    for (int64_t x = GN_MIN(term->most, target / term->step); x >= least; x--)
        if (search(sum, index + 1, target - x * term->step))
            return true;
    return false;
}

static bool solvable(equation *sum, int64_t target)
{
    sum->term[sum->count] = (struct term){0};
    for (int i = sum->count - 1; i >= 0; i--) {
        struct term *term = &sum->term[i];
        term->reach = term->step * term->most + term[1].reach;
        term->divisor = gn_common_divisor(term->step, term[1].divisor);
    }
    sum->budget = SEARCH_BUDGET;
    return search(sum, 0, target);
}

bool gn_tensor_overlaps_itself(const gpunn_tensor *tensor)
{
    if (gn_tensor_count(tensor) == 0)
        return false;
    /* Two indices that differ first at `lead`: by at least 1 there, and by anything after it. */
    for (int lead = 0; lead < tensor->rank; lead++) {
        if (tensor->shape[lead] == 1)
            continue;
        equation sum = {0};
        int64_t target = -imaxabs(tensor->strides[lead]);
        add_term(&sum, tensor->strides[lead], tensor->shape[lead] - 2);
        for (int axis = lead + 1; axis < tensor->rank; axis++) {
            add_term(&sum, tensor->strides[axis], 2 * (tensor->shape[axis] - 1));
            target += imaxabs(tensor->strides[axis] * (tensor->shape[axis] - 1));
        }
        if (solvable(&sum, target))
            return true;
    }
    return false;
}

bool gn_tensors_overlap(const gpunn_tensor *first, const gpunn_tensor *second)
{
    gn_extent first_extent = gn_tensor_extent(first);
    gn_extent second_extent = gn_tensor_extent(second);
    if (first_extent.end == 0 || second_extent.end == 0)
        return false;

    /* Count up from the first tensor's lowest byte, and down from the second's highest. */
    equation sum = {0};
    const gpunn_tensor *both[] = {first, second};
    for (int i = 0; i < 2; i++) {
        int64_t size = (int64_t)gpunn_type_size(both[i]->type);
        add_term(&sum, 1, size - 1);
        for (int axis = 0; axis < both[i]->rank; axis++)
            if (both[i]->shape[axis] > 1)
                add_term(&sum, both[i]->strides[axis] * size, both[i]->shape[axis] - 1);
    }
    uint64_t distance = (uint64_t)(uintptr_t)second->data - (uintptr_t)first->data;
    return solvable(&sum,
                    (int64_t)(distance + (uint64_t)(second_extent.end - 1 - first_extent.begin)));
}
