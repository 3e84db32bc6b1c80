/* attn_model_translate(): a loop over an engine of its own. */
#include <stdio.h>

#include "core/tensor.h"
#include "engine/request.h"
#include "search/hypotheses.h"

struct translation {
    attn_engine *engine;
    attn_batch batch;
    attn_search_options options;
    attn_hypotheses *results;
    attn_status status; /* Of the first failure, which ends the call. */
    char message[MESSAGE_SIZE];
};

struct item {
    struct translation *whole;
    int32_t index;
};

static void fail(struct translation *self, attn_status status)
{
    if (self->status != ATTN_OK || status == ATTN_OK)
        return;
    self->status = status;
    (void)snprintf(self->message, sizeof self->message, "%s", attn_last_error());
}

static void collect(void *user, attn_status status, attn_hypotheses *hypotheses)
{
    const struct item *item = user;
    if (hypotheses && !hypotheses_append(item->whole->results, item->index, hypotheses))
        status = OUT_OF_MEMORY("the hypotheses");
    attn_hypotheses_free(hypotheses);
    fail(item->whole, status);
}

static int32_t progress(void *user, int32_t only, const int32_t *tokens, int32_t count)
{
    const struct item *item = user;
    const struct translation *whole = item->whole;
    (void)only;
    return whole->status != ATTN_OK ||
           whole->options.progress(whole->options.user, item->index, tokens, count);
}

/* The item's part of an optional tensor that has one for each, in `view`. */
static const attn_tensor *part_of(const attn_tensor *all, int32_t item, attn_tensor *view)
{
    if (!all)
        return NULL;
    *view = *all;
    view->shape[0] = 1;
    if (all->data)
        view->data = (char *)all->data + item * all->strides[0] * (int64_t)type_size(all->type);
    return view;
}

static attn_status submit(struct item *item)
{
    const struct translation *whole = item->whole;
    const attn_batch *batch = &whole->batch;
    attn_tensor views[5];
    const attn_tensor *row = part_of(batch->source, item->index, &views[0]);
    attn_tensor source = {row->type,
                          1,
                          {sentence_length(batch->source, batch->source_lengths, item->index)},
                          {row->strides[1]},
                          row->data};
    attn_search_options options = whole->options;
    options.prompts = part_of(options.prompts, item->index, &views[1]);
    options.prefixes = part_of(options.prefixes, item->index, &views[2]);
    options.streams = part_of(options.streams, item->index, &views[3]);
    options.source_lengths = part_of(options.source_lengths, item->index, &views[4]);
    options.progress = options.progress ? progress : NULL;
    options.user = item;
    attn_request request = {.size = sizeof request,
                            .source = &source,
                            .search = &options,
                            .done = collect,
                            .user = item};
    return attn_engine_submit(whole->engine, &request, NULL);
}

static void run(attn_context *context, struct translation *self, struct item *items, int32_t count)
{
    enum {
        MOST_PENDING = 512 /* Enough to keep the engine full. */
    };
    int32_t next = 0;
    int32_t pending = 0;
    do {
        for (; self->status == ATTN_OK && next < count && pending < MOST_PENDING;
             next++, pending++) {
            items[next] = (struct item){self, next};
            fail(self, submit(&items[next]));
        }
        if (self->status == ATTN_OK)
            fail(self, attn_engine_step(context, self->engine, 0, &pending));
    } while (self->status == ATTN_OK && (pending > 0 || next < count));
}

attn_status attn_model_translate(attn_context *context, const attn_model *model,
                                 const attn_batch *batch, const attn_search_options *options,
                                 attn_hypotheses **hypotheses)
{
    REQUIRE_SET(context);
    REQUIRE_SET(hypotheses);
    struct translation self = {0};
    TRY(check_batch(model, batch, false, &self.batch));
    TRY(check_decodes(model));
    int32_t count = (int32_t)self.batch.source->shape[0];
    TRY(resolve_search(model, options, count, &self.options));
    TRY(attn_engine_create(model, NULL, &self.engine));

    struct item *items = heap_allocate(count, sizeof *items);
    self.results = hypotheses_create(count, self.options.n_best);
    if (items && self.results)
        run(context, &self, items, count);
    else
        fail(&self, OUT_OF_MEMORY("the hypotheses"));
    attn_engine_free(self.engine);
    heap_free(items);
    if (self.status != ATTN_OK) {
        attn_hypotheses_free(self.results);
        return FAIL(self.status, "%s", self.message);
    }
    *hypotheses = self.results;
    return ATTN_OK;
}
