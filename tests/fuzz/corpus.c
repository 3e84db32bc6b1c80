/* libFuzzer target for the command's corpus reader: tools/text/{input,lines,pairs}.c.
 *
 * The first byte chooses a layout and the second where the rest is cut into two files. Beside not
 * crashing, the reader must give clean lines, and the same from a file as from its gzipped copy. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "text/pairs.h"

enum {
    TABULAR = 1,
    HEADER = 2,
    SOURCE_ONLY = 4,
    THIRD_COLUMN = 8,
    PADDED = 16, /* Spaces first, so that the bytes straddle the end of the reader's chunk. */
    QUOTED = 32
};

enum {
    PADDING = (1 << 16) - 7
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

static int memory_file(struct text bytes, bool gzipped)
{
    int descriptor = memfd_create("corpus", 0);
    gzFile file = gzdopen(dup(descriptor), gzipped ? "wb1" : "wbT");
    require(file && gzwrite(file, bytes.bytes, (unsigned)bytes.size) == (int)bytes.size);
    require(gzclose(file) == Z_OK);
    return descriptor;
}

static void check_side(struct text side, struct buffer *transcript)
{
    require(side.size <= MAX_LINE_BYTES);
    for (struct text rest = side; rest.size;) {
        int32_t code = utf8_take(&rest);
        require(code != UTF8_INVALID && code != '\0' && code != '\n');
    }
    buffer_append(transcript, side);
    buffer_append(transcript, text_of("\n"));
}

/* Appends every pair that the files give, and how the reading ended. */
static void read_all(const struct text files[SIDES], int choices, bool gzipped,
                     struct buffer *transcript)
{
    char paths[SIDES][32];
    int descriptors[SIDES];
    for (int side = 0; side < SIDES; side++) {
        descriptors[side] = memory_file(files[side], gzipped);
        (void)snprintf(paths[side], sizeof paths[side], "/proc/self/fd/%d", descriptors[side]);
    }
    struct pair_layout layout = {.paths = {paths[SOURCE]}};
    if (choices & TABULAR) {
        layout.columns[SOURCE] = choices & THIRD_COLUMN ? 3 : 1;
        layout.columns[TARGET] = 2;
        layout.header = choices & HEADER;
        layout.quoted = choices & QUOTED;
    } else if (!(choices & SOURCE_ONLY)) {
        layout.paths[TARGET] = paths[TARGET];
    }

    struct pairs pairs;
    require(pairs_open(&pairs, &layout));
    enum reading reading;
    while ((reading = pairs_next(&pairs, true)) == READ_OK)
        for (int side = 0; side < SIDES; side++)
            check_side(pairs.sides[side], transcript);
    require(reading == READ_END || (reading == READ_FAILED && pairs.error.size > 0));
    buffer_printf(transcript, "%d", reading);
    pairs_close(&pairs);
    for (int side = 0; side < SIDES; side++)
        (void)close(descriptors[side]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    silence_notes();
    struct text rest = {(const char *)data + 2, size - 2};
    size_t cut = data[0] & (TABULAR | SOURCE_ONLY) ? rest.size : rest.size * data[1] / UINT8_MAX;
    struct buffer source = {0};
    if (data[0] & PADDED) {
        memset(buffer_reserve(&source, PADDING), ' ', PADDING);
        source.size = PADDING;
    }
    buffer_append(&source, (struct text){rest.bytes, cut});
    struct text files[SIDES] = {buffer_text(&source), text_after(rest, cut)};

    struct buffer plain = {0};
    struct buffer inflated = {0};
    read_all(files, data[0], false, &plain);
    if (!text_starts_with(files[SOURCE], "\x1f\x8b") &&
        !text_starts_with(files[TARGET], "\x1f\x8b")) {
        read_all(files, data[0], true, &inflated);
        require(text_equals(buffer_text(&plain), buffer_text(&inflated)));
    }
    buffer_free(&source);
    buffer_free(&plain);
    buffer_free(&inflated);
    return 0;
}
