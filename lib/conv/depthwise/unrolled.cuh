// A strip of ROWS rows as straight code, which leaves little but the multiply-adds.
//
// A source row is loaded AHEAD rows before it is used. ROW_BOUNDS fills in `bounds`.
#pragma once

#include "conv/depthwise/strip.cuh"

constexpr int HEIGHT = ((ROWS - 1) * DOWN + TAPS_Y - 1 - PHASE_Y) / UP + 1;

constexpr bounds ALONG_ROWS = {ROW_BOUNDS};

// The target row that a tap joins to a source row, or -1.
constexpr int target_row(int row, int tap)
{
    int spread = row * UP + PHASE_Y - tap;
    return spread >= 0 && spread % DOWN == 0 && spread / DOWN < ROWS ? spread / DOWN : -1;
}

// The first and the last source row that a target row may need.
constexpr int first_source_row(int row)
{
    return row * DOWN < PHASE_Y ? 0 : (row * DOWN - PHASE_Y) / UP;
}

constexpr int last_source_row(int row)
{
    return (row * DOWN + TAPS_Y - 1 - PHASE_Y) / UP;
}

// The source rows of one layer of a strip. What lies outside the tensor reads as 0.
struct strip_sources {
    const TYPE *corner;
    Index row_pitch, column_pitch;
    source_line::mask columns;
    int top, spacing, length;
    source_line lines[HEIGHT];

    DEVICE strip_sources(const gn_strip_launch &p, const window<const TYPE> &in, const strip &own,
                         Index layer)
        : row_pitch(in.pitch[GN_ROWS] * dilation_of(p, GN_ROWS)),
          column_pitch(SOURCE_STEP ? SOURCE_STEP
                                   : in.pitch[GN_COLUMNS] * dilation_of(p, GN_COLUMNS)),
          top(source_from(p, GN_ROWS, own.target[GN_ROWS])), spacing(dilation_of(p, GN_ROWS)),
          length(p.axis[GN_ROWS].source)
    {
        constexpr bounds ALL = ALONG_COLUMNS;
        int left = source_from(p, GN_COLUMNS, own.target[GN_COLUMNS]);
        corner = in.data + (layer + in.offset(GN_ROWS, top) + in.offset(GN_COLUMNS, left));
        columns = source_line::inside(left, dilation_of(p, GN_COLUMNS), p.axis[GN_COLUMNS].source,
                                      source_line::between(ALL.first_sure, ALL.end_sure),
                                      source_line::between(ALL.first, ALL.end));
#pragma unroll
        for (int row = 0; row < AHEAD; row++)
            load(row);
    }

    DEVICE void load(int row)
    {
        constexpr bounds ALL = ALONG_ROWS;
        if (row < HEIGHT && ALL.ever(row))
            lines[row].load(
                corner + row * row_pitch, column_pitch,
                ALL.always(row) || uint32_t(top + row * spacing) < uint32_t(length) ? columns : 0);
    }

    // Calls use(value, channel, target row, target column, tap row, tap column) for each product
    // of a source row.
    template <class Use> DEVICE void each_product(int row, Use use)
    {
        constexpr bounds DOWNWARD = ALONG_ROWS;
        constexpr bounds ACROSS = ALONG_COLUMNS;
        load(row + AHEAD);
        if (!DOWNWARD.ever(row))
            return;
        source_line::values values;
        lines[row].unpack(values);
#pragma unroll
        for (int y = 0; y < TAPS_Y; y++) {
            int down = target_row(row, y);
            if (down < 0)
                continue;
#pragma unroll
            for (int column = 0; column < COLUMNS; column++)
#pragma unroll
                for (int x = 0; x < TAPS_X; x++)
#pragma unroll
                    for (int channel = 0; channel < LANE_CHANNELS; channel++) {
                        int from = source_column(column, x);
                        if (from >= 0 && ACROSS.ever(from))
                            use(values[from][channel], channel, down, column, y, x);
                    }
        }
    }
};
template <class T> struct strip_targets : target_rows<T> {
    int rows;

    DEVICE strip_targets(const gn_strip_launch &p, const window<T> &in, const strip &own)
        : target_rows<T>(p, in, own), rows(own.rows)
    {
    }

    // The pieces of a row that exist.
    DEVICE target_line::mask present(int row) const
    {
        return row < ALONG_ROWS.targets || row < rows ? this->columns : 0;
    }
};

#if PASS == 2
DEVICE void correlate_strip(const gn_strip_launch &p, const strip &own,
                            const window<const TYPE> &source, const window<const TYPE> &gradient,
                            int layer, plane_filter &sums)
{
    layer_place plane(p, source, own, layer);
    if (!plane.exists)
        return;
    strip_sources sources(p, source, own, plane.offset);
    strip_targets<const TYPE> targets(p, gradient, own);
    target_line lines[ROWS];
    target_line::values values[ROWS];
#pragma unroll
    for (int from = 0; from < HEIGHT; from++) {
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            if (from == max(first_source_row(row) - AHEAD, 0))
                lines[row].load(targets.row + row * targets.row_pitch, targets.column_pitch,
                                targets.present(row));
            if (from == first_source_row(row))
                lines[row].unpack(values[row]);
        }
        sources.each_product(from, [&](Sum value, int channel, int row, int column, int y, int x) {
            add_product_if(row < ALONG_ROWS.targets && column < ALONG_COLUMNS.targets,
                           targets.present(row) >> column / TARGET_PACK & 1, value,
                           values[row][column][channel], sums[channel][y][x]);
        });
    }
}
#else
// filter_of(layer) returns a plane_filter. It is called once the layer's first rows are on their
// way.
template <class Filter>
DEVICE void gather_strip(const gn_strip_launch &p, const strip &own,
                         const window<const TYPE> &source, const window<TYPE> &result,
                         const epilogue &apply, Filter filter_of)
{
    constexpr bool ONE_PLANE = FLAT && ALL_LAYERS == 1;
    target_line::values sums[ROWS] = {};
    strip_targets<TYPE> targets(p, result, own);
    auto store = [&](int row) {
        target_line::store(targets.row + row * targets.row_pitch, targets.column_pitch,
                           targets.present(row), [&](int column, int channel) {
                               return apply(sums[row][column][channel], row, column, channel);
                           });
    };
#pragma unroll 1
    for (int layer = 0; layer < ALL_LAYERS; layer++) {
        layer_place plane(p, source, own, layer);
        if (!plane.exists)
            continue;
        strip_sources sources(p, source, own, plane.offset);
        const plane_filter &filter = filter_of(layer);
#pragma unroll
        for (int from = 0; from < HEIGHT; from++) {
            sources.each_product(from,
                                 [&](Sum value, int channel, int row, int column, int y, int x) {
                                     Sum &sum = sums[row][column][channel];
                                     sum = multiply_add(value, filter[channel][y][x], sum);
                                 });
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                if (ONE_PLANE && from == max(last_source_row(row), 0))
                    store(row);
        }
    }
#pragma unroll
    for (int row = 0; row < ROWS && !ONE_PLANE; row++)
        store(row);
}
#endif
