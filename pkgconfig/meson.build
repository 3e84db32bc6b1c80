# pkg-config splits at spaces, and an absolute folder overrides the prefix.
package_values = {
  'prefix': get_option('prefix').replace(' ', '\\ '),
  'libdir': '${prefix}' / get_option('libdir'),
  'includedir': '${prefix}' / get_option('includedir'),
  'full_libdir': get_option('prefix') / get_option('libdir'),
  'full_includedir': get_option('prefix') / get_option('includedir'),
  'version': meson.project_version(),
  'major': meson.project_version().split('.')[0],
  'pointer_size': cc.sizeof('void *'),
  'requires': get_option('blas') + ' jansson zlib',
}

package_files = {
  'attn.pc': 'pkgconfig',
  'attn-config.cmake': 'cmake/attn',
  'attn-config-version.cmake': 'cmake/attn',
}
if is_variable('attn_text_dep')
  package_files += {'attn-text.pc': 'pkgconfig', 'attn-text.cmake': 'cmake/attn'}
endif

foreach name, folder : package_files
  configure_file(
    input: name + '.in',
    output: name,
    configuration: package_values,
    install_dir: get_option('libdir') / folder,
    install_tag: 'devel',
  )
endforeach
