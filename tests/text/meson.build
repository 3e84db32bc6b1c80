if not is_variable('libattn_text')
  subdir_done()
endif

text_support_dep = declare_dependency(
  link_with: static_library(
    'text-support',
    'toy.c',
    dependencies: [test_support_dep, attn_text_dep, text_learning_dep],
  ),
  dependencies: [test_support_dep, attn_text_dep, text_learning_dep],
)

foreach name, suites : {'tokens': [], 'folder_tokens': [], 'translating': [], 'requests': [], 'host': ['threaded']}
  test(
    'text-' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      name == 'host' ? ['scarcity.cpp'] : [],
      dependencies: text_support_dep,
    ),
    suite: ['text'] + suites,
    kwargs: check_test,
  )
endforeach

# It is not linked to the library, so that the library can leave.
test(
  'text-unloading',
  executable(
    'test_unloading',
    'test_unloading.c',
    c_args: '-DSHARED_LIBRARY="@0@"'.format(libattn_text.full_path()),
    dependencies: [test_support_dep, attn_dep, cc.find_library('dl', required: false)],
  ),
  depends: libattn_text,
  suite: ['text', 'no-sanitizers'],
  kwargs: check_test,
)
