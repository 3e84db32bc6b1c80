library_sources += files('blas.c', 'blas_gemm.c', 'dispatch.c', 'gemm.c', 'gemm_api.c', 'operand.c')

vector_sources = files(
  'vector/activations.c',
  'vector/additive.c',
  'vector/gates.c',
  'vector/install.c',
  'vector/norms.c',
  'vector/optimizers.c',
  'vector/packing.c',
  'vector/products.c',
  'vector/rows.c',
  'vector/scattered.c',
  'vector/softmax.c',
)

# GCC interleaves independent chains of operations only when told to schedule early.
vector_args = cc.get_id() == 'gcc' ? ['-fschedule-insns', '-fsched-pressure'] : []

instruction_sets = {'baseline': ['-DLANES=4']}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-DLANES=8', '-mavx2', '-mfma'],
    'avx512': ['-DLANES=16', '-mavx512f', '-mavx512dq', '-mfma'],
  }
endif
if get_option('emulate_avx512')
  assert('avx512' in instruction_sets, 'emulate_avx512 needs an x86-64 host.')
  cc.has_header('simde/x86/avx512.h', required: true)
  emulation = meson.current_source_dir() / 'vector' / 'avx512_emulated.h'
  instruction_sets += {'avx512': ['-DLANES=16', '-mavx2', '-mfma', '-include', emulation]}
endif

foreach isa, flags : instruction_sets
  kernel_libraries += static_library(
    'attn-' + isa,
    vector_sources,
    c_args: library_args + vector_args + flags + ['-DISA=' + isa],
    include_directories: library_includes,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach
