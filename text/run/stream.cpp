#include "run/stream.h"

#include "base/failure.h"

namespace attn
{

void Stream::extend(std::string_view text)
{
    if (text.size() <= sent)
        return;
    std::string part = sent ? "" : separator(previous, text);
    part += text.substr(sent);
    sent = text.size();
    if (settings.stream(settings.user, item, part.data(), part.size()) != 0)
        throw Failure(ATTN_CANCELLED, "the stream's function ended the call");
}

void Stream::finish(std::string_view text)
{
    extend(text);
    if (!text.empty())
        previous = text;
    sent = 0;
    finished++;
}

} // namespace attn
