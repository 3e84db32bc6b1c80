#include "run/rows.h"

#include <algorithm>

#include "base/failure.h"

namespace attn
{

Rows::Rows(const std::vector<int32_t> &ids)
    : values(ids.begin(), ids.end()), rank(1), rows(static_cast<int64_t>(ids.size()))
{
}

Rows::Rows(const std::vector<const std::vector<int32_t> *> &all)
    : rank(2), rows(static_cast<int64_t>(all.size()))
{
    for (const auto *row : all)
        width = std::max(width, static_cast<int64_t>(row->size()));
    for (const auto *row : all) {
        values.insert(values.end(), row->begin(), row->end());
        values.insert(values.end(), width - row->size(), -1);
    }
}

Rows::Rows(const attn_tensor *given, int32_t wanted_rank, const char *name, int32_t sources)
{
    if (!given)
        return;
    rank = wanted_rank;
    rows = given->shape[0];
    width = rank == 2 ? given->shape[1] : 1;
    bool is_integers = given->type == ATTN_INT32 || given->type == ATTN_INT64;
    bool is_sized = rows >= 0 && width >= 0 && rows <= INT32_MAX / std::max<int64_t>(width, 1);
    if (!is_integers || given->rank != rank || !is_sized || (sources >= 0 && rows != sources) ||
        (!given->data && rows && width))
        throw Failure(ATTN_INVALID_ARGUMENT,
                      name + (": must be integers of rank " + std::to_string(rank)) +
                          (sources < 0 ? "" : ", with a row for each source"));
    values.reserve(rows * width);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < width; j++) {
            int64_t index = i * given->strides[0] + (j ? j * given->strides[1] : 0);
            values.push_back(given->type == ATTN_INT32
                                 ? static_cast<const int32_t *>(given->data)[index]
                                 : static_cast<const int64_t *>(given->data)[index]);
        }
    }
}

const attn_tensor *Rows::tensor()
{
    if (!rank)
        return nullptr;
    return rank == 1 ? attn_tensor_1d(&view, ATTN_INT64, values.data(), rows)
                     : attn_tensor_2d(&view, ATTN_INT64, values.data(), rows, width);
}

std::vector<int32_t> Rows::row(int64_t row) const
{
    std::vector<int32_t> ids;
    for (int64_t i = row * width; i < (row + 1) * width && values[i] >= 0; i++)
        ids.push_back(static_cast<int32_t>(std::min<int64_t>(values[i], INT32_MAX)));
    return ids;
}

Rows Rows::only(int64_t row) const
{
    Rows one;
    if (rank) {
        one.values = {at(row)};
        one.rank = 1;
        one.rows = 1;
    }
    return one;
}

attn_hypothesis hypothesis_of(const Hypotheses &hypotheses, size_t item, int32_t rank)
{
    attn_hypothesis hypothesis = {};
    hypothesis.size = sizeof hypothesis;
    check(attn_hypotheses_get(hypotheses.get(), static_cast<int32_t>(item), rank, &hypothesis));
    return hypothesis;
}

} // namespace attn
