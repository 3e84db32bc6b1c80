# The checks that need other tools, such as abidiff, are the pytest files beside this one.
test(
  'abi-structs',
  executable(
    'test_structs',
    'test_structs.c',
    'layout.c',
    dependencies: [test_support_dep, attn_dep],
  ),
  suite: 'abi',
  kwargs: check_test,
)

libffi = dependency('libffi', required: get_option('tests'))
if libffi.found()
  test(
    'abi-ffi',
    executable(
      'test_ffi',
      'ffi/core.c',
      'ffi/decoding.c',
      'ffi/engine.c',
      'ffi/foreign.c',
      'ffi/layers.c',
      'ffi/model.c',
      c_args: '-D_GNU_SOURCE',
      dependencies: [check_dep, libffi, math_dep, cc.find_library('dl', required: false)],
    ),
    args: [libattn, version_script],
    suite: 'abi',
    kwargs: check_test,
  )
endif
