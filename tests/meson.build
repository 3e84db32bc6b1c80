# A test program defines add_tests() (see support/harness.h), and is registered as
#
#   test(name, executable(name, sources, dependencies: [test_support_dep, attn_dep]),
#        suite: folder, kwargs: check_test)
#
# with attn_internal_dep in place of attn_dep if it reaches inside the library.

check_dep = dependency('check', required: get_option('tests'))
if not check_dep.found()
  subdir_done()
endif

math_dep = cc.find_library('m', required: false)
test_includes = include_directories('.')
test_support_dep = declare_dependency(
  link_with: static_library(
    'test-support',
    'support/draw.c',
    'support/harness.c',
    'support/tensors.c',
    c_args: '-D_GNU_SOURCE',
    include_directories: [test_includes, public_includes],
    dependencies: check_dep,
  ),
  compile_args: '-D_GNU_SOURCE',
  include_directories: test_includes,
  dependencies: [check_dep, math_dep, dependency('threads')],
)
check_test = {'protocol': 'tap', 'timeout': 600}
