# tests/peers runs these, and docs/importing.md explains them. None is installed.
executable('e2k', 'e2k.c', c_args: '-D_POSIX_C_SOURCE=200809L', dependencies: attn_dep)

if add_languages('cpp', required: false, native: false)
  executable('ocr_head', 'ocr_head.cpp', override_options: ['cpp_std=c++17'], dependencies: attn_dep)
endif

# docs/text.md explains this one.
if is_variable('attn_text_dep')
  service_example = executable(
    'service',
    'service.c',
    c_args: '-D_POSIX_C_SOURCE=200809L',
    dependencies: [attn_text_dep, dependency('threads')],
  )
endif
