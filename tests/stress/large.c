/* Every family with offsets and counts past 2^31 elements. */
#include "core/context.h"
#include "core/plan_cache.h"
#include "tests/harness.h"
#include "tests/stress/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* In each, the operands that have a batch axis are those whose first length is 2. */
static const char *const cases[] = {
    "gemm m=33 n=40 k=24 batch=2 type=bf16",
    "gemm m=4 n=4 k=4 batch=2",
    "gemm m=140 n=130 k=70 batch=2",
    "conv n=2 c=8 k=8 size=30x32 filter=3 pad=1 type=bf16 layout=nhwc",
    "conv n=2 c=6 k=12 groups=3 size=9x10 filter=3 stride=2x1 pad=1 type=bf16 pass=data-grad",
    "conv n=2 c=8 k=8 groups=8 size=20x20 filter=3 pad=1 type=f16",
    "conv n=2 c=32 k=32 size=9x10 filter=3 pad=1",
    "fft size=134 batch=2",
    "fft size=250 batch=2 kind=c2r",
    "fft size=300 batch=2 kind=dct2",
    "fftconv size=500 filter=30 batch=2 channels=3",
    "stft size=700 frame=64 hop=32 batch=2",
    "cholesky n=9 batch=2",
    "solve n=40 batch=2",
    "svd n=5 batch=2",
    "add n=2 c=33 size=9x9 per=channel type=f16",
    "activate n=2 c=999 activation=gelu pass=data-grad type=bf16",
    "softmax n=2 c=999 type=f16",
    "batch-norm n=2 c=16 size=9x9 layout=nhwc type=f16",
    "layer-norm n=2 c=768 type=bf16",
    "group-norm n=2 c=12 size=9x9 groups=3 type=f16",
    "lrn n=2 c=12 size=9x9 length=5 type=f16",
    "max-pool n=2 c=8 size=19x19 filter=3 stride=2 pad=1 type=f16",
    "average-pool n=2 c=8 size=19x19 filter=3 pad=1 layout=nhwc type=f16 pass=data-grad",
    "upsample-linear n=2 c=8 size=9x9 factor=3 type=f16",
    "conv n=2 c=6 k=8 size=9x10 filter=3 type=bf16 pass=filter-grad",
    "conv n=2 c=6 k=8 size=9x10 filter=3 type=bf16 pass=bias-grad layout=nhwc",
    "sum n=2 c=33 size=9x9 per=channel type=f16",
};

enum {
    SUMS_OF_IMAGES = 3 /* the last cases, whose results have no batch axis */
};

static const int64_t far = (int64_t)1 << 31;
static const int64_t image_room = 1 << 20;
static gpunn_status (*plain_call)(gpunn_context *, const verify_job *, const gpunn_tensor *);
static char *far_memory;

static bool is_batched(const gpunn_tensor *tensor)
{
    return tensor->type != 0 && tensor->rank > 0 && tensor->shape[0] == 2;
}

static verify_job *job_of(int index)
{
    char line[BENCH_TEXT_SIZE];
    verify_job *job = sample_job_like(test_context(NULL), cases[index], 0, line);
    ck_assert_msg(job, "%s cannot be built", line);
    return job;
}

/* Makes the call on copies whose two images lie 2^31 elements apart. */
static gpunn_status call_far_apart(gpunn_context *context, const verify_job *job,
                                   const gpunn_tensor *operands)
{
    gpunn_tensor apart[VERIFY_MAX_OPERANDS];
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++) {
        apart[i] = operands[i];
        if (!is_batched(&apart[i]))
            continue;
        apart[i].data = far_memory + i * image_room;
        apart[i].strides[0] = far;
        assert_ok(gpunn_copy(test_context(NULL), 1, &operands[i], &apart[i]));
    }
    gpunn_status status = plain_call(context, job, apart);
    for (int i = 0; i < VERIFY_MAX_OPERANDS && status == GPUNN_OK; i++)
        if (is_batched(&apart[i]) && (i == 0 || job->also_writes >> i & 1))
            assert_ok(gpunn_copy(test_context(NULL), 1, &apart[i], &operands[i]));
    return status;
}

static size_t far_bytes(void)
{
    return (size_t)(8 * far + VERIFY_MAX_OPERANDS * image_room);
}

/* Only the pages that a test touches take memory. */
static char *map_sparsely(void)
{
    return mmap(NULL, far_bytes(), PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

START_TEST(offsets_past_32_bits)
{
    gpunn_context *context = test_context(NULL);
    bool on_cpu = strcmp(test_device(), "cpu") == 0;
    verify_job *job = job_of(_i);
    if (on_cpu)
        far_memory = map_sparsely();
    else
        assert_ok(gpunn_memory_allocate(context, far_bytes(), (void **)&far_memory));
    test_job(context, job, cases[_i]);
    plain_call = job->call;
    job->call = call_far_apart;
    test_every_method(context->latest->problem.operation->name, job, cases[_i]);
    if (on_cpu)
        munmap(far_memory, far_bytes());
    else
        assert_ok(gpunn_memory_free(context, far_memory));
    verify_job_destroy(job);
}
END_TEST

/* The distance of an image of `many` from the first of `few`, over the norm of that. */
static double distance(const gpunn_tensor *few, const gpunn_tensor *many, int64_t image)
{
    gpunn_tensor pair[] = {gpunn_tensor_slice(*few, 0, 0, 1, 1),
                           gpunn_tensor_slice(*many, 0, image, 1, 1)};
    size_t bytes = gpunn_tensor_bytes(&pair[0]);
    char *host = malloc(2 * bytes);
    for (int i = 0; i < 2; i++) {
        assert_ok(gpunn_memory_transfer(test_context(NULL), pair[i].data, bytes, host + i * bytes));
        pair[i].data = host + i * bytes;
    }
    double error = 0;
    double norm = 0;
    for (int64_t at = 0; at < verify_count(&pair[0]); at++) {
        error += pow(cabs(verify_get(&pair[1], at) - verify_get(&pair[0], at)), 2);
        norm += pow(cabs(verify_get(&pair[0], at)), 2);
    }
    free(host);
    return sqrt(error / norm);
}

/* With every image the same, each of a huge result must equal that of a batch of two. */
START_TEST(counts_past_32_bits)
{
    gpunn_context *context = test_context(NULL);
    verify_job *job = job_of(_i);
    test_job(context, job, cases[_i]);
    gpunn_tensor few[VERIFY_MAX_OPERANDS];
    gpunn_tensor many[VERIFY_MAX_OPERANDS];
    int64_t largest = 1;
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++) {
        few[i] = many[i] = job->operand[i].device;
        largest = is_batched(&few[i]) ? GN_MAX(largest, few[i].strides[0]) : largest;
    }
    int64_t images = far / largest + 9;
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++) {
        if (!is_batched(&few[i]))
            continue;
        gpunn_tensor first = gpunn_tensor_slice(few[i], 0, 0, 1, 1);
        gpunn_tensor second = gpunn_tensor_slice(few[i], 0, 1, 1, 1);
        many[i].shape[0] = images;
        assert_ok(gpunn_memory_allocate(context, gpunn_tensor_bytes(&many[i]), &many[i].data));
        assert_ok(gpunn_copy(context, 1, &first, &second));
        assert_ok(gpunn_copy(context, 1, &first, &many[i]));
    }
    assert_ok(job->call(context, job, few));

    /* The bf16 convolutions suit the two general kernels too. */
    static const char *const methods[] = {"", "portable", "narrow"};
    bool suits_all = strncmp(cases[_i], "conv ", 5) == 0 && few[0].type == GPUNN_BF16;
    gpunn_tensor result = gpunn_tensor_slice(few[0], 0, 0, 1, 1);
    for (size_t m = 0; m < (suits_all ? GN_COUNT(methods) : 1); m++) {
        assert_ok(gpunn_copy(context, 0, &result, &many[0]));
        assert_ok(job->call(test_context(methods[m]), job, many));
        for (int64_t image = images - 1; image >= 0; image -= 1 + (images - image) / 3)
            ck_assert_msg(distance(&few[0], &many[0], image) < 0.01, "%s %s, image %lld", cases[_i],
                          methods[m], (long long)image);
    }
    for (int i = 0; i < VERIFY_MAX_OPERANDS; i++)
        if (many[i].data != few[i].data)
            assert_ok(gpunn_memory_free(context, many[i].data));
    verify_job_destroy(job);
}
END_TEST

void test_register(void)
{
    const int count = GN_COUNT(cases);
    char *memory = sizeof(void *) < 8 ? MAP_FAILED : map_sparsely();
    if (memory == MAP_FAILED) {
        test_skip("offsets and counts past 32 bits", 3 * count,
                  "there is no 17 GB of address space");
        return;
    }
    munmap(memory, far_bytes());
    test_add(offsets_past_32_bits, count);
    if (test_gpu_lacks(far_bytes()))
        test_skip("offsets_past_32_bits", count, "the GPU has no 17 GB free");
    else
        test_add_gpu(offsets_past_32_bits, count);
    if (test_gpu_lacks(far_bytes() * 5 / 2))
        test_skip("counts_past_32_bits", count - SUMS_OF_IMAGES, "the GPU has no 43 GB free");
    else
        test_add_gpu(counts_past_32_bits, count - SUMS_OF_IMAGES);
}
