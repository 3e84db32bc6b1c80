#ifndef ATTN_TESTS_SUPPORT_SANITIZERS_H
#define ATTN_TESTS_SUPPORT_SANITIZERS_H

#ifdef __SANITIZE_THREAD__
#define UNDER_THREAD_SANITIZER 1
#elif defined(__has_feature)
#define UNDER_THREAD_SANITIZER __has_feature(thread_sanitizer)
#else
#define UNDER_THREAD_SANITIZER 0
#endif

#endif
