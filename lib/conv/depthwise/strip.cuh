// A thread's strip, and its rows in the tensors.
//
// A strip has COLUMNS columns of LANE_CHANNELS channels. Each of its ALL_LAYERS layers is a source
// channel of the group and a tap of the depth. SOURCE_PACK, SOURCE_SKEW and TARGET_PACK are as in
// line.cuh. SOURCE_STEP and TARGET_STEP are the elements between a strip's columns, or 0 if that
// depends on the image. FLAT says that the problem has no depth. COLUMN_BOUNDS fills in `bounds`.
#pragma once

#include "conv/depthwise/line.cuh"

constexpr int UP = slide_of(GN_ROWS).up, DOWN = slide_of(GN_ROWS).down;
constexpr int UP_X = slide_of(GN_COLUMNS).up, DOWN_X = slide_of(GN_COLUMNS).down;
constexpr int PLANE_TAPS = TAPS_Y * TAPS_X;

// Of a strip's sources, [first, end) exist in some strip and [first_sure, end_sure) in all.
struct bounds {
    int first, first_sure, end_sure, end;
    int targets; // that every strip has

    constexpr bool ever(int source) const
    {
        return source >= first && source < end;
    }

    constexpr bool always(int source) const
    {
        return source >= first_sure && source < end_sure;
    }
};

constexpr bounds ALONG_COLUMNS = {COLUMN_BOUNDS};

// The source column that a tap joins to a target column, or -1.
constexpr int source_column(int column, int tap)
{
    int spread = column * DOWN_X + tap - PHASE_X;
    return spread >= 0 && spread % UP_X == 0 ? spread / UP_X : -1;
}

// The target column that a tap joins to a source column, or -1.
constexpr int target_column(int column, int tap)
{
    int spread = column * UP_X + PHASE_X - tap;
    return spread >= 0 && spread % DOWN_X == 0 && spread / DOWN_X < COLUMNS ? spread / DOWN_X : -1;
}

constexpr int SPAN = ((COLUMNS - 1) * DOWN_X + TAPS_X - 1 - PHASE_X) / UP_X + 1;
using source_line = line<SPAN, SOURCE_PACK, SOURCE_SKEW>;
using target_line = line<COLUMNS, TARGET_PACK, 0>;

// A channel of a tensor, or a part of it in shared memory.
template <class T> struct window {
    T *data; // at `origin`
    Index channel, pitch[GN_CONV_AXES];
    int origin[GN_CONV_AXES];

    DEVICE Index offset(int axis, int index) const
    {
        return Index(index - origin[axis]) * pitch[axis];
    }
};

// A channel of an image in global memory.
template <class T>
DEVICE window<T> window_of(T *tensor, const gn_conv_strides &strides, Index image, Index group,
                           Index member)
{
    return {tensor + channel_offset(strides, image, group, member),
            Index(strides.channel),
            {Index(strides.axis[0]), Index(strides.axis[1]), Index(strides.axis[2])},
            {}};
}

struct strip {
    int target[GN_CONV_AXES]; // the first
    int rows;

    // Takes the strip's digits off `number`, and counts from the target `origin`.
    DEVICE strip(const gn_strip_launch &p, Index &number, const int *origin)
    {
#pragma unroll
        for (int index = GN_COLUMNS; index >= GN_DEPTH; index--) {
            // Depth comes before rows where that brings the threads that share a source together.
            int axis = DEPTH_FIRST && index != GN_COLUMNS ? GN_ROWS - index : index;
            const gn_strip_axis &along = p.axis[axis];
            target[axis] = 0;
            if (FLAT && axis == GN_DEPTH)
                continue;
            Index which = take_digit(number, along.strips);
            Index residue = DILATED ? take_digit(which, along.residues) : 0;
            target[axis] = origin[axis] + int(residue) +
                           int(which) * along.length * (DILATED ? int(along.residues.value) : 1);
        }
        const gn_strip_axis &down = p.axis[GN_ROWS];
        Index left = max(down.target - target[GN_ROWS], 0);
        if (DILATED) {
            left += down.dilation - 1;
            take_digit(left, down.residues);
        }
        rows = min(int(left), down.length);
        if ((!FLAT && target[GN_DEPTH] >= p.axis[GN_DEPTH].target) ||
            target[GN_COLUMNS] >= p.axis[GN_COLUMNS].target)
            rows = 0;
    }
};

// A strip's rows in the target.
template <class T> struct target_rows {
    T *row;
    Index row_pitch, column_pitch;
    target_line::mask columns;

    DEVICE target_rows(const gn_strip_launch &p, const window<T> &in, const strip &own)
        : row(in.data +
              (in.offset(GN_DEPTH, own.target[GN_DEPTH]) + in.offset(GN_ROWS, own.target[GN_ROWS]) +
               in.offset(GN_COLUMNS, own.target[GN_COLUMNS]))),
          row_pitch(in.pitch[GN_ROWS] * dilation_of(p, GN_ROWS)),
          column_pitch(TARGET_STEP ? TARGET_STEP
                                   : in.pitch[GN_COLUMNS] * dilation_of(p, GN_COLUMNS)),
          columns(target_line::inside(own.target[GN_COLUMNS], dilation_of(p, GN_COLUMNS),
                                      p.axis[GN_COLUMNS].target,
                                      target_line::between(0, ALONG_COLUMNS.targets)))
    {
    }
};

// A layer's source plane.
struct layer_place {
    Index offset;
    bool exists;

    DEVICE layer_place(const gn_strip_launch &p, const window<const TYPE> &in, const strip &own,
                       int layer)
    {
        constexpr slide Z = slide_of(GN_DEPTH);
        int spread = own.target[GN_DEPTH] * Z.down +
                     int(uint32_t(layer) % TAPS_Z) * dilation_of(p, GN_DEPTH) - PHASE_Z;
        int depth = spread / Z.up + p.axis[GN_DEPTH].first;
        exists = spread % Z.up == 0 && uint32_t(depth) < uint32_t(p.axis[GN_DEPTH].source);
        if (FLAT)
            depth = 0, exists = true;
        offset = Index(uint32_t(layer) / TAPS_Z) * in.channel + in.offset(GN_DEPTH, depth);
    }
};

using plane_filter = Sum[LANE_CHANNELS][TAPS_Y][TAPS_X];

#if PASS == 2
// A target that does not exist is skipped rather than read as 0, so that a NaN in the source
// reaches only the taps that meet it. That is one predicated instruction, where the compiler would
// make a branch or a selection.
template <class T> DEVICE void add_product_if(bool surely, bool wanted, T a, T b, T &sum)
{
    if (surely)
        sum = multiply_add(a, b, sum);
    else if constexpr (sizeof(T) == 4)
        asm("{ .reg .pred wanted; setp.ne.u32 wanted, %3, 0; @wanted fma.rn.f32 %0, %1, %2, %0; }"
            : "+f"(sum)
            : "f"(a), "f"(b), "r"(int(wanted)));
    else if (wanted)
        sum = multiply_add(a, b, sum);
}
#else
struct epilogue {
    const gn_strip_launch &p;
    scaling scale;
    Sum bias[LANE_CHANNELS];
    Index before, residual; // offsets of the strip

    DEVICE epilogue(const gn_strip_launch &launch, const strip &own, Index image, Index group,
                    Index member)
        : p(launch), scale(launch.base)
    {
        const gn_conv &conv = p.base.conv;
        Index at[] = {own.target[0], own.target[1], own.target[2]};
        before = channel_offset(conv.target, image, group, member) + space_offset(at, conv.target);
        residual =
            channel_offset(conv.residual, image, group, member) + space_offset(at, conv.residual);
#pragma unroll
        for (int i = 0; i < LANE_CHANNELS; i++)
            bias[i] = bias_of(p.base, own.rows > 0, group + i, member);
    }

    DEVICE Sum operator()(Sum sum, int row, int column, int channel) const
    {
        auto offset = [&](const gn_conv_strides &strides) {
            Index at[] = {0, row * dilation_of(p, GN_ROWS), column * dilation_of(p, GN_COLUMNS)};
            return channel * Index(strides.group) + space_offset(at, strides);
        };
        return scale.finish(p.base, sum, bias[channel], before + offset(p.base.conv.target),
                            residual + offset(p.base.conv.residual));
    }
};
#endif
