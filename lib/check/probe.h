/* The probe: a spawned program that loads vendor code, so that a crash or a hang is only a finding.
 *
 * It is run as
 *     probe-0 LIBRARY together|in-turn DONE BLAMED [FILE...]
 * where DONE and BLAMED are sets of steps (a library that is off counts as blamed), and each FILE
 * is loaded first. It writes lines of tab-separated fields to descriptor 3: begin STEP end   STEP
 * STATUS VERIFIED VERSION PATH MESSAGE init  RESULT CUDA ORDINAL card  CAPABILITY NAME context
 * RESULT */
#ifndef GN_CHECK_PROBE_H
#define GN_CHECK_PROBE_H

#include "discover/host.h"
#include "vendor/loader.h"

/* Steps below GN_LIBRARY_COUNT load that library and, where they can, compute with it. */
enum {
    GN_STEP_CONTEXT = GN_LIBRARY_COUNT,
    GN_STEP_GEMM, /* these three take the planner's choice */
    GN_STEP_CONV,
    GN_STEP_FFT,
    GN_STEP_COUNT,
    GN_PROBE_DESCRIPTOR = 3
};

typedef enum gn_step_outcome {
    GN_STEP_UNTRIED,
    GN_STEP_BEGUN,
    GN_STEP_ENDED,
    GN_STEP_CRASHED,
    GN_STEP_HUNG
} gn_step_outcome;

typedef struct gn_step {
    gn_step_outcome outcome;
    gpunn_status status;
    bool verified;
    const char *version, *path, *message;
} gn_step;

typedef struct gn_probe {
    unsigned off;
    const char *failure; /* why it could not be run, or NULL */
    gn_step steps[GN_STEP_COUNT];
    bool answered; /* the driver did */
    int init;      /* from cuInit */
    int cuda;      /* from cuDriverGetVersion */
    gn_list cards; /* of gn_card */
    int ordinal;   /* of the card that was tried */
    int context;   /* from making its context */
} gn_probe;

/* In the parent. It keeps the libraries in `off` unloaded. `timeout` is in seconds, for each step.
 */
void gn_probe_run(gn_host *host, unsigned off, int timeout, gn_probe *probe);

/* In the probe (verify.c): computes a small result with the step's library or operation on
 * `device`, and compares it with the known one. */
gpunn_status gn_verify_step(int step, const char *device);

/* In the probe, without a card: compiles a kernel. */
gpunn_status gn_verify_compiler(void);

#endif
