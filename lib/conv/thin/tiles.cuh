// The design that the macros give, the places of tiles, and sums by their definition.
#pragma once

#include "conv/thin/box.cuh"

// The macros list the structs' integers in order. PIECES is 2 for split f32, and otherwise 1.
constexpr gn_slide_axis AXIS[] = {AXES};
constexpr gn_slide_work W = {WORK};
constexpr gn_box RAW_SOURCE = {SOURCE};
constexpr gn_box RAW_TARGET = {TARGET};
#if PIECES > 1
// These are never moved, so they end with their layout.
// NOLINTNEXTLINE(clang-diagnostic-missing-field-initializers)
constexpr gn_box SOURCE_BOX = {SOURCE_PIECES}, TARGET_BOX = {TARGET_PIECES};
using Held = f16;
#else
constexpr gn_box SOURCE_BOX = RAW_SOURCE, TARGET_BOX = RAW_TARGET;
using Held = TYPE;
#endif

constexpr gn_slide_axis Z = AXIS[0], Y = AXIS[1], X = AXIS[2], RUN = AXIS[3];
constexpr int INNER = SOURCE_BOX.interleave, OUTER = TARGET_BOX.interleave;

using Sum = wide_t<TYPE>;

using source_box = box<SOURCE_BOX>;
using target_box = box<TARGET_BOX>;
using source_mover = mover<RAW_SOURCE, W.threads>;
using target_mover = mover<RAW_TARGET, W.threads>;

DEVICE TYPE *buffer_at(int index)
{
    char *first = block_memory() + (PIECES > 1 ? GN_SPLIT_SURVEY_BYTES : 0);
    return reinterpret_cast<TYPE *>(first) + index * W.buffer;
}

// Where a step's boxes land, and where the workers read them. Split f32 always lands in the first
// buffer, and has each piece in one half of the second.
DEVICE TYPE *landing(int buffer)
{
    return buffer_at(PIECES > 1 ? 0 : buffer);
}

DEVICE Held *held(int buffer)
{
    return reinterpret_cast<Held *>(buffer_at(PIECES > 1 ? 1 : buffer));
}

// Each kernel's first access to global memory. False if it has nothing to do.
DEVICE bool begin(const gn_slide_launch &p)
{
    follow_previous_kernel();
    return sizeof(TYPE) != 4 || PIECES > 1 || !p.gate || p.gate->doubts || !p.gate->dense;
}

constexpr point PATCH = {{1, 1, W.channels, Z.patch, Y.patch, X.patch}};

constexpr int patches_along(int axis)
{
    return TARGET_BOX.extent[axis] / PATCH.at[axis];
}

// Of one group and one set of channels.
constexpr int PATCHES = patches_along(GN_IMAGE) * patches_along(GN_DEPTH) * patches_along(GN_ROW) *
                        patches_along(GN_COLUMN);

// A patch's first point in its tile.
DEVICE point patch_corner(uint32_t patch)
{
    point corner = {};
#pragma unroll
    for (int axis = GN_COLUMN; axis >= 0; axis--)
        if (axis != GN_CHANNEL && axis != GN_GROUP)
            corner.at[axis] = take(patch, patches_along(axis)) * PATCH.at[axis];
    return corner;
}

// The source's point where that of the target starts to read, but for the phase.
DEVICE point source_point(point target)
{
    target.at[GN_CHANNEL] = 0;
#pragma unroll
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        target.at[GN_DEPTH + axis] =
            int(uint32_t(target.at[GN_DEPTH + axis]) / AXIS[axis].up * AXIS[axis].down);
    return target;
}

constexpr bool is_present(int axis)
{
    return !(W.absent >> axis & 1);
}

DEVICE point tile_corner(const gn_slide_launch &p, uint32_t key, uint32_t spot)
{
    point corner = {};
#pragma unroll
    for (int axis = GN_COLUMN; axis >= 0; axis--)
        if (is_present(axis))
            corner.at[axis] =
                TARGET_BOX.extent[axis] *
                take(axis == GN_CHANNEL || axis == GN_GROUP ? key : spot, p.tiles[axis]);
    return corner;
}

// A step's first source channel and first tap.
DEVICE point step_corner(const gn_slide_launch &p, uint32_t step)
{
    point corner = {};
#pragma unroll
    for (int axis = GN_COLUMN; axis >= GN_DEPTH; axis--)
        if (is_present(axis))
            corner.at[axis] = take(step, p.sections[axis]) * AXIS[axis - GN_DEPTH].taps;
    if (is_present(GN_CHANNEL))
        corner.at[GN_CHANNEL] = int(step) * SOURCE_BOX.extent[GN_CHANNEL];
    return corner;
}

DEVICE frame<RAW_SOURCE> source_frame(const gn_slide_launch &p, const point &tile,
                                      const point &step)
{
    point corner = source_point(tile);
    corner.at[GN_CHANNEL] = step.at[GN_CHANNEL];
#pragma unroll
    for (int axis = 0; axis < GN_CONV_AXES; axis++)
        if (is_present(GN_DEPTH + axis))
            corner.at[GN_DEPTH + axis] += p.origin[axis] + int(uint32_t(step.at[GN_DEPTH + axis]) /
                                                               AXIS[axis].up * AXIS[axis].dilation);
    return {p.source, corner};
}

// The filter's point for a point of the target, and a source channel and tap.
DEVICE point filter_point(const point &target, point entry)
{
    entry.at[GN_IMAGE] = target.at[GN_CHANNEL];
    entry.at[GN_GROUP] = target.at[GN_GROUP];
    return entry;
}

// Whether a point of the target and one of the filter meet inside the source, and its value there.
DEVICE bool read_source(const gn_slide_launch &p, point target, const point &entry, Sum &value)
{
    target.at[GN_CHANNEL] = entry.at[GN_CHANNEL];
#pragma unroll
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        int &at = target.at[GN_DEPTH + axis];
        at = at * AXIS[axis].down + entry.at[GN_DEPTH + axis] * AXIS[axis].dilation +
             AXIS[axis].phase;
        if (at % AXIS[axis].up != 0)
            return false;
        at = at / AXIS[axis].up + p.origin[axis];
    }
    if (!contains(p.source, target))
        return false;
    value = widen(element(p.source, target));
    return true;
}
