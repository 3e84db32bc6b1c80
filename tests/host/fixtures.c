#include "host/fixtures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fuzz/tokenizer_input.h"
#include "host/toy_speech.h"
#include "io/folder_files.h"

#define MODULE "base_model.model.encoder.block.0.layer.0.SelfAttention.v"
#define STORAGE                                                                                    \
    "ctorch._utils\n_rebuild_tensor_v2\n((\x8c\x07storagectorch\nFloatStorage\n\x8c\x01k\x8c\x03"  \
    "cpuK\x08NtQK\x00"

/* Both factors are views of one storage, and B is A transposed. */
static const char adapter_pickle[] =
    "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.M\xe9\x03.}.}"
    "\x8c\x46" MODULE ".lora_A.weight" STORAGE "K\x02K\x04\x86K\x04K\x01\x86\x89}tRs"
    "\x8c\x46" MODULE ".lora_B.weight" STORAGE "K\x04K\x02\x86K\x01K\x04\x86\x89}tRs."
    "]\x8c\x01ka.\x08\0\0\0\0\0\0\0"
    "\0\0\x00\x3f\0\0\x80\xbe\0\0\x40\x3f\0\0\x80\x3f\0\0\x00\xbf\0\0\x80\x3e\0\0\xc0\x3e\0\0\0\0";

static struct bytes fuzz_input(const char *kind, const char *name)
{
    const char *inputs = path_in(getenv("ATTN_TEST_FILES"), "../fuzz/inputs");
    return read_bytes(path_in(path_in(inputs, kind), name));
}

static const char *add_folder(const char *root, const char *name, const char *file,
                              struct bytes weights)
{
    const char *folder = path_in(root, name);
    ck_assert_int_eq(mkdir(folder, 0700), 0);
    write_bytes(path_in(folder, file), weights);
    if (strcmp(name, "adapter") == 0)
        return folder;
    write_text(folder, "config.json", folder_config(T5));
    write_text(folder, "generation_config.json",
               "{'length_penalty':0.5,'top_p':0.25,'max_time':Infinity}");
    return folder;
}

/* A shard holds what the index takes from it. The rest is there under names that mean nothing. */
static void add_sharded_folder(const char *root)
{
    struct bytes shards[] = {weights_of(T5), weights_of(T5)};
    const attn_file *tensors = open_file(path_in(root, "t5/model.safetensors"));
    char *index = test_allocate(1, FOLDER_BYTES), *end = stpcpy(index, "{'weight_map':");
    for (int32_t i = 0; i < attn_file_count(tensors); i++) {
        const char *name = attn_file_name(tensors, i);
        end += sprintf(end, "%c'%s':'%s'", i ? ',' : '{', name, i % 2 ? "other" : "shard");
        struct bytes without = shards[1 - i % 2];
        *(char *)memmem(without.data, without.size, name, strlen(name)) = '_';
    }
    (void)sprintf(end, "}}");
    const char *folder = add_folder(root, "sharded", "shard", shards[0]);
    write_bytes(path_in(folder, "other"), shards[1]);
    write_text(folder, "model.safetensors.index.json", index);
}

static struct bytes take_part(struct bytes *rest)
{
    static const char separator[] = PART_SEPARATOR;
    const char *end = memmem(rest->data, rest->size, separator, strlen(separator));
    struct bytes part = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    size_t taken = part.size + (end ? strlen(separator) : 0);
    *rest = (struct bytes){rest->data + taken, rest->size - taken};
    return part;
}

static void set_asset(attn_model *model, const char *name, struct bytes bytes)
{
    if (bytes.size)
        ASSERT_OK(attn_model_set_asset(model, name, bytes.data, bytes.size));
}

/* A model with a tokenizer of the fuzzer's. */
static void add_text_model(const char *root, const char *name, int32_t end_id)
{
    static const char settings[] =
        "{\"num_beams\":2,\"min_length\":4,\"max_length\":6,\"repetition_penalty\":1.5}";
    DEFAULTS(model, options);
    options.architecture = ATTN_ARCHITECTURE_TRANSFORMER;
    options.score = ATTN_SCORE_SCALED;
    options.source_vocabulary = options.target_vocabulary = strcmp(name, "bart") ? 420 : 42;
    options.embedding_dim = options.feed_forward_dim = 4;
    options.encoder_layers = options.decoder_layers = options.heads = 1;
    options.end_id = end_id;
    attn_model *model = new_model(&options);
    struct bytes rest = fuzz_input("tokenizers", name), part;
    set_asset(model, "pretrained.family", take_part(&rest));
    (void)take_part(&rest); /* The text. */
    for (int i = 0; i < COUNT_OF(tokenizer_assets); i++)
        set_asset(model, tokenizer_assets[i], part = take_part(&rest));
    set_asset(model, "target.tokenizer", part);
    ASSERT_OK(attn_model_set_asset(model, "search.settings", settings, strlen(settings)));
    ASSERT_OK(attn_model_save(model, path_in(root, name)));
}

const char *new_fixtures(void)
{
    const char *root = new_folder();
    add_folder(root, "zipped", "pytorch_model.bin", fuzz_input("pickles", "zipped-protocol-2"));
    add_folder(root, "old", "pytorch_model.bin", fuzz_input("pickles", "old-protocol-4"));
    add_folder(root, "t5", "model.safetensors", weights_of(T5));
    add_sharded_folder(root);
    struct bytes factors = {(char *)adapter_pickle, sizeof adapter_pickle - 1};
    write_text(add_folder(root, "adapter", "adapter_model.bin", factors), "adapter_config.json",
               "{'r':2,'lora_alpha':0.5,'target_modules':'.*Att[a-z]+\\\\.v',"
               "'alpha_pattern':{'SelfAtt[a-z]+.[qv]':2.5}}");
    draw_seed(0);
    add_text_model(root, "bart", 2);
    add_text_model(root, "byt5", 1);
    add_text_model(root, "marian", 2);
    add_text_model(root, "mbart", 2);
    add_text_model(root, "nllb", 2);
    add_text_model(root, "umt5", 2);
    ASSERT_OK(attn_model_save(toy_speech_model(), path_in(root, "speech")));
    return root;
}

struct trip *new_trip(const char *fixtures)
{
    struct trip *trip = test_allocate(1, sizeof *trip);
    *trip = (struct trip){.fixtures = fixtures, .scratch = new_folder(), .threads = 1};
    return trip;
}

void assert_done(enum errand errand, attn_status status, const struct trip *trip)
{
    static const char *const marks[] = {
        [READ_PICKLES] = "is missing; 'shared.weight' is missing",
        [MERGE_ADAPTER] = "\"length_penalty\":0.5",
        [EXPORT] = "\"top_p\":0.25",
        [SPARE_A_FOLDER] = "overwritten; will not be overwritten",
        [SERVE] = " ",
        [TRANSCRIBE] = ("fr " TOY_WORDS),
        [TOKENIZE] = "; ",
    };
    ASSERT_THAT(status == ATTN_OK, "errand %d: %s", errand, trip->error);
    ASSERT_THAT(strstr(trip->report, marks[errand < TOKENIZE ? errand : TOKENIZE]), "errand %d: %s",
                errand, trip->report);
}
