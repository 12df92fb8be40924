/* A model of an on-chip transform's time, by which shapes are compared.
 *
 * The unit is one lane's issue slot, of which a multiprocessor has 128 in a cycle. Three things
 * take time side by side: arithmetic, the path through L1 and shared memory, which moves a byte in
 * each slot, and global memory. */
#include "fft/chip/chip.h"

#include <math.h>

enum {
    SECTOR = 32,
    CACHE_LINE = 128,
    REGISTER_FILE = 64 << 10,
    MOST_REGISTERS = 255,
    MOST_THREADS = 1536,
    MOST_BLOCKS = 16,
    RESERVED_SHARED_MEMORY = 1 << 10, /* for each block */
    INDEX_SLOTS = 24                  /* to find one butterfly */
};

static const double slots_per_memory_byte = 10.5, slots_per_sector = 160;
static const double long_kernel =
    3000; /* instructions; longer ones are slow to fetch and compile */
static const double scattered_turns = 2.8; /* that the banks take for places in no order */

typedef struct usage {
    double arithmetic, path, sectors;
} usage;

// NOLINTNEXTLINE(misc-no-recursion): as deep as a radix has factors
static double butterfly_operations(int radix)
{
    int first = fft_first_factor(radix);
    int second = radix / first;
    if (second == 1)
        return radix == 2 ? 4 : (radix - 1) * (radix + 4);
    double twiddles = fft_are_coprime(first, second) || radix == 4 ? 0 : (first - 1) * (second - 1);
    return second * butterfly_operations(first) + first * butterfly_operations(second) +
           3 * twiddles;
}

/* How often a pass's butterflies are done, and how often its values cross shared memory. */
static int repeats_of(const gn_chip_task *task, const fft_shape *shape, int pass)
{
    return task->flow == GN_CHIP_CONVOLVE || pass >= shape->chirp_digit ? 2 : 1;
}

static usage pass_usage(const gn_chip_task *task, const fft_shape *shape, int pass)
{
    int repeats = repeats_of(task, shape, pass);
    double kept = fft_kept(shape, pass);
    bool is_last = pass == shape->digits - 1;
    double factors = repeats * fft_table_rows(shape, pass) + (is_last && repeats == 2 ? kept : 0) +
                     (pass == shape->chirp_digit && !shape->rader ? kept : 0);

    /* Beside global memory, and where the passes turn back, one end is not in the tile. */
    bool turns = is_last && repeats == 2;
    bool meets_spectrum = pass == gn_chip_spectrum_pass(shape) && task->flow != GN_CHIP_CONVOLVE;
    double accesses =
        kept * ((turns ? 2 : 2 * repeats) - (pass == 0) * (task->flow == GN_CHIP_CONVOLVE ? 2 : 1) -
                (meets_spectrum && !shape->gathers));
    double turns_each = shape->rader && pass < shape->chirp_digit ? scattered_turns : 1;
    double operations = repeats * butterfly_operations(shape->radix[pass]) *
                            (fft_pass_is_real(shape, pass) ? 0.6 : 1) +
                        4 * factors;
    return (usage){
        .arithmetic = operations * (shape->wide ? 2 : 1) + accesses + factors / 2 +
                      INDEX_SLOTS * (is_last ? 1 : repeats),
        .path = (accesses * turns_each + 0.7 * factors) * gn_chip_number_size(shape),
    };
}

static double elements_of(const gn_chip_task *task, const gn_chip_side *side)
{
    int64_t count =
        side == &task->spectrum && task->is_real ? task->length[0] / 2 + 1 : task->length[0];
    for (int axis = 1; axis < task->axes; axis++)
        count *= task->length[axis];
    return (double)count;
}

/* How many neighbours in global memory the lanes of a warp take at once. */
static int run_length(const gn_chip_task *task, const fft_shape *shape, const gn_chip_side *side)
{
    if (gn_chip_lies_across(side))
        return shape->lines;
    if (side == &task->signal)
        return fft_signal_weight(shape, 0) * (shape->packed ? 2 : 1);
    if (shape->gathers)
        return fft_team(shape);
    int pass = gn_chip_spectrum_pass(shape);
    if (pass > 0 && (shape->cluster > 1 || fft_kept(shape, 0) < shape->radix[0]))
        return fft_held(shape, 0);
    return task->axes > 1 ? (int)task->length[0] : fft_spectrum_weight(shape, pass);
}

static usage side_usage(const gn_chip_task *task, const fft_shape *shape, const gn_chip_side *side,
                        bool stores, bool staged)
{
    double count = elements_of(task, side);
    double size = side->element_size;
    if (staged)
        return (usage){count * 4, count * size * 3.5, count * size / SECTOR};
    double run = fmin(run_length(task, shape, side), FFT_WARP) * size;
    double slack = side == &task->spectrum && task->is_real ? SECTOR - size : fmod(run, SECTOR);
    double runs = count * size / run;
    double span = run * side->spread * (side->spread > 1 && shape->packed ? 2 : 1) + slack;
    return (usage){count * 2, runs * fmax(CACHE_LINE, span),
                   (stores ? runs * fmax(SECTOR, span) : count * size) / SECTOR};
}

static void add(usage *total, usage part, double times)
{
    total->arithmetic += part.arithmetic * times;
    total->path += part.path * times;
    total->sectors += part.sectors * times;
}

static usage memory_usage(const gn_chip_task *task, const fft_shape *shape)
{
    usage total = {0};
    for (int operand = FFT_OUTPUT; operand <= FFT_INPUT; operand++)
        add(&total,
            side_usage(task, shape, gn_chip_side_of(task, operand), operand == FFT_OUTPUT,
                       shape->pitch[operand]),
            1);
    double size = gn_chip_number_size(shape);
    double access = size * (shape->rader ? scattered_turns : 1.3);
    add(&total,
        shape->packed ? (usage){22, 4 + size + 2 * access, 0}
                      : (usage){shape->halved ? 8 : 4, 4 + access, 0},
        fft_gathered(shape));
    if (task->flow == GN_CHIP_CONVOLVE)
        total.path += side_usage(task, shape, &task->spectrum, false, false).path;
    return total;
}

/* The three overlap, but not perfectly. */
static double combine(const gn_chip_task *task, usage total)
{
    double bytes = 0;
    for (int operand = FFT_OUTPUT; operand <= FFT_INPUT; operand++) {
        const gn_chip_side *side = gn_chip_side_of(task, operand);
        bytes += elements_of(task, side) * side->element_size;
    }
    bytes /= task->flow == GN_CHIP_CONVOLVE ? 2 : 1; /* segments overlap, or are padded */
    double memory = fmax(bytes * slots_per_memory_byte, total.sectors * slots_per_sector);
    double arithmetic = total.arithmetic;
    return cbrt(arithmetic * arithmetic * arithmetic + total.path * total.path * total.path +
                memory * memory * memory);
}

double gn_chip_work(const gn_chip_task *task, const fft_shape *shape)
{
    usage total = memory_usage(task, shape);
    for (int pass = 0; pass < shape->digits; pass++)
        add(&total, pass_usage(task, shape, pass),
            (double)fft_butterflies(shape, pass) * (pass == 0 ? 1 : shape->cluster) / shape->lines);
    return combine(task, total);
}

static bool pass_is_staged(const gn_chip_task *task, const fft_shape *shape, int pass)
{
    bool staged = false;
    for (int operand = FFT_OUTPUT; operand <= FFT_INPUT; operand++) {
        bool is_signal = gn_chip_side_of(task, operand) == &task->signal;
        staged |= shape->pitch[operand] && pass == (is_signal ? 0 : gn_chip_spectrum_pass(shape));
    }
    return staged;
}

static int registers_of(const fft_shape *shape, int pass, int held)
{
    int words = fft_kept(shape, pass) * gn_chip_number_size(shape) / 4;
    return (int)gn_round_up(words * held + words / 4 + 22, 8);
}

double gn_chip_time(const gn_device *device, const gn_chip_task *task, fft_shape *shape)
{
    usage total = memory_usage(task, shape);
    int registers = 48;
    int working = registers; /* those of one butterfly */
    int points = shape->lines;
    double busy = 0;
    double present = 0;
    double instructions = 0;
    for (int pass = 0; pass < shape->digits; pass++) {
        int count = fft_block_butterflies(shape, pass);
        int rounds = fft_divide_up(count, shape->threads);
        usage one = pass_usage(task, shape, pass);
        add(&total, one, (double)gn_round_up(count, FFT_WARP) * shape->cluster / shape->lines);
        instructions += one.arithmetic / (shape->wide ? 2 : 1);
        busy += one.arithmetic * count;
        present += one.arithmetic * rounds * shape->threads;
        working = GN_MAX(working, registers_of(shape, pass, 1));
        registers = GN_MAX(
            registers, registers_of(shape, pass, pass_is_staged(task, shape, pass) ? rounds : 1));
        points *= fft_held(shape, pass);
    }
    int bytes = points * gn_chip_number_size(shape) + (shape->lines + 2) * task->frame_bytes;
    int blocks = GN_MIN(MOST_BLOCKS, MOST_THREADS / shape->threads);
    blocks = GN_MIN(blocks,
                    REGISTER_FILE / (registers * FFT_WARP * 4) * 4 / (shape->threads / FFT_WARP));
    if (bytes > device->shared_memory || (task->frame_bytes && shape->cluster > 1) ||
        registers > MOST_REGISTERS || blocks == 0)
        return INFINITY;
    int fitting = device->shared_memory / (bytes + bytes / 16 + RESERVED_SHARED_MEMORY);
    shape->blocks = GN_MIN(blocks, GN_MAX(fitting, 1));

    /* Latency is hidden by the values that the busy threads hold, and barriers by other blocks. */
    double in_flight = shape->blocks * shape->threads * (busy / present) * pow(working / 64.0, 0.7);
    int steps = shape->digits + !!shape->gathers +
                2 * (!!shape->pitch[FFT_OUTPUT] + !!shape->pitch[FFT_INPUT]);
    double stalls = 1 + 250 / in_flight + 0.45 / shape->blocks + 0.015 * steps;
    stalls += fmax(0, instructions / long_kernel - 1) / 2;
    if (shape->cluster > 1)
        stalls += 0.15 + 0.02 * shape->cluster;
    return combine(task, total) * stalls;
}
