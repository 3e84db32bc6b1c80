# Every program runs once for each instruction set, and skips those that the processor lacks.
foreach name : [
  'attention',
  'coarse',
  'decoder',
  'determinism',
  'ensemble',
  'freezing',
  'fused_kernels',
  'gemm',
  'layers',
  'loss',
  'memory',
  'model',
  'narrow_kernels',
  'parameters',
  'precision',
  'product_kernels',
  'recurrent',
  'row_kernels',
  'trainer',
  'transformer',
]
  library_dep = name.endswith('_kernels') or name == 'parameters' ? attn_internal_dep : attn_dep
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    dependencies: [test_trials_dep, library_dep],
  )
  foreach isa : isas + (name in ['coarse', 'narrow_kernels', 'precision'] ? lowered_isas : [])
    threaded = name == 'determinism' and isa == isas.get(1, 'baseline')
    test(
      name + '-' + isa,
      program,
      # A BLAS on one thread serves the automatic mode whatever the context's threads.
      env: {'ATTN_ISA': isa, 'OPENBLAS_NUM_THREADS': '1'},
      suite: ['unit', isa.split('-')[0]] + (name in ['coarse', 'narrow_kernels', 'precision'] ? ['narrow'] : []) + (threaded ? ['threaded'] : []),
      kwargs: check_test,
    )
  endforeach
endforeach
