#include "search/candidates.h"

/* Rounding can level the totals of a row's tokens; `value` keeps the model's order among them. */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (a->total != b->total)
        return a->total > b->total;
    if (a->row != b->row)
        return a->row < b->row;
    if (a->value != b->value)
        return a->value > b->value;
    return a->token < b->token;
}

static void replace_worst(struct candidate *heap, int32_t count, struct candidate candidate)
{
    int32_t place = 0;
    for (int32_t child = 1; child < count; child = 2 * place + 1) {
        child += child + 1 < count && is_better(&heap[child], &heap[child + 1]);
        if (!is_better(&candidate, &heap[child]))
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = candidate;
}

bool top_k_offer(struct top_k *list, struct candidate candidate)
{
    struct candidate *heap = list->entries;
    if (list->count == list->capacity) {
        if (!is_better(&candidate, &heap[0]))
            return false;
        replace_worst(heap, list->count, candidate);
        return true;
    }
    int32_t place = list->count++;
    for (; place > 0 && is_better(&heap[(place - 1) / 2], &candidate); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = candidate;
    return true;
}

void top_k_sort(struct top_k *list)
{
    for (int32_t last = list->count - 1; last > 0; last--) {
        struct candidate worst = list->entries[0];
        replace_worst(list->entries, last, list->entries[last]);
        list->entries[last] = worst;
    }
}
