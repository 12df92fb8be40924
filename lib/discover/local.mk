library_sources += lib/discover/choose.c lib/discover/copies.c lib/discover/cudnn.c \
	lib/discover/dependencies.c lib/discover/driver.c lib/discover/facts.c lib/discover/facts.h \
	lib/discover/file.c lib/discover/file.h lib/discover/fix.c lib/discover/fix.h \
	lib/discover/headers.c lib/discover/host.c lib/discover/host.h lib/discover/inspect.c \
	lib/discover/layouts.c lib/discover/layouts.h \
	lib/discover/ldso.c lib/discover/libraries.c lib/discover/libraries.h lib/discover/machine.c \
	lib/discover/places.c lib/discover/pool.c lib/discover/pool.h lib/discover/root.c \
	lib/discover/root.h lib/discover/search.h \
	lib/vendor/cusolver.c lib/vendor/cusolver.h lib/vendor/lapack.c lib/vendor/lapack.h \
	lib/vendor/note.c

EXTRA_DIST += build-aux/find-nvidia lib/discover/layouts.def
