#include "speech/damage.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A program that writes to a pipe cannot know the size, and gives at least this. */
    UNKNOWN_SIZE = 0x7f000000,
    LONGEST_HEADER = 1 << 13
};

/* The size of the samples, as the header has it. `lacks` tells if the file is too short for that.
 * libsndfile says so only in its log: "data : 1000 (should be 500)". */
static long long promised_size(const char *log, bool *lacks)
{
    static const char *const labels[] = {"\ndata : ", " SSND : ", "  Data Size   : "};
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++) {
        const char *line = strstr(log, labels[i]);
        char *rest = NULL;
        long long size = line ? strtoll(line + strlen(labels[i]), &rest, 0) : 0;
        *lacks = rest && strncmp(rest, " (should be", strlen(" (should be")) == 0;
        if (line)
            return size < 0 ? UNKNOWN_SIZE : size;
    }
    return 0;
}

const char *find_damage(SNDFILE *file, const SF_INFO *info, int64_t frames, int64_t bytes)
{
    char log[1 << 14] = "";
    (void)sf_command(file, SFC_GET_LOG_INFO, log, sizeof log);
    bool lacks = false;
    if (promised_size(log, &lacks) >= UNKNOWN_SIZE)
        return NULL;
    if (lacks || (frames < info->frames && info->frames < SF_COUNT_MAX))
        return "it has less sound than its header says";
    if (strstr(log, "end-of-stream") || strstr(log, "End-Of-Stream"))
        return "its last page is missing";
    if (frames == 0 && bytes > LONGEST_HEADER)
        return "its header says that it has no sound";
    return NULL;
}
