#include "speech/bar.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"

enum {
    BAR_WIDTH = 20
};

struct bar bar_start(void)
{
    const char *terminal = getenv("TERM");
    return (struct bar){isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0), ""};
}

static void append_minutes(struct buffer *line, double seconds)
{
    buffer_printf(line, "%.0f:%02d", floor(seconds / 60), (int)fmod(seconds, 60));
}

void bar_show(struct bar *self, double seconds, double length, size_t file, size_t files)
{
    if (!self->is_wanted)
        return;
    struct buffer line = {0};
    if (files > 1)
        buffer_printf(&line, "file %zu/%zu ", file + 1, files);
    if (length > 0) {
        double share = fmin(seconds / length, 1);
        for (int i = 0; i < BAR_WIDTH; i++)
            buffer_printf(&line, "%s%c", i ? "" : "[", i + 1 <= share * BAR_WIDTH ? '#' : '-');
        buffer_printf(&line, "] %3.0f%% of ", 100 * share);
    }
    append_minutes(&line, length > 0 ? length : seconds);
    if (strcmp(line.bytes, self->shown) != 0)
        show_status(line.bytes);
    (void)snprintf(self->shown, sizeof self->shown, "%s", line.bytes);
    buffer_free(&line);
}

void bar_clear(struct bar *self)
{
    if (self->shown[0])
        show_status("");
    self->shown[0] = '\0';
}
