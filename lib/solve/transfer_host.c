/* The passes of solve/transfer.h on the host: for the CPU device, and for a GPU without NVRTC,
 * whose data makes a round trip. */
#include "core/vector.h"
#include "solve/staging.h"

#include <stdlib.h>

typedef struct matrix {
    char *data;
    int64_t row_step, column_step; /* in bytes */
    bool is_f32, is_complex;
} matrix;

static matrix matrix_at(const gn_stack *stack, int64_t offset, gpunn_type real_type)
{
    int64_t size = stack->element_size;
    return (matrix){stack->data + (stack->data ? offset * size : 0), stack->row_stride * size,
                    stack->column_stride * size, real_type == GPUNN_F32,
                    size > (int64_t)gpunn_type_size(real_type)};
}

GN_INLINE gn_number get(const matrix *m, int row, int column)
{
    const void *at = m->data + row * m->row_step + column * m->column_step;
    const float *narrow = at;
    const double *wide = at;
    return m->is_f32 ? (gn_number){narrow[0], m->is_complex ? narrow[1] : 0}
                     : (gn_number){wide[0], m->is_complex ? wide[1] : 0};
}

GN_INLINE void set(const matrix *m, int row, int column, double real, double imag)
{
    void *at = m->data + row * m->row_step + column * m->column_step;
    for (int part = 0; part <= m->is_complex; part++) {
        if (m->is_f32)
            ((float *)at)[part] = (float)(part ? imag : real);
        else
            ((double *)at)[part] = part ? imag : real;
    }
}

/* One matrix of a pass. */
typedef struct pair {
    const gn_transfer *transfer;
    matrix user, dense, values;
    bool failed;
    double scale;
    gn_survey survey;
} pair;

GN_INLINE void move(pair *p, gn_pass pass, int row, int column)
{
    const gn_transfer *transfer = p->transfer;
    if (pass == GN_PASS_STORE) {
        gn_number value = {0, 0};
        if (gn_part_holds(transfer->part, row, column))
            value = get(&p->dense, row, column);
        for (int before = 0; transfer->flags & GN_ASCENDS && before < column; before++)
            value.real = fmax(value.real, get(&p->dense, 0, before).real);
        double factor = p->scale;
        if (transfer->flags & GN_DIVIDES)
            factor = gn_transfer_factor(transfer, p->scale, get(&p->values, 0, column).real,
                                        get(&p->values, 0, 0).real);
        factor = p->failed ? NAN : factor;
        set(&p->user, row, column, value.real * factor,
            value.imag * (transfer->flags & GN_CONJUGATES ? -factor : factor));
        return;
    }
    gn_number value = !p->failed && gn_transfer_reads(transfer, row, column)
                          ? get(&p->user, row, column)
                          : gn_transfer_filler(transfer, row, column);
    if (pass == GN_PASS_SURVEY)
        gn_survey_add(&p->survey, value, row == column);
    else
        set(&p->dense, row, column, value.real * p->scale, value.imag * p->scale);
}

/* It goes by strips of rows, which suits the cache whichever way the two matrices are stored. */
GN_INLINE gn_survey move_elements(pair p, gn_pass pass, bool is_f32, bool is_complex)
{
    const int strip = 32;

    p.user.is_f32 = p.dense.is_f32 = is_f32;
    p.user.is_complex = p.dense.is_complex = is_complex;
    const gn_stack *bounds = pass == GN_PASS_LOAD ? &p.transfer->dense : &p.transfer->user;
    for (int top = 0; top < bounds->rows; top += strip)
        for (int column = 0; column < bounds->columns; column++)
            for (int row = top; row < GN_MIN(top + strip, bounds->rows); row++)
                move(&p, pass, row, column);
    return p.survey;
}

/* Each pass and each real type gets a loop of its own. */
GN_INLINE gn_survey move_typed(const pair *p, gn_pass pass)
{
    if (p->user.is_complex)
        return move_elements(*p, pass, p->user.is_f32, true);
    return p->user.is_f32 ? move_elements(*p, pass, true, false)
                          : move_elements(*p, pass, false, false);
}

static void move_matrix(const gn_transfer *transfer, gn_pass pass, gpunn_type type, int64_t slot)
{
    const gn_stack *user = &transfer->user;
    gn_stack values = {.data = (char *)transfer->values,
                       .column_stride = 1,
                       .element_size = (int32_t)gpunn_type_size(type)};
    pair p = {
        .transfer = transfer,
        .user =
            matrix_at(user, gn_stack_offset(&transfer->batch, user, transfer->first + slot), type),
        .dense = matrix_at(&transfer->dense, slot * transfer->dense.batch_stride[0], type),
        .values = matrix_at(&values, slot * user->columns, type),
        .failed = (pass == GN_PASS_STORE || transfer->flags & GN_GUARDS) &&
                  gn_transfer_status(transfer, slot),
    };
    p.scale = p.failed ? 1 : gn_transfer_scale(transfer, slot, pass == GN_PASS_STORE ? 1 : -1);
    if (pass == GN_PASS_LOAD) {
        move_typed(&p, GN_PASS_LOAD);
    } else if (pass == GN_PASS_STORE) {
        move_typed(&p, GN_PASS_STORE);
    } else {
        p.survey = move_typed(&p, GN_PASS_SURVEY);
        transfer->grades[slot] = gn_survey_grade(&p.survey, transfer);
        transfer->broken[slot] = p.survey.zero_on_diagonal && transfer->task == GN_TASK_TRIANGULAR;
    }
}

void gn_transfer_on_host(const gn_transfer *transfer, gn_pass pass, gpunn_type real_type)
{
    if (!transfer->user.data)
        return;
    bool moves_matrices = pass >= GN_PASS_SURVEY && pass <= GN_PASS_STORE;
    int64_t columns = pass == GN_PASS_PIVOTS ? transfer->user.columns : 1;
    for (int64_t slot = 0; slot < transfer->count; slot++) {
        if (moves_matrices)
            move_matrix(transfer, pass, real_type, slot);
        for (int column = 0; column < columns && !moves_matrices; column++)
            gn_transfer_integer(transfer, pass, slot, column);
    }
}

/* Device memory that a pass uses, and its copy on the host. */
typedef struct mirror {
    char *device;
    gn_extent extent;
    bool written;
    char *host;
} mirror;

static gn_extent slice_extent(const gn_transfer *transfer)
{
    const gn_stack *user = &transfer->user;
    gpunn_tensor one = {
        NULL, GPUNN_I8, 2, {user->rows, user->columns}, {user->row_stride, user->column_stride}};
    gn_extent extent = gn_tensor_extent(&one);
    int64_t least = INT64_MAX;
    int64_t most = INT64_MIN;
    for (int64_t slot = 0; slot < transfer->count; slot++) {
        int64_t offset = gn_stack_offset(&transfer->batch, user, transfer->first + slot);
        least = GN_MIN(least, offset);
        most = GN_MAX(most, offset);
    }
    return (gn_extent){(least + extent.begin) * user->element_size,
                       (most + extent.end) * user->element_size};
}

static gpunn_status exchange(const gn_device *device, mirror *mirrors, size_t count, bool back)
{
    for (mirror *m = mirrors; m < mirrors + count; m++) {
        size_t bytes = (size_t)(m->extent.end - m->extent.begin);
        if (!m->device || (back && !m->written))
            continue;
        char *there = m->device + m->extent.begin;
        m->host = back ? m->host : malloc(bytes);
        if (!m->host)
            return gn_no_memory();
        GN_TRY(gn_device_copy(device, back ? m->host : there, bytes, back ? there : m->host));
    }
    return gn_device_synchronize(device);
}

gpunn_status gn_transfer_through_host(const gn_device *device, const gn_transfer *transfer,
                                      gn_pass pass, gpunn_type real_type)
{
    const gn_stack *dense = &transfer->dense;
    int64_t count = transfer->count;
    int64_t value_bytes = transfer->user.columns * (int64_t)gpunn_type_size(real_type);
    mirror mirrors[] = {
        {transfer->user.data, slice_extent(transfer), pass >= GN_PASS_STORE, NULL},
        {pass == GN_PASS_SURVEY ? NULL : dense->data,
         {0, count * dense->batch_stride[0] * dense->element_size},
         pass == GN_PASS_LOAD,
         NULL},
        {(char *)transfer->grades, {0, count * 4}, pass <= GN_PASS_SURVEY, NULL},
        {(char *)transfer->broken, {0, count * 4}, pass <= GN_PASS_SURVEY, NULL},
        {(char *)transfer->values, {0, count * value_bytes}, false, NULL},
    };
    gpunn_status status = exchange(device, mirrors, GN_COUNT(mirrors), false);
    if (status == GPUNN_OK) {
        gn_transfer copy = *transfer;
        copy.user.data = mirrors[0].host - (mirrors[0].host ? mirrors[0].extent.begin : 0);
        copy.dense.data = mirrors[1].host;
        copy.grades = (int32_t *)mirrors[2].host;
        copy.broken = (int32_t *)mirrors[3].host;
        copy.values = mirrors[4].host;
        gn_transfer_on_host(&copy, pass, real_type);
        status = exchange(device, mirrors, GN_COUNT(mirrors), true);
    }
    for (size_t i = 0; i < GN_COUNT(mirrors); i++)
        free(mirrors[i].host);
    return status;
}
