library_sources += lib/core/call.c lib/core/context.c lib/core/context.h lib/core/error.c \
	lib/core/error.h lib/core/half.h lib/core/measure.c lib/core/overlap.c lib/core/plan.h \
	lib/core/plan_cache.c lib/core/plan_cache.h lib/core/planner.c lib/core/planner.h \
	lib/core/crew.c lib/core/crew.h lib/core/prepared.c lib/core/prepared.h lib/core/vector.h \
	lib/core/problem.c lib/core/problem.h lib/core/selection.c lib/core/selection.h \
	lib/core/settings.c lib/core/settings.h lib/core/store.c lib/core/store.h lib/core/tensor.c \
	lib/core/tensor.h lib/core/tuning.c lib/core/tuning.h

verify_sources += verify/buffer.c verify/buffer.h verify/job.c verify/job.h verify/tally.c \
	verify/tally.h

test_programs += tests/calls tests/prepared tests/settings tests/tensor
tests_calls_SOURCES = tests/calls.c
tests_calls_LDADD = $(test_libs)
tests_prepared_SOURCES = tests/prepared.c tests/conv_cases.h
tests_prepared_LDADD = $(test_libs)
tests_settings_SOURCES = tests/settings.c
tests_settings_LDADD = $(internal_test_libs)
tests_tensor_SOURCES = tests/tensor.c
tests_tensor_LDADD = $(internal_test_libs)
