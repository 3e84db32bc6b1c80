#include "model/import/names.h"

#include <stdlib.h>

/* One of our names, taken apart: "decoder.", layers.3., "feed_forward.input", ".weight". */
struct place {
    const char *stack, *suffix;
    long layer;
    struct full_name module;
};

static struct place place_of(const char *name, bool is_gated)
{
    struct place place = {
        after_prefix(name, "decoder.") ? "decoder." : "encoder.", strrchr(name, '.'), 0, {""}};
    const char *module = name + strlen(place.stack);
    if (after_prefix(module, "layers.")) {
        char *end;
        place.layer = strtol(after_prefix(module, "layers."), &end, 10);
        module = end + 1;
    }
    (void)snprintf(place.module.text, sizeof place.module.text, "%s%.*s",
                   is_gated && after_prefix(module, "feed_forward.input") ? "gated " : "",
                   (int)(place.suffix - module), module);
    return place;
}

static struct full_name their_name(const struct place *place, const char *pattern)
{
    struct full_name name = full_name(place->stack, "");
    size_t used = strlen(name.text);
    for (; *pattern; pattern++) {
        if (*pattern == '#')
            used +=
                (size_t)snprintf(name.text + used, sizeof name.text - used, "%ld", place->layer);
        else if (*pattern == '%')
            name.text[used++] = place->stack[0] == 'd' ? '2' : '1';
        else
            name.text[used++] = *pattern;
    }
    name.text[used] = '\0';
    return full_name(name.text, place->suffix);
}

struct counterpart counterpart_of(const struct family *family, const attn_model *model,
                                  const char *name)
{
    static const char *const outer[][2] = {{"encoder.embedding.weight", SOURCE_NAME},
                                           {"decoder.embedding.weight", TARGET_NAME},
                                           {"decoder.output.weight", OUTPUT_NAME},
                                           {"decoder.output.bias", OUTPUT_BIAS_NAME}};
    for (size_t i = 0; i < sizeof outer / sizeof *outer; i++) {
        if (strcmp(name, outer[i][0]) == 0)
            return (struct counterpart){1, {full_name("", outer[i][1])}, 0};
    }
    struct place place = place_of(name, model->options.flags & ATTN_MODEL_GATED);
    const struct naming *naming = family->lineage->namings;
    while (naming->ours && strcmp(naming->ours, place.module.text) != 0)
        naming++;
    struct counterpart self = {
        .skipped = strcmp(place.module.text, "positions") == 0 ? family->position_offset : 0};
    for (; self.count < MAX_PARTS && naming->theirs[self.count]; self.count++)
        self.names[self.count] = their_name(&place, naming->theirs[self.count]);
    return self;
}
