/* The order of the steps in blocked Cholesky, LU and substitution. */
#include "solve/blocked/blocked.h"

static gn_block of_a(gn_range rows, gn_range columns)
{
    return (gn_block){GN_SOLVE_A, rows, columns, .transposed = false};
}

static gn_block transposed_a(gn_range rows, gn_range columns)
{
    return (gn_block){GN_SOLVE_A, rows, columns, .transposed = true};
}

static gn_range up_to(int begin, int length, int end)
{
    return (gn_range){begin, begin + GN_MIN(length, end - begin)};
}

/* Where a range is cut in two, between leaves. */
static int middle_of(const gn_walk *walk, gn_range range)
{
    return range.begin + (int)gn_round_up(gn_range_length(range) / 2, walk->self->leaf);
}

/* Solves in these rows of x, after exchanging rows by the pivots `moves`. */
// NOLINTNEXTLINE(misc-no-recursion): it halves the rows
static gpunn_status substitute(gn_walk *walk, gn_triangle triangle, gn_block x, gn_range moves)
{
    if (gn_range_length(x.columns) == 0)
        return GPUNN_OK;
    bool narrow =
        x.operand == GN_SOLVE_B && walk->self->staging.system.stack[GN_SOLVE_RESULT].columns <= 4;
    if (narrow && gn_range_length(x.rows) <= GN_NARROW_ROWS) {
        gn_strip moving = {.moves = {moves.begin, moves.end}, .columns = {0, GN_STRIP}};
        if (gn_range_length(moves) > 0)
            GN_TRY(gn_step_substitute(walk, triangle, x.operand, moving));
        return gn_step_narrow(walk, triangle, x.rows);
    }
    if (gn_range_length(x.rows) <= walk->self->leaf)
        return gn_step_substitute(walk, triangle, x.operand,
                                  (gn_strip){.left = x.rows.begin,
                                             .first = x.rows.begin,
                                             .last = x.rows.end,
                                             .moves = {moves.begin, moves.end},
                                             .columns = {0, 0, x.columns.begin, x.columns.end}});
    bool forward = triangle <= GN_PLAIN_LOWER;
    gn_block first = x;
    gn_block second = x;
    (forward ? &first : &second)->rows.end = middle_of(walk, x.rows);
    (forward ? &second : &first)->rows.begin = middle_of(walk, x.rows);
    gn_block between = triangle == GN_LOWER_TRANSPOSED ? transposed_a(first.rows, second.rows)
                                                       : of_a(second.rows, first.rows);
    GN_TRY(substitute(walk, triangle, first, moves));
    GN_TRY(gn_step_subtract(walk, second, between, first));
    return substitute(walk, triangle, second, (gn_range){});
}

/* Gives these columns of a Cholesky factor the updates of the columns `by`. */
static gpunn_status update_lower(gn_walk *walk, gn_range columns, gn_range by)
{
    gn_range rows = {columns.begin, (int)walk->self->staging.dense[GN_SOLVE_A].rows};
    gn_block c = of_a(rows, columns);
    c.blank = walk->self->staging.moves_a && by.begin == 0;
    return gn_step_subtract(walk, c, of_a(rows, by), transposed_a(columns, by));
}

// NOLINTNEXTLINE(misc-no-recursion): it halves the columns
static gpunn_status cholesky_panel(gn_walk *walk, gn_range columns)
{
    if (gn_range_length(columns) <= walk->self->leaf) {
        for (int first = columns.begin; first < columns.end; first += GN_STRIP)
            GN_TRY(gn_step_cholesky(walk, columns.begin, first));
        return GPUNN_OK;
    }
    gn_range left = {columns.begin, middle_of(walk, columns)};
    gn_range right = {left.end, columns.end};
    GN_TRY(cholesky_panel(walk, left));
    GN_TRY(update_lower(walk, right, left));
    return cholesky_panel(walk, right);
}

/* Left-looking, so that each product is long. Looking ahead, the next panel takes the updates of
 * all the earlier ones while this one is factored. */
static gpunn_status cholesky(gn_walk *walk, int n)
{
    const gn_blocked *self = walk->self;
    int updated = 0;
    for (gn_range panel = up_to(0, self->panel, n); panel.begin < n;) {
        gn_range next = up_to(panel.end, self->panel, n);
        GN_TRY(update_lower(walk, panel, (gn_range){updated, panel.begin}));
        updated = self->reserved && next.begin < n ? panel.begin : 0;
        if (updated) {
            GN_TRY(gn_step_fork(walk));
            GN_TRY(update_lower(walk, next, (gn_range){0, updated}));
            gn_step_return(walk);
        }
        GN_TRY(cholesky_panel(walk, panel));
        GN_TRY(gn_step_join(walk));
        panel = next;
    }
    return GPUNN_OK;
}

/* Gives the rows below `by` its updates, in these columns. */
static gpunn_status update_rest(gn_walk *walk, gn_range columns, gn_range by)
{
    gn_range rows = {by.end, (int)walk->self->staging.dense[GN_SOLVE_A].rows};
    return gn_step_subtract(walk, of_a(rows, columns), of_a(rows, by), of_a(by, columns));
}

/* Crout's order within a leaf, and right-looking between leaves. Pivots stop at `k`. */
static gpunn_status lu_panel(gn_walk *walk, gn_range panel, int k)
{
    int end = GN_MIN(panel.end, k);
    for (gn_range leaf = {0, panel.begin}; leaf.end < end;) {
        leaf = up_to(leaf.end, walk->self->leaf, end);
        for (int first = leaf.begin; first < leaf.end; first += GN_STRIP) {
            int last = first + GN_STRIP;
            GN_TRY(gn_step_lu(walk, leaf.begin, first));
            GN_TRY(gn_step_substitute(
                walk, GN_UNIT_LOWER, GN_SOLVE_A,
                (gn_strip){.left = leaf.begin,
                           .first = first,
                           .last = last,
                           .moves = {first, last},
                           .columns = {panel.begin, leaf.begin, last, panel.end}}));
        }
        GN_TRY(update_rest(walk, (gn_range){leaf.end, panel.end}, leaf));
    }
    return GPUNN_OK;
}

/* Right-looking. Looking ahead, the next panel is factored while the rest is updated. */
static gpunn_status lu(gn_walk *walk, int m, int n)
{
    const gn_blocked *self = walk->self;
    int k = GN_MIN(m, n);
    for (gn_range panel = up_to(0, self->panel, n); panel.begin < k;) {
        gn_range pivots = up_to(panel.begin, self->panel, k);
        gn_range next = up_to(panel.end, self->panel, n);
        gn_range right = {panel.end, n};
        GN_TRY(lu_panel(walk, panel, k));
        GN_TRY(gn_step_join(walk));
        GN_TRY(substitute(walk, GN_UNIT_LOWER, of_a(pivots, right), pivots));
        double operations = 2.0 * (m - next.begin) * (n - next.end) * self->panel * walk->count;
        bool ahead = self->reserved && next.begin < k && operations > self->least_aside;
        if (ahead) {
            GN_TRY(update_rest(walk, next, pivots));
            GN_TRY(gn_step_fork(walk));
            right.begin = next.end;
        }
        GN_TRY(update_rest(walk, right, pivots));
        GN_TRY(gn_step_substitute(
            walk, GN_UNIT_LOWER, GN_SOLVE_A,
            (gn_strip){.moves = {pivots.begin, pivots.end}, .columns = {0, panel.begin}}));
        if (ahead)
            gn_step_return(walk);
        panel = next;
    }
    return GPUNN_OK;
}

gpunn_status gn_walk_task(gn_walk *walk)
{
    const gn_staging *staging = &walk->self->staging;
    int m = (int)staging->dense[GN_SOLVE_A].rows;
    int n = (int)staging->dense[GN_SOLVE_A].columns;
    gn_block b = {GN_SOLVE_B, {0, n}, {0, (int)staging->dense[GN_SOLVE_B].columns}, .blank = false};
    gn_range none = {};
    if (staging->system.task == GN_TASK_TRIANGULAR)
        return substitute(walk, staging->system.part & GN_BELOW ? GN_PLAIN_LOWER : GN_PLAIN_UPPER,
                          b, none);
    bool pivots = gn_task_pivots(staging->system.task);
    GN_TRY(pivots ? lu(walk, m, n) : cholesky(walk, n));
    GN_TRY(substitute(walk, pivots ? GN_UNIT_LOWER : GN_PLAIN_LOWER, b, pivots ? b.rows : none));
    return substitute(walk, pivots ? GN_PLAIN_UPPER : GN_LOWER_TRANSPOSED, b, none);
}
