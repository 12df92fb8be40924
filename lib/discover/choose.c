/* Picks the CUDA major whose libraries make the best set, and each family's copy within it. */
#include "discover/fix.h"

#include <limits.h>
#include <string.h>

gpunn_status gn_search_open(gn_search *search, gn_pool *pool, const char *sysroot, int pid)
{
    *search = (gn_search){.pool = pool};
    return gn_host_open(&search->host, pool, sysroot, pid);
}

void gn_search_close(gn_search *search)
{
    gn_host_close(&search->host);
}

static bool is_usable(gn_search *search, gn_copy *copy)
{
    gn_copy_inspect(search, copy);
    return copy->verdict == GN_SOUND || (search->for_builds && copy->verdict != GN_DAMAGED &&
                                         copy->place->install->rank <= GN_HINTED);
}

static bool is_for(const gn_copy *copy, int cuda)
{
    return !cuda || !copy->cuda || copy->cuda == cuda;
}

/* A copy that the process has loaded is used whatever the others are. */
static bool goes_with(const gn_copy *copy, int cuda)
{
    return is_for(copy, cuda) || copy->place->install->rank == GN_LOADED;
}

static gn_copy *first_usable(gn_search *search, gn_family family, int cuda,
                             bool (*fits)(const gn_copy *copy, int cuda))
{
    if (search->disabled >> family & 1)
        return NULL;
    /* Inspecting can reveal a copy's CUDA, so ask before it, to save the work, and after. */
    const gn_list *copies = gn_copies(search, family);
    GN_EACH (gn_copy, copy, *copies)
        if (fits(copy, cuda) && is_usable(search, copy) && fits(copy, cuda))
            return copy;
    return NULL;
}

gn_copy *gn_choose_for(gn_search *search, gn_family family, int cuda)
{
    return first_usable(search, family, cuda, is_for);
}

/* What speaks for a set, most important first. */
enum {
    CAN_COMPUTE,
    IS_LOADED,
    IS_HINTED,
    HAS_HINTED_CUDNN,
    KNOWS_CARD,
    IS_BESIDE,
    IS_INTERPRETERS,
    IS_RECORDED,
    MEMBERS,
    EARLINESS,
    MERITS
};

typedef struct merits {
    int of[MERITS];
} merits;

static merits weigh(gn_search *search, int cuda)
{
    static const int merit_of_rank[] = {IS_LOADED, IS_HINTED, IS_BESIDE, IS_INTERPRETERS,
                                        IS_RECORDED};
    merits set = {.of[EARLINESS] = INT_MIN};
    for (gn_family family = GN_NVRTC_FAMILY; family < GN_FAMILY_COUNT; family++) {
        const gn_list *copies = gn_copies(search, family);
        GN_EACH (const gn_copy, any, *copies)
            if (any->cuda == cuda && family != GN_CUDNN_FAMILY)
                set.of[EARLINESS] = GN_MAX(set.of[EARLINESS], -(int)any->place->index);

        const gn_copy *copy = gn_choose_for(search, family, cuda);
        if (!copy)
            continue;
        set.of[MEMBERS] += family != GN_CUDART_FAMILY;
        if (copy->cuda != cuda)
            continue;
        gn_rank rank = copy->place->install->rank;
        if (rank != GN_REST)
            set.of[rank == GN_HINTED && family == GN_CUDNN_FAMILY ? HAS_HINTED_CUDNN
                                                                  : merit_of_rank[rank]] = 1;
        set.of[CAN_COMPUTE] |=
            family <= GN_CUFFT_FAMILY || (family == GN_CUDART_FAMILY && search->for_builds);
    }
    set.of[KNOWS_CARD] = cuda >= gn_first_cuda_for_card(search->capability) / 1000;
    return set;
}

static bool is_better(const merits *a, const merits *b)
{
    for (int i = 0; i < MERITS; i++)
        if (a->of[i] != b->of[i])
            return a->of[i] > b->of[i];
    return false;
}

/* The CUDA majors, as bits, of which there is a toolkit library with at least that rank. */
static uint32_t majors_of_rank(gn_search *search, gn_rank rank)
{
    uint32_t majors = 0;
    for (gn_family family = GN_NVRTC_FAMILY; family < GN_FAMILY_COUNT; family++) {
        if (family == GN_CUDNN_FAMILY)
            continue;
        const gn_list *copies = gn_copies(search, family);
        GN_EACH (const gn_copy, copy, *copies)
            if (copy->cuda > 0 && copy->cuda < 32 && copy->place->install->rank <= rank)
                majors |= 1U << copy->cuda;
    }
    return majors;
}

static int only_major(uint32_t majors)
{
    return majors && !(majors & (majors - 1)) ? __builtin_ctz(majors) : 0;
}

static int best_major(gn_search *search)
{
    /* Weighing inspects every copy. Most machines have one major, or a hint that settles it. */
    uint32_t majors = majors_of_rank(search, GN_REST);
    if (only_major(majors))
        return only_major(majors);
    int hinted = only_major(majors_of_rank(search, GN_HINTED));
    const gn_copy *cublas = hinted ? gn_choose_for(search, GN_CUBLAS_FAMILY, hinted) : NULL;
    if (cublas && cublas->place->install->rank <= GN_HINTED)
        return hinted;

    int winner = 0;
    merits best = {0};
    for (int cuda = 31; cuda > 0; cuda--) {
        if (!(majors >> cuda & 1))
            continue;
        merits set = weigh(search, cuda);
        if (!winner || is_better(&set, &best)) {
            winner = cuda;
            best = set;
        }
    }
    return winner;
}

int gn_search_cuda(gn_search *search)
{
    if (!search->settled)
        search->cuda = best_major(search);
    search->settled = true;
    return search->cuda;
}

gn_copy *gn_choose(gn_search *search, gn_family family)
{
    return first_usable(search, family, family == GN_DRIVER_FAMILY ? 0 : gn_search_cuda(search),
                        goes_with);
}

int gn_search_driver_cuda(gn_search *search)
{
    if (!search->driver_cuda) {
        const gn_copy *driver = gn_choose(search, GN_DRIVER_FAMILY);
        gn_version version =
            driver && driver->version.count ? driver->version : search->host.module;
        search->driver_cuda = driver && !search->host.tegra ? gn_cuda_of_driver(version) : 0;
    }
    return search->driver_cuda;
}

gn_copy *gn_nearest(gn_search *search, gn_family family)
{
    gn_copy *nearest = gn_choose(search, family);
    if (nearest || search->disabled >> family & 1)
        return nearest;
    int cuda = family == GN_DRIVER_FAMILY ? 0 : gn_search_cuda(search);
    int best = INT_MAX;
    const gn_list *copies = gn_copies(search, family);
    GN_EACH (gn_copy, copy, *copies) {
        gn_copy_inspect(search, copy);
        int distance = !goes_with(copy, cuda) ? 2 : copy->verdict == GN_UNSUPPORTED ? 1 : 0;
        if (distance < best) {
            nearest = copy;
            best = distance;
        }
    }
    return nearest;
}

gn_flaw gn_explain(gn_search *search, gn_family family)
{
    gn_pool *pool = search->pool;
    const gn_family_facts *facts = &gn_families[family];
    const gn_copy *nearest = gn_nearest(search, family);
    int cuda = family == GN_DRIVER_FAMILY ? 0 : gn_search_cuda(search);
    if (nearest && (goes_with(nearest, cuda) || nearest->verdict == GN_UNSUPPORTED))
        return nearest->flaw;
    if (nearest)
        return (gn_flaw){"cuda-major-mismatch",
                         gn_format(pool,
                                   "%s is built for CUDA %d, but the other libraries are CUDA %d",
                                   gn_copy_describe(search, nearest), nearest->cuda, cuda),
                         gn_fix_install(search, family, cuda)};
    if (family == GN_DRIVER_FAMILY)
        return (gn_flaw){"driver-missing", "the NVIDIA driver library, libcuda.so.1, was not found",
                         gn_fix_driver(search, 0)};
    return (gn_flaw){"library-missing",
                     gn_format(pool, "%s (%s.so) was not found", facts->title, facts->stem),
                     gn_fix_install(search, family, cuda)};
}
