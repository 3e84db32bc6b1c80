library_sources += files(
  'engine.c',
  'head.c',
  'queue.c',
  'request.c',
  'schedule.c',
  'translate.c',
  'work.c',
)
