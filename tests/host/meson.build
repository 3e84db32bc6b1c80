if not is_variable('libattn_text')
  subdir_done()
endif

errands = shared_module(
  'errands',
  'errands.c',
  c_args: '-D_GNU_SOURCE',
  include_directories: test_includes,
  dependencies: [attn_text_dep, math_dep],
)
host_support = static_library(
  'host-support',
  'fixtures.c',
  'toy_speech.c',
  dependencies: [test_support_dep, attn_dep.partial_dependency(includes: true)],
)
dl_dep = cc.find_library('dl', required: false)
icu_dep = dependency('icu-uc', include_type: 'system')
icu_major = icu_dep.version().split('.')[0]

host_tests = {
  'plugin': {
    'c_args': ['-DPLUGIN="@0@"'.format(errands.full_path()), '-DICU_MAJOR="@0@"'.format(icu_major)],
    'dependencies': [attn_internal_dep, dl_dep],
  },
  'speech': {'suite': 'threaded'},
  'surroundings': {'sources': 'errands.c', 'suite': 'threaded'},
}
if cc.has_function('__libc_malloc') and get_option('b_sanitize') != 'thread'
  host_tests += {
    'scarcity': {
      'sources': ['errands.c', 'heap.cpp'],
      'dependencies': [attn_text_dep, dependency('jansson'), icu_dep, dl_dep],
    },
  }
endif

foreach name, spec : host_tests
  test(
    'host-' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      spec.get('sources', []),
      c_args: spec.get('c_args', []),
      cpp_args: '-DU_SHOW_CPLUSPLUS_API=0',
      export_dynamic: name == 'scarcity',
      link_with: [host_support, io_support],
      dependencies: [test_trials_dep, spec.get('dependencies', attn_text_dep)],
    ),
    env: committed_files,
    depends: errands,
    suite: ['host', spec.get('suite', [])],
    kwargs: check_test,
  )
endforeach
