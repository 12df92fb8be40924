// A tile of a narrow-group convolution in shared memory.
//
// A block takes a slab of SLAB groups. Whatever the tensors' layout, shared memory holds each
// pixel's channels together, with a group's SOURCE_CHANNELS or TARGET_CHANNELS padded by zeros to
// SOURCE_ROOM or TARGET_ROOM. The convolution's own padding is not stored: each target position has
// a mask of the taps that meet a source pixel, and the others read a pixel of zeros.
#pragma once

#include "conv/depthwise/axes.cuh"
#if USES_MMA
#include "kernel/mma.cuh"
#endif

constexpr int SIZE = sizeof(TYPE);
constexpr int WARPS = THREADS / GN_CONV_WARP;

// The bytes from one line of elements to the next. An odd count of chunks spreads over the banks.
constexpr int pitch_of(int elements)
{
    return ((elements * SIZE + 15) / 16 | 1) * 16;
}

// The pixel of zeros is at the start of shared memory.
constexpr int SOURCE_PITCH = pitch_of(SLAB * SOURCE_ROOM);

struct tile {
    int origin[GN_BOX_AXES], source[GN_BOX_AXES]; // the first image and indices, of each box

    DEVICE tile(const gn_strip_launch &p, Index number)
    {
#pragma unroll
        for (int axis = GN_COLUMNS; axis >= GN_DEPTH; axis--) {
            origin[axis + 1] = int(take_digit(number, p.tiles[axis + 1])) * p.tile[axis + 1];
            int last = p.axis[axis].source - int(p.source_pixels.extent[axis + 1].value);
            source[axis + 1] = max(min(source_from(p, axis, origin[axis + 1]), last), 0);
        }
        origin[0] = source[0] = int(number) * p.tile[0];
    }
};

// One side of a slab. With AS_CHUNKS its channels are adjacent and aligned in global memory, and
// with LAST they are at least closer together than its pixels.
template <int CHANNELS, int ROOM, bool AS_CHUNKS, bool LAST> struct slab_side {
    static constexpr int WIDTH = SLAB * ROOM;
    static constexpr int PITCH = pitch_of(WIDTH);

    // What a thread copies of one pixel at a time.
    static constexpr bool WIDE = SIZE < 8 && WIDTH % 32 == 0 && (ROOM % 32 == 0 || 32 % ROOM == 0);
    static constexpr int PIECE = AS_CHUNKS || LAST ? CHUNK : WIDE ? 32 : 16;
    static constexpr int PIECES = WIDTH / PIECE;

    // The channels of the tensor that come before a place in the slab.
    static constexpr int channel_at(int place)
    {
        return CHANNELS == ROOM ? place : place / ROOM * CHANNELS + place % ROOM;
    }

    // Copies the first `count` channels from `from` on, and zeros for the rest.
    static DEVICE void copy_piece(const TYPE *from, Index stride, int count, char *to)
    {
#if __CUDA_ARCH__ >= 800
        if constexpr (AS_CHUNKS)
            return copy_async<16>(shared_address(to), from, max(min(count, CHUNK), 0) * SIZE);
#endif
        constexpr int WHOLE = ROOM < PIECE ? PIECE / ROOM * CHANNELS : PIECE;
        uint32_t words[PIECE * SIZE / 4] = {};
        auto copy = [&](auto is_present) {
#pragma unroll
            for (int i = 0; i < PIECE; i++) {
                if (i % ROOM >= CHANNELS)
                    continue;
                uint32_t element[words_for(1)] = {};
                if (is_present(channel_at(i)))
                    load_words<1>(from, element);
                from = global_at(from, 1, stride);
#pragma unroll
                for (int word = 0; word < words_for(1); word++)
                    words[i * SIZE / 4 + word] += element[word] << i * SIZE % 4 * 8;
            }
        };
        if (count >= WHOLE)
            copy([](int) { return true; });
        else if (count > 0)
            copy([&](int channel) { return channel < count; });
#pragma unroll
        for (int i = 0; i < PIECE / CHUNK; i++)
            reinterpret_cast<chunk *>(to)[i] = {
                {words[4 * i], words[4 * i + 1], words[4 * i + 2], words[4 * i + 3]}};
    }

    // Follow it with wait_for_copies.
    static DEVICE void load(const gn_strip_launch &p, const gn_pixel_box &box, bool is_source,
                            const int *origin, Index first_group, char *memory)
    {
        const gn_conv &conv = p.base.conv;
        const gn_conv_strides &strides = is_source ? conv.source : conv.target;
        const TYPE *data = static_cast<const TYPE *>(is_source ? p.base.source : p.base.second);
        Index stride = AS_CHUNKS ? 1 : Index(CHANNELS > 1 ? strides.channel : strides.group);
        int channels = int(min(Index(conv.groups) - first_group, Index(SLAB))) * CHANNELS;
#pragma unroll 1
        for (int item = int(threadIdx.x); item < int(box.pixels.value) * PIECES; item += THREADS) {
            Index piece = LAST ? uint32_t(item) % PIECES : item;
            Index pixel = LAST ? uint32_t(item) / PIECES : take_digit(piece, box.pixels);
            point at = take_point(pixel, box.extent + 1);
            bool exists = at.rest < min(p.tile[0], int(conv.batch) - origin[0]);
#pragma unroll
            for (int axis = 0; axis < GN_CONV_AXES; axis++) {
                at.at[axis] += origin[axis + 1];
                exists &= is_source || at.at[axis] < p.axis[axis].target;
            }
            int place = int(piece) * PIECE;
            int count = channels - channel_at(place);
            if (ROOM > PIECE && ROOM != CHANNELS)
                count = min(count, CHANNELS - place % ROOM);
            count = exists ? count : 0;
            Index offset = channel_offset(strides, origin[0] + at.rest, first_group, 0) +
                           space_offset(at.at, strides) + channel_at(place) * stride;
            copy_piece(data + (count > 0 ? offset : 0), stride, count,
                       memory + box.start + int(pixel) * PITCH + place * SIZE);
        }
    }
};

using source_side = slab_side<SOURCE_CHANNELS, SOURCE_ROOM, SOURCE_CHUNKS, SOURCE_LAST>;

// A mask has a bit for each tap of each axis, and one for a target that exists.
constexpr uint32_t EXISTS = 1U << 31;

constexpr uint32_t tap_bit(int axis, int tap)
{
    return 1U << (10 * axis + tap);
}

// The bytes that a tap adds to a position's address, if it meets a pixel.
DEVICE int tap_offset(const gn_strip_launch &p, int axis, int tap)
{
    int offset = (tap * dilation_of(p, axis) + slide_of(axis).up - 1) / slide_of(axis).up;
#pragma unroll
    for (int inner = axis + 1; inner < GN_CONV_AXES; inner++)
        offset *= int(p.source_pixels.extent[inner + 1].value);
    return offset * SOURCE_PITCH;
}

struct alignas(8) position {
    int address; // in shared memory
    uint32_t mask;

    DEVICE int source(uint32_t bits, int offset) const
    {
        return TAPS == 1 ? address : (mask & bits) == bits ? address + offset : 0;
    }
};

// Entry `index` of a tile's list. `target` gets the indices, with the image as the rest.
DEVICE position position_at(const gn_strip_launch &p, const tile &at, int index, point &target)
{
    constexpr bool PHASED = PASS == GN_CONV_DATA_GRAD && STRIDE_Z * STRIDE_Y * STRIDE_X > 1;
    Index phase = index;
    target = take_point(PHASED ? take_digit(phase, p.target_pixels.pixels) : index,
                        p.target_pixels.extent + 1);
    bool exists = target.rest < min(p.tile[0], int(p.base.conv.batch) - at.origin[0]);
    int pixel = int(target.rest);
    uint32_t mask = EXISTS;
    target.rest += at.origin[0];
#pragma unroll
    for (int axis = 0; axis < GN_CONV_AXES; axis++) {
        slide along = slide_of(axis);
        Index &own = target.at[axis];
        if (along.up > 1)
            own = own * Index(p.phases[axis].value) + take_digit(phase, p.phases[axis]);
        own += at.origin[axis + 1];
        exists &= own < p.axis[axis].target;

        // One more `up` keeps the dividend from being negative.
        uint32_t spread = uint32_t(own) * along.down + along.up - along.phase;
        int first = p.axis[axis].first - 1 - at.source[axis + 1];
        int extent = int(p.source_pixels.extent[axis + 1].value);
        pixel = pixel * extent + int(spread / along.up) + first;
#pragma unroll
        for (int tap = 0; tap < along.taps; tap++, spread += dilation_of(p, axis))
            if (spread % along.up == 0 && spread / along.up + first < uint32_t(extent))
                mask |= tap_bit(axis, tap);
    }
    int address = int(p.source_pixels.start + uint32_t(pixel) * SOURCE_PITCH);
    mask = exists ? mask : 0;
    if (TAPS == 1 && mask != (EXISTS | tap_bit(0, 0) | tap_bit(1, 0) | tap_bit(2, 0)))
        address = 0;
    return {address, mask};
}

// Clears a multiple of 16 bytes.
DEVICE void clear(char *memory, int bytes)
{
#pragma unroll 1
    for (int at = int(threadIdx.x) * 16; at < bytes; at += THREADS * 16)
        *reinterpret_cast<chunk *>(memory + at) = {};
}

// Four neighbouring channels.
struct quad {
    Sum value[4];

    DEVICE explicit quad(const char *from)
    {
        constexpr int LENGTH = CHUNK < 4 ? CHUNK : 4;
#pragma unroll
        for (int first = 0; first < 4; first += LENGTH) {
            auto loaded = *reinterpret_cast<const pack<TYPE, LENGTH> *>(from + first * SIZE);
#pragma unroll
            for (int i = 0; i < LENGTH; i++)
                value[first + i] = widen(loaded.item[i]);
        }
    }
    quad() = default;
};
