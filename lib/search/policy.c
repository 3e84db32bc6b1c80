#include "search/policy.h"

#include "core/arithmetic.h"
#include "core/tensor.h"

bool tokens_reserve(struct tokens *list, struct arena *memory, int64_t capacity)
{
    if (capacity <= list->capacity)
        return true;
    capacity = greater(capacity, greater(2 * list->capacity, LINE_FLOATS));
    int32_t *ids = arena_take(memory, capacity, sizeof *ids);
    if (!ids)
        return false;
    if (list->count)
        memcpy(ids, list->ids, (size_t)list->count * sizeof *ids);
    *list = (struct tokens){ids, list->count, capacity};
    return true;
}

bool tokens_add(struct tokens *list, struct arena *memory, int32_t id)
{
    if (!tokens_reserve(list, memory, list->count + 1))
        return false;
    list->ids[list->count++] = id;
    return true;
}

static bool add_vector(struct tokens *list, struct arena *memory, const attn_tensor *ids)
{
    int64_t count = ids ? width_of(ids) : 0;
    if (!tokens_reserve(list, memory, list->count + count))
        return false;
    for (int64_t i = 0; i < count; i++)
        list->ids[list->count++] = (int32_t)integer_at(ids, i);
    return true;
}

static bool add_phrases(struct tokens *list, struct arena *memory, const attn_tensor *phrases)
{
    bool fits = true;
    for (int64_t row = 0; phrases && row < phrases->shape[0]; row++) {
        int32_t length = run_length(phrases, row);
        for (int32_t i = 0; i < length; i++)
            fits = fits && tokens_add(list, memory, (int32_t)integer_in_row(phrases, row, i));
        fits = fits && (length == 0 || tokens_add(list, memory, -1));
    }
    return fits;
}

attn_status policy_start(struct policy *self, struct arena *memory,
                         const attn_search_options *options, const struct token_rules *rules,
                         int32_t vocabulary)
{
    *self = (struct policy){
        .options = *options,
        .vocabulary = vocabulary,
        .first_id = rules && rules->first.count ? rules->first.ids[0] : -1,
        .last_id = rules && rules->last.count ? rules->last.ids[0] : -1,
        .max_length = rules && rules->max_length ? rules->max_length : INT32_MAX,
        .excluded_id = -1,
    };
    bool fits = add_vector(&self->banned, memory, options->banned) &&
                add_vector(&self->ends, memory, options->end_ids) &&
                add_vector(&self->repeatable, memory, options->repeatable) &&
                add_phrases(&self->phrases, memory, options->banned_phrases);
    for (int32_t i = 0; rules && i < rules->banned.count; i++)
        fits = fits && tokens_add(&self->banned, memory, rules->banned.ids[i]);
    return fits ? ATTN_OK : OUT_OF_MEMORY("the search");
}

int32_t run_length(const attn_tensor *runs, int64_t row)
{
    int32_t length = 0;
    while (runs && length < width_of(runs) && integer_in_row(runs, row, length) >= 0)
        length++;
    return length;
}

bool tokens_have(const struct tokens *list, int32_t id)
{
    for (int64_t i = 0; i < list->count; i++) {
        if (list->ids[i] == id)
            return true;
    }
    return false;
}

bool is_end(const struct policy *self, int32_t token)
{
    return token == self->options.end_id || tokens_have(&self->ends, token);
}
