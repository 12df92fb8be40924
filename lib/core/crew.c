/* Threads that share a CPU method's work. */
#include "core/crew.h"

#include "core/error.h"

#include <signal.h>

enum {
    PIECE_BYTES = 128 << 10, /* takes about as long to move as a thread takes to wake */
    PIECES_EACH = 2
};

/* The lock is held before and after. */
static void take_pieces(gn_crew *crew)
{
    crew->busy++;
    while (crew->next < crew->count) {
        int64_t begin = crew->next;
        int64_t end = crew->next = GN_MIN(begin + crew->piece, crew->count);
        pthread_mutex_unlock(&crew->lock);
        crew->task(crew->argument, begin, end);
        pthread_mutex_lock(&crew->lock);
    }
    if (--crew->busy == 0)
        pthread_cond_signal(&crew->finished);
}

static void *serve(void *argument)
{
    gn_crew *crew = argument;
    pthread_mutex_lock(&crew->lock);
    for (take_pieces(crew); !crew->dismissed; take_pieces(crew))
        pthread_cond_wait(&crew->offered, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
    return nullptr;
}

/* The program's signals are not for these threads. */
static void start_threads(gn_crew *crew, int wanted)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (crew->started < wanted &&
           pthread_create(&crew->threads[crew->started], nullptr, serve, crew) == 0)
        crew->started++;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void gn_crew_share(gn_crew *crew, int64_t count, int64_t item_bytes, gn_crew_task *task,
                   const void *argument)
{
    int64_t least = gn_ceil_div(PIECE_BYTES, GN_MAX(item_bytes, 1));
    int64_t share = gn_ceil_div((int64_t)PIECES_EACH * PIECE_BYTES, GN_MAX(item_bytes, 1));
    int threads = (int)GN_MIN(count / share, GN_MIN(crew->most, GN_CREW_MOST));
    if (threads < 2) {
        task(argument, 0, count);
        return;
    }
    pthread_mutex_lock(&crew->lock);
    crew->task = task;
    crew->argument = argument;
    crew->next = 0;
    crew->count = count;
    crew->piece = GN_MAX(least, count / threads / (2 * (int64_t)PIECES_EACH));
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->offered);
    if (crew->started < threads - 1)
        start_threads(crew, threads - 1);

    pthread_mutex_lock(&crew->lock);
    take_pieces(crew);
    while (crew->busy > 0)
        pthread_cond_wait(&crew->finished, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

void gn_crew_dismiss(gn_crew *crew)
{
    if (crew->started == 0)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->dismissed = true;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->offered);
    while (crew->started > 0)
        pthread_join(crew->threads[--crew->started], nullptr);
}

void gn_crew_run(int threads, int64_t count, int64_t item_bytes, gn_crew_task *task,
                 const void *argument)
{
    gn_crew crew = GN_CREW_INIT(threads);
    gn_crew_share(&crew, count, item_bytes, task, argument);
    gn_crew_dismiss(&crew);
}
