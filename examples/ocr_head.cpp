// The attention head of a text recognizer, decoded by beam search over image features.
//
//   ocr_head HEAD.safetensors FEATURES.safetensors [BEAM]
//
// The head is a PyTorch module with these layers and this step, on an image's columns x:
//
//   weights = softmax(score(tanh(from_features(x) + from_state(h))))
//   h, c    = lstm([weights x; one_hot(token)], (h, c))
//   logits  = classify(h)
//
// The second file holds `features` [images, columns, width]. Each image gives one line of JSON: its
// best tokens, their score, the column that each one looked at most, and each step's logits.
#include <attn/attn.h>

#include <algorithm>
#include <iostream>
#include <list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace
{

constexpr int32_t start_id = 0, end_id = 1, max_length = 25;

void check(attn_status status)
{
    if (status != ATTN_OK)
        throw std::runtime_error(attn_last_error());
}

// Calls a function whose last argument receives a handle, and owns that handle.
template <typename T, typename Create, typename... Args>
std::unique_ptr<T, void (*)(T *)> own(void (*release)(T *), Create create, Args... args)
{
    T *handle = nullptr;
    check(create(args..., &handle));
    return {handle, release};
}

// Reads a tensor into `values`, as float32 whatever its stored type, and returns a view of them.
attn_tensor read(const attn_file *file, const char *name, std::vector<float> &values)
{
    attn_tensor view;
    check(attn_file_describe(file, name, &view));
    values.resize(view.rank ? view.shape[0] * view.strides[0] : 1);
    view.type = ATTN_FLOAT32;
    view.data = values.data();
    check(attn_file_read(file, name, &view));
    return view;
}

int32_t size_of(const attn_file *file, const char *name, int axis)
{
    attn_tensor view;
    check(attn_file_describe(file, name, &view));
    return static_cast<int32_t>(view.shape[axis]);
}

auto create_attention(const attn_file *head)
{
    attn_attention_options options;
    check(attn_attention_options_init(&options, sizeof options));
    options.score = ATTN_SCORE_ADDITIVE;
    options.biases = ATTN_PROJECT_QUERY;
    options.query_dim = size_of(head, "from_state.weight", 1);
    options.key_dim = size_of(head, "from_features.weight", 1);
    options.hidden_dim = size_of(head, "score.weight", 1);
    return own(attn_attention_free, attn_attention_create, &options);
}

auto create_decoder(const attn_file *head, attn_attention *attention)
{
    attn_decoder_options options;
    check(attn_decoder_options_init(&options, sizeof options));
    options.flags = ATTN_DECODER_CONTEXT_FIRST | ATTN_DECODER_ONE_HOT;
    options.cell = ATTN_CELL_LSTM;
    options.readout_inputs = ATTN_READ_STATE;
    options.vocabulary = size_of(head, "classify.weight", 0);
    options.hidden_dim = size_of(head, "classify.weight", 1);
    options.context_dim = size_of(head, "from_features.weight", 1);
    return own(attn_decoder_free, attn_decoder_create, &options, attention);
}

// Sets all the decoder's parameters, its attention layer's included, from the module's names.
void load(const attn_file *head, attn_decoder *decoder)
{
    const std::pair<const char *, const char *> renames[] = {
        {"score.weight", "attention.v"},
        {"from_state.weight", "attention.query.weight"},
        {"from_state.bias", "attention.query.bias"},
        {"from_features.weight", "attention.key.weight"},
        {"lstm.weight_ih", "cell.weight_ih"},
        {"lstm.weight_hh", "cell.weight_hh"},
        {"lstm.bias_ih", "cell.bias_ih"},
        {"lstm.bias_hh", "cell.bias_hh"},
        {"classify.weight", "output.weight"},
        {"classify.bias", "output.bias"},
    };
    std::list<std::vector<float>> arrays;
    std::vector<const char *> names;
    std::vector<attn_tensor> views;
    for (auto [theirs, ours] : renames) {
        views.push_back(read(head, theirs, arrays.emplace_back()));
        names.push_back(ours);
    }
    attn_tensor &v = views.front(); // PyTorch keeps it as a matrix of one row.
    attn_tensor_1d(&v, ATTN_FLOAT32, v.data, static_cast<int64_t>(arrays.front().size()));
    check(attn_parameters_assign(attn_decoder_parameters(decoder),
                                 static_cast<int32_t>(names.size()), names.data(), views.data(),
                                 nullptr, 0));
}

auto start(const attn_decoder *decoder, const attn_memory *memory, const attn_tensor *images)
{
    attn_state_args args{};
    args.size = sizeof args;
    args.memory = memory;
    args.items = images;
    return own(attn_state_free, attn_state_create, decoder, &args);
}

auto search(attn_context *context, const attn_decoder *decoder, const attn_memory *memory,
            int32_t beam)
{
    attn_search_options options;
    check(attn_search_options_init(&options, sizeof options));
    options.flags = ATTN_SEARCH_KEEP_WEIGHTS;
    options.beam = beam;
    options.start_id = start_id;
    options.end_id = end_id;
    options.max_length = max_length;
    options.max_length_ratio = 0;
    auto state = start(decoder, memory, nullptr);
    return own(attn_hypotheses_free, attn_decoder_search, context, decoder, state.get(), &options);
}

// Steps along a hypothesis, and returns the logits that each of its tokens was chosen from.
std::vector<float> replay(attn_context *context, const attn_decoder *decoder,
                          const attn_memory *memory, int32_t image, const attn_hypothesis &best,
                          int64_t classes)
{
    std::vector<float> logits(best.length * classes);
    attn_tensor item, token, row;
    auto state = start(decoder, memory, attn_tensor_1d(&item, ATTN_INT32, &image, 1));
    for (int32_t i = 0; i < best.length; i++) {
        attn_tensor_1d(&token, ATTN_INT32, i ? &best.tokens[i - 1] : &start_id, 1);
        attn_tensor_2d(&row, ATTN_FLOAT32, &logits[i * classes], 1, classes);
        check(attn_decoder_step(context, decoder, state.get(), &token, &row));
    }
    return logits;
}

std::vector<int64_t> columns_of(const attn_hypothesis &best)
{
    std::vector<int64_t> columns;
    for (int64_t i = 0; i < best.length; i++) {
        const float *weights = best.weights + i * best.source_length;
        columns.push_back(std::max_element(weights, weights + best.source_length) - weights);
    }
    return columns;
}

template <typename T> void print_field(const char *name, const std::vector<T> &values)
{
    std::cout << ", \"" << name << "\": [";
    for (size_t i = 0; i < values.size(); i++)
        std::cout << (i ? ", " : "") << values[i];
    std::cout << ']';
}

void recognize(const char *head_path, const char *features_path, int32_t beam)
{
    auto head = own(attn_file_free, attn_file_open, head_path);
    auto attention = create_attention(head.get());
    auto decoder = create_decoder(head.get(), attention.get());
    load(head.get(), decoder.get());
    int32_t classes = size_of(head.get(), "classify.weight", 0);

    std::vector<float> values;
    auto images = own(attn_file_free, attn_file_open, features_path);
    attn_tensor features = read(images.get(), "features", values);
    auto context = own(attn_context_free, attn_context_create, nullptr);
    auto memory = own(attn_memory_free, attn_memory_create, context.get(), attention.get(),
                      &features, nullptr, nullptr);
    auto found = search(context.get(), decoder.get(), memory.get(), beam);

    std::cout.precision(9);
    for (int32_t image = 0; image < attn_hypotheses_items(found.get()); image++) {
        attn_hypothesis best{};
        best.size = sizeof best;
        check(attn_hypotheses_get(found.get(), image, 0, &best));
        auto logits = replay(context.get(), decoder.get(), memory.get(), image, best, classes);
        std::cout << "{\"score\": " << best.score;
        print_field("tokens", std::vector(best.tokens, best.tokens + best.length));
        print_field("columns", columns_of(best));
        print_field("logits", logits);
        std::cout << "}\n";
    }
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4) {
        std::cerr << "usage: ocr_head HEAD.safetensors FEATURES.safetensors [BEAM]\n";
        return 2;
    }
    try {
        recognize(argv[1], argv[2], argc == 4 ? std::stoi(argv[3]) : 5);
    } catch (const std::exception &error) {
        std::cerr << "ocr_head: " << error.what() << '\n';
        return 1;
    }
}
