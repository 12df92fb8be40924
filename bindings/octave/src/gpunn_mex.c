/* The MEX gateway. Its first argument names a command. */
#include "arrays.h"
#include "call.h"

#include <string.h>

static mxArray *diagnose(const mxArray *required)
{
    gpunn_check_options options = GPUNN_CHECK_INIT;
    options.require = mxIsEmpty(required) ? NULL : text_of(required, "what is required");
    gpunn_report *report = NULL;
    check(gpunn_check(&options, &report));
    mxArray *json = mxCreateString(gpunn_report_json(report));
    gpunn_report_destroy(report);
    return json;
}

static mxArray *describe_device(const mxArray *name)
{
    if (!mxIsEmpty(name))
        device_select(text_of(name, "the device"));
    gpunn_context *context = device_context();
    check(gpunn_context_synchronize(context));
    const char *fields[] = {"device", "name", "last_method", "last_choice", "version"};
    const char *values[] = {gpunn_context_device(context), gpunn_context_device_name(context),
                            gpunn_context_last_method(context), gpunn_context_last_choice(context),
                            gpunn_version()};
    int count = sizeof fields / sizeof *fields;
    mxArray *facts = mxCreateStructMatrix(1, 1, count, fields);
    for (int i = 0; i < count; i++)
        mxSetFieldByNumber(facts, 0, i, mxCreateString(values[i]));
    return facts;
}

static mxArray *upload(const mxArray *array)
{
    gpunn_tensor tensor = array_upload(array_read(array, "the array"));
    return array_keep(&tensor);
}

static mxArray *download(const mxArray *array)
{
    gpunn_tensor tensor = array_read(array, "the array");
    return array_download(&tensor);
}

static mxArray *release(const mxArray *number)
{
    device_release(mxGetScalar(number));
    return NULL;
}

static const struct {
    const char *name;
    mxArray *(*run)(const mxArray *argument);
} commands[] = {
    {"release", release}, {"upload", upload},          {"download", download},
    {"check", diagnose},  {"device", describe_device},
};

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[])
{
    const char *command = text_of(nrhs > 0 ? prhs[0] : NULL, "the command");
    if (strcmp(command, "call") == 0) {
        call(nlhs, plhs, nrhs - 1, prhs + 1);
        device_end_call();
        return;
    }
    for (size_t i = 0; i < sizeof commands / sizeof *commands && nrhs == 2; i++) {
        if (strcmp(command, commands[i].name) != 0)
            continue;
        mxArray *result = commands[i].run(prhs[1]);
        if (result)
            plhs[0] = result;
        return;
    }
    fail(GPUNN_ERROR_INVALID, "there is no command '%.60s' with %d arguments", command, nrhs - 1);
}
