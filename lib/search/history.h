/* Nodes and memos are counted and reused, so memory follows the hypotheses that are alive. */
#ifndef ATTN_SEARCH_HISTORY_H
#define ATTN_SEARCH_HISTORY_H

#include "search/beam.h"

/* Room for `size` floats, which is the same in every memo of the beam. The caller holds it. */
struct memo *memo_take(struct worker *worker, struct beam *beam, int64_t size);

/* Makes sure that the next `count` calls of node_add() find a spare node. */
void nodes_reserve(struct worker *worker, struct beam *beam, int64_t count);

/* A copy that holds its previous node and its memo, and is held by the caller. */
struct node *node_add(struct beam *beam, struct node node);

/* These take NULL too. */
void memo_release(struct beam *beam, struct memo *memo);
void node_release(struct beam *beam, struct node *node);

#endif
