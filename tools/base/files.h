/* Checks on the files that the command writes, and its temporary files. */
#ifndef TOOLS_BASE_FILES_H
#define TOOLS_BASE_FILES_H

#include <stdbool.h>
#include <stdio.h>

bool file_exists(const char *path);

/* Dies if writing `output` would destroy `input`, which may be NULL, or "-" for standard input. */
void require_distinct(const char *output, const char *input);

/* Dies unless a regular file can be put at `path`. What is there is left alone. */
void require_writable(const char *path);

/* A file with no name, so that nothing is left however the process ends. */
FILE *temporary_open(void);
void temporary_write(FILE *file, const void *bytes, size_t size);

/* Ends the writing, and goes back to the start. */
void temporary_rewind(FILE *file);
void temporary_read(FILE *file, void *bytes, size_t size);
void temporary_read_at(FILE *file, void *bytes, size_t size, off_t offset);

#endif
