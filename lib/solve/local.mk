families += solve
pkginclude_HEADERS += include/gpunn/solve.h
dist_doc_DATA += doc/solve.md
examples += doc/examples/solve.c
bench_sources += bin/bench/solve.c

# The public calls and their rules.
library_sources += lib/solve/empty.c lib/solve/least_squares.c lib/solve/solve.c \
	lib/solve/solve.h lib/solve/system.c lib/solve/validate.c
kernel_files += lib/solve/real.cuh lib/solve/system.h

# LAPACK and cuSOLVER, and the dense copies that they work on.
library_sources += lib/solve/cusolver.c lib/solve/cusolver.h lib/solve/cusolver_routines.c \
	lib/solve/lapack.c lib/solve/staging.c lib/solve/staging.h lib/solve/transfer_host.c
kernel_files += lib/solve/reflectors.cu lib/solve/transfer.cu lib/solve/transfer.h

# Small matrices.
library_sources += lib/solve/small.c
kernel_files += lib/solve/compact.cu lib/solve/eliminate.cu lib/solve/householder.cuh \
	lib/solve/reflect.cu lib/solve/sweep.cuh lib/solve/team.cuh

# Blocked Cholesky, LU and substitution.
library_sources += lib/solve/blocked/algorithms.c lib/solve/blocked/blocked.c \
	lib/solve/blocked/blocked.h lib/solve/blocked/strips.c
kernel_files += lib/solve/blocked/cholesky.cu lib/solve/blocked/lu.cu \
	lib/solve/blocked/pivot.cuh lib/solve/blocked/strip.cuh lib/solve/blocked/strip.h \
	lib/solve/blocked/narrow.cu lib/solve/blocked/substitute.cu

verify_sources += verify/solve.c verify/solve.h verify/solve_judge.c verify/solve_matrices.c \
	verify/solve_norms.c verify/solve_norms.h

test_programs += tests/solve tests/solve_large tests/solve_rules
tests_solve_SOURCES = tests/solve.c tests/scramble.h tests/solve_cases.h
tests_solve_LDADD = $(test_libs)
tests_solve_large_SOURCES = tests/solve_large.c tests/solve_cases.h tests/variants.h
tests_solve_large_LDADD = $(internal_test_libs)
tests_solve_rules_SOURCES = tests/solve_rules.c tests/solve_cases.h
tests_solve_rules_LDADD = $(test_libs)

test_scripts += tests/outside/lapack.sh
noinst_LTLIBRARIES += tests/outside/lapack.la
tests_outside_lapack_la_SOURCES = tests/outside/lapack.c
tests_outside_lapack_la_LDFLAGS = $(tests_outside_blas_la_LDFLAGS)
tests_outside_lapack_la_LIBADD = libgpunn.la
