#include "run/stream.h"

#include "base/failure.h"

namespace attn
{

void Stream::send(const std::string &part)
{
    if (!settings.stream || part.empty())
        return;
    last = part;
    if (settings.stream(settings.user, item, part.data(), part.size()) != 0)
        throw Failure(ATTN_CANCELLED, "the stream's function ended it");
}

void Stream::extend(const Gap &gap, std::string_view text)
{
    if (text.size() <= sent)
        return;
    send(std::string(sent ? "" : between(last, gap, text)).append(text.substr(sent)));
    sent = text.size();
}

void Stream::finish(const Gap &gap, std::string_view text)
{
    if (text.empty())
        send(gap.value_or(""));
    extend(gap, text);
    sent = 0;
}

} // namespace attn
