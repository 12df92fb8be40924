/* Trains a small residual network on Fashion-MNIST (Xiao, Rasul and Vollgraf, Zalando Research).
 *
 *     cc -O2 train.c $(pkg-config --cflags --libs gpunn) -lz -lm -o train && ./train
 *     mpicc -O2 -DWITH_MPI train.c ... -o train && mpirun -n 2 ./train
 *
 * The network is nine units of 3x3 convolution, batch normalisation and ReLU, then average pooling
 * and one linear layer. Units 2, 5 and 8 add the output of the unit two before them, and units 3
 * and 6 halve the image and double the channels. The optimiser is SGD with momentum. */
#include <gpunn.h>
#include <zlib.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    SIDE = 28,
    PIXELS = SIDE * SIDE,
    CLASSES = 10,
    UNITS = 9,
    MOST_IMAGES = 1000000
};

typedef struct data_set {
    long count;
    unsigned char *pixels, *labels;
} data_set;

/* Its weights and its gradient lie at one offset in two long vectors. */
typedef struct parameter {
    gpunn_tensor value, grad;
} parameter;

typedef struct unit {
    parameter filter, scale, bias;
    gpunn_tensor sums, output, grad; /* grad is that of the output, and then that of the sums */
    gpunn_tensor mean, variance, running_mean, running_variance;
} unit;

typedef struct network {
    gpunn_tensor weights, grads, velocity, rate;
    gpunn_tensor pixels, labels, images;
    unit units[UNITS];
    parameter matrix, offsets;
    gpunn_tensor features, features_grad, logits, losses, loss;
    long used; /* of the weights */
} network;

static const char *folder = "/usr/share/datasets/fashion-mnist", *device;
static long epochs = 8, batch = 128, width = 32, most_images = MOST_IMAGES;
static int rank, ranks = 1;
static gpunn_context *context;

__attribute__((noreturn, format(printf, 1, 2))) static void fail(const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "train: %s\n", message);
    exit(EXIT_FAILURE); /* mpirun then ends the other ranks */
}

static void check(gpunn_status status)
{
    if (status != GPUNN_OK)
        fail("%s", gpunn_last_error());
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(bytes, 1);
    if (!memory)
        fail("there is no memory for %zu bytes", bytes);
    return memory;
}

/* SplitMix64. Every rank draws the same numbers. */
static double uniform(void)
{
    static uint64_t state;
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (double)(bits >> 11) * 0x1p-53;
}

/* The data. */

static void read_bytes(gzFile file, const char *path, void *bytes, long count)
{
    if (gzread(file, bytes, (unsigned)count) == count)
        return;
    int error = Z_OK;
    const char *cause = gzerror(file, &error);
    if (error == Z_OK || error == Z_BUF_ERROR)
        fail("%s is truncated: download it again", path);
    fail("a file cannot be read: %s", cause);
}

/* Reads an IDX file of bytes, with or without gzip, whose items have one or three axes. */
static unsigned char *read_idx(const char *set, const char *name, int axes, long *count)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%s-idx%d-ubyte", folder, set, name, axes);
    if (access(path, F_OK) != 0)
        snprintf(path + strlen(path), sizeof path - strlen(path), ".gz");
    gzFile file = gzopen(path, "rb");
    if (!file)
        fail("%s: %s. Install Debian's dataset-fashion-mnist, or name its folder with --data", path,
             strerror(errno));
    long header[4] = {0, 0, SIDE, SIDE};
    for (int i = 0; i <= axes; i++) {
        unsigned char word[4];
        read_bytes(file, path, word, sizeof word);
        header[i] = word[0] ? -1 : (long)word[1] << 16 | word[2] << 8 | word[3];
    }
    *count = header[1];
    if (header[0] != 0x800 + axes || *count < 1 || *count > MOST_IMAGES || header[2] != SIDE ||
        header[3] != SIDE)
        fail("%s is not an IDX file of up to %d %s", path, MOST_IMAGES,
             axes == 1 ? "labels" : "images of 28 x 28");
    long bytes = *count * (axes == 1 ? 1 : PIXELS);
    unsigned char *items = allocate((size_t)bytes);
    read_bytes(file, path, items, bytes);
    if (gzgetc(file) != -1 || !gzeof(file) || gzclose(file) != Z_OK) /* this tests the checksum */
        fail("%s is truncated or damaged at its end: download it again", path);
    for (long i = 0; axes == 1 && i < bytes; i++)
        if (items[i] >= CLASSES)
            fail("%s has the label %d, but labels are 0 to %d", path, items[i], CLASSES - 1);
    return items;
}

static data_set read_set(const char *name)
{
    data_set set;
    long labels = 0;
    set.labels = read_idx(name, "labels", 1, &labels);
    set.pixels = read_idx(name, "images", 3, &set.count);
    if (labels != set.count)
        fail("%s/%s-* has %ld images but %ld labels", folder, name, set.count, labels);
    set.count = set.count < most_images ? set.count : most_images;
    return set;
}

/* The ranks. */

static void average(double *values, long count)
{
#ifdef WITH_MPI
    MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#endif
    for (long i = 0; i < count; i++)
        values[i] /= ranks;
}

/* Averages a vector over the ranks. If it is a mean, its variance becomes that of all the ranks. */
static void share(const gpunn_tensor *vector, const gpunn_tensor *variance)
{
    long count = (long)vector->shape[0];
    size_t bytes = gpunn_tensor_bytes(vector);
    float *own = allocate(2 * bytes);
    double *all = allocate(4 * bytes);
    check(gpunn_memory_transfer(context, vector->data, bytes, own));
    if (variance)
        check(gpunn_memory_transfer(context, variance->data, bytes, own + count));
    for (long i = 0; i < count; i++) {
        all[i] = own[i];
        all[count + i] = own[count + i] + all[i] * all[i];
    }
    average(all, variance ? 2 * count : count);
    for (long i = 0; i < count; i++) {
        own[i] = (float)all[i];
        own[count + i] = (float)fmax(all[count + i] - all[i] * all[i], 0);
    }
    check(gpunn_memory_transfer(context, own, bytes, vector->data));
    if (variance)
        check(gpunn_memory_transfer(context, own + count, bytes, variance->data));
    free(all);
    free(own);
}

/* The network. */

static gpunn_tensor on_device(gpunn_tensor tensor)
{
    void *zeros = allocate(gpunn_tensor_bytes(&tensor));
    check(gpunn_memory_allocate(context, gpunn_tensor_bytes(&tensor), &tensor.data));
    check(gpunn_memory_transfer(context, zeros, gpunn_tensor_bytes(&tensor), tensor.data));
    free(zeros);
    return tensor;
}

static gpunn_tensor vector(long length)
{
    return gpunn_tensor_vector(NULL, GPUNN_F32, length);
}

static gpunn_tensor image(gpunn_type type, long count, long channels, long side)
{
    return gpunn_tensor_channels_last(NULL, type, 4, (int64_t[]){count, channels, side, side});
}

/* Takes the next weights, which start uniform within `spread` of `centre`. */
static parameter new_parameter(network *net, gpunn_tensor layout, double centre, double spread)
{
    parameter made = {layout, layout};
    size_t bytes = gpunn_tensor_bytes(&layout);
    float *values = allocate(bytes);
    for (size_t i = 0; i < bytes / sizeof *values; i++)
        values[i] = (float)(centre + spread * (2 * uniform() - 1));
    made.value.data = (float *)net->weights.data + net->used;
    made.grad.data = (float *)net->grads.data + net->used;
    net->used += (long)(bytes + 15) / 16 * 4; /* the next is aligned to 16 bytes */
    check(gpunn_memory_transfer(context, values, bytes, made.value.data));
    free(values);
    return made;
}

static void build(network *net)
{
    long room = 468 * width * width + 128 * width + 256; /* more than all the parameters take */
    net->weights = on_device(vector(room));
    net->grads = on_device(vector(room));
    net->velocity = on_device(vector(room));
    net->rate = on_device(vector(1));
    net->pixels = on_device(image(GPUNN_U8, batch, 1, SIDE));
    net->images = on_device(image(GPUNN_F32, batch, 1, SIDE));
    net->labels = on_device(gpunn_tensor_vector(NULL, GPUNN_I32, batch));
    long inputs = 1;
    for (int i = 0; i < UNITS; i++) {
        unit *u = &net->units[i];
        long channels = width << i / 3;
        gpunn_tensor output = image(GPUNN_F32, batch, channels, SIDE >> i / 3);
        u->filter = new_parameter(net, image(GPUNN_F32, channels, inputs, 3), 0,
                                  sqrt(1.0 / 9 / (double)inputs));
        u->scale = new_parameter(net, vector(channels), 1, 0);
        u->bias = new_parameter(net, vector(channels), 0, 0);
        u->sums = on_device(output);
        u->output = on_device(output);
        u->grad = on_device(output);
        u->mean = on_device(vector(channels));
        u->variance = on_device(vector(channels));
        u->running_mean = on_device(vector(channels));
        u->running_variance = on_device(vector(channels));
        inputs = channels;
    }
    net->matrix = new_parameter(net, gpunn_tensor_matrix(NULL, GPUNN_F32, inputs, CLASSES), 0,
                                sqrt(1 / (double)inputs));
    net->offsets = new_parameter(net, vector(CLASSES), 0, 0);
    net->features = on_device(image(GPUNN_F32, batch, inputs, 1));
    net->features_grad = on_device(net->features);
    net->logits = on_device(gpunn_tensor_matrix(NULL, GPUNN_F32, batch, CLASSES));
    net->losses = on_device(vector(batch));
    net->loss = on_device(vector(1));
}

static gpunn_tensor as_matrix(const gpunn_tensor *features)
{
    return gpunn_tensor_matrix(features->data, GPUNN_F32, batch, features->shape[1]);
}

static gpunn_conv_params conv_params(int i)
{
    gpunn_conv_params conv = GPUNN_CONV_INIT;
    conv.pad[0] = conv.pad[1] = 1;
    conv.stride[0] = conv.stride[1] = i == 3 || i == 6 ? 2 : 1;
    return conv;
}

static gpunn_norm_params norm_params(const unit *u, int i)
{
    gpunn_norm_params norm = GPUNN_NORM_INIT;
    norm.scale = &u->scale.value;
    norm.bias = &u->bias.value;
    norm.mean = &u->mean;
    norm.variance = &u->variance;
    norm.residual = i % 3 == 2 ? &u[-2].output : NULL;
    norm.activation = GPUNN_RELU;
    return norm;
}

static gpunn_pool_params pool_params(void)
{
    gpunn_pool_params pool = GPUNN_POOL_INIT;
    pool.kind = GPUNN_POOL_AVERAGE;
    pool.global = 1;
    return pool;
}

static gpunn_arithmetic_params factors(double alpha, double gamma, double beta)
{
    gpunn_arithmetic_params params = GPUNN_ARITHMETIC_INIT;
    params.alpha = alpha;
    params.gamma = gamma;
    params.beta = beta;
    return params;
}

/* Several ranks normalise with the statistics of all their images, as one rank would. */
static void share_statistics(const unit *u, gpunn_norm_params *norm)
{
    double count = (double)(ranks * batch * u->sums.shape[2] * u->sums.shape[3]);
    gpunn_arithmetic_params blend = factors(norm->momentum, 0, 1 - norm->momentum);
    check(gpunn_batch_norm(context, norm, &u->sums, NULL));
    share(&u->mean, &u->variance);
    check(gpunn_scale(context, &blend, &u->mean, &u->running_mean));
    blend.alpha *= count / (count - 1);
    check(gpunn_scale(context, &blend, &u->variance, &u->running_variance));
    norm->statistics = GPUNN_STATISTICS_SHARED;
}

static void forward(const network *net, bool training)
{
    check(gpunn_copy(context, 1.0 / 255, &net->pixels, &net->images));
    for (int i = 0; i < UNITS; i++) {
        const unit *u = &net->units[i];
        gpunn_conv_params conv = conv_params(i);
        gpunn_norm_params norm = norm_params(u, i);
        check(gpunn_conv(context, &conv, i ? &u[-1].output : &net->images, &u->filter.value,
                         &u->sums));
        if (!training) {
            norm.statistics = GPUNN_STATISTICS_FIXED;
            norm.mean = &u->running_mean;
            norm.variance = &u->running_variance;
        } else if (ranks > 1) {
            share_statistics(u, &norm);
        } else {
            norm.running_mean = &u->running_mean;
            norm.running_variance = &u->running_variance;
        }
        check(gpunn_batch_norm(context, &norm, &u->sums, &u->output));
    }
    gpunn_pool_params pool = pool_params();
    gpunn_gemm_params linear = GPUNN_GEMM_INIT;
    gpunn_tensor features = as_matrix(&net->features);
    linear.bias = &net->offsets.value;
    check(gpunn_pool(context, &pool, &net->units[UNITS - 1].output, &net->features));
    check(gpunn_gemm(context, &linear, &features, &net->matrix.value, &net->logits));
}

/* The logits have been replaced by their gradient. */
static void backward(const network *net)
{
    gpunn_pool_params pool = pool_params();
    gpunn_tensor features = gpunn_tensor_transpose(as_matrix(&net->features), 0, 1);
    gpunn_tensor features_grad = as_matrix(&net->features_grad);
    gpunn_tensor matrix = gpunn_tensor_transpose(net->matrix.value, 0, 1);
    check(gpunn_sum(context, NULL, &net->logits, NULL, &net->offsets.grad));
    check(gpunn_gemm(context, NULL, &features, &net->logits, &net->matrix.grad));
    check(gpunn_gemm(context, NULL, &net->logits, &matrix, &features_grad));
    check(gpunn_pool_grad(context, &pool, NULL, &net->features_grad, &net->units[UNITS - 1].grad));
    for (int i = UNITS - 1; i >= 0; i--) {
        const unit *u = &net->units[i];
        gpunn_conv_params conv = conv_params(i);
        gpunn_norm_params norm = norm_params(u, i);
        if (ranks > 1) {
            check(gpunn_batch_norm_grad(context, &norm, &u->sums, &u->grad, NULL, &u->scale.grad,
                                        &u->bias.grad, NULL));
            share(&u->scale.grad, NULL);
            share(&u->bias.grad, NULL);
            norm.statistics = GPUNN_STATISTICS_SHARED;
        }
        check(gpunn_batch_norm_grad(context, &norm, &u->sums, &u->grad, &u->grad, &u->scale.grad,
                                    &u->bias.grad, norm.residual ? &u[-2].grad : NULL));
        check(gpunn_conv_filter_grad(context, &conv, i ? &u[-1].output : &net->images, &u->grad,
                                     &u->filter.grad));
        conv.beta = i % 3 == 1; /* the residual's gradient is there already */
        if (i > 0)
            check(gpunn_conv_data_grad(context, &conv, &u->grad, &u->filter.value, &u[-1].grad));
    }
}

/* The learning rate is a tensor, so that a recorded step can be replayed with another. */
static void step(const network *net)
{
    gpunn_softmax_params softmax = GPUNN_SOFTMAX_INIT;
    softmax.alpha = 1 / (double)batch;
    gpunn_arithmetic_params mean = factors(softmax.alpha, 0, 0);
    gpunn_arithmetic_params momentum = factors(1, 5e-4, 0.9);
    gpunn_arithmetic_params descent = factors(-1, 0, 1);
    forward(net, true);
    check(gpunn_softmax_cross_entropy(context, &softmax, &net->logits, &net->labels, &net->losses,
                                      &net->logits));
    check(gpunn_sum(context, &mean, &net->losses, NULL, &net->loss));
    backward(net);
    if (ranks > 1)
        share(&net->grads, NULL);
    check(gpunn_add(context, &momentum, &net->grads, &net->weights, &net->velocity));
    check(gpunn_multiply(context, &descent, &net->velocity, &net->rate, &net->weights));
}

/* Training. */

/* A batch on the host. */
typedef struct staging {
    unsigned char *pixels;
    int32_t *labels;
} staging;

/* Gathers this rank's images of the batch that starts at `first`. An entry of `order` is twice an
 * image's number, plus 1 to mirror it. Past the end of the set, the label is -1. */
static void gather(const data_set *set, const long *order, long first, staging *next)
{
    for (long i = 0, at = first + rank * batch; i < batch; i++, at++) {
        long entry = at >= set->count ? 0 : order ? order[at] : 2 * at;
        const unsigned char *from = set->pixels + entry / 2 * PIXELS;
        for (int row = 0; row < PIXELS; row += SIDE)
            for (int x = 0; x < SIDE; x++)
                next->pixels[i * PIXELS + row + x] = from[row + (entry % 2 ? SIDE - 1 - x : x)];
        next->labels[i] = at < set->count ? set->labels[entry / 2] : -1;
    }
}

static void upload(const void *host, const gpunn_tensor *tensor)
{
    check(gpunn_memory_transfer(context, host, gpunn_tensor_bytes(tensor), tensor->data));
}

static double accuracy(const network *net, const data_set *set, staging *next)
{
    float (*logits)[CLASSES] = allocate(gpunn_tensor_bytes(&net->logits));
    double right = 0;
    for (long first = 0; first < set->count; first += ranks * batch) {
        gather(set, NULL, first, next);
        upload(next->pixels, &net->pixels);
        forward(net, false);
        check(gpunn_memory_transfer(context, net->logits.data, gpunn_tensor_bytes(&net->logits),
                                    logits));
        for (long i = 0; i < batch; i++) {
            int best = 0;
            for (int class = 1; class < CLASSES; class++)
                best = logits[i][class] > logits[i][best] ? class : best;
            right += best == next->labels[i];
        }
    }
    free(logits);
    average(&right, 1);
    return 100 * right * ranks / (double)set->count;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void show_progress(long done, long total, double loss)
{
    static const char bar[] = "########################################";
    static double shown;
    int length = (int)sizeof bar - 1;
    if (rank != 0 || !isatty(STDERR_FILENO) || (done < total && seconds() < shown + 0.1))
        return;
    shown = seconds();
    fprintf(stderr, "\r[%-*.*s] %ld/%ld, loss %.3f", length, (int)(done * length / total), bar,
            done, total, loss);
    fputs(done < total ? "" : "\r\033[K", stderr);
}

/* Returns the mean loss. The learning rate rises for a quarter of the run, and then falls to 0. */
static double train_epoch(const network *net, const data_set *set, long epoch, staging *next,
                          gpunn_graph **graph)
{
    long *order = allocate((size_t)set->count * sizeof *order);
    for (long i = 0; i < set->count; i++) {
        long other = (long)(uniform() * (double)(i + 1));
        order[i] = order[other];
        order[other] = 2 * i + (uniform() < 0.5);
    }
    long steps = set->count / (ranks * batch);
    double total = 0;
    gather(set, order, 0, next);
    for (long i = 0; i < steps; i++) {
        double done = ((double)(epoch * steps + i) + 0.5) / (double)(epochs * steps);
        float rate = (float)(0.1 * fmin(4 * done, (1 - done) / 0.75));
        float loss = 0;
        upload(&rate, &net->rate);
        upload(next->pixels, &net->pixels);
        upload(next->labels, &net->labels);
        if (*graph)
            check(gpunn_graph_launch(context, *graph));
        else
            step(net);
        gather(set, order, (i + 1) * ranks * batch, next); /* while the device works */
        check(gpunn_memory_transfer(context, net->loss.data, sizeof loss, &loss));
        total += loss;
        show_progress(i + 1, steps, total / (double)(i + 1));

        /* A GPU replays the first step's launches. Ranks meet within a step, so they cannot. */
        if (!*graph && ranks == 1 && gpunn_graph_begin(context) == GPUNN_OK) {
            step(net);
            check(gpunn_graph_end(context, graph));
        }
    }
    free(order);
    average(&total, 1);
    return total / (double)steps;
}

static long number(const char *option, long most)
{
    char *end = NULL;
    long value = strtol(optarg, &end, 10);
    if (end == optarg || *end || value < 1 || value > most)
        fail("--%s is '%s', but must be a whole number from 1 to %ld", option, optarg, most);
    return value;
}

static void read_options(int argc, char **argv)
{
    static const char usage[] = "Usage: train [--data FOLDER] [--device DEVICE] [--epochs N] "
                                "[--batch N] [--width N] [--images N]";
    static const struct option options[] = {
        {"data", required_argument, NULL, 'f'},   {"device", required_argument, NULL, 'd'},
        {"epochs", required_argument, NULL, 'e'}, {"batch", required_argument, NULL, 'b'},
        {"width", required_argument, NULL, 'w'},  {"images", required_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},         {NULL, 0, NULL, 0}};
    for (int option = 0; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        folder = option == 'f' ? optarg : folder;
        device = option == 'd' ? optarg : device;
        epochs = option == 'e' ? number("epochs", 10000) : epochs;
        batch = option == 'b' ? number("batch", 8192) : batch;
        width = option == 'w' ? number("width", 512) : width;
        most_images = option == 'i' ? number("images", MOST_IMAGES) : most_images;
        if (option == 'h')
            exit(puts(usage) < 0);
        if (option == '?')
            fail("%s", usage);
    }
    if (optind < argc)
        fail("'%s' is no option. %s", argv[optind], usage);
}

int main(int argc, char **argv)
{
    read_options(argc, argv);
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#endif
    static data_set training, test;
    training = read_set("train");
    test = read_set("t10k");
    if (training.count < ranks * batch)
        fail("a step takes %ld images, but there are only %ld", ranks * batch, training.count);
    check(gpunn_context_create(device, NULL, &context));
    static network net;
    build(&net);
    staging next = {allocate((size_t)batch * PIXELS), allocate((size_t)batch * sizeof(int32_t))};
    if (rank == 0)
        printf("%ld images, %ld in a step, on %d x %s\n", training.count, ranks * batch, ranks,
               gpunn_context_device_name(context));

    gpunn_graph *graph = NULL;
    for (long epoch = 0; epoch < epochs; epoch++) {
        long steps = training.count / (ranks * batch);
        double start = seconds();
        double loss = train_epoch(&net, &training, epoch, &next, &graph);
        double step_time = (seconds() - start) / (double)steps;
        double percent = accuracy(&net, &test, &next);
        if (rank == 0)
            printf("epoch %ld: loss %.9f, test accuracy %.2f%%, %.3f ms a step\n", epoch + 1, loss,
                   percent, 1e3 * step_time);
        fflush(stdout);
    }
    free(next.pixels);
    free(next.labels);
    gpunn_graph_destroy(graph);
    gpunn_context_destroy(context);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return EXIT_SUCCESS;
}
