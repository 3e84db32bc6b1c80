project(
  'libattn',
  'c',
  version: '1.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: [
    'c_std=c11',
    'cpp_std=c++17',
    'warning_level=2',
    'buildtype=release',
    'default_library=both',
  ],
)

cc = meson.get_compiler('c')
public_includes = include_directories('include')
install_subdir('include/attn', install_dir: get_option('includedir'), install_tag: 'devel')

if get_option('emulate_avx512')
  add_project_arguments('-DEMULATE_AVX512', language: 'c')
endif

subdir('lib')
subdir('pkgconfig')

# A parent project gets the library alone, unless it asks for more.
foreach option, folder : {
  'tools': 'tools',
  'python': 'bindings/python',
  'man': 'docs',
  'examples': 'examples',
  'tests': 'tests',
}
  if get_option(option).disable_auto_if(meson.is_subproject()).allowed()
    subdir(folder)
  endif
endforeach
if not meson.is_subproject()
  subdir('bench')
endif
