text_learning_dep = declare_dependency(
  link_with: static_library(
    'attn-text-learning',
    files('languages.cpp', 'survey.cpp', 'tokenizers.cpp'),
    link_with: text_rules,
    build_by_default: false,
    kwargs: text_build,
  ),
  include_directories: '..',
  dependencies: text_dependencies,
)
