bundle = get_option('python_bundle')
python = import('python').find_installation(required: get_option('python'), pure: not bundle)
if not python.found()
  subdir_done()
endif

python.install_sources(
  'attn/__init__.py',
  'attn/_arrays.py',
  'attn/_assets.py',
  'attn/_attention.py',
  'attn/_claims.py',
  'attn/_context.py',
  'attn/_convert.py',
  'attn/_decoder.py',
  'attn/_errors.py',
  'attn/_file.py',
  'attn/_functional.py',
  'attn/_functions.py',
  'attn/_gradients.py',
  'attn/_handle.py',
  'attn/_hypothesis.py',
  'attn/_interrupt.py',
  'attn/_library.py',
  'attn/_linear.py',
  'attn/_marshal.py',
  'attn/_memory.py',
  'attn/_model.py',
  'attn/_module.py',
  'attn/_plot.py',
  'attn/_recurrent.py',
  'attn/_replay.py',
  'attn/_search.py',
  'attn/_state.py',
  'attn/_structs.py',
  'attn/_tape.py',
  'attn/_trainer.py',
  'attn/py.typed',
  subdir: 'attn',
  install_tag: 'python-runtime',
)

# A wheel holds no symbolic links, so its copy of the library is linked without a version.
if bundle
  shared_library(
    'attn',
    link_whole: libattn_internal,
    dependencies: library_dependencies,
    link_args: '-Wl,--version-script=' + version_script,
    link_depends: version_script,
    install: true,
    install_dir: python.get_install_dir() / 'attn',
    install_tag: 'python-runtime',
  )
endif
