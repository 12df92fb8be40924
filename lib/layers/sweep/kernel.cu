// The element-wise kernel and the reduction kernel of the layers. sweep/terms.h has the model.
//
// A pack of WIDTH elements lies along a line or, with COLUMNS=1, across WIDTH lines. A thread holds
// HELD packs at a time. With RAGGED=1 a line starts and ends anywhere, and the elements outside its
// aligned packs go to its first threads, one each.
//
// If STAGED=0, `reduce` does everything, and holds lines that it must also write in the registers
// of a few threads, a block or a CLUSTER. If STAGED=1, it writes each block's sums, `merge` joins
// them in a fixed order, and `elementwise` reads the elements again.
//
// FORMULA, ACTIVATION, OPTIONS, READS and WRITES are a sweep_kind. TYPES and ACCESS have one
// hexadecimal digit for each slot. ROUGH=1 allows approximate functions.
//
// clang-format off
// compile-check: 50-999 FORMULA=11 ACTIVATION=1 OPTIONS=0 READS=0x674 WRITES=0x781 TYPES=0x33333310101ULL ACCESS=0x3333333313131ULL REAL=f32 INDEX=int32_t ROUGH=1 WIDTH=8 HELD=2 COLUMNS=1 RAGGED=0 STAGED=1 CLUSTER=0 THREADS=256 BLOCKS=2 ALONG_AXES=1 ACROSS_AXES=2
// compile-check: 90-999 FORMULA=9 ACTIVATION=0 OPTIONS=0 READS=0x1804 WRITES=0x201 TYPES=0xbb03000000202ULL ACCESS=0x1333333333131ULL REAL=f32 INDEX=int64_t ROUGH=1 WIDTH=8 HELD=2 COLUMNS=0 RAGGED=1 STAGED=0 CLUSTER=1 THREADS=1024 BLOCKS=1 ALONG_AXES=1 ACROSS_AXES=1
// compile-check: 50-999 FORMULA=12 ACTIVATION=7 OPTIONS=48 READS=0x1ec WRITES=0x601 TYPES=0x44444404404ULL ACCESS=0x3311331030131ULL REAL=f64 INDEX=int32_t ROUGH=0 WIDTH=2 HELD=1 COLUMNS=0 RAGGED=0 STAGED=0 CLUSTER=0 THREADS=256 BLOCKS=1 ALONG_AXES=2 ACROSS_AXES=1
// clang-format on
#include "kernel/async.cuh"
#include "layers/sweep/chunk.cuh"

constexpr bool REDUCES = sweep_reduces(KIND), APPLIES = sweep_applies(KIND);

// A thread's share of the work.
struct worker {
    int along, across; // its place in the block
    INDEX split, block_line, line;
    bool has_line;
    line_state lines[LINES];
    chunk<WIDTH, HELD> body;
    chunk<1, 1> edge;
    INDEX head; // elements before the first pack

    // NOLINTBEGIN(clang-analyzer-optin.cplusplus.UninitializedObject): the next steps fill it
    DEVICE explicit worker(const sweep_parameters &p)
    {
        int slow = int(threadIdx.x), fast = take_digit(slow, p.fast_threads);
        along = COLUMNS ? slow : fast;
        across = COLUMNS ? fast : slow;
        INDEX outer = p.backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
        INDEX inner = take_digit(outer, p.fast_blocks);
        split = CLUSTER ? inner : outer;
        block_line = (CLUSTER ? outer : inner) * p.across;
        line = (block_line + across) * LINES;
    }

    // NOLINTEND(clang-analyzer-optin.cplusplus.UninitializedObject)

    DEVICE void find_line(const sweep_parameters &p)
    {
        has_line = line < INDEX(p.lines);
        body.line = edge.line = line_place(p, has_line ? line : 0);
        INDEX length = has_line ? INDEX(p.length) : 0;
        constexpr int LEAD = access(SLOT_X) == ACCESS_PACKED ? SLOT_X : SLOT_OUT;
        head = RAGGED ? -body.line.offset[LEAD] & (WIDTH - 1) : 0;
        body.step = p.along * (WIDTH / LINES);
        body.end = RAGGED ? length - WIDTH + 1 : length;
        edge.first = along < head ? along : along + ((length - head) & -WIDTH);
        body.spare = head;
        edge.step = edge.spare = 0;
        edge.end = RAGGED && split == 0 ? length : 0;
    }

    // After the loads of the elements have been sent, so that the two waits overlap.
    DEVICE void start_lines(const sweep_parameters &p)
    {
#pragma unroll
        for (int i = 0; i < LINES; i++)
            lines[i].start(p, has_line ? line + i : 0);
    }

    // The blocks of a line take its chunks in turn, so that the grid moves through memory as one.
    DEVICE void load(const sweep_parameters &p, int round)
    {
        INDEX turn = INDEX(p.backwards ? p.rounds - 1 - round : round) * p.splits + split;
        body.first = head + turn * HELD * body.step + along * (WIDTH / LINES);
        body.load(p);
        if (RAGGED && round == 0)
            edge.load(p);
    }
};

// Joins the sums of `width` neighbouring lanes, a power of two, and gives each lane the result.
DEVICE sweep_sums merge_lanes(sweep_sums sums, int width)
{
    auto from = [&](int lane) {
        return sweep_sums{
            __shfl_sync(~0U, sums.pivot, lane, width), __shfl_sync(~0U, sums.first, lane, width),
            __shfl_sync(~0U, sums.second, lane, width), __shfl_sync(~0U, sums.count, lane, width)};
    };
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2)
        if (distance < width)
            sums = sweep_merge(KIND, sums, from(int(threadIdx.x) ^ distance));
    return from(0);
}

// The threads of a line are a part of a warp, or the whole block.
DEVICE sweep_sums merge_row(sweep_sums sums, int along, int parity)
{
    __shared__ sweep_sums by_warp[2][32];
    if (along <= 32)
        return merge_lanes(sums, along);
    sums = merge_lanes(sums, 32);
    int lane = int(threadIdx.x) % 32, warps = along / 32, width = 1 << (32 - __clz(warps - 1));
    if (lane == 0)
        by_warp[parity][threadIdx.x / 32] = sums;
    __syncthreads();
    int warp = lane & (width - 1);
    return merge_lanes(warp < warps ? by_warp[parity][warp] : sweep_no_sums(KIND), width);
}

DEVICE sweep_sums merge_cluster(sweep_sums sums, int rank, int blocks, int turn)
{
    __shared__ sweep_sums by_turn[2][SWEEP_MOST_CLUSTER];
    sweep_sums *by_block = by_turn[turn % 2];
    if (turn == 0)
        cluster_wait();
    if (int(threadIdx.x) < blocks)
        *cluster_map(&by_block[rank], int(threadIdx.x)) = sums;
    cluster_sync();
    int block = int(threadIdx.x) % SWEEP_MOST_CLUSTER;
    return merge_lanes(block < blocks ? by_block[block] : sweep_no_sums(KIND), SWEEP_MOST_CLUSTER);
}

// Folds a table with a row for each thread of a line, by halves.
DEVICE void merge_columns(const sweep_parameters &p, worker &w)
{
    __shared__ sweep_sums table[COLUMNS ? SWEEP_COLUMN_THREADS * WIDTH : 1];
    int columns = p.across * LINES;
#pragma unroll
    for (int i = 0; i < LINES; i++)
        table[w.along * columns + i * p.across + w.across] = w.lines[i].sums;
    __syncthreads();
    for (int rows = p.along; rows > 1;) {
        int kept = (rows + 1) / 2;
#pragma unroll 1
        for (int at = int(threadIdx.x); at < (rows - kept) * columns; at += int(blockDim.x))
            table[at] = sweep_merge(KIND, table[at], table[at + kept * columns]);
        __syncthreads();
        rows = kept;
    }
#pragma unroll
    for (int i = 0; i < LINES; i++)
        w.lines[i].sums = table[i * p.across + w.across];
}

// Once the first chunk is loading, gives each thread the sums of the block's, or cluster's, share.
DEVICE void add_up(const sweep_parameters &p, worker &w, int turn)
{
    w.start_lines(p);
    if constexpr (RAGGED)
        w.edge.add(p, w.lines);
#pragma unroll 1
    for (int round = 1;; round++) {
        w.body.add(p, w.lines);
        if ((APPLIES && !STAGED) || round >= p.rounds)
            break;
        w.load(p, round);
    }
#pragma unroll
    for (int i = 0; i < LINES; i++)
        sweep_close(KIND, &w.lines[i].sums);
    if constexpr (!COLUMNS)
        w.lines[0].sums = merge_row(w.lines[0].sums, p.along, turn % 2);
    else if (p.along > 1)
        merge_columns(p, w);
    if constexpr (CLUSTER)
        w.lines[0].sums = merge_cluster(w.lines[0].sums, int(w.split), p.splits, turn);
}

// A thread keeps its places in the line and goes through many lines, so that it can add up the
// gradients of scale and bias in registers. It writes them as one row of a table.
DEVICE void reduce_and_cross(const sweep_parameters &p, worker &w)
{
    REAL first[HELD][WIDTH] = {}, second[HELD][WIDTH] = {};
    INDEX row = w.line, rows = INDEX(gridDim.x / p.splits) * p.across;
#pragma unroll 1
    for (INDEX turn = 0, line = w.block_line; line < INDEX(p.lines); line += rows) {
        w.line = line + w.across;
        w.find_line(p);
        w.load(p, 0);
        if (w.line + rows <
            INDEX(p.lines)) // few threads fit, so their own loads cannot fill the bus
            w.body.prefetch(p, w.line + rows);
        add_up(p, w, int(turn++));
        w.lines[0].finish(p);
        w.body.apply(p, w.lines, [&](int i, int lane, const sweep_element &e) {
            if (w.has_line) {
                first[i][lane] += e.value[SLOT_FIRST];
                second[i][lane] += e.value[SLOT_SECOND];
            }
        });
    }
    w.body.line.offset[SLOT_FIRST] = w.body.line.offset[SLOT_SECOND] = row * INDEX(p.length);
    w.body.end = INDEX(p.length);
    w.body.each_pack(p, [&](int i, const place &at) {
        if (w.body.has(i)) {
            slot_pack<SLOT_FIRST, WIDTH>::store(p, at, first[i]);
            slot_pack<SLOT_SECOND, WIDTH>::store(p, at, second[i]);
        }
    });
}

// Writes the results, and the terms of the gradients of scale and bias for runs of neighbours.
DEVICE void apply_and_fold(const sweep_parameters &p, const worker &w)
{
    REAL first[HELD] = {}, second[HELD] = {};
    w.body.apply(p, w.lines, [&](int i, int, const sweep_element &e) {
        first[i] += e.value[SLOT_FIRST];
        second[i] += e.value[SLOT_SECOND];
    });
    int threads = (1 << p.fold_bits) / WIDTH;
#pragma unroll 1
    for (int distance = 1; distance < threads; distance *= 2) {
#pragma unroll
        for (int i = 0; i < HELD; i++) {
            first[i] += shuffle_xor(first[i], distance);
            second[i] += shuffle_xor(second[i], distance);
        }
    }
    w.body.each_pack(p, [&](int i, const place &at) {
        if (w.body.has(i) && (w.along & (threads - 1)) == 0) {
            static_cast<REAL *>(p.data[SLOT_FIRST])[at.offset[SLOT_FIRST] >> p.fold_bits] =
                first[i];
            static_cast<REAL *>(p.data[SLOT_SECOND])[at.offset[SLOT_FIRST] >> p.fold_bits] =
                second[i];
        }
    });
}

DEVICE void reduce_once(const sweep_parameters &p, worker &w)
{
    w.find_line(p);
    w.load(p, 0);
    add_up(p, w, 0);
    bool leads = w.has_line && w.along == 0 && (STAGED || w.split == 0);
#pragma unroll
    for (int i = 0; i < LINES; i++) {
        if constexpr (!STAGED)
            w.lines[i].finish(p);
        if (leads && STAGED)
            static_cast<sweep_sums *>(p.parts)[(w.line + i) * p.splits + w.split] = w.lines[i].sums;
        else if (leads)
            w.lines[i].store(p, w.line + i);
    }
    if constexpr (APPLIES && !STAGED) {
        w.body.forget(p);
        if constexpr (OPTIONS & SWEEP_FOLDS)
            apply_and_fold(p, w);
        else
            w.body.apply(p, w.lines);
        if constexpr (RAGGED)
            w.edge.apply(p, w.lines);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    reduce([[maybe_unused]] GRID_CONSTANT sweep_parameters p)
{
    if constexpr (REDUCES) {
        if constexpr (CLUSTER)
            cluster_announce();
        worker w(p);
        follow_previous_kernel();
        if constexpr (OPTIONS & SWEEP_CROSSES)
            reduce_and_cross(p, w);
        else
            reduce_once(p, w);
    }
}

// Here `lines` counts real lines, and `along` threads share the parts of each.
extern "C" __global__ void __launch_bounds__(SWEEP_MERGE_THREADS)
    merge([[maybe_unused]] GRID_CONSTANT sweep_parameters p)
{
    if constexpr (STAGED) {
        int across = int(threadIdx.x), along = take_digit(across, p.fast_threads);
        INDEX line = INDEX(blockIdx.x) * p.across + across;
        bool has_line = line < INDEX(p.lines);
        INDEX first_piece = has_line ? line * INDEX(p.pieces.value) : 0;
        INDEX count = has_line ? INDEX(p.part_count) : 0;
        const sweep_sums *parts = static_cast<const sweep_sums *>(p.parts) + line * count;
        follow_previous_kernel();

        line_state state;
        state.start(p, first_piece);
        if (along < count)
            state.sums = parts[along];
#pragma unroll 4
        for (INDEX part = along + p.along; part < count; part += p.along)
            state.sums = sweep_merge(KIND, state.sums, parts[part]);
        state.sums = merge_row(state.sums, p.along, 0);
        if (has_line && along == 0) {
            static_cast<sweep_sums *>(p.totals)[line] = state.sums;
            state.finish(p);
            state.store(p, first_piece);
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    elementwise([[maybe_unused]] GRID_CONSTANT sweep_parameters p)
{
    if constexpr (APPLIES && (STAGED || !REDUCES)) {
        worker w(p);
        w.find_line(p);
        follow_previous_kernel();
        if (!w.has_line)
            return;
        w.load(p, 0);
        w.start_lines(p);
#pragma unroll
        for (int i = 0; i < LINES; i++) {
            if constexpr (STAGED)
                w.lines[i].sums =
                    static_cast<const sweep_sums *>(p.totals)[quotient(w.line + i, p.pieces)];
            w.lines[i].finish(p);
        }
        if constexpr (RAGGED)
            w.edge.apply(p, w.lines);
#pragma unroll 1
        for (int round = 1;; round++) {
            w.body.apply(p, w.lines);
            if (!COLUMNS || round >= p.rounds)
                break;
            w.load(p, round);
        }
    }
}
