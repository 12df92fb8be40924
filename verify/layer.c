/* Makes, calls and judges the layers' jobs. */
#include "verify/layer_reference.h"
#include "verify/tally.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static_assert((int)ROLE_COUNT <= (int)VERIFY_MAX_OPERANDS);

typedef struct layer_job {
    verify_job job;
    verify_layer_spec spec;
} layer_job;

static verify_reference *const references[] = {
    [VERIFY_SCALE] = verify_arithmetic_reference,
    [VERIFY_ADD] = verify_arithmetic_reference,
    [VERIFY_MULTIPLY] = verify_arithmetic_reference,
    [VERIFY_DIVIDE_ROOT] = verify_arithmetic_reference,
    [VERIFY_SUM] = verify_arithmetic_reference,
    [VERIFY_ACTIVATE] = verify_activation_reference,
    [VERIFY_DROPOUT] = verify_dropout_reference,
    [VERIFY_SOFTMAX] = verify_softmax_reference,
    [VERIFY_CROSS_ENTROPY] = verify_softmax_reference,
    [VERIFY_BATCH_NORM] = verify_norm_reference,
    [VERIFY_LAYER_NORM] = verify_norm_reference,
    [VERIFY_GROUP_NORM] = verify_norm_reference,
    [VERIFY_LRN] = verify_lrn_reference,
    [VERIFY_POOL] = verify_window_reference,
    [VERIFY_UPSAMPLE] = verify_window_reference,
};

verify_layer_spec verify_layer_default(verify_layer layer, bool backward)
{
    return (verify_layer_spec){.layer = layer,
                               .backward = backward,
                               .arithmetic = GPUNN_ARITHMETIC_INIT,
                               .activation = GPUNN_ACTIVATION_INIT,
                               .dropout = GPUNN_DROPOUT_INIT,
                               .softmax = GPUNN_SOFTMAX_INIT,
                               .norm = GPUNN_NORM_INIT,
                               .lrn = GPUNN_LRN_INIT,
                               .pool = GPUNN_POOL_INIT,
                               .upsample = GPUNN_UPSAMPLE_INIT};
}

static bool is_norm(const verify_layer_spec *spec)
{
    return references[spec->layer] == verify_norm_reference;
}

/* The result that an input may share memory with. */
static verify_role alias_of(const verify_layer_spec *spec)
{
    return spec->layer == VERIFY_CROSS_ENTROPY ? ROLE_RESULT2 : ROLE_RESULT;
}

static gpunn_status call_norm(gpunn_context *context, const verify_layer_spec *spec,
                              const gpunn_tensor *const *t)
{
    static typeof(gpunn_batch_norm) *const forward[] = {gpunn_batch_norm, gpunn_layer_norm,
                                                        gpunn_group_norm};
    static typeof(gpunn_batch_norm_grad) *const backward[] = {
        gpunn_batch_norm_grad, gpunn_layer_norm_grad, gpunn_group_norm_grad};
    gpunn_norm_params p = spec->norm;
    p.scale = t[ROLE_SCALE];
    p.bias = t[ROLE_BIAS];
    p.residual = t[ROLE_RESIDUAL];
    p.mean = t[ROLE_MEAN];
    p.variance = t[ROLE_VARIANCE];
    if (spec->backward)
        return backward[spec->layer - VERIFY_BATCH_NORM](context, &p, t[ROLE_INPUT], t[ROLE_OTHER],
                                                         t[ROLE_RESULT], t[ROLE_SECOND],
                                                         t[ROLE_FIRST], t[ROLE_RESULT2]);
    p.running_mean = t[ROLE_FIRST];
    p.running_variance = t[ROLE_SECOND];
    return forward[spec->layer - VERIFY_BATCH_NORM](context, &p, t[ROLE_INPUT], t[ROLE_RESULT]);
}

gpunn_status verify_layer_call(gpunn_context *context, const verify_layer_spec *spec,
                               const gpunn_tensor *tensors)
{
    const gpunn_tensor *t[ROLE_COUNT];
    for (int role = 0; role < ROLE_COUNT; role++)
        t[role] = spec->tensor[role].type ? &tensors[role] : NULL;
    if (spec->in_place)
        t[spec->in_place] = t[alias_of(spec)];
    const gpunn_tensor *x = t[ROLE_INPUT], *y = t[ROLE_OTHER], *out = t[ROLE_RESULT];
    gpunn_dropout_params dropout = spec->dropout;
    gpunn_pool_params pool = spec->pool;
    dropout.step = pool.choices = t[ROLE_INTEGERS];
    bool back = spec->backward;
    switch (spec->layer) {
    case VERIFY_SCALE:
        return gpunn_scale(context, &spec->arithmetic, x, out);
    case VERIFY_ADD:
        return gpunn_add(context, &spec->arithmetic, x, y, out);
    case VERIFY_MULTIPLY:
        return gpunn_multiply(context, &spec->arithmetic, x, y, out);
    case VERIFY_DIVIDE_ROOT:
        return gpunn_divide_root(context, &spec->arithmetic, x, y, out);
    case VERIFY_SUM:
        return gpunn_sum(context, &spec->arithmetic, x, y, out);
    case VERIFY_ACTIVATE:
        return back ? gpunn_activate_grad(context, &spec->activation, x, y, out)
                    : gpunn_activate(context, &spec->activation, x, out);
    case VERIFY_DROPOUT:
        return gpunn_dropout(context, &dropout, x, out);
    case VERIFY_SOFTMAX:
        return back ? gpunn_softmax_grad(context, &spec->softmax, x, y, out)
                    : gpunn_softmax(context, &spec->softmax, x, out);
    case VERIFY_CROSS_ENTROPY:
        return gpunn_softmax_cross_entropy(context, &spec->softmax, x, t[ROLE_INTEGERS], out,
                                           t[ROLE_RESULT2]);
    case VERIFY_LRN:
        return back ? gpunn_lrn_grad(context, &spec->lrn, x, y, out)
                    : gpunn_lrn(context, &spec->lrn, x, out);
    case VERIFY_POOL:
        return back ? gpunn_pool_grad(context, &pool, x, y, out)
                    : gpunn_pool(context, &pool, x, out);
    case VERIFY_UPSAMPLE:
        return back ? gpunn_upsample_grad(context, &spec->upsample, y, out)
                    : gpunn_upsample(context, &spec->upsample, x, out);
    default:
        return call_norm(context, spec, t);
    }
}

static gpunn_status call(gpunn_context *context, const verify_job *job,
                         const gpunn_tensor *operands)
{
    return verify_layer_call(context, &((const layer_job *)job)->spec, operands);
}

/* Moves the elements between a host tensor and a dense array. */
static void transfer(const gpunn_tensor *tensor, double *values, bool to_tensor)
{
    int64_t index[GPUNN_MAX_RANK] = {};
    int64_t offset = 0;
    for (int64_t i = 0, count = verify_count(tensor); i < count; i++) {
        if (to_tensor)
            verify_set(tensor, offset, values[i]);
        else
            values[i] = creal(verify_get(tensor, offset));
        for (int axis = tensor->rank - 1; axis >= 0; axis--) {
            offset += tensor->strides[axis];
            if (++index[axis] < tensor->shape[axis])
                break;
            offset -= index[axis] * tensor->strides[axis];
            index[axis] = 0;
        }
    }
}

static void free_arrays(verify_arrays *a)
{
    for (int role = 0; role < ROLE_COUNT; role++) {
        free(a->value[role]);
        free(a->size[role]);
    }
}

static double *new_array(const gpunn_tensor *tensor)
{
    return calloc((size_t)verify_count(tensor) + 1, sizeof(double));
}

/* `a` is to be freed even if this fails. */
static bool load_arrays(const verify_job *job, verify_arrays *a)
{
    *a = (verify_arrays){};
    for (int role = 0; role < ROLE_COUNT; role++) {
        const gpunn_tensor *tensor = &job->operand[role].host;
        if (!job->operand[role].context)
            continue;
        bool written = (job->also_writes | 1) >> role & 1;
        a->value[role] = new_array(tensor);
        a->size[role] = written ? new_array(tensor) : NULL;
        if (!a->value[role] || (written && !a->size[role]))
            return false;
        transfer(tensor, a->value[role], false);
    }
    return true;
}

/* A result may be off by its own rounding, and by `working` times the size of its terms. */
static void compare(const verify_arrays *a, int role, const gpunn_tensor *result, double working,
                    verify_verdict *verdict)
{
    static const double rounding[GPUNN_I32 + 1] = {[GPUNN_F16] = 0x1.2p-11,
                                                   [GPUNN_BF16] = 0x1.2p-8,
                                                   [GPUNN_F32] = 0x1p-23,
                                                   [GPUNN_F64] = 0x1p-52};
    double least = result->type == GPUNN_F16 ? 0x1p-24 : 0x1p-126;
    double *got = new_array(result);
    double squared_error = 0;
    double squared_norm = 0;
    verdict->passed &= got != NULL;
    if (got)
        transfer(result, got, false);
    for (int64_t i = 0, count = verify_count(result); got && i < count; i++) {
        double wanted = a->value[role][i];
        double error = fabs(got[i] - wanted);
        double limit = rounding[result->type] * fabs(wanted) + working * a->size[role][i] + least;
        bool right = isfinite(wanted) ? error <= limit
                     : isnan(wanted)  ? isnan(got[i])
                                      : got[i] == wanted;
        if (!right && verdict->passed)
            snprintf(verdict->reason, sizeof verdict->reason,
                     "element %lld of operand %d is %.9g, but should be within %.2g of %.9g",
                     (long long)i, role, got[i], limit, wanted);
        verdict->passed &= right;
        squared_error += isfinite(wanted) ? error * error : 0;
        squared_norm += isfinite(wanted) ? wanted * wanted : 0;
    }
    if (squared_norm > 0)
        verdict->error = fmax(verdict->error, sqrt(squared_error / squared_norm));
    free(got);
}

static void judge(const verify_job *job, const gpunn_tensor *result, const char *,
                  verify_verdict *verdict)
{
    const verify_layer_spec *spec = &((const layer_job *)job)->spec;
    double working = spec->tensor[ROLE_RESULT].type <= GPUNN_BF16 ||
                             spec->tensor[alias_of(spec)].type <= GPUNN_BF16
                         ? 0x1p-15
                         : 0x1p-19;
    if (spec->tensor[ROLE_RESULT].type == GPUNN_F64)
        working = 1e-13 * (1 + fabs(spec->input_mean) / 100);
    verify_arrays a;
    verdict->passed = load_arrays(job, &a) && references[spec->layer](spec, &a);
    snprintf(verdict->reason, sizeof verdict->reason, "the host has no memory for the reference");
    for (int role = 0; role < ROLE_COUNT && verdict->passed; role++)
        if (a.size[role])
            compare(&a, role, &result[role], working, verdict);
    free_arrays(&a);
}

static unsigned other_results(const verify_layer_spec *spec)
{
    unsigned roles = 1U << ROLE_RESULT2;
    if (spec->layer == VERIFY_POOL && !spec->backward)
        roles |= 1U << ROLE_INTEGERS;
    if (is_norm(spec) && !spec->backward && spec->norm.statistics == GPUNN_STATISTICS_COMPUTED)
        roles |= 1U << ROLE_MEAN | 1U << ROLE_VARIANCE | 1U << ROLE_FIRST | 1U << ROLE_SECOND;
    if (is_norm(spec) && spec->backward && spec->norm.statistics != GPUNN_STATISTICS_SHARED)
        roles |= 1U << ROLE_FIRST | 1U << ROLE_SECOND;
    return roles;
}

/* Replaces the input by the forward pass's output, or makes the choices from random inputs. */
static bool run_forward(const layer_job *own, const verify_arrays *a)
{
    verify_layer_spec forward = own->spec;
    verify_arrays b = *a;
    forward.backward = false;
    if (forward.layer == VERIFY_POOL) {
        uint64_t state = 1;
        forward.tensor[ROLE_INPUT] = forward.tensor[ROLE_RESULT];
        forward.tensor[ROLE_RESULT] = forward.tensor[ROLE_OTHER];
        b.value[ROLE_INPUT] = a->value[ROLE_RESULT];
        b.value[ROLE_RESULT] = a->value[ROLE_OTHER];
        for (int64_t i = 0, count = verify_count(&forward.tensor[ROLE_INPUT]); i < count; i++)
            b.value[ROLE_INPUT][i] = verify_uniform(&state);
        b.size[ROLE_RESULT] = new_array(&forward.tensor[ROLE_RESULT]);
        bool done = b.size[ROLE_RESULT] && verify_window_reference(&forward, &b);
        free(b.size[ROLE_RESULT]);
        transfer(&own->job.operand[ROLE_INTEGERS].host, a->value[ROLE_INTEGERS], true);
        return done;
    }
    bool done = references[forward.layer](&forward, &b);
    transfer(&own->job.operand[ROLE_INPUT].host, a->value[ROLE_RESULT], true);
    return done;
}

/* Makes the inputs that cannot be random agree with those that are. */
static bool derive_inputs(const layer_job *own)
{
    const verify_layer_spec *spec = &own->spec;
    const verify_buffer *operand = own->job.operand;
    bool statistics = is_norm(spec) && !(own->job.also_writes >> ROLE_MEAN & 1);
    bool output = spec->layer == VERIFY_SOFTMAX || spec->activation.from_output ||
                  (spec->layer == VERIFY_POOL && operand[ROLE_INTEGERS].context);
    if (!statistics && !(output && spec->backward))
        return true;
    verify_arrays a;
    bool done = load_arrays(&own->job, &a) &&
                (statistics ? verify_norm_prepare(spec, &a) : run_forward(own, &a));
    static const verify_role changed[] = {ROLE_MEAN, ROLE_VARIANCE, ROLE_OTHER};
    for (int index = 0; done && statistics && index < 2 + spec->backward; index++)
        transfer(&operand[changed[index]].host, a.value[changed[index]], true);
    free_arrays(&a);
    return done;
}

static void fill(const verify_layer_spec *spec, int role, verify_buffer *buffer)
{
    const gpunn_tensor *tensor = &buffer->host;
    const gpunn_tensor *input = &spec->tensor[ROLE_INPUT];
    bool labels = role == ROLE_INTEGERS && spec->layer == VERIFY_CROSS_ENTROPY;
    bool roots = role == ROLE_OTHER && spec->layer == VERIFY_DIVIDE_ROOT;
    double shift = role == ROLE_INPUT ? spec->input_mean : 0;
    uint64_t state = (uint64_t)role;
    verify_buffer_randomize(buffer, state);
    verify_runs runs = verify_runs_of(tensor);
    for (int64_t run = 0; (labels || roots || shift != 0) && run < runs.count; run++) {
        for (int64_t i = 0, at = verify_run_offset(&runs, run); i < runs.length; i++) {
            double value = creal(verify_get(tensor, at)) + shift;
            if (labels) { /* a few are -1 */
                int axis = spec->softmax.axis + (spec->softmax.axis < 0 ? input->rank : 0);
                value =
                    value < -1 ? -1 : floor(verify_uniform(&state) * (double)input->shape[axis]);
            }
            verify_set(tensor, at, roots ? fabs(value) + 0.01 : value);
            at += runs.stride;
        }
    }
}

gpunn_status verify_layer_create(gpunn_context *context, const verify_layer_spec *spec,
                                 verify_job **job)
{
    layer_job *own = malloc(sizeof *own);
    if (!own)
        return GPUNN_ERROR_OUT_OF_MEMORY;
    *own = (layer_job){{.also_writes = other_results(spec), .call = call, .judge = judge}, *spec};
    verify_buffer *operand = own->job.operand;
    unsigned poisoned = own->job.also_writes | (spec->arithmetic.beta == 0);
    if (!spec->backward)
        poisoned &= ~(1U << ROLE_FIRST | 1U << ROLE_SECOND);
    gpunn_status status = GPUNN_OK;
    for (int role = 0; role < ROLE_COUNT && status == GPUNN_OK; role++) {
        if (spec->tensor[role].type == 0)
            continue;
        status = verify_buffer_create(context, &spec->tensor[role], spec->offset, &operand[role]);
        if (status == GPUNN_OK && !(poisoned >> role & 1))
            fill(spec, role, &operand[role]);
    }
    if (status == GPUNN_OK && !derive_inputs(own))
        status = GPUNN_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; status == GPUNN_OK && spec->in_place && i < operand[spec->in_place].bytes;
         i++)
        operand[alias_of(spec)].host_base[i] = operand[spec->in_place].host_base[i];
    if (status == GPUNN_OK)
        *job = &own->job;
    else
        verify_job_destroy(&own->job);
    return status;
}
