# The targets are ordinary tests here; ./run builds them with libFuzzer.
fuzz_support_dep = declare_dependency(
  link_with: static_library(
    'fuzz-support',
    'replay.c',
    'target.c',
    dependencies: [test_support_dep, attn_dep.partial_dependency(includes: true)],
  ),
  dependencies: io_support_dep,
)

corpus_reader = files(
  '../../tools/base/buffer.c',
  '../../tools/base/message.c',
  '../../tools/base/utf8.c',
  '../../tools/text/formats.c',
  '../../tools/text/input.c',
  '../../tools/text/lines.c',
  '../../tools/text/pairs.c',
  '../../tools/text/records.c',
)

outer_targets = {'checkpoint': [], 'folder': [], 'model': [], 'safetensors': []}
reader_dependencies = []
if is_variable('attn_command')
  outer_targets += {'corpus': corpus_reader}
  reader_dependencies = command_own_dependencies
endif

foreach name, sources : outer_targets
  test(
    'fuzz-' + name,
    executable(
      'replay_' + name,
      name + '.c',
      sources,
      include_directories: '../../tools',
      dependencies: [fuzz_support_dep, dependency('zlib'), reader_dependencies],
    ),
    env: committed_files,
    suite: 'fuzz',
    kwargs: check_test,
  )
endforeach

# These reach into the libraries.
inner_targets = {'pickle': ['pickle.c', attn_internal_dep]}
if is_variable('text_learning_dep')
  inner_targets += {'tokenizer': ['tokenizer.cpp', [attn_internal_dep, text_learning_dep]]}
endif
foreach name, parts : inner_targets
  test(
    'fuzz-' + name,
    executable(
      'replay_' + name,
      parts[0],
      cpp_args: '-DU_SHOW_CPLUSPLUS_API=0',
      dependencies: [parts[1], fuzz_support_dep],
    ),
    env: committed_files,
    suite: 'fuzz',
    kwargs: check_test,
  )
endforeach

# Built only so that it keeps up with the API.
executable('make_seeds', 'make_seeds.c', dependencies: fuzz_support_dep)
