// The passes of solve/transfer.h, for elements of PARTS numbers of the type REAL.
// compile-check: 50-999 REAL=f32 PARTS=2
#include "kernel/async.cuh"
#include "solve/transfer.h"

// A thread's elements of one matrix: a line of them, `step` apart.
struct walk {
    int64_t slot;
    int row, column, row_step, column_step;
    int rounds;

    DEVICE walk(const gn_transfer &transfer, const gn_stack &bounds)
    {
        unsigned tile = blockIdx.x / transfer.x_tiles;
        unsigned thread = threadIdx.x >> transfer.x_bits;
        int step = 1 << transfer.y_bits;
        int x = int((blockIdx.x % transfer.x_tiles << transfer.x_bits) +
                    (threadIdx.x & ((1 << transfer.x_bits) - 1)));
        int y = int(tile % transfer.y_tiles * step * GN_TRANSFER_ROUNDS + (thread & (step - 1)));
        slot = int64_t(tile / transfer.y_tiles) *
                   (GN_TRANSFER_THREADS >> (transfer.x_bits + transfer.y_bits)) +
               (thread >> transfer.y_bits);
        row = transfer.x_is_column ? y : x;
        column = transfer.x_is_column ? x : y;
        row_step = transfer.x_is_column ? step : 0;
        column_step = step - row_step;
        bool inside = slot < transfer.count && row < bounds.rows && column < bounds.columns;
        int left = int(transfer.x_is_column ? bounds.rows : bounds.columns) - y;
        rounds = inside ? (left + step - 1) >> transfer.y_bits : 0;
    }

    // Calls visit(round, row, column, parts), for the matrix at `offset` in the stack.
    template <class Visit>
    DEVICE void each(const gn_stack &stack, int64_t offset, Visit visit) const
    {
        auto *parts = reinterpret_cast<gn_real *>(stack.data) +
                      PARTS * (offset + row * stack.row_stride + column * stack.column_stride);
        int64_t step = PARTS * (row_step * stack.row_stride + column_step * stack.column_stride);
#pragma unroll
        for (int i = 0; i < GN_TRANSFER_ROUNDS; i++, parts += step)
            if (i < rounds)
                visit(i, row + i * row_step, column + i * column_step, parts);
    }

    template <class Visit> DEVICE void each_user(const gn_transfer &transfer, Visit visit) const
    {
        each(transfer.user, gn_stack_offset(&transfer.batch, &transfer.user, transfer.first + slot),
             visit);
    }

    template <class Visit> DEVICE void each_dense(const gn_transfer &transfer, Visit visit) const
    {
        each(transfer.dense, slot * transfer.dense.batch_stride[0], visit);
    }
};

DEVICE gn_number get(const gn_real *parts)
{
    return {parts[0], PARTS > 1 ? parts[PARTS - 1] : 0};
}

DEVICE void set(gn_real *parts, gn_real real, gn_real imag)
{
    parts[0] = real;
    if (PARTS > 1)
        parts[PARTS - 1] = imag;
}

template <bool WRITES> DEVICE void read_user(const gn_transfer &transfer)
{
    walk own(transfer, WRITES ? transfer.dense : transfer.user);
    follow_previous_kernel();
    if (own.rounds == 0)
        return;
    bool usable = !(transfer.flags & GN_GUARDS) || !gn_transfer_status(&transfer, own.slot);
    gn_real scale = WRITES && usable ? gn_transfer_scale(&transfer, own.slot, -1) : 1;
    gn_number values[GN_TRANSFER_ROUNDS];
    own.each_user(transfer, [&](int i, int row, int column, const gn_real *parts) {
        values[i] = usable && gn_transfer_reads(&transfer, row, column)
                        ? get(parts)
                        : gn_transfer_filler(&transfer, row, column);
    });
    gn_survey survey = {};
    own.each_dense(transfer, [&](int i, int row, int column, gn_real *parts) {
        gn_survey_add(&survey, values[i], row == column);
        if (WRITES && !(transfer.flags & GN_SPARES && column > row))
            set(parts, values[i].real * scale, values[i].imag * scale);
    });
    if (WRITES && !(transfer.flags & GN_SURVEYS))
        return;
    int grade = gn_survey_grade(&survey, &transfer);
    if (grade > 0 && grade > transfer.grades[own.slot])
        atomicMax(&transfer.grades[own.slot], grade);
    if (survey.zero_on_diagonal && transfer.task == GN_TASK_TRIANGULAR)
        transfer.broken[own.slot] = 1;
}

#define KERNEL(name)                                                                               \
    extern "C" __global__ void __launch_bounds__(GN_TRANSFER_THREADS)                              \
        name(GRID_CONSTANT gn_transfer transfer)

KERNEL(survey)
{
    read_user<false>(transfer);
}

KERNEL(load)
{
    read_user<true>(transfer);
}

KERNEL(store)
{
    walk own(transfer, transfer.user);
    follow_previous_kernel();
    if (own.rounds == 0)
        return;
    bool failed = gn_transfer_status(&transfer, own.slot);
    bool in_place = transfer.flags & GN_IN_PLACE;
    if (in_place && !failed && transfer.part == GN_WHOLE)
        return;
    gn_real scale = gn_transfer_scale(&transfer, own.slot, 1);
    gn_number values[GN_TRANSFER_ROUNDS] = {};
    own.each_dense(transfer, [&](int i, int row, int column, const gn_real *parts) {
        if (!in_place && gn_part_holds(transfer.part, row, column))
            values[i] = get(parts);
#pragma unroll 1
        for (int back = transfer.flags & GN_ASCENDS ? column : 0; back > 0; back--)
            values[i].real = fmax(values[i].real, parts[-back]);
    });
    const auto *divisors =
        reinterpret_cast<const gn_real *>(transfer.values) + own.slot * transfer.user.columns;
    own.each_user(transfer, [&](int i, int row, int column, gn_real *parts) {
        gn_real factor = scale;
        if (transfer.flags & GN_DIVIDES)
            factor = gn_transfer_factor(&transfer, scale, divisors[column], divisors[0]);
        factor = failed ? __int_as_float(0x7fffffff) : factor;
        if (!in_place || failed || !gn_part_holds(transfer.part, row, column))
            set(parts, values[i].real * factor,
                values[i].imag * (transfer.flags & GN_CONJUGATES ? -factor : factor));
    });
}

// A thread for each element of the slice.
DEVICE void move_integers(const gn_transfer &transfer, gn_pass pass)
{
    int64_t columns = pass == GN_PASS_PIVOTS ? transfer.user.columns : 1;
    int64_t index = int64_t(blockIdx.x) * GN_TRANSFER_THREADS + threadIdx.x;
    follow_previous_kernel();
    if (index < transfer.count * columns)
        gn_transfer_integer(&transfer, pass, index / columns, int(index % columns));
}

KERNEL(clear)
{
    move_integers(transfer, GN_PASS_CLEAR);
}

KERNEL(statuses)
{
    move_integers(transfer, GN_PASS_STATUSES);
}

KERNEL(pivots)
{
    move_integers(transfer, GN_PASS_PIVOTS);
}

extern "C" __global__ void pointers(gn_pointers list)
{
    int64_t index = int64_t(blockIdx.x) * GN_TRANSFER_THREADS + threadIdx.x;
    if (index < list.count)
        list.array[index] = list.first + index * list.step;
}
