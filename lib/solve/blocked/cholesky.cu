// One strip of columns of a Cholesky factorisation.
//
// Warp 0 of every block factors the square on the diagonal, and shows the others each column in
// turn. They take one square each of those below. If FUSED, the dense matrix starts as nothing but
// the updates: each square adds the caller's own entries, and goes straight to the caller's result.
// compile-check: 50-999 REAL=f32 FUSED=1
#include "solve/blocked/strip.cuh"

// A lane's line through a square of one of the caller's matrices, across its faster axis.
struct crossing {
    real *entry, *in_tile;
    int64_t step;
    int tile_step;
    uint32_t inside, lower; // bit i is for the line's entry i

    DEVICE crossing(const gn_stack &stack, int64_t offset, int top, int left)
    {
        int lane = this_lane();
        bool by_rows = abs(stack.column_stride) <= abs(stack.row_stride);
        step = by_rows ? stack.row_stride : stack.column_stride;
        tile_step = by_rows ? PITCH : 1;
        in_tile = warp_tile() + lane * (PITCH + 1 - tile_step);
        entry = reinterpret_cast<real *>(stack.data) + offset +
                (top + (by_rows ? 0 : lane)) * stack.row_stride +
                (left + (by_rows ? lane : 0)) * stack.column_stride;
        int length = int(stack.rows) - (by_rows ? top : left);
        inside = length < STRIP ? (1U << length) - 1 : ~0U;
        inside = lane + (by_rows ? left : top) < stack.rows ? inside : 0;
        lower = top != left ? ~0U : by_rows ? ~0U << lane : ~0U >> (31 - lane);
    }

    // Between them, the lanes touch every line of the square.
    DEVICE void expect() const
    {
        if (inside >> this_lane() & 1)
            prefetch(entry + this_lane() * step);
    }

    // Gives the tile the square's lower part, and zeros. False if this lane's share is not finite.
    DEVICE bool fill_tile() const
    {
        real values[STRIP];
        real poison = 0;
#pragma unroll
        for (int i = 0; i < STRIP; i++)
            values[i] = (inside & lower) >> i & 1 ? entry[i * step] : 0;
#pragma unroll
        for (int i = 0; i < STRIP; i++) {
            in_tile[i * tile_step] = values[i];
            poison = fma(values[i], real(0), poison);
        }
        __syncwarp();
        return poison == 0;
    }

    // Writes the tile's lower part, and zeros for the rest.
    DEVICE void write() const
    {
#pragma unroll 8
        for (int i = 0; i < STRIP; i++)
            if (inside >> i & 1)
                entry[i * step] = lower >> i & 1 ? in_tile[i * tile_step] : 0;
    }

    DEVICE void clear() const
    {
#pragma unroll 8
        for (int i = 0; i < STRIP; i++)
            if (inside >> i & 1)
                entry[i * step] = 0;
    }
};

DEVICE int64_t offset_in(const gn_cholesky_strip &p, const gn_stack &stack, unsigned index)
{
    return gn_stack_offset(&p.batch, &stack, p.first_matrix + index);
}

DEVICE void add_input(const gn_cholesky_strip &p, unsigned index, int top, const crossing &input,
                      real (&row)[STRIP])
{
    if (!input.fill_tile())
        p.grades[index] = GN_GRADE_NOT_FINITE;
    real *own = warp_tile() + this_lane() * PITCH;
    if (top == p.strip.first && top + this_lane() >= p.input.rows)
        own[this_lane()] = 1;
    subtract_line(row, -1, own, 0, STRIP);
    __syncwarp();
}

// Column k is shown unscaled, with the reciprocal of its root in place of the diagonal entry.
DEVICE bool eliminate(real (&row)[STRIP], bool on_diagonal)
{
    bool definite = true;
#pragma unroll
    for (int k = 0; k < STRIP; k++) {
        real *column = warp_tile(0) + k * PITCH;
        if (on_diagonal) {
            definite &= this_lane() != k || row[k] > 0;
            column[this_lane()] = this_lane() == k ? any_reciprocal_root(row[k]) : row[k];
        }
        __syncthreads();
        row[k] *= column[k];
        subtract_line(row, row[k] * column[k], column, k + 1, STRIP);
    }
    __syncthreads();
    return definite;
}

// Whether this is the last of a matrix's blocks to come here.
DEVICE bool arrives_last(const gn_strip &p, unsigned index)
{
    auto *arrivals = reinterpret_cast<int *>(p.mail + index * p.mail_stride);
    bool last = __any_sync(~0U, this_lane() == 0 && atomicAdd(arrivals, 1) == p.group - 1);
    if (last)
        *arrivals = 0;
    return last;
}

extern "C" __global__ void __launch_bounds__(32 * GN_STRIP_WARPS, IS_F32 ? 2 : 1)
    cholesky(GRID_CONSTANT gn_cholesky_strip whole)
{
    const gn_strip &p = whole.strip;
    unsigned index = blockIdx.x / p.group;
    bool on_diagonal = this_warp() == 0;
    int top = p.first;
    if (!on_diagonal)
        top += (int(blockIdx.x % p.group) * (warp_count() - 1) + this_warp()) * STRIP;
    bool exists = top < p.rows;
    top = exists ? top : p.first;
    int depth = p.first - p.left;
    matrix a(p.a, index);
    crossing input(whole.input, offset_in(whole, whole.input, index), top, p.first);
    follow_previous_kernel();

    square<true> own;
    own.begin(FUSED && p.left == 0 ? nullptr : a.at(top, p.first), a.at(top, p.left), a.pitch,
              exists ? depth : 0);
    if (FUSED)
        input.expect();
    load_coefficients<true>(a.at(p.first, p.left), a.pitch, depth);
    __syncthreads();
    real row[STRIP];
    own.finish(coefficients(), row);
    if (FUSED && exists)
        add_input(whole, index, top, input, row);
    if (!eliminate(row, on_diagonal))
        p.broken[index] = 1;

    // One block writes the diagonal square, once the others have read it.
    if (!exists || (on_diagonal && p.group > 1 && !arrives_last(p, index)))
        return;
    store_line(row, warp_tile() + this_lane() * PITCH);
    __syncwarp();
    if (!FUSED || !whole.direct)
        store_tile(a, top + this_lane(), p.first);
    if (FUSED && whole.output.data) {
        int64_t offset = offset_in(whole, whole.output, index);
        crossing(whole.output, offset, top, p.first).write();
        if (!on_diagonal)
            crossing(whole.output, offset, p.first, top).clear();
    }
}
