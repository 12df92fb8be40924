/* Compiles every kernel with NVRTC, and checks the cache of compiled kernels. No GPU is needed. */
#include "tests/harness.h"

#include "device/embedded.h"
#include "device/kernel_cache.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK "// compile-check:"

enum {
    MAX_BUILDS = 512
};

typedef struct build {
    const char *file;
    char macros[512];
    gn_target target;
} build;

static build builds[MAX_BUILDS];
static int build_count;

/* The oldest target in [least, most] that this NVRTC has, or else the newest. */
static bool find_target(int least, int most, bool oldest, gn_target *target)
{
    for (int step = 0; step <= most - least; step++) {
        int capability = oldest ? least + step : most - step;
        if (gn_target_choose(capability, false, target) == GPUNN_OK &&
            target->capability == capability)
            return capability != 90 || least < 90 || strchr(target->name, 'a');
    }
    return false;
}

/* Each line is built for its oldest target, and a file's first line for its newest too. */
static void collect(const gn_source *source)
{
    bool first = true;
    for (const char *at = source->text; (at = strstr(at, MARK)); first = false) {
        char *rest = NULL;
        int least = (int)strtol(at + strlen(MARK), &rest, 10);
        int most = (int)strtol(rest + 1, &rest, 10);
        for (int newest = 0; newest <= (first && most > least); newest++) {
            build *added = &builds[build_count];
            *added = (build){.file = source->name};
            snprintf(added->macros, sizeof added->macros, "%.*s", (int)strcspn(rest, "\n"), rest);
            if (build_count + 1 < MAX_BUILDS && find_target(least, most, !newest, &added->target))
                build_count++;
            else
                test_skip(source->name, 1, "this NVRTC has no target for it");
        }
        at = rest;
    }
}

START_TEST(kernel_compiles)
{
    gn_image image;
    assert_ok(gn_compile(builds[_i].file, builds[_i].macros, &builds[_i].target, true, &image));
    ck_assert_mem_eq(image.data, "\177ELF", 4);
    free(image.data);
}
END_TEST

START_TEST(every_kernel_is_listed)
{
    for (const gn_source *source = gn_sources; source->name; source++)
        if (strcmp(strrchr(source->name, '.'), ".cu") == 0)
            ck_assert_msg(strstr(source->text, MARK), "%s has no %s line", source->name, MARK);
}
END_TEST

START_TEST(newer_card_gets_ptx)
{
    gn_target target;
    assert_ok(gn_target_choose(990, false, &target));
    ck_assert_ptr_nonnull(strstr(target.name, "compute_"));
    assert_fails(gn_target_choose(20, false, &target), GPUNN_ERROR_NOT_INSTALLED, "2.0");
}
END_TEST

/* Asks a new context for a small image, and says how many compilations that took. */
static int fetch(const char *folder, const char *macros)
{
    int count = 0;
    gpunn_context *context = test_counting_context(folder, &count);
    gn_target target;
    gn_image image;
    assert_ok(gn_target_choose(80, false, &target));
    assert_ok(gn_kernel_cache_get(context, "kernel/base.h", macros, &target, &image));
    ck_assert_mem_eq(image.data, "\177ELF", 4);
    free(image.data);
    gpunn_context_destroy(context);
    return count;
}

START_TEST(cache_is_used_only_when_sound)
{
    const char *folder = test_folder();
    ck_assert_int_eq(fetch(folder, "A=1"), 1);
    ck_assert_int_eq(fetch(folder, "A=1"), 0);

    char pattern[512];
    snprintf(pattern, sizeof pattern, "%s/kernel-*", folder);
    glob_t found;
    ck_assert_int_eq(glob(pattern, 0, NULL, &found), 0);
    const char *path = found.gl_pathv[0];
    struct stat info;
    ck_assert_int_eq(stat(path, &info), 0);
    ck_assert_int_eq(info.st_mode & 077, 0);

    ck_assert_int_eq(truncate(path, info.st_size - 1), 0);
    ck_assert_int_eq(fetch(folder, "A=1"), 1);
    ck_assert_int_eq(chmod(path, 0666), 0);
    ck_assert_int_eq(fetch(folder, "A=1"), 1);
    ck_assert_int_eq(fetch(folder, "A=1"), 0);
    ck_assert_int_eq(fetch(folder, "A=2"), 1);
    ck_assert_int_eq(fetch(path, "A=1"), 1); /* a file, so nothing can be stored there */
    globfree(&found);
}
END_TEST

void test_register(void)
{
    test_add(every_kernel_is_listed, 1);
    if (gn_library_load(GN_LIBRARY_NVRTC) != GPUNN_OK) {
        test_skip("kernel_compiles", 1, gpunn_last_error());
        return;
    }
    for (const gn_source *source = gn_sources; source->name; source++)
        collect(source);
    test_add(kernel_compiles, build_count);
    test_add(newer_card_gets_ptx, 1);
    test_add(cache_is_used_only_when_sound, 1);
}
