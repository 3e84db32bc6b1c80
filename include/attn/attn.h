/** @file
 * libattn: attention and encoder-decoders for CPUs.
 *
 * These rules hold for every function.
 *
 * Errors. A function that can fail returns an attn_status, and attn_last_error() says why. A call
 * refused for its arguments writes nothing. After ATTN_OUT_OF_MEMORY or ATTN_CANCELLED the output
 * arrays and any gradients being accumulated are unspecified; every handle still works. Functions
 * that return a count or a pointer give 0 or NULL for a NULL handle.
 *
 * Ownership. Handles are reference-counted, so they are freed in any order; freeing NULL does
 * nothing. No handle keeps a context or a caller's array.
 *
 * Threads. A context serves one call at a time. A handle passed as const may be shared by any
 * number of threads, each with its own context. A handle passed as non-const needs exclusive use.
 *
 * Structs. Every struct but attn_tensor starts with its size, and only grows at its end. An
 * options struct has an init function that fills in the defaults. In an args struct every default
 * is zero, so `{.size = sizeof args, ...}` is enough.
 */
#ifndef ATTN_ATTN_H
#define ATTN_ATTN_H

#include <attn/attention.h>
#include <attn/base.h>
#include <attn/cell.h>
#include <attn/context.h>
#include <attn/decoder.h>
#include <attn/embedding.h>
#include <attn/encoder.h>
#include <attn/engine.h>
#include <attn/file.h>
#include <attn/gradients.h>
#include <attn/hypotheses.h>
#include <attn/linear.h>
#include <attn/loss.h>
#include <attn/memory.h>
#include <attn/model.h>
#include <attn/norm.h>
#include <attn/parameters.h>
#include <attn/search.h>
#include <attn/state.h>
#include <attn/tape.h>
#include <attn/tensor.h>
#include <attn/trainer.h>

#endif
