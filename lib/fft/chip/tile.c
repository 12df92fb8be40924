/* Lays out the tile in shared memory, and chooses the order in which each pass's threads count, so
 * that global memory is met in runs and shared memory with few bank conflicts. */
#include "fft/chip/chip.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BANK_ROW = 128, /* the bytes that the banks serve at once */
    SAMPLED_LANES = 96,
    SWEEPS = 2
};

/* The digits and the line, fastest first. */
typedef struct order {
    int count, digit[FFT_LINE + 1];
} order;

/* The digits of the first lanes of a pass. */
typedef struct sample {
    int lanes;
    uint16_t digit[SAMPLED_LANES][FFT_LINE + 1];
    uint32_t packed;
    double twiddle_cost;
} sample;

/* A pass that meets global memory has one order, and another may have either. */
typedef struct slot {
    int pass, choices;
    sample choice[2];
} slot;

static int64_t address_weight(const fft_shape *shape, const gn_chip_side *side, bool is_signal,
                              int digit)
{
    if (digit == FFT_LINE)
        return side->line_stride ? llabs(side->line_stride) : INT64_MAX;
    int weight = is_signal ? fft_signal_weight(shape, digit) : fft_spectrum_weight(shape, digit);
    return weight * llabs(side->stride[shape->axis[digit]]);
}

static order order_by_address(const fft_shape *shape, const gn_chip_side *side, bool is_signal)
{
    order made = {0};
    for (int index = 0; index <= shape->digits; index++) {
        int digit = index < shape->digits ? index : FFT_LINE;
        int64_t weight = address_weight(shape, side, is_signal, digit);
        int place = made.count++;
        for (; place > 0 && weight < address_weight(shape, side, is_signal, made.digit[place - 1]);
             place--)
            made.digit[place] = made.digit[place - 1];
        made.digit[place] = digit;
    }
    return made;
}

/* The mean number of turns that the banks take for an access with these weights. */
static double conflicts(const sample *lanes, const int *weight, int element_size)
{
    int width = BANK_ROW / element_size;
    int turns = 0;
    for (int first = 0; first < lanes->lanes; first += width) {
        int address[FFT_WARP];
        int in_bank[FFT_WARP] = {0};
        int most = 0;
        for (int lane = 0; lane < GN_MIN(width, lanes->lanes - first); lane++) {
            address[lane] = 0;
            for (int digit = 0; digit <= FFT_LINE; digit++)
                address[lane] += lanes->digit[first + lane][digit] * weight[digit];
            if (lane == 0 || address[lane] != address[lane - 1]) {
                int count = ++in_bank[address[lane] & (width - 1)];
                most = GN_MAX(most, count);
            }
        }
        turns += most;
    }
    return (double)turns / fft_divide_up(lanes->lanes, width);
}

static void take_sample(const fft_shape *shape, const gn_chip_logarithms *logarithms, int pass,
                        const order *counting, sample *lanes)
{
    bool is_permuted = shape->rader && pass < shape->chirp_digit;
    *lanes = (sample){.lanes = GN_MIN(SAMPLED_LANES, fft_butterflies(shape, pass))};
    int weight[FFT_LINE + 1] = {0};
    int below = 1;
    for (int index = 0, shift = 0; index < counting->count; index++) {
        int digit = counting->digit[index];
        if (digit == pass)
            continue;
        int extent = fft_extent(shape, pass, digit);
        for (int lane = 0; lane < lanes->lanes; lane++)
            lanes->digit[lane][digit] = (uint16_t)(lane / below % extent);
        below *= extent;
        lanes->packed |= (uint32_t)digit << shift;
        shift += FFT_ORDER_BITS;
        // NOLINTNEXTLINE(*ArrayBound): an order holds only digits
        if (digit > pass && digit != FFT_LINE && shape->axis[digit] == shape->axis[pass])
            weight[digit] =
                is_permuted && digit >= shape->chirp_digit ? 1 : fft_signal_weight(shape, digit);
    }
    lanes->twiddle_cost = conflicts(lanes, weight, FFT_VECTOR_BYTES) / 2;
    for (int lane = 0; is_permuted && lane < lanes->lanes; lane++)
        gn_chip_spell_sample(shape, logarithms, lanes->digit[lane][shape->chirp_digit],
                             lanes->digit[lane]);
}

static void sample_gathering(const fft_shape *shape, const gn_chip_logarithms *logarithms,
                             sample *lanes)
{
    bool across = shape->gathers == FFT_ACROSS_LINES;
    int team = fft_team(shape);
    int length = fft_length(shape, 0);
    *lanes = (sample){.lanes = GN_MIN(SAMPLED_LANES, team * shape->lines)};
    for (int lane = 0; lane < lanes->lanes; lane++) {
        int frequency = (across ? lane / shape->lines : lane % team) % length;
        if (!gn_chip_spell_frequency(shape, logarithms, frequency, lanes->digit[lane]))
            gn_chip_spell_frequency(shape, logarithms, length - frequency, lanes->digit[lane]);
        lanes->digit[lane][FFT_LINE] = (uint16_t)(across ? lane % shape->lines : lane / team);
    }
}

/* Rader's digits go innermost, so that sample 0 can follow them. */
static order nesting_for(const fft_shape *shape, const order *by_signal)
{
    order made = {};
    int first = shape->rader ? shape->chirp_digit : shape->digits;
    for (int digit = shape->digits - 1; digit >= first; digit--)
        made.digit[made.count++] = digit;
    for (int index = 0; index < by_signal->count; index++)
        if (by_signal->digit[index] < first || by_signal->digit[index] == FFT_LINE)
            made.digit[made.count++] = by_signal->digit[index];
    return made;
}

/* Nests the digits, padding each stride to its residue modulo the banks, or not at all for -1.
 * Returns the tile's elements. */
static int nest(fft_shape *shape, const order *nesting, const int *residue)
{
    int banks = BANK_ROW / gn_chip_number_size(shape);
    int size = 1;
    for (int index = 0; index < nesting->count; index++) {
        int digit = nesting->digit[index];
        int stride = residue[index] < 0 ? size : size + ((residue[index] - size) & (banks - 1));
        // NOLINTNEXTLINE(*ArrayBound): an order holds only digits
        shape->stride[digit] = fft_held(shape, digit) > 1 ? stride : 0;
        size += stride * (fft_held(shape, digit) - 1);
        if (shape->rader && digit == shape->chirp_digit)
            size = stride * shape->radix[digit] + 1;
    }
    return size;
}

/* Sets each slot's order to its best for the strides, and returns what the accesses cost. */
static double choose_orders(fft_shape *shape, const slot *slots, int count)
{
    double total = 0;
    for (int index = 0; index < count; index++) {
        const slot *at = &slots[index];
        double accesses =
            at->pass == 0 || (at->pass == shape->digits - 1 && !shape->gathers) ? 1 : 2;
        double least = INFINITY;
        for (const sample *lanes = at->choice; lanes < at->choice + at->choices; lanes++) {
            double cost = accesses * conflicts(lanes, shape->stride, gn_chip_number_size(shape)) +
                          lanes->twiddle_cost;
            shape->order[index] = cost < least ? lanes->packed : shape->order[index];
            least = fmin(least, cost);
        }
        total += least * (at->pass > shape->chirp_digit ? 2 : 1);
    }
    return total;
}

typedef struct padding_search {
    fft_shape *shape;
    order nesting;
    slot slots[FFT_MAX_DIGITS + 1];
    int slot_count;
    int room,
        most; /* elements that keep the planned blocks on a multiprocessor, and that fit at all */
    int residue[FFT_LINE + 1];
    double cost;
} padding_search;

static void try_residues(padding_search *s, const int *residue)
{
    static const int unpadded[FFT_LINE + 1] = {-1, -1, -1, -1, -1, -1, -1, -1, -1};
    double least = nest(s->shape, &s->nesting, unpadded);
    int size = nest(s->shape, &s->nesting, residue);
    double cost = size / least + (size > s->room ? 2.0 * s->slot_count / s->shape->blocks : 0);
    if (size > s->most || cost + s->slot_count >= s->cost)
        return;
    cost += choose_orders(s->shape, s->slots, s->slot_count);
    if (cost < s->cost) {
        s->cost = cost;
        memcpy(s->residue, residue, sizeof s->residue);
    }
}

/* One stride's padding often helps only with the next one's, so they are tried in pairs. */
static void pad(padding_search *s)
{
    int banks = BANK_ROW / gn_chip_number_size(s->shape);
    int residue[FFT_LINE + 1];
    memset(residue, -1, sizeof residue);
    s->cost = INFINITY;
    try_residues(s, residue);
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int index = 1; index < s->nesting.count; index++) {
            int next = GN_MIN(index + 1, s->nesting.count - 1);
            memcpy(residue, s->residue, sizeof residue);
            for (int pair = 0; pair < banks * (next > index ? banks : 1); pair++) {
                residue[next] = pair / banks;
                residue[index] = pair % banks;
                try_residues(s, residue);
            }
        }
    }
}

/* Sets the pitch of a staged operand, and returns the bytes that its lines take. */
static int choose_pitch(const gn_chip_task *task, const padding_search *s, int operand)
{
    fft_shape *shape = s->shape;
    const gn_chip_side *side = gn_chip_side_of(task, operand);
    bool is_signal = side == &task->signal;
    const sample *lanes = s->slots[is_signal ? 0 : GN_MAX(s->slot_count - 1, 0)].choice;
    int weight[FFT_LINE + 1] = {0};
    for (int digit = 0; digit < shape->digits; digit++)
        weight[digit] = (int)address_weight(shape, side, is_signal, digit) * side->spread *
                        (shape->packed ? 2 : 1);

    int count = (int)side->line_stride;
    int vector = FFT_VECTOR_BYTES / side->element_size;
    double least = INFINITY;
    for (int pitch = count; pitch < count + GN_MIN(BANK_ROW / side->element_size, count + 1);
         pitch++) {
        weight[FFT_LINE] = pitch;
        bool moves_vectors = count % vector == 0 && pitch % vector == 0;
        double cost = conflicts(lanes, weight, side->element_size) + (moves_vectors ? 0 : 0.7) +
                      (double)pitch / count;
        shape->pitch[operand] = cost < least ? pitch : shape->pitch[operand];
        least = fmin(least, cost);
    }
    return shape->pitch[operand] * shape->lines * side->element_size;
}

int gn_chip_lay_out(const gn_device *device, const gn_chip_task *task, fft_shape *shape)
{
    int size = gn_chip_number_size(shape);
    order by_spectrum = order_by_address(shape, &task->spectrum, false);
    order by_signal = order_by_address(shape, &task->signal, true);
    gn_chip_logarithms logarithms;
    gn_chip_find_logarithms(shape, &logarithms);
    padding_search s = {
        .shape = shape,
        .nesting = nesting_for(shape, &by_signal),
        .slot_count = shape->digits + (shape->gathers || fft_has_chirp(shape)),
        .room = ((device->shared_memory + 1024) / shape->blocks - 1024) / size,
        .most =
            GN_MIN(device->shared_memory / size, shape->gathers ? FFT_CONJUGATED - 1 : INT32_MAX),
    };
    for (int index = 0; index < s.slot_count; index++) {
        slot *at = &s.slots[index];
        at->pass = index < shape->digits ? index : shape->chirp_digit;
        if (index == shape->digits && shape->gathers) {
            at->pass = 0; /* which has one access too */
            sample_gathering(shape, &logarithms, &at->choice[at->choices++]);
            continue;
        }
        if (index == 0 || index < s.slot_count - 1)
            take_sample(shape, &logarithms, at->pass, index ? &s.nesting : &by_signal,
                        &at->choice[at->choices++]);
        if (index > 0)
            take_sample(shape, &logarithms, at->pass, &by_spectrum, &at->choice[at->choices++]);
    }
    pad(&s);
    int bytes = nest(shape, &s.nesting, s.residue) * size;
    choose_orders(shape, s.slots, s.slot_count);
    if (shape->digits == 1 && !shape->gathers)
        bytes = 0;
    for (int operand = FFT_OUTPUT; operand <= FFT_INPUT; operand++) {
        int staged = shape->pitch[operand] ? choose_pitch(task, &s, operand) : 0;
        bytes = GN_MAX(bytes, staged);
    }
    return bytes;
}
