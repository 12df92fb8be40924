pkginclude_HEADERS += include/gpunn/solve.h
bench_sources += bin/bench/solve.c

library_sources += lib/solve/solve.h
