library_sources += files(
  'adapter.c',
  'adapter_config.c',
  'configure.c',
  'families.c',
  'folder.c',
  'generation.c',
  'import.c',
  'names.c',
  'pattern.c',
  'settings.c',
  'tensors.c',
  'update.c',
)
