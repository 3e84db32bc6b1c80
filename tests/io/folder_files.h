/* The tiny pretrained folders on disk. All of it lasts until the test ends. */
#ifndef ATTN_TESTS_IO_FOLDER_FILES_H
#define ATTN_TESTS_IO_FOLDER_FILES_H

#include "io/files.h"
#include "io/folders.h"

/* Single quotes stand for double ones. */
void write_text(const char *folder, const char *name, const char *text);

struct bytes weights_of(enum family family);
const char *folder_of(enum family family);

/* A load fails, with a message that starts with the file's path and has the cause. */
void assert_refused(const char *folder, attn_status status, const char *file, const char *cause);

#endif
