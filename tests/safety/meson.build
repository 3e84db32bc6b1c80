version_script_define = '-DVERSION_SCRIPT="@0@"'.format(version_script)
watched = ['-Wl,--wrap=calloc', '-Wl,--wrap=free', '-Wl,--wrap=pthread_create']
many_cpus = '-Wl,--wrap=sched_getaffinity,--wrap=sched_setaffinity,--wrap=sched_getcpu,--wrap=sysconf'
one_blas_thread = {'OPENBLAS_NUM_THREADS': '1'}

# ThreadSanitizer runs the suite `threaded`.
threaded = ['blas', 'cancelling', 'loading', 'threads']

safety_support = static_library(
  'safety-support',
  'allocations.c',
  'host.c',
  dependencies: [test_support_dep, attn_dep.partial_dependency(includes: true)],
)

programs = {}
foreach name, spec : {
  'affinity': {'link_args': many_cpus},
  'allocation': {'link_args': watched},
  'arguments': {'sources': ['faults.c', 'layer_arguments.c'], 'c_args': version_script_define},
  'blas': {},
  'cancelling': {},
  'engine_memory': {'link_args': watched},
  'float_mode': {},
  'guard_pages': {},
  'handles': {},
  'lifetimes': {'sources': ['../io/folders.c'], 'link_args': watched},
  'loading': {'c_args': '-DSHARED_LIBRARY="@0@"'.format(libattn.full_path())},
  'resuming': {},
  'threads': {'link_args': watched},
}
  programs += {
    name: executable(
      'test_' + name,
      ['test_' + name + '.c'] + spec.get('sources', []),
      c_args: spec.get('c_args', []),
      link_with: safety_support,
      link_args: spec.get('link_args', []),
      dependencies: [test_trials_dep, attn_internal_dep],
    ),
  }
  foreach isa : name == 'guard_pages' ? isas : ['']
    test(
      isa == '' ? name : name + '-' + isa,
      programs[name],
      env: one_blas_thread + {'ATTN_ISA': isa},
      depends: libattn,
      suite: ['safety'] + (name in threaded ? ['threaded'] : []),
      kwargs: check_test,
    )
  endforeach
endforeach

# Debian's three builds of OpenBLAS share a soname, and each has a folder of its own.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
foreach build : ['serial', 'pthread', 'openmp']
  test(
    'blas-' + build,
    programs['blas'],
    env: {
      'ATTN_TEST_OPENBLAS': build,
      'LD_LIBRARY_PATH': '/usr/lib' / multiarch / 'openblas-' + build,
      'OPENBLAS_NUM_THREADS': '2',
      'OMP_NUM_THREADS': '2',
    },
    suite: ['safety', 'no-sanitizers'],
    kwargs: check_test,
  )
endforeach

# With the BLAS on one thread, and as it comes. AVX2, as OpenBLAS may lack AVX-512 for the processor.
blas_share = executable(
  'test_blas_share',
  'test_blas_share.c',
  'host.c',
  link_args: '-Wl,--wrap=cblas_sgemm',
  dependencies: [test_trials_dep, attn_internal_dep],
)
foreach name, threads : {'tiled': one_blas_thread, 'threaded': {}}
  test(
    'blas-share-' + name,
    blas_share,
    env: threads + {'ATTN_ISA': 'avx2'},
    suite: ['safety', 'no-sanitizers'],
    kwargs: check_test,
  )
endforeach
