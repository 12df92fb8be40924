/* Times an f32 product on each family of data, since the guard makes its speed depend on them.
 *     bench/families M N K */
#include "verify/families.h"
#include "bin/bench/timing.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_FAMILIES = 64
};

/* Making the data takes far longer than timing it, so each family has a thread for that. */
typedef struct maker {
    pthread_t thread;
    const verify_family *family;
    verify_gemm_spec spec;
    gpunn_context *context;
    verify_job *job;
} maker;

static void check(gpunn_status status)
{
    if (status != GPUNN_OK) {
        fprintf(stderr, "%s\n", gpunn_last_error());
        exit(EXIT_FAILURE);
    }
}

static void *make(void *argument)
{
    maker *self = argument;
    check(gpunn_context_create("cuda", NULL, &self->context));
    check(verify_family_create(self->context, self->family, self->spec, &self->job));
    check(verify_buffer_upload(&self->job->operand[VERIFY_GEMM_A]));
    check(verify_buffer_upload(&self->job->operand[VERIFY_GEMM_B]));
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: %s M N K\n", argv[0]);
        return 2;
    }
    static maker makers[MAX_FAMILIES];
    int count = 0;
    for (; count < MAX_FAMILIES && verify_families[count].name; count++) {
        makers[count].family = &verify_families[count];
        makers[count].spec =
            verify_gemm_dense(GPUNN_F32, 1, strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10),
                              strtol(argv[3], NULL, 10), false, true);
        if (pthread_create(&makers[count].thread, NULL, make, &makers[count]) != 0)
            return EXIT_FAILURE;
    }
    for (int i = 0; i < count; i++)
        pthread_join(makers[i].thread, NULL);

    gpunn_options options = GPUNN_OPTIONS_INIT;
    options.methods = "cublaslt";
    gpunn_context *ours = NULL;
    gpunn_context *vendor = NULL;
    check(gpunn_context_create("cuda", NULL, &ours));
    check(gpunn_context_create("cuda", &options, &vendor));
    printf("%-22s %-8s %10s %10s\n", "family", "method", "gpunn_us", "cublas_us");
    for (int i = 0; i < count; i++) {
        bench_sets sets;
        double times[2];
        check(bench_sets_create(ours, makers[i].job, &sets));
        check(bench_time(ours, &sets, &times[0]));
        check(bench_time(vendor, &sets, &times[1]));
        printf("%-22s %-8s %10.1f %10.1f\n", makers[i].family->name,
               gpunn_context_last_method(ours), times[0], times[1]);
        bench_sets_destroy(&sets);
        verify_job_destroy(makers[i].job);
        gpunn_context_destroy(makers[i].context);
    }
    gpunn_context_destroy(ours);
    gpunn_context_destroy(vendor);
    return EXIT_SUCCESS;
}
