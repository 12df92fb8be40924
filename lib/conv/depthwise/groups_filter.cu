// The filter gradient for groups of a few to a few dozen channels.
//
// A block takes a slab (slab.cuh) and a slice of the tiles. The slab's filter is cut into cells of
// CELL_TAPS taps and SIDE x SIDE channels. A cell belongs to a thread, or with USES_MMA to a warp,
// which drops the sums that join different groups. A block has CELLS cells, and as many copies of
// them as fit share out the positions.
// compile-check: 80-999 TYPE=bf16 INDEX=int32_t PASS=2 USES_MMA=1 SLAB=4 SOURCE_CHANNELS=8 SOURCE_ROOM=8 SOURCE_CHUNKS=1 SOURCE_LAST=1 TARGET_CHANNELS=8 TARGET_ROOM=8 TARGET_CHUNKS=1 TARGET_LAST=1 CELL_TAPS=9 CELLS=2 TAPS_Z=1 STRIDE_Z=1 PHASE_Z=0 TAPS_Y=3 STRIDE_Y=1 PHASE_Y=0 TAPS_X=3 STRIDE_X=1 PHASE_X=0 DILATED=0 THREADS=128 BLOCKS=2
// compile-check: 50-999 TYPE=f32 INDEX=int32_t PASS=2 USES_MMA=0 SLAB=4 SOURCE_CHANNELS=4 SOURCE_ROOM=4 SOURCE_CHUNKS=0 SOURCE_LAST=0 TARGET_CHANNELS=4 TARGET_ROOM=4 TARGET_CHUNKS=0 TARGET_LAST=0 CELL_TAPS=3 CELLS=12 TAPS_Z=1 STRIDE_Z=1 PHASE_Z=0 TAPS_Y=3 STRIDE_Y=1 PHASE_Y=0 TAPS_X=3 STRIDE_X=1 PHASE_X=0 DILATED=0 THREADS=128 BLOCKS=2
#include "conv/depthwise/slab.cuh"

using target_side = slab_side<TARGET_CHANNELS, TARGET_ROOM, TARGET_CHUNKS, TARGET_LAST>;

constexpr int SIDE = USES_MMA ? 16 : 4;
constexpr int TEAM = USES_MMA ? GN_CONV_WARP : 1; // the threads of a cell
constexpr int VALUES = SIDE * SIDE / TEAM;        // of a thread, for each tap
constexpr int COPIES = THREADS / TEAM / CELLS;

// A row of cells has SIDE target channels, and the source channels of their groups.
constexpr int ROW_SOURCES = TARGET_ROOM < SIDE ? SIDE / TARGET_ROOM * SOURCE_ROOM : SOURCE_CHANNELS;
constexpr int ROW_CELLS = (ROW_SOURCES + SIDE - 1) / SIDE;
constexpr int CELL_ROWS = SLAB * TARGET_ROOM / SIDE;

struct cell {
    int source, target, tap; // the first of each

    DEVICE explicit cell(uint32_t index)
        : target(int(index / ROW_CELLS % CELL_ROWS) * SIDE),
          tap(int(index / ROW_CELLS / CELL_ROWS) * CELL_TAPS)
    {
        source = (target / TARGET_ROOM * SOURCE_ROOM / SIDE + int(index % ROW_CELLS)) * SIDE;
    }
};

DEVICE point tap_at(uint32_t tap)
{
    return {{Index(tap / TAPS_X / TAPS_Y), Index(tap / TAPS_X % TAPS_Y), Index(tap % TAPS_X)}, 0};
}

struct cell_sums {
    cell own;
    uint32_t bits[CELL_TAPS] = {};
    int offsets[CELL_TAPS] = {};
    Sum sums[CELL_TAPS][VALUES / 4][4] = {};

    // Taps past the last repeat it, and are not stored.
    DEVICE cell_sums(const gn_strip_launch &p, int index) : own(index)
    {
#pragma unroll
        for (int i = 0; i < CELL_TAPS; i++) {
            point tap = tap_at(CELL_TAPS == TAPS ? i : min(own.tap + i, TAPS - 1));
#pragma unroll
            for (int axis = 0; axis < GN_CONV_AXES; axis++) {
                bits[i] |= tap_bit(axis, int(tap.at[axis]));
                offsets[i] += tap_offset(p, axis, int(tap.at[axis]));
            }
        }
    }

    DEVICE void add_tile(const gn_strip_launch &p, const char *memory, const position *positions,
                         int copy)
    {
        const char *sources = memory + own.source * SIZE;
        const char *targets = memory + p.target_pixels.start + own.target * SIZE;
#if USES_MMA
        int lane = int(threadIdx.x % GN_CONV_WARP);
#pragma unroll 1
        for (int first = copy * 16; first < p.positions; first += COPIES * 16) {
            position from = positions[first + lane % 16];
            uint32_t gradients[4];
            uint32_t values[CELL_TAPS][4];
            load_matrices_transposed(gradients,
                                     shared_address(targets) + lane / 8 % 2 * 16 +
                                         (first + lane / 16 * 8 + lane % 8) * target_side::PITCH);
#pragma unroll
            for (int i = 0; i < CELL_TAPS; i++)
                load_matrices_transposed(values[i], shared_address(sources) + lane / 16 * 16 +
                                                        from.source(bits[i], offsets[i]));
#pragma unroll
            for (int i = 0; i < 2 * CELL_TAPS; i++)
                mma_f16<TYPE>(sums[i / 2][i % 2], gradients, values[i / 2] + i % 2 * 2);
        }
#else
#pragma unroll 2
        for (int index = copy; index < p.positions; index += COPIES) {
            position from = positions[index];
            quad gradients(targets + index * target_side::PITCH);
#pragma unroll
            for (int i = 0; i < CELL_TAPS; i++) {
                quad values(sources + from.source(bits[i], offsets[i]));
#pragma unroll
                for (int j = 0; j < 16; j++)
                    sums[i][j / 4][j % 4] = multiply_add(
                        values.value[j % 4], gradients.value[j / 4], sums[i][j / 4][j % 4]);
            }
        }
#endif
    }
};

// Adds up the copies of the block's cells, and stores them.
DEVICE void store_cells(const gn_strip_launch &p, const Sum *table, Index first_group,
                        int first_cell, Index slice)
{
    constexpr int OWNERS = CELLS * TEAM;
#pragma unroll 1
    for (uint32_t index = threadIdx.x; index < OWNERS * VALUES; index += THREADS) {
        int value = int(index % VALUES);
        int owner = int(index / VALUES);

        cell own(first_cell + owner / TEAM);
        int target = own.target + (USES_MMA ? value % 4 / 2 * 8 + owner % TEAM / 4 : value / 4);
        int source =
            own.source + (USES_MMA ? value / 4 * 8 + owner % 4 * 2 + value % 2 : value % 4);
        Index group = first_group + target / TARGET_ROOM;
        if (target / TARGET_ROOM != source / SOURCE_ROOM || group >= Index(p.base.conv.groups) ||
            target % TARGET_ROOM >= TARGET_CHANNELS || source % SOURCE_ROOM >= SOURCE_CHANNELS)
            continue;
#pragma unroll 1
        for (int i = 0; i < min(CELL_TAPS, TAPS - own.tap); i++) {
            Sum total = 0;
#pragma unroll 8
            for (int copy = 0; copy < COPIES; copy++)
                total +=
                    table[(copy * OWNERS + owner) * (CELL_TAPS * VALUES + 1) + i * VALUES + value];
            store_sum(p.base, slice,
                      place_of(p.base.conv, p.base.stored, group, target % TARGET_ROOM,
                               source % SOURCE_ROOM, tap_at(own.tap + i).at),
                      total);
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    convolve(GRID_CONSTANT gn_strip_launch p)
{
    extern __shared__ chunk chunks[];
    char *memory = reinterpret_cast<char *>(chunks);
    position *positions = reinterpret_cast<position *>(memory + p.table_start);
    Index slice = Index(blockIdx.x);
    int first_cell = int(take_digit(slice, p.parts)) * CELLS;
    Index first_group = take_digit(slice, p.chunks) * SLAB;
    int copy = int(threadIdx.x / TEAM / CELLS);
    cell_sums sums(p, first_cell + int(threadIdx.x / TEAM % CELLS));
    clear(memory, SOURCE_PITCH);
    follow_previous_kernel();

#pragma unroll 1
    for (int item = int(slice); item < p.items; item += p.tile_step) {
        tile at(p, item);
        source_side::load(p, p.source_pixels, true, at.source, first_group, memory);
        target_side::load(p, p.target_pixels, false, at.origin, first_group, memory);
#pragma unroll 1
        for (int index = int(threadIdx.x); index < p.positions; index += THREADS) {
            point target;
            positions[index] = position_at(p, at, index, target);
        }
        wait_for_copies();
        if (copy < COPIES)
            sums.add_tile(p, memory, positions, copy);
        __syncthreads();
    }

    Sum *table = reinterpret_cast<Sum *>(memory);
#pragma unroll
    for (int i = 0; i < CELL_TAPS * VALUES; i++)
        table[threadIdx.x * (CELL_TAPS * VALUES + 1) + i] =
            sums.sums[i / VALUES][i % VALUES / 4][i % 4];
    __syncthreads();
    store_cells(p, table, first_group, first_cell, slice);
}
