/* Searches for the shape of an on-chip transform: first the radices, then the block. */
#include "fft/chip/chip.h"

#include <math.h>

enum {
    SHORTLIST = 24,
    MOST_CLUSTER = 8,
    MOST_THREADS = 1024,
    LARGEST_PADDED_PRIME = 13
};

/* The best few, in order. */
typedef struct ranking {
    int count;
    double cost[SHORTLIST];
    fft_shape shape[SHORTLIST];
} ranking;

typedef struct search {
    const gn_device *device;
    const gn_chip_task *task;
    int largest_radix, largest_prime; /* that a thread's registers hold */
    int64_t padded_length;
    fft_shape shape;
    ranking radices;
} search;

static void rank(ranking *list, const fft_shape *shape, double cost)
{
    if (!isfinite(cost) || (list->count == SHORTLIST && cost >= list->cost[SHORTLIST - 1]))
        return;
    int place = list->count < SHORTLIST ? list->count++ : SHORTLIST - 1;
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
    return task->wide ? 31 : 61;
}

static int most_cluster(const gn_device *device)
{
    return device->has_clusters ? MOST_CLUSTER : 1;
}

bool gn_chip_may_fit(const gn_device *device, const gn_chip_task *task)
{
    double bytes = (task->wide ? 16 : 8) / (task->halved ? 2.0 : 1.0);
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

/* Ranks the radices in the smallest cluster that they fit, with their best staging. */
static void consider(search *s)
{
    fft_shape shape = s->shape;
    shape.chirp_digit = s->padded_length ? shape.chirp_digit : shape.digits;
    int64_t room = s->device->shared_memory / gn_chip_number_size(&shape);
    while (points_in_tile(&shape) > room && shape.cluster <= most_cluster(s->device))
        shape.cluster++;
    if (shape.cluster > most_cluster(s->device) ||
        (s->padded_length && shape.digits < shape.chirp_digit + 2))
        return;
    double cost = gn_chip_work(s->task, &shape);
    for (int operand = FFT_OUTPUT; operand <= FFT_INPUT && shape.cluster == 1; operand++) {
        fft_shape staged = shape;
        staged.pitch[operand] = 1;
        double with =
            gn_chip_side_of(s->task, operand)->may_stage ? gn_chip_work(s->task, &staged) : cost;
        shape = with < cost ? staged : shape;
        cost = fmin(cost, with);
    }
    rank(&s->radices, &shape, cost);
}

/* One more than radices of about 12 would need. */
static int most_digits(int64_t length)
{
    return 1 + (int)ceil(log((double)length) / log(12));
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
        factorise(s, part + 1, next, most_digits(next) - (s->padded_length || task->axes > 2));
    }
    if (rest == 1 || allowed == 0 || shape->digits == FFT_MAX_DIGITS)
        return;
    bool is_real = task->halved && shape->digits == 0 && part == 0;
    int largest = s->largest_radix * (is_real ? 2 : 1);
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
                           .halved = s->task->halved,
                           .chirp_length = (int)chirp_length,
                           .lines = 1,
                           .cluster = 1};
    int64_t length = s->task->length[0] / GN_MAX(chirp_length, 1);
    if (length == 1 && !padded_length)
        s->shape.radix[s->shape.digits++] = 1;
    factorise(s, 0, length, most_digits(length) + 1 - (s->task->axes > 1 || padded_length));
}

/* The convolution may take a small factor as well, which saves a pass, or the whole length. */
static void search_convolutions(search *s, int64_t rough)
{
    int64_t length = s->task->length[0];
    for (int64_t chirp = rough; chirp <= length; chirp += rough) {
        if (chirp != rough && (chirp != length || length > 6 * rough))
            continue;
        int64_t least = chirp - 1 + (s->task->halved && chirp == length ? chirp / 2 + 1 : chirp);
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
    ranking blocks = {0};
    int64_t room = s->device->shared_memory / gn_chip_number_size(&shape);
    bool is_staged = shape.pitch[FFT_OUTPUT] || shape.pitch[FFT_INPUT];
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

gpunn_status gn_chip_design(const gn_device *device, const gn_chip_task *task, int variant,
                            fft_shape *shape)
{
    search s = {.device = device,
                .task = task,
                .largest_radix = task->wide ? 16 : 32,
                .largest_prime = largest_prime(task)};
    ranking best = {0};
    if (gn_chip_may_fit(device, task)) {
        int64_t rough = rough_part(task->length[0], s.largest_prime);
        if (rough == 1)
            search_radices(&s, 0, 0);
        else
            search_convolutions(&s, rough);
    }
    for (int index = 0; index < s.radices.count; index++)
        choose_block(&s, s.radices.shape[index], &best);
    if (variant >= best.count)
        return gn_decline(variant ? "it has no further shape"
                                  : "the transform does not fit in shared memory");
    *shape = best.shape[variant];
    return GPUNN_OK;
}
