/* An input of the tokenizers' fuzzer is the model's type, some text, and then these files, with a
 * line of "--" after each. An empty file is left out, and a model with no type is one of our own.
 */
#ifndef ATTN_TESTS_FUZZ_TOKENIZER_INPUT_H
#define ATTN_TESTS_FUZZ_TOKENIZER_INPUT_H

#define PART_SEPARATOR "\n--\n"

static const char *const tokenizer_assets[] = {
    "pretrained.tokenizer_config.json",
    "pretrained.tokenizer.json",
    "pretrained.vocab.json",
    "pretrained.merges.txt",
    "pretrained.added_tokens.json",
    "pretrained.special_tokens_map.json",
    "pretrained.target_vocab.json",
    "source.tokenizer",
};

#endif
