/* The probe program. It runs the copy of libgpunn that spawned it, so the two cannot disagree. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2 || argv[1][0] != '/') {
        fputs("This program is part of libgpunn. Run gpunn-config --check.\n", stderr);
        return 2;
    }
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **) =
        library ? (int (*)(int, char **))dlsym(library, "gpunn_probe_main") : NULL;
    if (!run) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    /* The vendor libraries' exit handlers take time, and a broken one can crash in them. */
    _exit(run(argc, argv));
}
