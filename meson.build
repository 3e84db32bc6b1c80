project(
  'libattn',
  'c',
  version: '1.0.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'warning_level=2', 'buildtype=release'],
)

cc = meson.get_compiler('c')
public_includes = include_directories('include')
install_subdir('include/attn', install_dir: get_option('includedir'))

subdir('lib')
subdir('tools')
subdir('bindings/python')
subdir('tests')
