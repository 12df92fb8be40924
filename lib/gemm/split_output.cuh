// Takes one warp's 16 rows of a tile of the split GEMM through the guard and into c, 8 rows by 128
// columns at a time. A lane takes the columns lane + 32j, and bit 4r + j stands for row r of them.
// The tensor cores are idle meanwhile, so the usual path is kept to a few instructions an output.
#pragma once

#include "gemm/product.cuh"
#include "gemm/split.h"
#include "kernel/split_tile.cuh"

#if PARTS == 2
using split_element = complex_f32;
#else
using split_element = f32;
#endif

DEVICE f16 hi_piece(const gn_split_gemm &p, int which, int line, int k)
{
    int64_t slab = int64_t(line / GN_SPLIT_LINES) * p.blocks + k / GN_SPLIT_DEPTH;
    return *reinterpret_cast<const f16 *>(p.side[which].pieces + slab * GN_SPLIT_SLAB_BYTES +
                                          split_offset(line % GN_SPLIT_LINES, k % GN_SPLIT_DEPTH));
}

// An output can be small by cancellation alone, and one large term then shows that it is sound.
// A lane that is refused twice stops asking, since plain f32 will take the whole square.
__device__ __noinline__ uint32_t appeal(const gn_split_gemm &p, uint32_t rejected, int row,
                                        int column)
{
    split_rule rule(p.product.k * PARTS);
    int refusals = 0;
    for (uint32_t left = rejected; left && refusals < 2; left &= left - 1) {
        int bit = __ffs(int(left)) - 1;
        int i = row + bit / 4;
        int j = column + bit % 4 * 32;
        gn_split_line a = p.side[0].lines[i];
        gn_split_line b = p.side[1].lines[j];
        f32 least = fmaxf(split_rule::one_term(hi_piece(p, 1, j, int(a.largest_at))),
                          split_rule::one_term(hi_piece(p, 0, i, int(b.largest_at))));
        if (!needs_plain(a.flags | b.flags) && least >= rule.needed(a) + rule.needed(b))
            rejected ^= 1U << bit;
        else
            refusals++;
    }
    return rejected;
}

struct split_output {
    const gn_split_gemm &p;
    split_rule rule;
    int lane = threadIdx.x % 32;
    int row_line, column_line; // in the sides' arrays
    int rows, columns;         // of the panel, from this lane's first output on
    gn_split_line own_row;     // row lane % 16
    uint32_t *rejected_words;
    matrix_output<split_element> output;

    DEVICE split_output(const gn_split_gemm &whole, int matrix, const int (&slab)[2], int first_row,
                        int first_column)
        : p(whole), rule(whole.product.k * PARTS), row_line(first_row),
          column_line(first_column + lane),
          rows(p.side[0].count - slab[0] * GN_SPLIT_LINES - first_row % GN_SPLIT_LINES),
          columns(p.side[1].count - slab[1] * GN_SPLIT_LINES - lane),
          own_row(p.side[0].lines[first_row + lane % 16]),
          output(p.product, p.first_matrix + matrix, p.side[0].first + p.side[0].count - rows,
                 p.side[1].first + (p.side[1].count - columns) / PARTS)
    {
        int square = (matrix * p.side[0].slabs + slab[0]) * p.side[1].slabs + slab[1];
        rejected_words =
            p.rejected + int64_t(square) * GN_SPLIT_MASK_WORDS + threadIdx.x / 32 * 64 + lane;
    }

    // What the guard and the unscaling need of this lane's columns in one slab.
    struct column_facts {
        f32 unscale[4], need[4];
        f32 own_row_need;
        bool quiet; // no line of the warp asks for anything, as is usual
    };

    DEVICE column_facts read_columns(int slab) const
    {
        column_facts facts;
        uint32_t integers = 0;
#pragma unroll
        for (int j = 0; j < 4; j++) {
            gn_split_line line = p.side[1].lines[column_line + slab * GN_SPLIT_LINES + 32 * j];
            facts.unscale[j] = line.unscale;
            facts.need[j] = rule.needed(line);
            integers |= line.flags & (LINE_FRACTION | LINE_ZERO) ? 0 : line.flags | LINE_INTEGER;
        }
        // A row of integers is suspect if a column of integers would make it so; `appeal` sorts
        // out which.
        integers = __reduce_or_sync(~0U, integers) & (LINE_INTEGER | LINE_LONG);
        gn_split_line suspect = own_row;
        suspect.flags |= integers && needs_plain(own_row.flags | integers) ? LINE_PLAIN : 0;
        facts.own_row_need = rule.needed(suspect);
        bool quiet = facts.own_row_need <= 0;
#pragma unroll
        for (f32 need : facts.need)
            quiet &= need <= 0;
        facts.quiet = __all_sync(~0U, quiet);
        return facts;
    }

    // Gives the bits of the sums that the guard rejects.
    DEVICE uint32_t judge(int row, int column, const f32 (&sums)[8][4],
                          const column_facts &facts) const
    {
        if (facts.quiet)
            return 0;
        uint32_t rejected[4] = {};
#pragma unroll
        for (int r = 0; r < 8; r++) {
            f32 need = __shfl_sync(~0U, facts.own_row_need, row + r);
#pragma unroll
            for (int j = 0; j < 4; j++)
                rejected[j] |= fabsf(sums[r][j]) >= need + facts.need[j] ? 0 : 1U << (4 * r + j);
        }
        uint32_t all = rejected[0] | rejected[1] | rejected[2] | rejected[3];
        return all ? appeal(p, all, row_line + row, column_line + column) : 0;
    }

    DEVICE void store(int row, int column, f32 (&values)[8][4], uint32_t wanted) const
    {
#if PARTS == 2
        complex_f32 results[8][4];
#pragma unroll
        for (int i = 0; i < 32; i++)
            results[i / 4][i % 4] = {values[i / 4][i % 4],
                                     __shfl_down_sync(~0U, values[i / 4][i % 4], 1)};
        wanted = lane % 2 ? 0 : wanted;
#else
        auto &results = values;
#endif
        output.finish<32 / PARTS>(row, column / PARTS, results, wanted);
        auto put = [&](int64_t step, uint32_t bits) {
            split_element *line = output.data + output.offset(GN_GEMM_C, row, column / PARTS);
#pragma unroll
            for (int r = 0; r < 8; r++, line += output.offset(GN_GEMM_C, 1, 0))
#pragma unroll
                for (int j = 0; j < 4; j++)
                    if (bits >> (4 * r + j) & 1)
                        line[j * step] = results[r][j];
        };
        if (output.offset(GN_GEMM_C, 0, 1) != 1)
            put(output.offset(GN_GEMM_C, 0, 32 / PARTS), wanted);
        else if (wanted == ~0U)
            put(32 / PARTS, ~0U);
        else
            put(32 / PARTS, wanted);
    }

    // The rows 8 * (part % 2) on, of slab part / 2.
    DEVICE void write(int part, const split_staging &staging, const column_facts &facts) const
    {
        int row = part % 2 * 8;
        int column = part / 2 * GN_SPLIT_LINES;
        f32 values[8][4];
#pragma unroll
        for (int i = 0; i < 32; i++)
            values[i / 4][i % 4] = staging[i / 4][lane + i % 4 * 32];

        int height = min(max(rows - row, 0), 8);
        int width = min(max(columns - column + 31, 0) / 32, 4);
        uint32_t inside = ((1U << width) - 1) * (height ? 0x11111111U >> (32 - 4 * height) : 0);
        uint32_t rejected = judge(row, column, values, facts);
        if (PARTS == 2)
            rejected |= __shfl_xor_sync(~0U, rejected, 1);
        rejected &= inside;
        rejected_words[part / 2 * GN_SPLIT_MASK_WORDS + part % 2 * 32] = rejected;
        if (rejected)
            p.counters[0] = 1;

#pragma unroll
        for (int r = 0; r < 8; r++) {
            f32 unscale = __shfl_sync(~0U, own_row.unscale, row + r);
#pragma unroll
            for (int j = 0; j < 4; j++)
                values[r][j] *= unscale * facts.unscale[j];
        }
        store(row, column, values, inside & ~rejected);
    }
};
