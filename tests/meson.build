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
# Under a sanitizer, the reference and the array helpers would take most of the time.
unsanitized = get_option('b_sanitize') == 'none' ? [] : ['-fno-sanitize=all', '-O2']
test_includes = include_directories('.')
test_support_dep = declare_dependency(
  link_with: static_library(
    'test-support',
    'support/draw.c',
    'support/harness.c',
    'support/locales.c',
    'support/tensors.c',
    c_args: ['-D_GNU_SOURCE', unsanitized],
    include_directories: [test_includes, public_includes],
    dependencies: check_dep,
  ),
  compile_args: '-D_GNU_SOURCE',
  include_directories: test_includes,
  dependencies: [check_dep, math_dep, dependency('threads')],
)
check_test = {'protocol': 'tap', 'timeout': 600}

# The float64 reference, and the drawn layers that are held to it.
test_trials_dep = declare_dependency(
  link_with: static_library(
    'test-trials',
    'support/handles.c',
    'support/reference/attention.c',
    'support/reference/decoder.c',
    'support/reference/linear.c',
    'support/reference/model.c',
    'support/reference/recurrent.c',
    'support/reference/table.c',
    'support/reference/transformer.c',
    'support/trials/attention.c',
    'support/trials/check.c',
    'support/trials/decoder.c',
    'support/trials/linear.c',
    'support/trials/model.c',
    'support/trials/requests.c',
    'support/trials/recurrent.c',
    'support/trials/trial.c',
    c_args: unsanitized,
    include_directories: public_includes,
    dependencies: test_support_dep,
  ),
  dependencies: test_support_dep,
)

isas = ['baseline']
lowered_isas = [] # With each feature masked in turn.
if host_machine.cpu_family() == 'x86_64'
  isas += ['avx2', 'avx512']
  lowered_isas = ['avx2-vnni', 'avx512-vnni', 'avx512-bf16']
elif host_machine.cpu_family() == 'aarch64'
  lowered_isas = ['baseline-dot']
endif

foreach folder : ['unit', 'safety', 'search', 'io', 'fuzz', 'abi', 'text', 'host']
  subdir(folder)
endforeach

# The peers' tests compile these themselves. They are named here for clang-tidy's compile commands.
static_library(
  'speech-programs',
  'peers/speech_cues.c',
  'peers/speech_requests.c',
  include_directories: [public_includes, include_directories('../tools')],
  build_by_default: false,
)
