/* attn translate and attn generate: each line is a request to one engine. */
#include <stdlib.h>
#include <string.h>

#include "base/compute.h"
#include "commands.h"
#include "run/answers.h"
#include "run/sources.h"
#include "text/settings.h"

struct translation {
    struct sources sources;
    struct search_settings search;
    const char *prefix_file, *prefix;
    bool truncate, plain, keep_loops, skip_unsupported;
    struct buffer banned_names, phrase_list;

    struct ids banned;
    attn_tensor banned_view;
    const char **phrases;
    attn_engine *engine;
};

/* What the engine's callback needs. */
struct job {
    const struct runner *runner;
    struct line *line;
};

#define T struct translation

static const char translate_introduction[] =
    "Usage: attn translate --model PATH [OPTION]... < TEXT > TRANSLATION\n"
    "Translate raw text, giving one line for each line, in order and as it arrives.\n"
    "With a model that is not made or prompted to translate, it is 'attn generate'.\n";

static const char generate_introduction[] =
    "Usage: attn generate --model PATH [OPTION]... < PROMPTS > ANSWERS\n"
    "Answer each line as the model's makers meant it to: whole, with its own search\n"
    "settings. It gives one line for each line, in order and as it arrives.\n";

static const struct flag ensemble_flags[] = {
    FLAG(struct runner, ensemble, "ensemble", FLAG_LIST, .argument = "PATH",
         .help = "average the probabilities with this model's, which has the same tokenizers; may "
                 "be repeated"),
    {0},
};

static const struct flag reading_flags[] = {
    SWITCH(T, truncate, "truncate", "drop the end of a text that is too long, and say so"),
    SWITCH(T, plain, "plain", "in generating, read markers such as <extra_id_0> and </s> as text"),
    {0},
};

static const struct flag constraint_flags[] = {
    NUMBER(T, search.options.n_best, "n-best", 1, ATTN_MAX_BEAM,
           "answers to give for each line, separated by tabs in text"),
    FLAG(T, banned_names, "ban", FLAG_LIST, .argument = "TOKEN",
         .help = "never give this token, such as '<unk>'; may be repeated"),
    FLAG(T, phrase_list, "ban-phrase", FLAG_LIST, .argument = "TEXT",
         .help = "never give this word or phrase; may be repeated"),
    SWITCH(T, keep_loops, "keep-loops", "let the model repeat itself without end"),
    TEXT(T, prefix, "prefix", "start every answer with this"),
    STRING(T, prefix_file, "prefix-file", "FILE", "start each with its line of this file"),
    NUMBER(T, search.options.start_id, "start-id", 0, INT32_MAX,
           "a first input other than the model's"),
    NUMBER(T, search.options.end_id, "end-id", 0, INT32_MAX, "an end token other than the model's"),
    SWITCH(T, skip_unsupported, "skip-unsupported",
           "search without those of the model's settings that attn lacks"),
    {0},
};

static const struct flag seed_flags[] = {
    SEED(T, search.options.seed, "seed", "with the source, decides the draws"),
    {0},
};

static void parse(struct command_line *line, const char *introduction, struct translation *self,
                  struct runner *runner)
{
    const struct flag_group groups[] = {
        {"Model and output", runner_flags, runner},
        {NULL, ensemble_flags, runner},
        {NULL, language_flags, &runner->options},
        {"Text", source_flags, &self->sources},
        {NULL, reading_flags, self},
        {"Text rules", rule_flags, &runner->options},
        {"Search", search_flags, &self->search},
        {NULL, length_flags, &self->search},
        {NULL, constraint_flags, self},
        {"Sampling", sampling_flags, &self->search},
        {NULL, seed_flags, self},
        {"Computation", compute_flags, &runner->compute},
        {0},
    };
    parse_with_search(line, introduction, groups, &self->search);
    if (!runner->model_path) /* Else it may be the model that samples. */
        (void)search_settings_resolve(&self->search, NULL, NULL);
    if (self->prefix && self->prefix_file)
        die_of_usage("give --prefix or --prefix-file, not both");

    self->search.options.flags |= self->skip_unsupported ? ATTN_SEARCH_SKIP_UNSUPPORTED : 0;
    runner->options.search = &self->search.options;
    runner->options.flags |= (self->truncate ? ATTN_TEXT_TRUNCATE : 0) |
                             (self->plain ? ATTN_TEXT_PLAIN : 0) |
                             (self->keep_loops ? ATTN_TEXT_KEEP_LOOPS : 0);
}

/* A name stands for its token both inside a word and at the start of one. */
static void ban_tokens(struct translation *self, const attn_translator *translator)
{
    struct buffer marked = {0};
    for (const char *name = NULL; (name = list_next(&self->banned_names, name));) {
        marked.size = 0;
        buffer_printf(&marked, WORD_MARK "%s", name);
        size_t before = self->banned.count;
        const char *piece = NULL;
        for (int32_t id = 0; (piece = attn_text_piece(translator, TARGET, id)); id++)
            if (strcmp(piece, name) == 0 || strcmp(piece, marked.bytes) == 0)
                ids_push(&self->banned, id);
        if (self->banned.count == before)
            die("--ban: '%s' is not one of the model's tokens; --ban-phrase takes any text", name);
    }
    buffer_free(&marked);
    if (self->banned.count)
        self->search.options.banned = attn_tensor_1d(&self->banned_view, ATTN_INT32,
                                                     self->banned.at, (int64_t)self->banned.count);
}

static void ban_phrases(struct translation *self, attn_text_options *options)
{
    size_t count = 0;
    self->phrases = allocate(self->phrase_list.size + 1, sizeof *self->phrases);
    for (const char *phrase = NULL; (phrase = list_next(&self->phrase_list, phrase));)
        self->phrases[count++] = phrase;
    options->banned_phrases = self->phrases;
}

/* Running no text finds what is wrong with the options, before anyone has typed a line. */
static void check_options(const struct runner *runner)
{
    const char *blank = "";
    attn_texts texts = {.size = sizeof texts, .count = 1, .sources = &blank};
    attn_text_results *results = NULL;
    check_text(attn_text_translate(runner->context, runner->translator, &texts, &runner->options,
                                   &results));
    attn_text_results_free(results);
}

/* The engine counts hypotheses, and --batch sentences. */
static attn_engine *create_engine(const struct translation *self, const struct runner *runner)
{
    attn_search_options search =
        search_settings_resolve(&self->search, runner->model, runner->options.source_prefix)
            .options;
    check_text(attn_text_resolve_search(runner->translator, &runner->options, &search));

    attn_engine_options options;
    check(attn_engine_options_init(&options, sizeof options));
    options.max_rows = runner->options.batch * search.beam;
    options.max_requests = MAX_BATCH; /* The runner reads no further ahead. */
    attn_engine *engine = NULL;
    check(attn_engine_create(runner->model, &options, &engine));
    return engine;
}

static void finish(void *user, attn_status status, attn_text_results *results)
{
    struct job *job = user;
    job->line->results = results;
    job->line->is_done = true;
    if (status != ATTN_OK)
        runner_refuse(job->runner, job->line, status);
    free(job);
}

/* A line's target is its line of --prefix-file. */
static void begin(struct runner *runner, struct line *line)
{
    const struct translation *self = runner->command;
    struct text prefix = self->prefix ? text_of(self->prefix) : buffer_text(&line->text[TARGET]);
    struct job *job = allocate(1, sizeof *job);
    *job = (struct job){runner, line};
    const attn_text_request request = {
        .size = sizeof request,
        .source = line->text[SOURCE].bytes,
        .source_size = line->text[SOURCE].size,
        .target = prefix.size ? prefix.bytes : NULL,
        .target_size = prefix.size,
        .options = &line->options,
        .done = finish,
        .user = job,
    };
    attn_status status = attn_text_submit(self->engine, runner->translator, &request, NULL);
    if (status != ATTN_OK)
        finish(job, status, NULL);
}

static void advance(struct runner *runner)
{
    const struct translation *self = runner->command;
    check(attn_engine_step(runner->context, self->engine, 0, NULL));
}

static int run(struct command_line *line, const char *introduction, uint32_t flags)
{
    struct translation self = {0};
    struct runner runner;
    runner_init(&runner);
    runner.options.flags |= flags;
    parse(line, introduction, &self, &runner);

    runner.command = &self;
    runner.results_per_line = self.search.options.n_best;
    runner.too_long_advice = "shorten it, or give --truncate to drop its end";
    runner.begin = begin;
    runner.advance = advance;
    runner.answer = answer_line;
    runner_start(&runner, sources_locate(&self.sources, self.prefix_file));
    ban_tokens(&self, runner.translator);
    ban_phrases(&self, &runner.options);
    check_options(&runner);
    self.engine = create_engine(&self, &runner);
    int status = runner_answer_all(&runner);

    attn_engine_free(self.engine);
    runner_free(&runner);
    buffer_free(&self.banned_names);
    buffer_free(&self.phrase_list);
    ids_free(&self.banned);
    free((void *)self.phrases);
    return status;
}

int command_translate(struct command_line *line)
{
    return run(line, translate_introduction, 0);
}

int command_generate(struct command_line *line)
{
    return run(line, generate_introduction, ATTN_TEXT_GENERATE);
}
