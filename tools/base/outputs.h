/* The one rule for every file that a command writes.
 *
 * It is claimed before any work, and no other attn can claim it until this one ends. What it holds
 * is given up only with --overwrite. It is whole however the command is interrupted: it is replaced
 * by a rename, or grows by whole records. */
#ifndef TOOLS_BASE_OUTPUTS_H
#define TOOLS_BASE_OUTPUTS_H

#include "base/buffer.h"

enum output_kind {
    OUTPUT_REPLACED,
    OUTPUT_FOLDER, /* It is replaced as a whole. */
    OUTPUT_GROWING /* It may be a pipe or a device too. */
};

/* Names what no output may be: a file, a model's folder, "-" for standard input, or NULL. */
void outputs_spare(const char *input);

/* Likewise, and for a folder everything that is or would be inside it. */
void outputs_spare_all(const char *input);

/* Dies if the path is an input, cannot be written, or is claimed already, under any spelling. */
void output_claim(const char *path, enum output_kind kind);

/* Dies if it is a file or a folder that holds anything. */
void output_require_empty(const char *path);

/* Replaces a claimed file, or dies. The library does the same for models. */
void output_replace(const char *path, struct text contents);

/* Between these, a signal that would end the command waits. */
void outputs_hold_signals(void);
void outputs_allow_signals(void);

/* Has `finish` called when the command exits or a signal ends it, so it must be signal-safe. */
void outputs_on_end(void (*finish)(void *), void *context);

/* Does that now, and gives up the claims. */
void outputs_end(void);

#endif
