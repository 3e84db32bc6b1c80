/* One source in an engine, from its submission to its callback. */
#ifndef ATTN_ENGINE_REQUEST_H
#define ATTN_ENGINE_REQUEST_H

#include <attn/engine.h>

#include "model/model.h"
#include "search/beam.h"

struct request {
    struct request *next;         /* In the queue, or among those that run. */
    struct request *next_in_work; /* Among those of one call. */
    struct ticket *ticket;        /* NULL once its callback has been called. */
    void (*done)(void *user, attn_status status, attn_hypotheses *hypotheses);
    void *user;
    int64_t queued_at; /* The engine's count of steps then. */
    int32_t rows;      /* What it counts as; 0 for an empty source. */
    int64_t bytes;

    struct arena memory;
    struct source source;
    struct policy policy;
    struct beam beam;
    struct track *track; /* From its admission on. */
    struct track *like;  /* Until then, maybe an encoded one of the same source. */
    bool has_news;       /* It has stepped since its callbacks last heard of it. */
};

/* Reads the caller's search options, resolves them for the model, and checks them. */
attn_status resolve_search(const attn_model *model, const attn_search_options *given, int64_t items,
                           attn_search_options *options);

/* Checks and copies all that the caller gave. With `same`, the source is that one's. */
attn_status request_create(const attn_model *model, const attn_request *args,
                           const struct request *same, struct request **request);
void request_free(struct request *self);

/* What its search found. */
attn_status request_finish(const struct request *self, attn_hypotheses **hypotheses);

#endif
