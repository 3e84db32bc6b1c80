project(
  'libattn',
  'c',
  version: '1.2.0',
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

if get_option('emulate_avx512')
  add_project_arguments('-DEMULATE_AVX512', language: 'c')
endif

# Floats must have no excess precision. GCC gives them some on s390x only in strict ISO mode.
if host_machine.cpu_family() == 'x86'
  add_project_arguments('-msse2', '-mfpmath=sse', language: ['c', 'cpp'])
elif host_machine.cpu_family().startswith('s390') and cc.get_id() == 'gcc'
  add_project_arguments('-fexcess-precision=fast', language: 'c')
endif

subdir('lib')

# The command needs the text library.
text_option = get_option(get_option('tools').enabled() ? 'tools' : 'text')
if text_option.disable_auto_if(meson.is_subproject()).allowed()
  subdir('speech')
  subdir('text')
endif

# These make results wrong, and when linking some add code that changes the host's float mode.
unsafe_flags = [
  '-Ofast',
  '-fassociative-math',
  '-ffast-math',
  '-ffinite-math-only',
  '-ffp-model=fast',
  '-fno-honor-infinities',
  '-fno-honor-nans',
  '-funsafe-math-optimizations',
]
foreach language : is_variable('attn_text_dep') ? ['c', 'cpp'] : ['c']
  foreach flag : get_option(language + '_args') + get_option(language + '_link_args')
    if flag in unsafe_flags
      error('libattn gives wrong results with @0@: build it without that flag.'.format(flag))
    endif
  endforeach
endforeach

subdir('pkgconfig')
install_subdir(
  'include/attn',
  exclude_files: is_variable('attn_text_dep') ? [] : ['speech.h', 'text.h'],
  install_dir: get_option('includedir'),
  install_tag: 'devel',
)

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
