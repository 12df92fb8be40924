// The first kernel of the split GEMM: writes both operands as slabs, and what the guard needs.
//
// A cluster takes a strip of 32 lines, and each of its blocks a range of k. A thread takes 8 steps
// of one line in every 128. The scale depends on the whole line, so the blocks survey their ranges,
// exchange the results, and split what they still hold in registers; only a range that is too long
// for them is read again, latest part first, while the cache has it.
// compile-check: 80-999 PARTS=1
// compile-check: 90-999 PARTS=2
#include "gemm/split.h"
#include "kernel/async.cuh"
#include "kernel/split.cuh"

constexpr int ROUND = GN_SPLIT_STRIP_THREADS / GN_SPLIT_STRIP * 8;
constexpr int HELD = GN_SPLIT_STRIP_HELD / ROUND;

// One real line of a or b.
struct line_reader {
    const f32 *data;
    int64_t stride; // in floats, between elements
    int length;     // 0 for a line of padding
    bool aligned;
    int first_part; // of a complex element; the other follows
    f32 sign[2];

    DEVICE line_reader(const gn_split_gemm &p, int which, int matrix, int line)
    {
        const gn_split_side &side = p.side[which];
        const gn_matrix &source = p.product.matrix[GN_GEMM_A + which];
        int64_t place = side.first + (which ? line / PARTS : line);
        data = reinterpret_cast<const f32 *>(
                   gn_product_data(&p.product, GN_GEMM_A + which, p.first_matrix + matrix)) +
               place * (which ? source.column_stride : source.row_stride) * PARTS;
        stride = (which ? source.row_stride : source.column_stride) * PARTS;
        length = line < side.count ? int(p.product.k) * PARTS : 0;
        aligned = side.aligned;
        f32 imaginary = source.conjugate ? -1 : 1;
        first_part = which ? line % PARTS : 0;
        sign[0] = first_part ? imaginary : 1;
        sign[1] = first_part ? 1 : which ? -imaginary : imaginary;
    }

    DEVICE void read(int k, int end, f32 (&values)[8]) const
    {
        int available = min(end, length) - k;
        const f32 *at = data + k / PARTS * stride;
        if (PARTS == 1 && aligned && available >= 8) {
#pragma unroll
            for (int i = 0; i < 8; i += 4) {
                float4 four = __ldg(reinterpret_cast<const float4 *>(at + i));
                values[i] = four.x, values[i + 1] = four.y;
                values[i + 2] = four.z, values[i + 3] = four.w;
            }
            return;
        }
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const f32 *entry =
                at + i / PARTS * stride + (i % PARTS ^ (PARTS == 2 ? first_part : 0));
            values[i] = i < available ? __ldg(entry) : 0;
            if (PARTS == 2)
                values[i] *= sign[i % 2];
        }
    }
};

// Merges the surveys of all the threads of the cluster that share a line.
DEVICE line_survey exchange(line_survey own, int line, int rank, int cluster)
{
    constexpr int SHARERS = GN_SPLIT_STRIP_THREADS / GN_SPLIT_STRIP;
    __shared__ line_survey by_thread[SHARERS][GN_SPLIT_STRIP];
    __shared__ line_survey by_block[GN_SPLIT_MAX_CLUSTER][GN_SPLIT_STRIP];
    int warp = threadIdx.x / 32;
    int lane = threadIdx.x % 32;
    by_thread[line / GN_SPLIT_STRIP][line % GN_SPLIT_STRIP] = own;
    __syncthreads();
    cluster_wait();
    if (warp < cluster) {
        line_survey block = {};
#pragma unroll 2
        for (int i = 0; i < SHARERS; i++)
            block.merge(by_thread[i][lane]);
        *cluster_map(&by_block[rank][lane], warp) = block;
    }
    cluster_sync();
    line_survey whole = {};
#pragma unroll 1
    for (int i = 0; i < cluster; i++)
        whole.merge(by_block[i][line % GN_SPLIT_STRIP]);
    return whole;
}

extern "C" __global__ void __launch_bounds__(GN_SPLIT_STRIP_THREADS, 2)
    split_operands(GRID_CONSTANT gn_split_gemm p)
{
    cluster_announce();
    int rank = 0;
    uint32_t cluster = 0;
    cluster_place(rank, cluster);
    int strip = int(cluster);
    int which = strip >= p.side[0].strips;
    const gn_split_side &side = p.side[which];
    strip -= which ? p.side[0].strips : 0;

    // A warp reads whole cache lines either way: 8 lines by 32 steps, or 32 lines by 8 steps.
    int warp = threadIdx.x / 32;
    int lane = threadIdx.x % 32;
    int place = side.along_k ? warp % 4 * 8 + lane % 8 : lane;
    int sharer = side.along_k ? warp / 4 * 4 + lane / 8 : warp;
    int index = strip * GN_SPLIT_STRIP + place;
    int padded = side.slabs * GN_SPLIT_LINES;
    line_reader reader(p, which, index / padded, index % padded);
    gn_split_line &facts = side.lines[index];
    int share = (p.blocks + p.cluster - 1) / p.cluster * GN_SPLIT_DEPTH;
    int begin = rank * share + sharer * 8;
    int end = min(rank * share + share, p.blocks * GN_SPLIT_DEPTH);

    follow_previous_kernel();
    if (blockIdx.x == 0)
        for (int i = threadIdx.x; i < p.counter_count; i += GN_SPLIT_STRIP_THREADS)
            p.counters[i] = 0;
    if (rank == 0 && sharer == 0)
        facts.small = facts.largest_at = 0;

    f32 values[HELD][8];
    auto read = [&](int k) {
#pragma unroll
        for (int i = 0; i < HELD; i++)
            reader.read(k + i * ROUND, end, values[i]);
    };
    line_survey survey = {};
    int k = begin;
    for (;; k += GN_SPLIT_STRIP_HELD) {
        read(k);
#pragma unroll
        for (int i = 0; i < HELD; i++)
            survey.add(values[i]);
        if (k + GN_SPLIT_STRIP_HELD >= end)
            break;
    }

    survey = exchange(survey, sharer * GN_SPLIT_STRIP + place, rank, p.cluster);
    uint32_t flags = survey.flags(PARTS);
    int exponent = split_exponent(survey, flags);
    if (rank == 0 && sharer == 0) {
        facts.unscale = power_of_two(32 - exponent);
        facts.flags = flags;
    }

    f32 scale = power_of_two(exponent);
    f32 limit = split_rule(p.product.k * PARTS).small_limit * power_of_two(-exponent);
    f32 largest = __uint_as_float(survey.largest);
    char *slabs = side.pieces + int64_t(index / GN_SPLIT_LINES) * p.blocks * GN_SPLIT_SLAB_BYTES +
                  split_offset(index % GN_SPLIT_LINES, begin % GN_SPLIT_DEPTH);
    int small = 0;
    int largest_at = 0;
    for (;; read(k -= GN_SPLIT_STRIP_HELD)) {
#pragma unroll
        for (int i = 0; i < HELD; i++) {
            int at = k + i * ROUND;
            if (at >= end)
                break;
            split_store(values[i], scale,
                        slabs + int64_t(at / GN_SPLIT_DEPTH) * GN_SPLIT_SLAB_BYTES);
#pragma unroll
            for (int j = 0; j < 8; j++) {
                small += fabsf(values[i][j]) <= limit && values[i][j] != 0;
                largest_at = fabsf(values[i][j]) == largest ? at + j : largest_at;
            }
        }
        if (k == begin)
            break;
    }
    if (small)
        atomicAdd(&facts.small, small);
    if (largest_at && largest != 0)
        atomicMax(&facts.largest_at, largest_at);
}
