library_sources += files('atomic.c', 'checksum.c', 'file.c', 'header.c', 'numbers.c')
if import('fs').exists('../layers/parameters.c')
  library_sources += files('fields.c', 'table.c', 'writer.c')
endif
