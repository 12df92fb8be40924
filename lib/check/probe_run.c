/* Runs the probe until every step has an outcome, and finds the step to blame when it dies. */
#include "check/child.h"
#include "check/probe.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_FIELDS = 7
};

static const char *find_program(gn_host *host, const char *library)
{
    const char *folder = gn_folder(host->pool, library);
    return gn_path(host->pool, folder,
                   gn_ends(folder, "/.libs") ? "../bin/config/probe-0" : "gpunn/probe-0");
}

/* The driver and NVRTC keep caches on disk unless told not to. A bundle's libgpunn.so may owe the
 * libraries beside it to the run path of the program, which the probe does not have. */
static gn_list probe_environment(gn_host *host, const char *library)
{
    const char *folder = gn_folder(host->pool, library);
    const char *path = gn_host_variable(host, gn_library_path);
    bool is_bundle = !gn_host_is_system_folder(host, folder) && !strpbrk(folder, ":;");
    gn_list environment = {0};
    gn_list_add(host->pool, &environment, "CUDA_CACHE_DISABLE=1");
    if (is_bundle)
        gn_list_add(host->pool, &environment,
                    gn_format(host->pool, "LD_LIBRARY_PATH=%s%s%s", path ? path : "",
                              path && *path ? ":" : "", folder));
    GN_EACH (const char, entry, host->environment)
        if (!gn_starts(entry, "CUDA_CACHE_DISABLE=") &&
            !(is_bundle && gn_starts(entry, "LD_LIBRARY_PATH=")))
            gn_list_add(host->pool, &environment, entry);
    return environment;
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static void read_answer(gn_pool *pool, char *line, gn_probe *probe)
{
    const char *field[MAX_FIELDS];
    for (int i = 0; i < MAX_FIELDS; i++)
        field[i] = line ? strsep(&line, "\t") : "";
    int first = number(field[1]);
    gn_step *step = first > 0 && first < GN_STEP_COUNT ? &probe->steps[first] : NULL;
    if (step && strcmp(field[0], "begin") == 0) {
        step->outcome = GN_STEP_BEGUN;
    } else if (step && strcmp(field[0], "end") == 0) {
        *step = (gn_step){GN_STEP_ENDED,
                          (gpunn_status)number(field[2]),
                          number(field[3]) != 0,
                          field[4],
                          field[5],
                          field[6]};
    } else if (strcmp(field[0], "init") == 0) {
        probe->answered = true;
        probe->init = first;
        probe->cuda = number(field[2]);
        probe->ordinal = number(field[3]);
        probe->cards = (gn_list){0};
    } else if (strcmp(field[0], "card") == 0) {
        gn_card *card = gn_allocate(pool, sizeof *card);
        *card = (gn_card){.address = "", .name = field[2], .capability = first};
        gn_list_add(pool, &probe->cards, card);
    } else if (strcmp(field[0], "context") == 0) {
        probe->context = first;
    }
}

static const char *last_words(gn_pool *pool, const gn_child *child)
{
    gn_list lines = gn_split(pool, child->output, "\n");
    size_t skipped = lines.count - GN_MIN(lines.count, 3);
    gn_list last = {skipped ? lines.items + skipped : lines.items, lines.count - skipped, 0};
    const char *words = gn_join(pool, &last, " / ");
    return gn_format(pool, "%s%s%.600s", child->signal ? strsignal(child->signal) : "it exited",
                     *words ? ", after: " : "", words);
}

static unsigned steps_with(const gn_probe *probe, gn_step_outcome outcome)
{
    unsigned set = 0;
    for (int step = 1; step < GN_STEP_COUNT; step++)
        set |= (unsigned)(probe->steps[step].outcome == outcome) << step;
    return set;
}

static gn_child run_once(gn_host *host, const char *library, bool together, int timeout,
                         gn_probe *probe)
{
    gn_pool *pool = host->pool;
    unsigned blamed = steps_with(probe, GN_STEP_CRASHED) | steps_with(probe, GN_STEP_HUNG);
    gn_list arguments = {0};
    gn_list_add(pool, &arguments, find_program(host, library));
    gn_list_add(pool, &arguments, library);
    gn_list_add(pool, &arguments, together ? "together" : "in-turn");
    gn_list_add(pool, &arguments, gn_format(pool, "%u", steps_with(probe, GN_STEP_ENDED)));
    gn_list_add(pool, &arguments, gn_format(pool, "%u", blamed | probe->off));
    GN_EACH (const char, path, host->loaded)
        if (gn_family_of_file(gn_basename(path)) != GN_FAMILY_COUNT && !blamed &&
            gn_host_file(host, path)->state == GN_FILE_SOUND)
            gn_list_add(pool, &arguments, path);

    gn_child child = gn_child_run(pool, arguments, probe_environment(host, library), timeout);
    gn_list lines = gn_split(pool, child.answers, "\n");
    GN_EACH (char, line, lines)
        read_answer(pool, line, probe);
    if (child.error || !lines.count)
        probe->failure = gn_format(pool, "%s: %s", (const char *)arguments.items[0],
                                   child.error       ? strerror(child.error)
                                   : child.timed_out ? "it does not answer"
                                                     : last_words(pool, &child));
    return child;
}

void gn_probe_run(gn_host *host, unsigned off, int timeout, gn_probe *probe)
{
    probe->off = off;
    const char *library = gn_own_file(host->pool);
    if (!library) {
        probe->failure = "the place of libgpunn.so is unknown";
        return;
    }
    bool together = true;
    for (int round = 0; round < GN_STEP_COUNT; round++) {
        gn_child child = run_once(host, library, together, timeout, probe);
        unsigned open = steps_with(probe, GN_STEP_BEGUN);
        if (probe->failure || !open)
            return;
        /* With several steps under way, any of them may be the cause: try them one at a time. */
        bool alone = !(open & (open - 1));
        together = false;
        for (int step = 1; step < GN_STEP_COUNT; step++)
            if (open >> step & 1)
                probe->steps[step] = (gn_step){.outcome = !alone            ? GN_STEP_UNTRIED
                                                          : child.timed_out ? GN_STEP_HUNG
                                                                            : GN_STEP_CRASHED,
                                               .message = last_words(host->pool, &child)};
    }
}
