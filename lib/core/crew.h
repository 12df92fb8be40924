/* Threads that share a CPU method's work. They last for one run. */
#ifndef GN_CORE_CREW_H
#define GN_CORE_CREW_H

#include <pthread.h>
#include <stdint.h>

enum {
    GN_CREW_MOST = 16,      /* memory is the limit beyond this */
    GN_CREW_LARGE = 1 << 20 /* the bytes of an item that is worth a thread by itself */
};

typedef void gn_crew_task(const void *argument, int64_t begin, int64_t end);

typedef struct gn_crew {
    int most;    /* threads, counting the caller's */
    int started; /* besides the caller's */
    pthread_t threads[GN_CREW_MOST];

    pthread_mutex_t lock; /* of all that follows */
    pthread_cond_t offered, finished;
    gn_crew_task *task;
    const void *argument;
    int64_t next, count, piece;
    int busy;
    bool dismissed;
} gn_crew;

#define GN_CREW_INIT(threads)                                                                      \
    {.most = (threads),                                                                            \
     .lock = PTHREAD_MUTEX_INITIALIZER,                                                            \
     .offered = PTHREAD_COND_INITIALIZER,                                                          \
     .finished = PTHREAD_COND_INITIALIZER}

/* Runs the task over pieces of [0, count), each item of which moves about `item_bytes`. It starts
 * threads as they become worth it, and the caller does whatever they do not get to. */
void gn_crew_share(gn_crew *crew, int64_t count, int64_t item_bytes, gn_crew_task *task,
                   const void *argument);

void gn_crew_dismiss(gn_crew *crew);

/* The same with a crew of at most `threads` for this one task. */
void gn_crew_run(int threads, int64_t count, int64_t item_bytes, gn_crew_task *task,
                 const void *argument);

#endif
