/* Blurs a photograph as an open lens does, with a disc of 63 x 63 taps or another radius.
 *     cc photo_blur.c -o photo_blur $(pkg-config --cflags --libs gpunn) -lm
 *     djpeg photo.jpg > photo.ppm && ./photo_blur photo.ppm blurred.ppm [RADIUS]
 * It reads and writes binary PPM and PGM files of 8 bits. With no arguments it checks itself. */
#include <gpunn.h>

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RADIUS = 31,
    MOST_RADIUS = 500,
    MOST_SIDE = 1 << 15,
    MOST_BYTES = 2000000000,
    WHITE = 255
};

/* Lenses add light, and a file's values are near this root of it. */
static const float display_gamma = 2.2F;

typedef struct picture {
    int width, height, channels, white;
    unsigned char *values; /* a pixel's channels lie together */
} picture;

static void fail(const char *subject, const char *reason)
{
    fprintf(stderr, "photo_blur: %s: %s\n", subject, reason);
    exit(EXIT_FAILURE);
}

static void check(gpunn_status status)
{
    if (status != GPUNN_OK)
        fail("libgpunn", gpunn_last_error());
}

static void *allocate(size_t count, size_t size)
{
    size_t bytes = count * size;
    void *memory = count <= MOST_BYTES / size && bytes <= MOST_BYTES ? calloc(bytes, 1) : NULL;
    if (!memory)
        fail("the picture", "it needs an array of over 2 GB, or does not fit in memory");
    return memory;
}

static size_t count_values(const picture *image)
{
    return (size_t)image->width * (size_t)image->height * (size_t)image->channels;
}

/* The header's next number, and the space after it. A comment runs to the end of its line. */
static int read_number(FILE *file, const char *path, int most)
{
    int number = 0;
    int in_comment = 0;
    for (int next = 0; number <= most && (next = getc(file)) != EOF;) {
        in_comment = next == '#' || (in_comment && next != '\n' && next != '\r');
        if (in_comment)
            continue;
        if (next >= '0' && next <= '9')
            number = number * 10 + next - '0';
        else if (!strchr(" \t\r\n", next))
            break;
        else if (number > 0 && next != '\r') /* which a line feed follows */
            return number;
    }
    fail(path, "its header must give sides of 1 to 32768 and a largest value of 1 to 255");
    return 0;
}

static picture read_picture(const char *path)
{
    FILE *file = fopen(path, "rb");
    char magic[3] = "";
    if (!file)
        fail(path, strerror(errno));
    if (fread(magic, 1, 2, file) != 2 || (strcmp(magic, "P5") != 0 && strcmp(magic, "P6") != 0))
        fail(path, "it is not a binary PPM or PGM file; djpeg and pngtopnm make one");
    picture image = {.channels = magic[1] == '6' ? 3 : 1};
    image.width = read_number(file, path, MOST_SIDE);
    image.height = read_number(file, path, MOST_SIDE);
    image.white = read_number(file, path, WHITE);
    image.values = allocate(count_values(&image), 1);
    if (fread(image.values, 1, count_values(&image), file) != count_values(&image))
        fail(path, "it has fewer pixels than its header says");
    fclose(file);
    return image;
}

static void write_picture(const picture *image, const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file ||
        fprintf(file, "P%d\n%d %d\n%d\n", image->channels == 3 ? 6 : 5, image->width, image->height,
                image->white) < 0 ||
        fwrite(image->values, 1, count_values(image), file) != count_values(image) ||
        fclose(file) != 0)
        fail(path, strerror(errno));
}

/* Filters each channel of a host array with the disc, in place. Beyond the edges is darkness. */
static void sum_discs(gpunn_context *context, const picture *image, int radius, float *light)
{
    int side = 2 * radius + 1;
    float *disc = allocate((size_t)side * (size_t)side, sizeof *disc);
    for (int y = -radius; y <= radius; y++)
        for (int x = -radius; x <= radius; x++)
            disc[(y + radius) * side + x + radius] = (float)(x * x + y * y <= radius * radius);

    const int64_t shape[] = {1, image->channels, image->height, image->width};
    gpunn_tensor input = gpunn_tensor_channels_last(NULL, GPUNN_F32, 4, shape);
    gpunn_tensor output = input;
    gpunn_tensor filter =
        gpunn_tensor_dense(NULL, GPUNN_F32, 4, (int64_t[]){image->channels, 1, side, side});
    filter.strides[0] = 0; /* one disc serves every channel */
    gpunn_conv_params params = GPUNN_CONV_INIT;
    params.groups = image->channels;
    params.pad[0] = params.pad[1] = radius;

    gpunn_tensor *tensors[] = {&input, &filter, &output};
    for (int index = 0; index < 3; index++)
        check(gpunn_memory_allocate(context, gpunn_tensor_bytes(tensors[index]),
                                    &tensors[index]->data));
    check(gpunn_memory_transfer(context, light, gpunn_tensor_bytes(&input), input.data));
    check(gpunn_memory_transfer(context, disc, gpunn_tensor_bytes(&filter), filter.data));
    check(gpunn_conv(context, &params, &input, &filter, &output));
    check(gpunn_memory_transfer(context, output.data, gpunn_tensor_bytes(&output), light));
    for (int index = 0; index < 3; index++)
        check(gpunn_memory_free(context, tensors[index]->data));
    free(disc);
}

/* Dividing by the blur of a white picture keeps the edges from darkening. */
static void blur(const picture *image, int radius)
{
    gpunn_context *context = NULL;
    check(gpunn_context_create("auto", NULL, &context));
    size_t count = count_values(image);
    float *light = allocate(count, sizeof *light);
    float *area = allocate(count, sizeof *area);
    for (size_t at = 0; at < count; at++) {
        light[at] = powf((float)image->values[at], display_gamma);
        area[at] = 1;
    }
    sum_discs(context, image, radius, light);
    sum_discs(context, image, radius, area);
    for (size_t at = 0; at < count; at++)
        image->values[at] = (unsigned char)lroundf(powf(light[at] / area[at], 1 / display_gamma));
    printf("%d x %d pixels blurred by %s on %s\n", image->width, image->height,
           gpunn_context_last_method(context), gpunn_context_device_name(context));
    free(light);
    free(area);
    gpunn_context_destroy(context);
}

/* One red point must become a disc, and an even green must stay as it is. */
static int check_a_point(void)
{
    const int middle = 2 * RADIUS;
    const int green = 100;
    picture image = {2 * middle + 1, 2 * middle + 1, 3, WHITE, NULL};
    unsigned char (*pixels)[3] = allocate(count_values(&image), 1);
    image.values = pixels[0];
    for (int at = 0; at < image.width * image.height; at++)
        pixels[at][1] = green;
    pixels[middle * image.width + middle][0] = WHITE;
    blur(&image, RADIUS);
    int wrong = 0;
    for (int at = 0; at < image.width * image.height; at++) {
        int x = at % image.width - middle;
        int y = at / image.width - middle;
        wrong += (pixels[at][0] > 0) != (x * x + y * y <= RADIUS * RADIUS) ||
                 pixels[at][1] != green || pixels[at][2] != 0;
    }
    printf("%d wrong pixels\n", wrong);
    free(pixels);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        return check_a_point();
    if (argc < 3 || argc > 4)
        fail("usage", "photo_blur INPUT.ppm OUTPUT.ppm [RADIUS]");
    char *end = "";
    long radius = argc == 4 ? strtol(argv[3], &end, 10) : RADIUS;
    if (*end != '\0' || radius < 1 || radius > MOST_RADIUS)
        fail(argv[3], "the radius must be a whole number from 1 to 500");
    picture image = read_picture(argv[1]);
    blur(&image, (int)radius);
    write_picture(&image, argv[2]);
    free(image.values);
    return EXIT_SUCCESS;
}
