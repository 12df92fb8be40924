// output = activation(alpha * input + beta * output + bias + residual), between any layouts.
//
// With TILED=0, threads take consecutive packs of WIDTH elements along the output's fastest axis.
// With TILED=1, a block reads a tile of the input along the input's fastest axis into shared
// memory, and writes it along the output's.
//
// OUTPUT, INPUT, BEFORE (the output as a term), BIAS and RESIDUAL are types, or `absent`. VALUE is
// the type of the arithmetic, and COPIES=1 moves bits without any. LAST is the operand that is
// added after the ACTIVATION, or -1.
//
// clang-format off
// compile-check: 50-999 TILED=0 WIDTH=8 COPIES=1 OUTPUT=f16 INPUT=f16 BEFORE=absent BIAS=absent RESIDUAL=absent VALUE=f32 ACTIVATION=0 LAST=-1
// compile-check: 50-999 TILED=0 WIDTH=4 COPIES=0 OUTPUT=bf16 INPUT=f32 BEFORE=bf16 BIAS=bf16 RESIDUAL=bf16 VALUE=f32 ACTIVATION=2 LAST=3
// compile-check: 50-999 TILED=0 WIDTH=1 COPIES=0 OUTPUT=complex_f32 INPUT=complex_f64 BEFORE=complex_f32 BIAS=u8 RESIDUAL=absent VALUE=complex_f64 ACTIVATION=0 LAST=-1
// compile-check: 50-999 TILED=0 WIDTH=1 COPIES=0 OUTPUT=f64 INPUT=absent BEFORE=absent BIAS=absent RESIDUAL=absent VALUE=f64 ACTIVATION=3 LAST=-1
// compile-check: 50-999 TILED=1 WIDTH=1 COPIES=0 OUTPUT=i8 INPUT=f64 BEFORE=absent BIAS=i32 RESIDUAL=absent VALUE=f64 ACTIVATION=0 LAST=-1
// compile-check: 50-999 TILED=1 WIDTH=1 COPIES=0 OUTPUT=f16 INPUT=f64 BEFORE=f16 BIAS=f16 RESIDUAL=absent VALUE=f64 ACTIVATION=1 LAST=0
// clang-format on
#include "kernel/activation.cuh"
#include "layers/map_kernel.h"

struct absent {
};

enum : int {
    OUT,
    IN,
    ADDED_BIAS,
    ADDED_RESIDUAL
};

template <class T> constexpr bool present = true;
template <> constexpr bool present<absent> = false;

// Conversions. Each is an overload on the type wanted, given as a dummy first argument.

template <class Real, class T> DEVICE Real to_value(Real, T element)
{
    return Real(widen(element));
}

template <class Real, class T> DEVICE complex<Real> to_value(complex<Real>, T element)
{
    return {Real(widen(element)), 0};
}

template <class Real, class Part>
DEVICE complex<Real> to_value(complex<Real>, complex<Part> element)
{
    return {Real(element.real), Real(element.imag)};
}

DEVICE f32 round_to_odd(f32 value)
{
    return value;
}

// Rounding this to 16 bits equals rounding the f64 once.
DEVICE f32 round_to_odd(f64 value)
{
    f32 truncated = __double2float_rz(value);
    return __uint_as_float(__float_as_uint(truncated) | (f64(truncated) != value));
}

template <class T, class Real> DEVICE T to_element(T, Real value)
{
    if constexpr (sizeof(T) >= 4) {
        return T(value);
    } else {
        constexpr int count = 1 << 8 * sizeof(T);
        constexpr int lowest = T(-1) < T(0) ? -count / 2 : 0;
        Real clamped = fmin(fmax(value, Real(lowest)), Real(lowest + count - 1));
        return isnan(value) ? T(0) : T(int(rint(clamped)));
    }
}

template <class Real> DEVICE i32 to_element(i32, Real value)
{
    return isnan(value) ? 0 : __double2int_rn(value); // which saturates
}

template <class Real> DEVICE f16 to_element(f16, Real value)
{
    return narrow<f16>(round_to_odd(value));
}

template <class Real> DEVICE bf16 to_element(bf16, Real value)
{
    return narrow<bf16>(round_to_odd(value));
}

template <class Part, class Real>
DEVICE complex<Part> to_element(complex<Part>, complex<Real> value)
{
    return {Part(value.real), Part(value.imag)};
}

template <class Real> DEVICE Real scaled(Real factor, Real value)
{
    return factor * value;
}

// A real factor must not turn Inf in one part into NaN in the other.
template <class Real> DEVICE complex<Real> scaled(complex<Real> factor, complex<Real> value)
{
    if (factor.imag == 0)
        return {factor.real * value.real, factor.real * value.imag};
    return factor * value;
}

// The sum starts from its first term, not from zero, so that -0 survives.
template <class Value, class Input, class Before, class Bias, class Residual>
DEVICE OUTPUT compute(const map_parameters &p, Input input, Before before, Bias bias,
                      Residual residual)
{
    constexpr bool early_before = present<Before> && LAST != OUT;
    Value sum = {}, last = {};
    if constexpr (present<Input>) {
        sum = to_value(Value(), input);
        sum = scaled(scalar<Value>::from(p.alpha), p.conjugates ? conjugate(sum) : sum);
    }
    if constexpr (present<Before>) {
        Value term = scaled(scalar<Value>::from(p.beta), to_value(Value(), before));
        (LAST == OUT ? last : sum) = present<Input> && early_before ? sum + term : term;
    }
    if constexpr (present<Bias>) {
        Value term = to_value(Value(), bias);
        sum = present<Input> || early_before ? sum + term : term;
    }
    if constexpr (present<Residual>) {
        Value term = to_value(Value(), residual);
        if (LAST == ADDED_RESIDUAL)
            last = term;
        else
            sum = present<Input> || early_before || present<Bias> ? sum + term : term;
    }
    if constexpr (ACTIVATION != GN_IDENTITY)
        sum = activation_at(ACTIVATION, Value(p.slope), sum);
    return to_element(OUTPUT(), LAST >= 0 ? sum + last : sum);
}

// Where one element lies in each operand.
template <class Index> struct place {
    Index offset[MAP_OPERANDS];

    DEVICE void advance(const map_axis &axis, Index count)
    {
#pragma unroll
        for (int operand = 0; operand < MAP_OPERANDS; operand++)
            offset[operand] += count * Index(axis.stride[operand]);
    }
};

// Reads the first `count` elements of a pack.
template <class T, int OPERAND, class Index>
DEVICE pack<T, WIDTH> load(const map_parameters &p, const place<Index> &at, int count)
{
    pack<T, WIDTH> loaded = {};
    if constexpr (present<T>) {
        const T *first = static_cast<const T *>(p.data[OPERAND]) + at.offset[OPERAND];
        if (count == WIDTH && (sizeof(loaded) == alignof(T) || p.packed[OPERAND]))
            return *reinterpret_cast<const pack<T, WIDTH> *>(first);
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            if (i < count)
                loaded.item[i] = first[i * Index(p.axis[0].stride[OPERAND])];
    }
    return loaded;
}

// Reads the other terms, and writes the first `count` elements of a pack.
template <class Index>
DEVICE void finish(const map_parameters &p, const place<Index> &at, int count,
                   const pack<INPUT, WIDTH> &input)
{
#if COPIES
    pack<OUTPUT, WIDTH> result = input;
#else
    auto before = load<BEFORE, OUT>(p, at, count);
    auto bias = load<BIAS, ADDED_BIAS>(p, at, count);
    auto residual = load<RESIDUAL, ADDED_RESIDUAL>(p, at, count);
    pack<OUTPUT, WIDTH> result;
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        result.item[i] =
            compute<VALUE>(p, input.item[i], before.item[i], bias.item[i], residual.item[i]);
#endif

    OUTPUT *first = static_cast<OUTPUT *>(p.data[OUT]) + at.offset[OUT];
    if (count == WIDTH && (sizeof(result) == alignof(OUTPUT) || p.packed[OUT])) {
        *reinterpret_cast<pack<OUTPUT, WIDTH> *>(first) = result;
        return;
    }
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        if (i < count)
            first[i] = result.item[i]; // WIDTH is 1 unless the output is dense
}

#if TILED

template <class Index> DEVICE void run(const map_parameters &p, pack<INPUT, 1> *tile)
{
    constexpr int TILE = MAP_TILE_BYTES / (sizeof(INPUT) < 4 ? 4 : sizeof(INPUT));

    // Find the tile.
    Index position = blockIdx.x;
    Index first_column = take_digit(position, p.axis[0].steps) << p.column_bits;
    Index first_row = take_digit(position, p.axis[1].steps) << p.row_bits;
    place<Index> corner = {};
    corner.advance(p.axis[0], first_column);
    corner.advance(p.axis[1], first_row);
#pragma unroll 1
    for (int axis = 2; axis < p.rank; axis++)
        corner.advance(p.axis[axis], take_digit(position, p.axis[axis].steps));
    int columns = int(min(Index(p.columns) - first_column, Index(1) << p.column_bits));
    int rows = int(min(Index(p.rows) - first_row, Index(1) << p.row_bits));
    auto locate = [&](int row, int column) {
        place<Index> at = corner;
        at.advance(p.axis[0], column);
        at.advance(p.axis[1], row);
        return at;
    };

    // Read down the columns, with every load in flight before the first is needed.
    pack<INPUT, 1> held[TILE / MAP_THREADS];
#pragma unroll
    for (int i = 0; i < TILE / MAP_THREADS; i++) {
        int slot = threadIdx.x + i * MAP_THREADS;
        int row = slot & ((1 << p.row_bits) - 1), column = slot >> p.row_bits;
        held[i] = {};
        if (row < rows && column < columns)
            held[i] = load<INPUT, IN>(p, locate(row, column), 1);
    }
#pragma unroll
    for (int i = 0; i < TILE / MAP_THREADS; i++) {
        int slot = threadIdx.x + i * MAP_THREADS;
        tile[(slot & ((1 << p.row_bits) - 1)) * p.pitch + (slot >> p.row_bits)] = held[i];
    }
    __syncthreads();

    // Write along the rows.
#pragma unroll 4
    for (int i = 0; i < TILE / MAP_THREADS; i++) {
        int slot = threadIdx.x + i * MAP_THREADS;
        int column = slot & ((1 << p.column_bits) - 1), row = slot >> p.column_bits;
        if (row < rows && column < columns)
            finish(p, locate(row, column), 1, tile[row * p.pitch + column]);
    }
}

#else

template <class Index> DEVICE void run(const map_parameters &p, pack<INPUT, 1> * /*tile*/)
{
    constexpr int COUNT = WIDTH == 1 ? MAP_ELEMENTS_PER_THREAD : MAP_PACKS_PER_THREAD;
    Index position[COUNT];
    place<Index> at[COUNT] = {};
    int count[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        position[i] = (Index(blockIdx.x) * COUNT + i) * MAP_THREADS + Index(threadIdx.x);
        bool inside = position[i] < Index(p.work);
        Index column = take_digit(position[i], p.axis[0].steps) * WIDTH;
        count[i] = inside ? int(min(Index(p.columns) - column, Index(WIDTH))) : 0;
        at[i].advance(p.axis[0], column);
    }
#pragma unroll 1
    for (int axis = 1; axis < p.rank; axis++)
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            at[i].advance(p.axis[axis], take_digit(position[i], p.axis[axis].steps));

    pack<INPUT, WIDTH> input[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        input[i] = load<INPUT, IN>(p, at[i], count[i]);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        finish(p, at[i], count[i], input[i]);
}

#endif

extern "C" __global__ void __launch_bounds__(MAP_THREADS) map(GRID_CONSTANT map_parameters p)
{
    extern __shared__ pack<INPUT, 1> tile[];
    if (p.needs_64_bits)
        run<int64_t>(p, tile);
    else
        run<int32_t>(p, tile);
}
