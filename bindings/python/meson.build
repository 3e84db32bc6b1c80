bundle = get_option('python_bundle')
python = import('python').find_installation(required: get_option('python'), pure: not bundle)
if not python.found()
  subdir_done()
endif

python.install_sources(
  'attn/__init__.py',
  'attn/_architecture.py',
  'attn/_arrays.py',
  'attn/_assets.py',
  'attn/_attention.py',
  'attn/_audio.py',
  'attn/_batches.py',
  'attn/_claims.py',
  'attn/_context.py',
  'attn/_convert.py',
  'attn/_decoder.py',
  'attn/_engine.py',
  'attn/_ensemble.py',
  'attn/_errors.py',
  'attn/_file.py',
  'attn/_functional.py',
  'attn/_functions.py',
  'attn/_gradients.py',
  'attn/_handle.py',
  'attn/_hypothesis.py',
  'attn/_inference.py',
  'attn/_interrupt.py',
  'attn/_keywords.py',
  'attn/_library.py',
  'attn/_linear.py',
  'attn/_loss.py',
  'attn/_marshal.py',
  'attn/_memory.py',
  'attn/_model.py',
  'attn/_module.py',
  'attn/_optimizer.py',
  'attn/_plot.py',
  'attn/_progress.py',
  'attn/_recurrent.py',
  'attn/_replay.py',
  'attn/_request.py',
  'attn/_runnable.py',
  'attn/_search.py',
  'attn/_speech.py',
  'attn/_state.py',
  'attn/_structs.py',
  'attn/_tape.py',
  'attn/_text_results.py',
  'attn/_train.py',
  'attn/_trainer.py',
  'attn/_translating.py',
  'attn/_translator.py',
  'attn/py.typed',
  'attn/torch.py',
  subdir: 'attn',
  install_tag: 'python-runtime',
)

if not bundle
  # So that pip and importlib.metadata know of the package. A wheel gets this from pyproject.toml.
  configure_file(
    input: 'METADATA.in',
    output: 'METADATA',
    configuration: {'version': meson.project_version()},
    install_dir: python.get_install_dir() / 'libattn-@0@.dist-info'.format(meson.project_version()),
    install_tag: 'python-runtime',
  )
  subdir_done()
endif

# A wheel holds no symbolic links, so its copies of the libraries are linked without a version.
bundled = {
  'install': true,
  'install_dir': python.get_install_dir() / 'attn',
  'install_tag': 'python-runtime',
}
beside = '-Wl,-rpath,$ORIGIN'
bundled_library = shared_library(
  'attn',
  link_whole: libattn_internal,
  dependencies: library_dependencies,
  link_args: '-Wl,--version-script=' + version_script,
  link_depends: version_script,
  kwargs: bundled,
)

if not is_variable('attn_text_dep')
  subdir_done()
endif

shared_library(
  'attn-text',
  link_whole: libattn_text_internal,
  link_with: bundled_library,
  dependencies: text_dependencies,
  link_args: [beside, '-Wl,--version-script=' + text_version_script],
  link_depends: text_version_script,
  kwargs: bundled,
)

if is_variable('attn_command')
  executable(
    'attn',
    objects: [
      attn_command.extract_all_objects(recursive: false),
      command_objects.extract_all_objects(recursive: false),
    ],
    link_with: [libattn_text_internal, bundled_library],
    dependencies: command_own_dependencies,
    link_args: beside,
    link_language: 'cpp',
    kwargs: bundled,
  )
  python.install_sources('_attn_command.py', install_tag: 'python-runtime')
endif
