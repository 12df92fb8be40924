/* Searches for the shape of an on-chip transform: first the radices, then the block. */
#include "fft/chip/chip.h"

#include <math.h>

enum {
    SHORTLIST = 64,
    RADICES_OF_A_KIND = 12,
    MOST_SPARE_DIGITS = 2,
    VARIANTS_OF_A_KIND = 2,
    MOST_CLUSTER = 8,
    MOST_THREADS = 1024,
    LARGEST_PADDED_PRIME = 13
};

static const double hopeless = 1.4; /* times the best shape's cost */

/* The best few, in order. The model errs most between kinds of shape, so each gets few places. */
typedef struct ranking {
    int count, of_a_kind;
    double cost[SHORTLIST];
    fft_shape shape[SHORTLIST];
} ranking;

typedef struct search {
    const gn_device *device;
    const gn_chip_task *task;
    int largest_radix, largest_prime; /* that a thread's registers hold */
    bool packs;
    int spare_digits;
    int64_t length; /* of axis 0, after any packing */
    int64_t padded_length;
    fft_shape shape;
    ranking radices;
} search;

static bool are_of_a_kind(const fft_shape *a, const fft_shape *b)
{
    return a->digits == b->digits && a->chirp_digit == b->chirp_digit && a->packed == b->packed &&
           a->rader == b->rader && a->gathers == b->gathers && a->cluster == b->cluster &&
           a->pitch[FFT_OUTPUT] == b->pitch[FFT_OUTPUT] &&
           a->pitch[FFT_INPUT] == b->pitch[FFT_INPUT];
}

static void rank(ranking *list, const fft_shape *shape, double cost)
{
    int place = 0; /* of the entry that it would push out */
    for (int alike = 0; place < GN_MIN(list->count, SHORTLIST - 1); place++)
        if (are_of_a_kind(&list->shape[place], shape) && ++alike == list->of_a_kind)
            break;
    if (!isfinite(cost) || (place < list->count && cost >= list->cost[place]))
        return;
    list->count += place == list->count;
    for (; place > 0 && cost < list->cost[place - 1]; place--) {
        list->cost[place] = list->cost[place - 1];
        list->shape[place] = list->shape[place - 1];
    }
    list->cost[place] = cost;
    list->shape[place] = *shape;
}

/* What is left without the primes up to `largest`. */
static int64_t rough_part(int64_t length, int largest)
{
    for (int factor = 2; factor <= largest; factor++)
        while (length % factor == 0)
            length /= factor;
    return length;
}

static int largest_prime(const gn_chip_task *task)
{
    return task->wide ? 31 : 47;
}

static int most_cluster(const gn_device *device)
{
    return device->has_clusters ? MOST_CLUSTER : 1;
}

/* Quick, and may say yes to a task that has no shape. */
static bool is_within_reach(const gn_device *device, const gn_chip_task *task)
{
    double bytes = (task->wide ? 16 : 8) / (task->is_real ? 2.0 : 1.0);
    for (int axis = 0; axis < task->axes; axis++) {
        bool is_rough = rough_part(task->length[axis], largest_prime(task)) > 1;
        if (is_rough && (task->axes > 1 || task->flow == GN_CHIP_CONVOLVE))
            return false;
        bytes *= (double)task->length[axis] * (is_rough ? 2 : 1);
    }
    return bytes <= (double)device->shared_memory * most_cluster(device);
}

static int64_t points_in_tile(const fft_shape *shape)
{
    int64_t points = shape->lines;
    for (int digit = 0; digit < shape->digits; digit++)
        points *= fft_held(shape, digit);
    return points;
}

/* Ranks the radices in the smallest cluster that they fit, with each way to meet global memory. */
static void consider(search *s)
{
    fft_shape shape = s->shape;
    shape.chirp_digit = s->padded_length ? shape.chirp_digit : shape.digits;
    int64_t room = s->device->shared_memory / gn_chip_number_size(&shape);
    while (points_in_tile(&shape) > room && shape.cluster <= most_cluster(s->device))
        shape.cluster++;
    bool must_gather = shape.packed || shape.rader;
    if (shape.cluster > (must_gather ? 1 : most_cluster(s->device)) ||
        (s->padded_length && shape.digits < shape.chirp_digit + (shape.rader ? 1 : 2)))
        return;
    const gn_chip_task *task = s->task;
    int gathers = gn_chip_lies_across(&task->spectrum) ? FFT_ACROSS_LINES : FFT_ALONG_LINES;
    bool is_alone = shape.cluster == 1;
    bool may_gather = is_alone && task->axes == 1 && task->flow != GN_CHIP_CONVOLVE &&
                      (shape.chirp_digit > 0 || shape.packed);
    int spectrum = gn_chip_side_of(task, FFT_INPUT) == &task->spectrum ? FFT_INPUT : FFT_OUTPUT;
    for (int stages = 0; stages <= (is_alone && task->signal.may_stage); stages++) {
        const bool allowed[] = {!must_gather, !must_gather && is_alone && task->spectrum.may_stage,
                                may_gather};
        for (int way = 0; way < (int)GN_COUNT(allowed); way++) {
            shape.pitch[!spectrum] = stages;
            shape.pitch[spectrum] = way == 1;
            shape.gathers = way == 2 ? gathers : 0;
            if (allowed[way])
                rank(&s->radices, &shape, gn_chip_work(task, &shape));
        }
    }
}

/* What radices of about 12 would need, and some to spare. */
static int most_digits(const search *s, int64_t length)
{
    return s->spare_digits + (length < 1 << 10) + (int)ceil(log((double)length) / log(12));
}

/* Appends digits whose product is `rest`, and then those of the later parts. A part is an axis, or
 * after the last axis, the convolution. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each digit
static void factorise(search *s, int part, int64_t rest, int allowed)
{
    fft_shape *shape = &s->shape;
    const gn_chip_task *task = s->task;
    if (rest == 1 && part + 1 >= task->axes + (s->padded_length > 0)) {
        consider(s);
    } else if (rest == 1) {
        int64_t next = s->padded_length ? s->padded_length : task->length[part + 1];
        shape->chirp_digit = shape->digits;
        factorise(s, part + 1, next, most_digits(s, next) - (task->axes > 2));
    }
    if (rest == 1 || allowed == 0 || shape->digits == FFT_MAX_DIGITS)
        return;
    bool is_real = shape->halved && shape->digits == 0 && part == 0;

    /* Real butterflies need half the registers, but two of the largest are too slow to compile. */
    int halves = !is_real ? 2 : task->flow == GN_CHIP_CONVOLVE ? 3 : 4;
    int largest = s->largest_radix * halves / 2;
    for (int radix = 2; radix <= GN_MIN(rest, GN_MAX(largest, s->largest_prime)); radix++) {
        if (rest % radix != 0 || (radix > largest && fft_first_factor(radix) != radix))
            continue;
        shape->radix[shape->digits] = radix;
        shape->axis[shape->digits++] = part < task->axes ? part : 0;
        factorise(s, part, rest / radix, allowed - 1);
        shape->digits--;
    }
}

static void search_radices(search *s, int64_t chirp_length, int64_t padded_length)
{
    s->padded_length = padded_length;
    s->shape = (fft_shape){.wide = s->task->wide,
                           .halved = s->task->is_real && !s->packs,
                           .packed = s->packs,
                           .rader = padded_length > 0 && padded_length < chirp_length,
                           .chirp_length = (int)chirp_length,
                           .lines = 1,
                           .threads = FFT_WARP,
                           .cluster = 1};
    int64_t length = s->length / GN_MAX(chirp_length, 1);
    if (length == 1 && (!padded_length || s->shape.rader))
        s->shape.radix[s->shape.digits++] = 1;
    factorise(s, 0, length, most_digits(s, length));
}

/* The convolution may take a small factor as well, which saves a pass, or the whole length. */
static void search_convolutions(search *s, int64_t rough)
{
    int64_t length = s->length;
    for (int64_t chirp = rough; chirp <= length; chirp += rough) {
        if (chirp != rough && (chirp != length || length > 6 * rough))
            continue;
        int64_t least =
            chirp - 1 + (s->task->is_real && !s->packs && chirp == length ? chirp / 2 + 1 : chirp);
        for (int64_t padded = least; padded < least + least / 4; padded++)
            if (rough_part(padded, least > 4096 ? 7 : LARGEST_PADDED_PRIME) == 1)
                search_radices(s, chirp, padded);
    }
}

/* Ranks the best number of threads for this tile. */
static void choose_threads(const search *s, fft_shape shape, ranking *best)
{
    int most = 0;
    for (int pass = 0; pass < shape.digits; pass++)
        most = GN_MAX(most, fft_block_butterflies(&shape, pass));
    most = (int)GN_MIN(gn_round_up(most, FFT_WARP), MOST_THREADS);
    double least = INFINITY;
    fft_shape chosen = shape;
    for (shape.threads = FFT_WARP; shape.threads <= most;
         shape.threads += shape.threads < 512 ? 32 : 64) {
        double time = gn_chip_time(s->device, s->task, &shape);
        chosen = time < least ? shape : chosen;
        least = fmin(least, time);
    }
    rank(best, &chosen, least);
}

/* Ranks the best block for these radices. */
static void choose_block(const search *s, fft_shape shape, ranking *best)
{
    static const int counts[] = {1,  2,  3,  4,  5,  6,  7,  8,   10,  12, 14,
                                 16, 20, 24, 32, 48, 64, 96, 128, 256, 512};
    ranking blocks = {.of_a_kind = 1};
    int64_t room = s->device->shared_memory / gn_chip_number_size(&shape);
    bool is_staged = shape.pitch[FFT_OUTPUT] || shape.pitch[FFT_INPUT] || shape.gathers;
    for (size_t index = 0; index < GN_COUNT(counts); index++) {
        shape.lines = counts[index];
        shape.cluster = 1;
        bool is_large = points_in_tile(&shape) > room / 2;
        for (; shape.cluster <= (is_large && !is_staged ? most_cluster(s->device) : 1);
             shape.cluster++)
            if (points_in_tile(&shape) <= room && (shape.cluster == 1 || shape.digits > 1))
                choose_threads(s, shape, &blocks);
        if (is_large && s->task->signal.line_stride != 1 && s->task->spectrum.line_stride != 1)
            break;
    }
    if (blocks.count > 0)
        rank(best, &blocks.shape[0], blocks.cost[0]);
}

/* Ranks the best blocks for the radices found since the last call. */
static void choose_blocks(search *s, ranking *best)
{
    for (int index = 0; index < s->radices.count; index++)
        choose_block(s, s->radices.shape[index], best);
    s->radices.count = 0;
}

/* Tries each way to do the large primes. */
static void search_ways(search *s, ranking *best)
{
    int64_t rough = rough_part(s->length, s->largest_prime);
    int64_t prime = gn_fft_largest_prime(s->length);
    if (rough == 1)
        search_radices(s, 0, 0);
    else
        search_convolutions(s, rough);
    choose_blocks(s, best);
    if (s->task->axes == 1 && s->task->flow != GN_CHIP_CONVOLVE && prime > s->largest_radix &&
        prime < GN_CHIP_LARGEST_PRIME && rough <= prime)
        search_radices(s, prime, prime - 1);
    choose_blocks(s, best);
}

gpunn_status gn_chip_design(const gn_device *device, const gn_chip_task *task, int variant,
                            fft_shape *shape)
{
    search s = {.device = device,
                .task = task,
                .largest_radix = task->wide ? 16 : 32,
                .largest_prime = largest_prime(task),
                .radices.of_a_kind = RADICES_OF_A_KIND};
    ranking best = {.of_a_kind = VARIANTS_OF_A_KIND};
    bool may_pack = task->is_real && task->axes == 1 && task->flow != GN_CHIP_CONVOLVE &&
                    task->length[0] % 2 == 0;
    bool may_fit = is_within_reach(device, task);
    for (; may_fit && s.spare_digits <= MOST_SPARE_DIGITS && best.count == 0; s.spare_digits++) {
        for (int packs = 0; packs <= may_pack; packs++) {
            s.packs = packs;
            s.length = task->length[0] >> packs;
            search_ways(&s, &best);
        }
    }
    if (variant < 0 || variant >= best.count || best.cost[variant] > hopeless * best.cost[0])
        return gn_decline(variant ? "it has no further shape"
                                  : "the transform does not fit in shared memory");
    *shape = best.shape[variant];
    return GPUNN_OK;
}
