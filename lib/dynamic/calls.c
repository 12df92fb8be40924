/* Turns calls.def into a function for each call, and the table of them. */
#include "dynamic/dynamic.h"

#define SEVENTH(a, b, c, d, e, f, seventh, ...) seventh
#define BY_COUNT(name, ...)                                                                        \
    SEVENTH(__VA_ARGS__, name##6, name##5, name##4, name##3, name##2, name##1, )

#define TENSORS_2 dynamic->tensor[0], dynamic->tensor[1]
#define TENSORS_3 TENSORS_2, dynamic->tensor[2]
#define TENSORS_4 TENSORS_3, dynamic->tensor[3]
#define TENSORS_5 TENSORS_4, dynamic->tensor[4]
#define TENSORS_6 TENSORS_5, dynamic->tensor[5]

#define NAMES_2(a, b) #a, #b
#define NAMES_3(a, ...) #a, NAMES_2(__VA_ARGS__)
#define NAMES_4(a, ...) #a, NAMES_3(__VA_ARGS__)
#define NAMES_5(a, ...) #a, NAMES_4(__VA_ARGS__)
#define NAMES_6(a, ...) #a, NAMES_5(__VA_ARGS__)

#define RUN(name, function, ...)                                                                   \
    static gpunn_status run_##name(gpunn_context *context, const gn_dynamic *dynamic)              \
    {                                                                                              \
        return function(context, __VA_ARGS__);                                                     \
    }

/* clang-format off */
RUN(copy, gpunn_copy, dynamic->params.copy.scale, TENSORS_2)
RUN(resize, gn_resize, TENSORS_2)
/* clang-format on */

#define CALL(name, of, rule, ...)                                                                  \
    RUN(name, gpunn_##name, &dynamic->params.of, BY_COUNT(TENSORS_, __VA_ARGS__))
#define BARE(name, of, rule, ...) RUN(name, gpunn_##name, BY_COUNT(TENSORS_, __VA_ARGS__))
#define OWN(...)
#include "dynamic/calls.def"
#undef CALL
#undef BARE
#undef OWN

#define CALL(name, of, rule, ...)                                                                  \
    {#name, &gn_dynamic_##of, rule, run_##name, {BY_COUNT(NAMES_, __VA_ARGS__)(__VA_ARGS__)}},
#define BARE CALL
#define OWN CALL

const gn_dynamic_call gn_dynamic_calls[] = {
#include "dynamic/calls.def" // NOLINT(readability-duplicate-include)
    {},
};
