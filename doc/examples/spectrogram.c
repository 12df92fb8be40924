/* Draws the spectrogram of a WAV file as a greyscale PGM image, with time across and pitch up.
 *     cc spectrogram.c $(pkg-config --cflags --libs gpunn) -lm
 *     ./a.out sound.wav image.pgm
 * With no arguments it makes a rising tone, and checks that the spectrogram follows it. */
#include <gpunn.h>

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 1024, /* of the window */
    BINS = WIDTH / 2 + 1,
    HOP = WIDTH / 4,
    DECIBELS = 80 /* from white down to black */
};

enum {
    WAV_INTEGER = 1,
    WAV_FLOAT = 3,
    WAV_EXTENSIBLE = 0xfffe
};

typedef struct sound {
    float *samples;
    size_t count;
} sound;

/* A NULL complaint is errno's. */
static void fail(const char *subject, const char *complaint)
{
    fprintf(stderr, "%s: %s\n", subject, complaint ? complaint : strerror(errno));
    exit(EXIT_FAILURE);
}

static void require(int condition, const char *subject, const char *complaint)
{
    if (!condition)
        fail(subject, complaint);
}

static void check(gpunn_status status)
{
    require(status == GPUNN_OK, "spectrogram", gpunn_last_error());
}

static float *resized(float *values, size_t count)
{
    float *moved = realloc(values, count * sizeof *values);
    require(moved != NULL, "spectrogram", NULL);
    return moved;
}

static uint64_t little_endian(const unsigned char *bytes, size_t size)
{
    uint64_t value = 0;
    while (size-- > 0)
        value = value << 8 | bytes[size];
    return value;
}

static double decode(const unsigned char *bytes, size_t size, int is_float)
{
    uint64_t bits = little_endian(bytes, size);
    union {
        uint32_t narrow_bits;
        float narrow;
    } single = {(uint32_t)bits};
    union {
        uint64_t wide_bits;
        double wide;
    } twice = {bits};
    if (is_float)
        return size == sizeof(float) ? single.narrow : twice.wide;
    double value = ldexp((double)bits, 1 - 8 * (int)size);
    return size == 1 ? value - 1 : value < 1 ? value : value - 2; /* only 8 bits are unsigned */
}

/* Reads up to the samples. Returns the bytes that they take, and leaves their format. */
static uint64_t read_header(FILE *file, const char *name, unsigned char format[40])
{
    unsigned char head[12];
    require(fread(head, 12, 1, file) == 1 && !memcmp(head, "RIFF", 4) &&
                !memcmp(head + 8, "WAVE", 4),
            name, "this is not a WAV file");
    for (;;) {
        require(fread(head, 8, 1, file) == 1, name, "the file ends before its samples");
        uint64_t size = little_endian(head + 4, 4);
        if (!memcmp(head, "data", 4))
            return size;
        for (uint64_t at = 0; at < size + size % 2; at++) {
            unsigned char byte = 0;
            if (fread(&byte, 1, 1, file) != 1)
                fail(name, "the file ends before its samples");
            if (at < 40 && !memcmp(head, "fmt ", 4))
                format[at] = byte;
        }
    }
}

/* The sum of the file's channels. */
static sound read_wav(const char *name)
{
    FILE *file = fopen(name, "rb");
    require(file != NULL, name, NULL);
    unsigned char format[40] = {0};
    uint64_t bytes = read_header(file, name, format);
    uint64_t code = little_endian(format, 2);
    code = code == WAV_EXTENSIBLE ? little_endian(format + 24, 2) : code;
    size_t channels = (size_t)little_endian(format + 2, 2);
    size_t size = (size_t)(little_endian(format + 14, 2) + 7) / 8;
    require(channels > 0 && ((code == WAV_INTEGER && size >= 1 && size <= 4) ||
                             (code == WAV_FLOAT && (size == 4 || size == 8))),
            name, "the samples are neither integers of 8 to 32 bits nor floats");

    sound mixed = {NULL, 0};
    unsigned char sample[8];
    for (size_t at = 0, room = 0; at < bytes / size && fread(sample, size, 1, file) == 1; at++) {
        if (at / channels == room)
            mixed.samples = resized(mixed.samples, room += room + WIDTH);
        if (at / channels == mixed.count)
            mixed.samples[mixed.count++] = 0;
        mixed.samples[mixed.count - 1] += (float)decode(sample, size, code == WAV_FLOAT);
    }
    fclose(file);
    require(mixed.count > 0, name, "the file has no samples");
    return mixed;
}

/* It rises by one bin from each frame to the next. */
static sound rising_tone(void)
{
    size_t count = (size_t)HOP * (BINS - 1);
    sound tone = {resized(NULL, count), count};
    for (size_t i = 0; i < count; i++)
        tone.samples[i] = (float)sin(acos(-1) * (double)i * (double)i / (HOP * WIDTH));
    return tone;
}

static void upload(gpunn_context *context, const float *values, gpunn_tensor *tensor)
{
    check(gpunn_memory_allocate(context, gpunn_tensor_bytes(tensor), &tensor->data));
    check(gpunn_memory_transfer(context, values, gpunn_tensor_bytes(tensor), tensor->data));
}

/* A new array of BINS powers for each frame. */
static float *spectrogram(sound input, size_t *frames)
{
    float hann[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        hann[i] = (float)pow(sin(acos(-1) * i / WIDTH), 2);
    gpunn_context *context = NULL;
    check(gpunn_context_create("auto", NULL, &context));
    gpunn_tensor signal = gpunn_tensor_vector(NULL, GPUNN_F32, (int64_t)input.count);
    gpunn_tensor window = gpunn_tensor_vector(NULL, GPUNN_F32, WIDTH);
    upload(context, input.samples, &signal);
    upload(context, hann, &window);

    gpunn_stft_params params = GPUNN_STFT_INIT;
    params.hop = HOP;
    params.center = GPUNN_CENTER_ZEROS;
    gpunn_tensor power;
    check(gpunn_stft_output(&params, &signal, &window, &power));
    power.type = GPUNN_F32; /* a real output takes squared magnitudes */
    check(gpunn_memory_allocate(context, gpunn_tensor_bytes(&power), &power.data));
    check(gpunn_stft(context, &params, &signal, &window, &power));

    *frames = (size_t)power.shape[0];
    float *result = resized(NULL, *frames * BINS);
    check(gpunn_memory_transfer(context, power.data, gpunn_tensor_bytes(&power), result));
    printf("%s on %s made %zu frames of %d frequencies\n", gpunn_context_last_method(context),
           gpunn_context_device(context), *frames, BINS);
    check(gpunn_memory_free(context, signal.data));
    check(gpunn_memory_free(context, window.data));
    check(gpunn_memory_free(context, power.data));
    gpunn_context_destroy(context);
    return result;
}

static size_t loudest(const float *power, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = power[i] > power[best] || isnan(power[best]) ? i : best;
    return best;
}

static void write_pgm(const char *name, const float *power, size_t frames)
{
    double peak = power[loudest(power, frames * BINS)];
    FILE *file = fopen(name, "wbx");
    require(file != NULL, name, NULL);
    fprintf(file, "P5\n%zu %d\n255\n", frames, BINS);
    for (int bin = BINS - 1; bin >= 0; bin--) {
        for (size_t frame = 0; frame < frames; frame++) {
            double level = 1 + 10 * log10(power[frame * BINS + (size_t)bin] / peak) / DECIBELS;
            putc((int)lround(255 * fmax(level, 0)), file);
        }
    }
    require(!ferror(file) && fclose(file) == 0, name, NULL);
}

int main(int argc, char **argv)
{
    require(argc == 1 || argc == 3, "usage", "spectrogram SOUND.wav NEW-IMAGE.pgm");
    sound input = argc == 3 ? read_wav(argv[1]) : rising_tone();
    size_t frames = 0;
    float *power = spectrogram(input, &frames);
    if (argc == 3)
        write_pgm(argv[2], power, frames);
    for (size_t frame = 8; argc == 1 && frame + 8 < frames; frame++)
        require(loudest(power + frame * BINS, BINS) == frame, "spectrogram", "it lost the tone");
    free(power);
    free(input.samples);
    return EXIT_SUCCESS;
}
