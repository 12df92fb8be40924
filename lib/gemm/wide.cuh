// Sums of f32 products on the f64 tensor cores, where each product is exact.
#pragma once

#include "kernel/async.cuh"

// A warp's 16 x 8 sums, in the layout of kernel/mma.cuh.
struct wide_sums {
    // With this on one factor, an f64 sum overflows just where an f32 sum would.
    static constexpr f64 TO_F32_RANGE = 0x1p896;

    f64 value[4] = {};

    static DEVICE f64 row_factor(f32 entry)
    {
        return entry * TO_F32_RANGE;
    }

    // Adds 4 steps of k. Lane 4g + q gives step q of rows g and g + 8, and of column g.
    DEVICE void add(const f64 (&rows)[2], f64 column)
    {
#if __CUDA_ARCH__ >= 900
        asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"
            " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+d"(value[0]), "+d"(value[1]), "+d"(value[2]), "+d"(value[3])
            : "d"(rows[0]), "d"(rows[1]), "d"(column));
#else
#pragma unroll
        for (int i = 0; i < 2; i++)
            asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                : "+d"(value[2 * i]), "+d"(value[2 * i + 1])
                : "d"(rows[i]), "d"(column));
#endif
    }

    DEVICE f32 result(int i) const
    {
        return f32(value[i] * (1 / TO_F32_RANGE));
    }
};

// Adds the products of 16 rows and 8 * COUNT columns over every `skip`th four steps of k in
// [four, end). address(i, four) is this lane's entry in shared memory: of its two rows, then of its
// columns. Each round reads the next one's entries.
template <int COUNT, class Address>
DEVICE void add_exact_products(wide_sums (&sums)[COUNT], int four, int end, int skip,
                               Address address)
{
    f32 next[2 + COUNT];
    auto read = [&](int which) {
#pragma unroll
        for (int i = 0; i < 2 + COUNT; i++)
            next[i] = __uint_as_float(load_shared(address(i, which)));
    };
    read(four);
#pragma unroll 1
    while (four < end) {
        f64 rows[] = {wide_sums::row_factor(next[0]), wide_sums::row_factor(next[1])};
        f64 columns[COUNT];
#pragma unroll
        for (int j = 0; j < COUNT; j++)
            columns[j] = next[2 + j];
        four += skip;
        read(min(four, end - 1));
#pragma unroll
        for (int j = 0; j < COUNT; j++)
            sums[j].add(rows, columns[j]);
    }
}
