#include "search/history.h"

struct memo *memo_take(struct worker *worker, struct beam *beam, int64_t size)
{
    struct memo *memo = beam->spare_memos;
    if (memo)
        beam->spare_memos = memo->next_spare;
    else
        memo = take(worker, beam->memory, (int64_t)(sizeof *memo / sizeof(float)) + size,
                    sizeof(float));
    memo->holders = 1;
    return memo;
}

void memo_release(struct beam *beam, struct memo *memo)
{
    if (!memo || --memo->holders > 0)
        return;
    memo->next_spare = beam->spare_memos;
    beam->spare_memos = memo;
}

static void add_spare(struct beam *beam, struct node *node)
{
    node->previous = beam->spare_nodes;
    beam->spare_nodes = node;
    beam->spare_count++;
}

void nodes_reserve(struct worker *worker, struct beam *beam, int64_t count)
{
    if (beam->spare_count >= count)
        return;
    struct node *nodes = take(worker, beam->memory, count, sizeof *nodes);
    for (int64_t i = 0; i < count; i++)
        add_spare(beam, &nodes[i]);
}

struct node *node_add(struct beam *beam, struct node node)
{
    struct node *added = beam->spare_nodes;
    beam->spare_nodes = added->previous;
    beam->spare_count--;
    *added = node;
    added->holders = 1;
    added->previous->holders += added->previous != &beam->root;
    if (added->memo)
        added->memo->holders++;
    return added;
}

void node_release(struct beam *beam, struct node *node)
{
    while (node && node != &beam->root && --node->holders == 0) {
        struct node *previous = node->previous;
        memo_release(beam, node->memo);
        add_spare(beam, node);
        node = previous;
    }
}
