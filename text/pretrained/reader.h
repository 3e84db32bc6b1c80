// Makes one side's tokenizer from a folder's files, as its class says.
#ifndef TEXT_PRETRAINED_READER_H
#define TEXT_PRETRAINED_READER_H

#include "pretrained.h"
#include "pretrained/families.h"

namespace attn
{

struct FolderTokenizer {
    std::shared_ptr<Tokenizer> tokenizer;
    std::string file;            // Where its ids are from, for messages.
    std::optional<Frame> frame;  // If the files replace the class's template.
    bool is_library_bpe = false; // To Transformers, a BPE model of the tokenizers library.
};

FolderTokenizer read_tokenizer(const Folder &folder, const TokenizerClass &family, int32_t side,
                               int32_t rows);

} // namespace attn

#endif
