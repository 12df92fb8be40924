/* gpunn._core: contexts, the diagnosis, and calls by name. _core.pyi describes each function. */
#include "arguments.h"

static const char context_name[] = "gpunn_context";

/* Made once: looking a method up by a C string would cost more than the rest of a call. */
static PyObject *read_name, *write_name, *empty_name, *fresh_name, *enter_name;

/* Raises the exception of gpunn._errors that stands for the status. */
static bool succeeded(gpunn_status status)
{
    if (status == GPUNN_OK)
        return true;
    const char *text = gpunn_last_error();
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    PyObject *errors = message ? PyImport_ImportModule("gpunn._errors") : NULL;
    PyObject *class = errors ? PyObject_CallMethod(errors, "for_status", "i", status) : NULL;
    if (class)
        PyErr_SetObject(class, message);
    Py_XDECREF(class);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return false;
}

static void destroy_context(PyObject *capsule)
{
    gpunn_context_destroy(PyCapsule_GetPointer(capsule, context_name));
}

static PyObject *create_context(PyObject *Py_UNUSED(module), PyObject *name)
{
    const char *device = PyUnicode_AsUTF8AndSize(name, NULL);
    if (!device)
        return NULL;
    gpunn_context *context = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    gpunn_status status = gpunn_context_create(device, NULL, &context);
    PyEval_RestoreThread(thread);
    PyObject *capsule =
        succeeded(status) ? PyCapsule_New(context, context_name, destroy_context) : NULL;
    if (!capsule)
        gpunn_context_destroy(context);
    return capsule;
}

static PyObject *last_choice(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const gpunn_context *context = PyCapsule_GetPointer(capsule, context_name);
    return context ? Py_BuildValue("ss", gpunn_context_last_method(context),
                                   gpunn_context_last_choice(context))
                   : NULL;
}

static PyObject *check(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    gpunn_check_options options = GPUNN_CHECK_INIT;
    if (!PyArg_ParseTuple(arguments, "zzpi", &options.require, &options.for_file,
                          &options.files_only, &options.timeout))
        return NULL;
    gpunn_report *report = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    gpunn_status status = gpunn_check(&options, &report);
    PyEval_RestoreThread(thread);
    PyObject *json = succeeded(status) ? PyUnicode_FromString(gpunn_report_json(report)) : NULL;
    gpunn_report_destroy(report);
    return json;
}

static PyObject *tuple_of(const int64_t *values, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* `method` is that of the kind which exports the array. */
static bool set_array(argument_list *list, int index, PyObject *kind, PyObject *method,
                      PyObject *array)
{
    PyObject *capsule = PyObject_CallMethodObjArgs(kind, method, array, NULL);
    return arguments_set_tensor(list, index, capsule, method != read_name);
}

/* Adds a dict of arrays. A None is left out, or else becomes a result. */
static bool add_arrays(argument_list *list, PyObject *kind, PyObject *method, PyObject *arrays,
                       bool are_results)
{
    PyObject *name, *array;
    for (Py_ssize_t at = 0; PyDict_Next(arrays, &at, &name, &array);) {
        bool added = array == Py_None
                         ? !are_results || arguments_add(list, name, GPUNN_ARGUMENT_RESULT)
                         : arguments_add(list, name, GPUNN_ARGUMENT_TENSOR) &&
                               set_array(list, list->count - 1, kind, method, array);
        if (!added)
            return false;
    }
    return true;
}

static bool add_options(argument_list *list, PyObject *options)
{
    PyObject *name, *value;
    for (Py_ssize_t at = 0; PyDict_Next(options, &at, &name, &value);)
        if (value != Py_None && !arguments_add_option(list, name, value))
            return false;
    return true;
}

static PyObject *allocate(argument_list *list, int index, PyObject *kind, PyObject *like)
{
    const gpunn_tensor *tensor = &list->items[index].value.tensor;
    PyObject *shape = tuple_of(tensor->shape, tensor->rank);
    PyObject *strides = tuple_of(tensor->strides, tensor->rank);
    PyObject *type = PyLong_FromLong(tensor->type);
    PyObject *array = NULL;
    if (shape && strides && type)
        array = PyObject_CallMethodObjArgs(kind, empty_name, like, shape, strides, type, NULL);
    if (array && !set_array(list, index, kind, fresh_name, array))
        Py_CLEAR(array);
    Py_XDECREF(shape);
    Py_XDECREF(strides);
    Py_XDECREF(type);
    return array;
}

/* The outputs, which are the arguments from `first` on: those given, and new ones for the rest. */
static PyObject *gather_outputs(const char *call, argument_list *list, int first, PyObject *kind,
                                PyObject *like, PyObject *outputs)
{
    bool any_new = false;
    for (int i = first; i < list->count; i++)
        any_new |= list->items[i].kind == GPUNN_ARGUMENT_RESULT;
    if (any_new && !succeeded(gpunn_dynamic_describe(call, list->items, list->count)))
        return NULL;
    PyObject *results = PyDict_Values(outputs);
    for (int i = first; results && i < list->count; i++) {
        if (list->items[i].kind != GPUNN_ARGUMENT_RESULT)
            continue;
        PyObject *array = allocate(list, i, kind, like);
        if (!array || PyList_SetItem(results, i - first, array) < 0)
            Py_CLEAR(results);
    }
    return results;
}

static gpunn_status run_on(gpunn_context *context, void *stream, int precision, bool waits,
                           const char *call, const argument_list *list)
{
    gpunn_status status = gpunn_context_set_precision(context, precision);
    if (status == GPUNN_OK && stream != gpunn_context_stream(context))
        status = gpunn_context_set_stream(context, stream);
    if (status == GPUNN_OK)
        status = gpunn_dynamic_run(context, call, list->items, list->count);
    return status == GPUNN_OK && waits ? gpunn_context_synchronize(context) : status;
}

static bool run(const char *call, const argument_list *list, PyObject *kind)
{
    PyObject *device = PyLong_FromLong(list->device);
    PyObject *place = device ? PyObject_CallMethodObjArgs(kind, enter_name, device, NULL) : NULL;
    PyObject *capsule;
    unsigned long long stream;
    int precision, waits;
    gpunn_context *context = NULL;
    if (place && PyArg_ParseTuple(place, "OKip", &capsule, &stream, &precision, &waits))
        context = PyCapsule_GetPointer(capsule, context_name);
    bool ran = false;
    if (context) {
        PyThreadState *thread = PyEval_SaveThread();
        gpunn_status status =
            run_on(context, (void *)(uintptr_t)stream, precision, waits, call, list);
        PyEval_RestoreThread(thread);
        ran = succeeded(status);
    }
    Py_XDECREF(place);
    Py_XDECREF(device);
    return ran;
}

static PyObject *call(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    PyObject *kind, *like, *inputs, *outputs, *updated, *options;
    if (!PyArg_ParseTuple(arguments, "sOOO!O!O!O!", &name, &kind, &like, &PyDict_Type, &inputs,
                          &PyDict_Type, &outputs, &PyDict_Type, &updated, &PyDict_Type, &options))
        return NULL;
    argument_list list;
    list.count = 0;
    list.device = NO_DEVICE;
    PyObject *results = NULL;
    if (add_arrays(&list, kind, read_name, inputs, false) &&
        add_arrays(&list, kind, write_name, updated, false) && add_options(&list, options)) {
        int first = list.count;
        if (add_arrays(&list, kind, write_name, outputs, true))
            results = gather_outputs(name, &list, first, kind, like, outputs);
    }
    if (results && !run(name, &list, kind))
        Py_CLEAR(results);

    /* Freeing a capsule may run Python code, which must not see a pending exception. */
    PyObject *class, *exception, *traceback;
    PyErr_Fetch(&class, &exception, &traceback);
    arguments_release(&list);
    PyErr_Restore(class, exception, traceback);
    return results;
}

static PyMethodDef functions[] = {
    {"call", call, METH_VARARGS, NULL},
    {"check", check, METH_VARARGS, NULL},
    {"create_context", create_context, METH_O, NULL},
    {"last_choice", last_choice, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gpunn._core", .m_size = -1,
                                     .m_methods = functions};
    read_name = PyUnicode_InternFromString("read");
    write_name = PyUnicode_InternFromString("write");
    empty_name = PyUnicode_InternFromString("empty");
    fresh_name = PyUnicode_InternFromString("fresh");
    enter_name = PyUnicode_InternFromString("enter");
    PyObject *module = PyErr_Occurred() ? NULL : PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "library_version", gpunn_version()) < 0)
        Py_CLEAR(module);
    return module;
}
