/* How far a transcription has come, on standard error if that is a terminal. */
#ifndef TOOLS_SPEECH_BAR_H
#define TOOLS_SPEECH_BAR_H

#include <stdbool.h>
#include <stddef.h>

struct bar {
    bool is_wanted;
    char shown[80];
};

struct bar bar_start(void);

/* `length` is 0 if it is not known. Files count from 0. */
void bar_show(struct bar *self, double seconds, double length, size_t file, size_t files);

/* Makes way for other text. */
void bar_clear(struct bar *self);

#endif
