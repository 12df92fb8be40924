/* Spawns a child, which unlike a fork is safe in a program with threads or a CUDA context. */
#include "check/child.h"

#include "check/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ANSWERS,
    OUTPUT,
    ROOM = 65536,
    KILL_WAIT_MS = 1000
};

static int64_t milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int start(const gn_list *arguments, const gn_list *environment, const int ends[2],
                 pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    /* A program without standard streams gets their numbers for its pipes: move ours clear. */
    int answers = fcntl(ends[ANSWERS], F_DUPFD_CLOEXEC, GN_PROBE_DESCRIPTOR + 1);
    posix_spawn_file_actions_adddup2(&actions, ends[OUTPUT], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, answers, GN_PROBE_DESCRIPTOR);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    error = posix_spawn(pid, arguments->items[0], &actions, NULL, (char *const *)arguments->items,
                        (char *const *)environment->items);
    posix_spawn_file_actions_destroy(&actions);
    if (answers >= 0)
        close(answers);
    return error;
}

/* Reads until both pipes close. Returns false at the time limit. Keeps the end of a long text. */
static bool collect(const int ends[2], char *const texts[2], int timeout)
{
    struct pollfd pipes[2] = {{ends[ANSWERS], POLLIN, 0}, {ends[OUTPUT], POLLIN, 0}};
    size_t lengths[2] = {0, 0};
    int64_t deadline = milliseconds() + 1000 * (int64_t)timeout;
    while (pipes[ANSWERS].fd >= 0 || pipes[OUTPUT].fd >= 0) {
        int64_t left = deadline - milliseconds();
        if (left <= 0)
            return false;
        if (poll(pipes, 2, (int)left) <= 0)
            continue;
        for (int i = 0; i < 2; i++) {
            if (!pipes[i].revents)
                continue;
            if (lengths[i] == ROOM) {
                lengths[i] = ROOM / 2;
                memmove(texts[i], texts[i] + ROOM / 2, ROOM / 2);
            }
            ssize_t got = read(pipes[i].fd, texts[i] + lengths[i], ROOM - lengths[i]);
            if (got == 0 || (got < 0 && errno != EINTR))
                pipes[i].fd = -1;
            lengths[i] += (size_t)GN_MAX(got, 0);
            texts[i][lengths[i]] = '\0';
            if (got > 0 && i == ANSWERS)
                deadline = milliseconds() + 1000 * (int64_t)timeout;
        }
    }
    return true;
}

/* A process that is stuck in a kernel module does not die even when killed: leave it. */
static bool reap(pid_t pid, int64_t patience, int *status)
{
    for (int64_t deadline = milliseconds() + patience; milliseconds() < deadline; poll(NULL, 0, 2))
        if (waitpid(pid, status, WNOHANG) != 0)
            return true;
    return false;
}

gn_child gn_child_run(gn_pool *pool, gn_list arguments, gn_list environment, int timeout)
{
    char *texts[2] = {gn_allocate(pool, ROOM + 1), gn_allocate(pool, ROOM + 1)};
    gn_child child = {.answers = texts[ANSWERS], .output = texts[OUTPUT]};
    gn_list_add(pool, &arguments, NULL);
    gn_list_add(pool, &environment, NULL);

    int reading[2] = {-1, -1};
    int writing[2] = {-1, -1};
    for (int i = 0; i < 2 && !child.error; i++) {
        int ends[2] = {-1, -1};
        child.error = pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;
        reading[i] = ends[0];
        writing[i] = ends[1];
    }
    pid_t pid = 0;
    if (!child.error)
        child.error = start(&arguments, &environment, writing, &pid);
    for (int i = 0; i < 2; i++)
        if (writing[i] >= 0)
            close(writing[i]);

    if (!child.error) {
        int status = 0;
        child.timed_out =
            !collect(reading, texts, timeout) || !reap(pid, 1000 * (int64_t)timeout, &status);
        if (child.timed_out) {
            kill(pid, SIGKILL);
            reap(pid, KILL_WAIT_MS, &status);
        } else if (WIFSIGNALED(status)) {
            child.signal = WTERMSIG(status);
        }
    }
    for (int i = 0; i < 2; i++)
        if (reading[i] >= 0)
            close(reading[i]);
    return child;
}
