io_support = static_library(
  'io-support',
  '../data/outputs.c',
  'files.c',
  'folder_files.c',
  'folders.c',
  'seal.c',
  'variants.c',
  dependencies: [test_support_dep, attn_dep.partial_dependency(includes: true), dependency('zlib')],
)
io_support_dep = declare_dependency(
  link_with: io_support,
  dependencies: [test_trials_dep, attn_dep],
)

committed_files = {'ATTN_TEST_FILES': meson.current_source_dir() / '..' / 'data'}

foreach name : [
  'checkpoint',
  'exchange',
  'export',
  'folders',
  'format1',
  'model_file',
  'pickle',
  'safetensors',
  'saving',
  'scarcity',
]
  test(
    'io-' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: io_support_dep),
    env: committed_files,
    # A sanitizer's allocator cannot live under a cap on the address space.
    suite: name == 'scarcity' ? ['io', 'no-sanitizers'] : 'io',
    kwargs: check_test,
  )
endforeach

# Built only so that it keeps up with the API.
executable('make_format1', '../data/make_format1.c', dependencies: io_support_dep)
