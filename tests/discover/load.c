/* Loads the named libraries as gpunn would, and prints each one's path or why it was declined.
 * "+PATH" first opens a file as another library of the program might, and "-NAMES" turns some off.
 */
#include "discover/libraries.h"

#include <gpunn/check.h>

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        unsigned set = gn_libraries_named(argv[i]);
        gn_library library = set ? (gn_library)__builtin_ctz(set) : GN_LIBRARY_NONE;
        if (argv[i][0] == '+' && !dlopen(argv[i] + 1, RTLD_NOW | RTLD_GLOBAL))
            puts(dlerror());
        else if (argv[i][0] == '-' && gpunn_library_disable(argv[i] + 1) != GPUNN_OK)
            puts(gpunn_last_error());
        else if (set && gn_library_load(library) == GPUNN_OK)
            printf("%s %s %s\n", argv[i], gn_library_version(library), gn_library_path_of(library));
        else if (set)
            printf("%s declined: %s\n", argv[i], gpunn_last_error());
    }
    return 0;
}
