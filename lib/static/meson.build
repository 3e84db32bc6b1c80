# Visibility hides nothing in an archive, where names such as `gemm` would collide with the
# program's. So the objects are linked into one, whose hidden symbols are then made local.

prelink = cc.cmd_array() + get_option('c_args') + ['-r', '-nostdlib', '-Wl,--build-id=none']
foreach flag : get_option('c_link_args')
  prelink += flag.startswith('-fuse-ld=') ? [flag] : []
endforeach
prelink += get_option('b_lto') ? ['-flto'] : []

# Under LTO, GCC would pass its bytecode on, and objcopy cannot edit that.
uses_lto = ' '.join(prelink).contains(' -flto')
prelink += uses_lto and cc.get_id() == 'gcc' ? ['-flinker-output=nolto-rel'] : []

prelinked = custom_target(
  input: libattn_internal,
  output: 'prelinked.o',
  command: [prelink, '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@'],
)

# A linker discards a section group that it has seen before, and local symbols with it.
objcopy = find_program('objcopy', 'llvm-objcopy')
localized = custom_target(
  input: prelinked,
  output: 'attn.o',
  command: [objcopy, '--localize-hidden', '--remove-section=.group', '@INPUT@', '@OUTPUT@'],
)

libattn_static = static_library('attn', localized, pic: true, install: true)

if get_option('default_library') == 'static'
  attn_dep = declare_dependency(
    link_with: libattn_static,
    include_directories: public_includes,
    dependencies: library_dependencies,
  )
endif
