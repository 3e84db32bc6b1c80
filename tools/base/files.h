/* Checks on the files that the command writes, and its temporary files. */
#ifndef TOOLS_BASE_FILES_H
#define TOOLS_BASE_FILES_H

#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"

bool file_exists(const char *path);

/* Whether writing `output` would destroy `input`, which may be NULL, or "-" for standard input. */
bool is_same_file(const char *output, const char *input);

/* Dies if it would, or if `input` is a model's folder and `output` one of its files. */
void require_distinct(const char *output, const char *input);

/* Dies unless a regular file can be put at `path`. What is there is left alone. */
void require_writable(const char *path);

/* Appends a whole file, or dies. */
void file_read(const char *path, size_t most, struct buffer *bytes);

/* A file with no name, so that nothing is left however the process ends. */
FILE *temporary_open(void);
void temporary_write(FILE *file, const void *bytes, size_t size);

/* Ends the writing, and goes to a place to read from. */
void temporary_seek(FILE *file, off_t offset);
void temporary_read(FILE *file, void *bytes, size_t size);
void temporary_read_at(FILE *file, void *bytes, size_t size, off_t offset);

#endif
