blas = dependency(get_option('blas'), method: 'pkg-config')
if not cc.has_function('cblas_sgemm', prefix: '#include <cblas.h>', dependencies: blas)
  error('The BLAS "@0@" lacks cblas.h or cblas_sgemm; choose another with -Dblas.'.format(blas.name()))
endif

library_dependencies = [
  blas,
  dependency('jansson', version: '>=2.10'),
  dependency('zlib'),
  dependency('threads'),
  cc.find_library('m', required: false),
  cc.find_library('dl', required: false),
]
library_includes = [public_includes, include_directories('.')]

# Contraction is off so that a result's bits depend on the source alone: kernels ask for each
# fused multiply-add. Nothing that a call changes is read after it unwinds, hence no-clobbered.
library_args = ['-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno']
library_args += cc.get_supported_arguments(
  '-Wno-clobbered',
  '-Wno-psabi',
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wvla',
)

library_sources = []
kernel_libraries = []
foreach folder : ['core', 'kernels', 'parameters', 'layers', 'search', 'io', 'model', 'engine']
  subdir(folder)
endforeach

# Tests of internals link this copy; the installed libraries are made of the same objects.
libattn_internal = static_library(
  'attn-internal',
  library_sources,
  c_args: library_args,
  include_directories: library_includes,
  dependencies: library_dependencies,
  link_whole: kernel_libraries,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
attn_internal_dep = declare_dependency(
  link_with: libattn_internal,
  compile_args: '-D_GNU_SOURCE',
  include_directories: library_includes,
  dependencies: library_dependencies,
)

version_script = meson.current_source_dir() / 'libattn.map'
libattn = shared_library(
  'attn',
  link_whole: libattn_internal,
  dependencies: library_dependencies,
  link_args: '-Wl,--version-script=' + version_script,
  link_depends: version_script,
  version: meson.project_version(),
  install: get_option('default_library') != 'static',
)
attn_dep = declare_dependency(link_with: libattn, include_directories: public_includes)

if get_option('default_library') != 'shared' and not get_option('python_bundle')
  subdir('static')
endif
meson.override_dependency('attn', attn_dep)
