library_sources += files(
  'atomic.c',
  'checksum.c',
  'fields.c',
  'file.c',
  'header.c',
  'json.c',
  'numbers.c',
  'python_json.c',
  'refusal.c',
  'rows.c',
  'table.c',
  'writer.c',
)
