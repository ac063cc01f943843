#include "capture/sample.h"

static void free_copies(struct raw_sample *sample)
{
    vector_for_each(copy, &sample->copies)
        free(*copy);
    sample->copies.count = 0;
}

void raw_sample_begin(struct raw_sample *sample, const struct sample_record *record,
                      const uint64_t *frames)
{
    free_copies(sample);
    sample->snapshot.pieces.count = 0;
    *sample = (struct raw_sample){
        .record = record,
        .kernel = {frames, record->kernel_frame_count, NULL},
        .user = {frames + record->kernel_frame_count, record->user_frame_count, NULL},
        .snapshot.pieces = sample->snapshot.pieces,
        .copies = sample->copies,
    };
}

void raw_sample_deinit(struct raw_sample *sample)
{
    free_copies(sample);
    vector_deinit(&sample->copies);
    vector_deinit(&sample->snapshot.pieces);
}

void *raw_sample_keep(struct raw_sample *sample, const void *bytes, size_t size)
{
    if (!bytes || !size)
        return NULL;
    void *copy = memcpy(must_realloc(NULL, size, 1), bytes, size);
    vector_push(&sample->copies, copy);
    sample->copied_bytes += size;
    return copy;
}

static struct frame_list keep_frames(struct raw_sample *sample, struct frame_list frames)
{
    return (struct frame_list){
        raw_sample_keep(sample, frames.addresses, frames.count * sizeof(*frames.addresses)),
        frames.count, NULL};
}

static struct span keep_span(struct raw_sample *sample, struct span bytes)
{
    return (struct span){raw_sample_keep(sample, bytes.data, bytes.size), bytes.size};
}

static struct sampled_chain keep_chain(struct raw_sample *sample, struct sampled_chain chain)
{
    if (!chain.summary)
        return chain;
    size_t size =
        (const char *)(chain.frames + chain.summary->frame_count) - (const char *)chain.summary;
    return sampled_chain_at(raw_sample_keep(sample, chain.summary, size));
}

void raw_sample_detach(const struct raw_sample *sample, struct raw_sample *copy)
{
    *copy = (struct raw_sample){.snapshot.is_outdated = sample->snapshot.is_outdated,
                                .label_runtime = sample->label_runtime,
                                .sleeper = sample->sleeper};
    copy->record = raw_sample_keep(copy, sample->record, sizeof(*sample->record));
    copy->kernel = keep_frames(copy, sample->kernel);
    copy->user = keep_frames(copy, sample->user);
    copy->miss = raw_sample_keep(copy, sample->miss, sizeof(*sample->miss));
    copy->chain = keep_chain(copy, sample->chain);
    copy->details = keep_span(copy, sample->details);
    copy->labels = keep_span(copy, sample->labels);
    vector_for_each(piece, &sample->snapshot.pieces)
        vector_push(&copy->snapshot.pieces, {piece->address, keep_span(copy, piece->bytes)});
}
