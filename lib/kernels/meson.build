library_sources += files(
  'blas.c',
  'blas_gemm.c',
  'dispatch.c',
  'gemm.c',
  'gemm_api.c',
  'operand.c',
  'rounding.c',
)

vector_sources = files(
  'vector/activations.c',
  'vector/additive.c',
  'vector/bfloat16.c',
  'vector/gates.c',
  'vector/install.c',
  'vector/int8.c',
  'vector/int8_by_input.c',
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
# Features on top of an instruction set: its name, a source, and the flags.
features = []
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-DLANES=8', '-mavx2', '-mfma'],
    'avx512': ['-DLANES=16', '-mavx512f', '-mavx512dq', '-mavx512bw', '-mfma'],
  }
  features = [
    ['avx2', 'int4', []],
    ['avx512', 'int4', []],
    ['avx512', 'int4_dot', ['-mavx512vnni']],
    ['avx2', 'int8_bytes', []],
    ['avx2', 'int8_dot', ['-mavxvnni']],
    ['avx512', 'int8_dot', ['-mavx512vnni']],
    ['avx512', 'bfloat16_dot', ['-mavx512bf16']],
  ]
elif host_machine.cpu_family() == 'aarch64'
  features = [['baseline', 'int8_dot', ['-march=armv8.2-a+dotprod']]]
endif
emulation = []
if get_option('emulate_avx512')
  assert('avx512' in instruction_sets, 'emulate_avx512 needs an x86-64 host.')
  cc.has_header('simde/x86/avx512.h', required: true)
  emulation = ['-include', meson.current_source_dir() / 'vector' / 'avx512_emulated.h']
  instruction_sets += {'avx512': ['-DLANES=16', '-mavx2', '-mfma', emulation]}
endif

builds = []
foreach isa, _ : instruction_sets
  builds += [[isa, isa, vector_sources, []]]
endforeach
foreach feature : features
  flags = emulation.length() > 0 ? emulation : feature[2]
  builds += [[feature[0] + '-' + feature[1], feature[0], 'vector/@0@.c'.format(feature[1]), flags]]
endforeach
foreach build : builds
  kernel_libraries += static_library(
    'attn-' + build[0],
    build[2],
    c_args: library_args + vector_args + instruction_sets[build[1]] + build[3] + ['-DISA=' + build[1]],
    include_directories: library_includes,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach
