# Every program runs once for each instruction set, and skips those that the processor lacks.
foreach name : [
  'attention',
  'decoder',
  'determinism',
  'fused_kernels',
  'gemm',
  'layers',
  'memory',
  'model',
  'product_kernels',
  'recurrent',
  'row_kernels',
  'trainer',
]
  library_dep = name.endswith('_kernels') ? attn_internal_dep : attn_dep
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    dependencies: [test_trials_dep, library_dep],
  )
  foreach isa : isas
    threaded = name == 'determinism' and isa == isas.get(1, 'baseline')
    test(
      name + '-' + isa,
      program,
      # The automatic mode uses only a BLAS that starts no threads of its own.
      env: {'ATTN_ISA': isa, 'OPENBLAS_NUM_THREADS': '1'},
      suite: ['unit', isa] + (threaded ? ['threaded'] : []),
      kwargs: check_test,
    )
  endforeach
endforeach
