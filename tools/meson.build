if not is_variable('attn_text_dep')
  subdir_done()
endif

subdir('speech')
subdir('train')

command_args = ['-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64']
command_own_dependencies = [
  text_learning_dep,
  transcribe_dependencies,
  dependency('icu-uc', include_type: 'system'),
  dependency('jansson'),
  dependency('zlib'),
  cc.find_library('m', required: false),
  cc.find_library('dl', required: false),
]
command_dependencies = [attn_text_dep, command_own_dependencies]

command_objects = static_library(
  'attn-command',
  files(
    'base/batch.c',
    'base/buffer.c',
    'base/compute.c',
    'base/files.c',
    'base/flags.c',
    'base/foreign.c',
    'base/help.c',
    'base/message.c',
    'base/outputs.c',
    'base/precision.c',
    'base/utf8.c',
    'convert.c',
    'info.c',
    'run/align.c',
    'run/answers.c',
    'run/escape.c',
    'run/heat_map.c',
    'run/json.c',
    'run/plot.c',
    'run/queue.c',
    'run/runner.c',
    'run/sources.c',
    'run/translate.c',
    'text/formats.c',
    'text/input.c',
    'text/layout.c',
    'text/lines.c',
    'text/pairs.c',
    'text/records.c',
    'text/settings.c',
    'text/translator.c',
  ),
  train_sources,
  transcribe_sources,
  c_args: command_args,
  dependencies: command_dependencies,
)

# The two programs differ in one file: how their processes add up gradients.
attn_command = executable(
  'attn',
  files('main.c', 'train/ranks_single.c'),
  c_args: command_args,
  link_with: command_objects,
  dependencies: command_dependencies,
  install: true,
)

custom_target(
  input: 'attn.1.in',
  output: 'attn.1',
  command: [
    find_program('manual.py'),
    '@INPUT@',
    meson.project_version(),
    meson.is_cross_build() ? [] : attn_command,
  ],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
  install_tag: 'man',
)
completions = get_option('datadir') / 'bash-completion' / 'completions'
install_data('attn.bash', rename: 'attn', install_dir: completions)

mpi = dependency('mpi', language: 'c', include_type: 'system', required: get_option('mpi'))
if mpi.found()
  attn_mpi_command = executable(
    'attn-mpi',
    files('main.c', 'train/ranks_mpi.c'),
    c_args: command_args,
    link_with: command_objects,
    dependencies: [command_dependencies, mpi],
    install: true,
  )
  install_man('attn-mpi.1')
endif
