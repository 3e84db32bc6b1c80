#include "base/foreign.h"

#include "base/common.h"

const char *our_flag_name(struct text theirs)
{
    static const char *const names[][2] = {
        {"num-beams", "beam"},
        {"num-return-sequences", "n-best"},
        {"max-new-tokens", "max-length"},
        {"min-new-tokens", "min-length"},
        {"max-target-length", "max-length"},
        {"max-source-length", "max-tokens"},
        {"do-sample", "sample"},
        {"early-stopping", "stopping"},
        {"no-repeat-ngram-size", "no-repeat-ngram"},
        {"bad-words-ids", "ban-phrase"},
        {"suppress-tokens", "ban"},
        {"decoder-input-ids", "prefix"},
        {"decoder-start-token-id", "start-id"},
        {"eos-token-id", "end-id"},
        {"forced-bos-token", "target-language"},
        {"forced-bos-token-id", "target-language"},
        {"src-lang", "source-language"},
        {"source-lang", "source-language"},
        {"tgt-lang", "target-language"},
        {"target-lang", "target-language"},
        {"truncation", "truncate"},
        {"split-special-tokens", "plain"},
        {"output-attentions", "weights"},
        {"dtype", "precision"},
        {"torch-dtype", "precision"},
        {"load-in-8bit", "precision"},
        {"batch-size", "batch"},
        {"per-device-train-batch-size", "batch"},
        {"gradient-accumulation-steps", "accumulate"},
        {"num-train-epochs", "epochs"},
        {"max-steps", "updates"},
        {"warmup-steps", "warmup"},
        {"max-grad-norm", "clip-norm"},
        {"label-smoothing-factor", "label-smoothing"},
        {"resume-from-checkpoint", "resume"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equals(theirs, text_of(names[i][0])))
            return names[i][1];
    return NULL;
}
