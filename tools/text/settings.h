/* The flags that say how a model is run. `translate` and `generate` follow them for one run;
 * `convert` and `train` store them with the model. Whatever is not given stays the model's. */
#ifndef TOOLS_TEXT_SETTINGS_H
#define TOOLS_TEXT_SETTINGS_H

#include <attn/text.h>

#include "base/flags.h"

/* Over an attn_text_options. */
extern const struct flag rule_flags[], language_flags[];

struct search_settings {
    attn_search_options options;
    bool sample;
};

/* Over a struct search_settings. The lengths are apart, as training has its own --max-length. */
extern const struct flag search_flags[], length_flags[], sampling_flags[];

/* Leaves every setting unset. */
void search_settings_init(struct search_settings *search);

/* Call it once the line is parsed. It dies if the flags contradict each other. */
void search_settings_finish(struct search_settings *search, const struct command_line *line);

/* Parses a line between those two calls, or answers its --help. `groups` include `search`. */
void parse_with_search(struct command_line *line, const char *introduction,
                       const struct flag_group *groups, struct search_settings *search);

/* The settings with the gaps that the model fills for this source prefix, or for its own if that is
 * NULL. Dies if they shape draws that will not be made. */
struct search_settings search_settings_resolve(const struct search_settings *search,
                                               const attn_model *model, const char *prefix);

/* Each stores what is set in place of the model's own, and leaves the rest. */
void store_rule_choices(attn_model *model, const attn_text_options *options);
void store_languages(attn_model *model, const attn_text_options *options);
void store_search(attn_model *model, const struct search_settings *search);

/* The choices of rules that a model has stored; ATTN_TEXT_AUTO where it has none. */
attn_text_options stored_rule_choices(const attn_model *model);

#endif
