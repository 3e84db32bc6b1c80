/* Questions about files, and temporary ones. */
#ifndef TOOLS_BASE_FILES_H
#define TOOLS_BASE_FILES_H

#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"

bool file_exists(const char *path);

bool is_folder(const char *path);

/* Whether it is a folder that is not empty. */
bool has_entries(const char *path);

/* 0 for what is not a regular file. */
off_t file_size(const char *path);

/* Whether writing `output` would destroy `input`, which may be NULL, or "-" for standard input. */
bool is_same_file(const char *output, const char *input);

/* Whether `output` is one of the files that are read of a model's folder. */
bool is_model_file(const char *output, const char *folder);

/* Whether a path from path_end() lies anywhere under `folder`. */
bool is_inside(const char *end, const char *folder);

/* Where a write to `path` would land, as an absolute path with no links; from malloc(). The file
 * need not exist. NULL, with errno set, if its folder does not. */
char *path_end(const char *path);

/* Likewise for a folder, whose name may end in slashes. */
char *folder_end(const char *path);

/* False, with errno set, if it fails. It is signal-safe. */
bool write_all(int descriptor, struct text bytes);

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
