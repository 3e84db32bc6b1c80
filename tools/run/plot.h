/* Attention weights as SVG heat maps, one below another, with white for strong as in the paper. */
#ifndef TOOLS_RUN_PLOT_H
#define TOOLS_RUN_PLOT_H

#include "base/common.h"
#include "text/translator.h"

struct heat_map {
    struct text captions[SIDES];
    const attn_translator *translator;
    const int32_t *tokens[SIDES];
    int32_t lengths[SIDES];
    const float *weights; /* [target length, source length] */
};

struct plot {
    const char *path;
    struct buffer maps;
    int count, saved; /* Maps added, and maps in the file. */
    int width, height;
};

void plot_add(struct plot *plot, const struct heat_map *map);

/* Writes the file with all the maps so far. */
void plot_save(struct plot *plot);

#endif
