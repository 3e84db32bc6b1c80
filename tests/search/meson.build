search_support = static_library(
  'search-support',
  'reference.c',
  'toy.c',
  dependencies: [test_support_dep, attn_dep.partial_dependency(includes: true)],
)
foreach name : ['beam', 'engine', 'loop', 'rules', 'sampling', 'settings', 'translate']
  test(
    'search-' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: search_support,
      dependencies: [test_trials_dep, attn_dep, dependency('threads')],
    ),
    suite: name in ['beam', 'engine', 'translate'] ? ['search', 'threaded'] : 'search',
    kwargs: check_test,
  )
endforeach
