#include "history/read_ahead.h"

static void *unpack(void *context)
{
    struct unpacked_piece *job = context;
    job->result =
        history_unpack(job->history, job->piece, &job->profile, &job->exactness, &job->error);
    return NULL;
}

static void start_more(struct read_ahead *ahead)
{
    for (; ahead->started < ahead->expected.count &&
           ahead->started - ahead->taken < PIECES_READ_AHEAD;
         ahead->started++) {
        struct unpacked_piece *job = &ahead->pending[ahead->started % PIECES_READ_AHEAD];
        *job = (struct unpacked_piece){ahead->history, ahead->expected.items[ahead->started],
                                       .exactness = EXACT_TOTAL};
        profile_init(&job->profile);
        job->has_thread = pthread_create(&job->thread, NULL, unpack, job) == 0;
    }
}

static struct unpacked_piece *take_next(struct read_ahead *ahead)
{
    struct unpacked_piece *job = &ahead->pending[ahead->taken++ % PIECES_READ_AHEAD];
    if (job->has_thread)
        pthread_join(job->thread, NULL);
    else
        unpack(job);
    return job;
}

void read_ahead_deinit(struct read_ahead *ahead)
{
    while (ahead->taken < ahead->started)
        profile_deinit(&take_next(ahead)->profile);
    vector_deinit(&ahead->expected);
}

int read_ahead_unpack(struct read_ahead *ahead, const struct piece *piece, struct profile *profile,
                      enum exactness *exactness, struct error *error)
{
    if (ahead->taken == ahead->expected.count || ahead->expected.items[ahead->taken] != piece)
        return history_unpack(ahead->history, piece, profile, exactness, error);
    start_more(ahead);
    const struct unpacked_piece *job = take_next(ahead);
    profile_deinit(profile);
    *profile = job->profile;
    *exactness = job->exactness;
    *error = job->error;
    int result = job->result;
    start_more(ahead);
    return result;
}
