library_sources += files(
  'advance.c',
  'hypotheses.c',
  'ranking.c',
  'row.c',
  'sample.c',
  'search.c',
  'shortlist.c',
)
