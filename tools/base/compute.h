/* The context that a command computes with, and its flags. */
#ifndef TOOLS_BASE_COMPUTE_H
#define TOOLS_BASE_COMPUTE_H

#include <attn/context.h>

#include "base/flags.h"

/* Over an attn_context_options. */
extern const struct flag compute_flags[];

attn_context *compute_start(const attn_context_options *options);

#endif
