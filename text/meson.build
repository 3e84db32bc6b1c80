if not add_languages('cpp', native: false, required: text_option)
  subdir_done()
endif
text_dependencies = [
  dependency('icu-uc', version: '>=69', include_type: 'system', required: text_option),
  dependency('jansson', version: '>=2.14', required: text_option),
]
sentencepiece_dep = dependency(
  'sentencepiece',
  version: '>=0.1.97',
  include_type: 'system',
  required: text_option,
)
foreach each : text_dependencies + sentencepiece_dep
  if not each.found()
    subdir_done()
  endif
endforeach
text_dependencies += speech_dependencies

text_args = ['-DU_SHOW_CPLUSPLUS_API=0', '-Wno-missing-field-initializers']

# Little time is spent here, so -O3 would only make the library larger.
text_build = {
  'cpp_args': text_args,
  'include_directories': [public_includes, include_directories('.')],
  'dependencies': text_dependencies,
  'gnu_symbol_visibility': 'inlineshidden',
  'pic': true,
  'override_options': get_option('optimization') == '3' ? ['optimization=2'] : [],
}

# Each folder adds its sources to these. Learning the rules takes the same code as applying them, so
# the command links the first list, which must not need the second.
text_shared_sources = files('base/failure.cpp', 'base/poll.cpp')
text_sources = files('api.cpp', 'translator.cpp')
subdir('tokens')
subdir('pretrained')
subdir('rules')
subdir('run')

# Alone, a C++ file spends most of its time on the standard headers. Together, one file's private
# names may clash with another's or overload them, so nothing that is shipped is built that way.
unity = get_option('text_unity') ? ['unity=on', 'unity_size=20'] : []
cpp_build = text_build + {'override_options': text_build['override_options'] + unity}

text_rules = static_library('attn-text-rules', text_shared_sources, kwargs: cpp_build)
libattn_text_internal = static_library(
  'attn-text-internal',
  text_sources,
  link_whole: [text_rules, static_library('attn-speech', speech_sources, kwargs: text_build)],
  kwargs: cpp_build,
)

text_version_script = meson.current_source_dir() / 'libattn-text.map'
if get_option('default_library') != 'shared' and not get_option('python_bundle')
  libattn_text_static = static_library('attn-text', link_whole: libattn_text_internal, install: true)
endif
if get_option('default_library') == 'static'
  attn_text_dep = declare_dependency(
    link_with: libattn_text_static,
    dependencies: [attn_dep, text_dependencies],
  )
else
  libattn_text = shared_library(
    'attn-text',
    link_whole: libattn_text_internal,
    dependencies: [attn_dep, text_dependencies],
    link_args: '-Wl,--version-script=' + text_version_script,
    link_depends: text_version_script,
    version: meson.project_version(),
    install: true,
  )
  attn_text_dep = declare_dependency(link_with: libattn_text, dependencies: attn_dep)
endif
meson.override_dependency('attn-text', attn_text_dep)

# Only learning a tokenizer takes SentencePiece. Its 0.2.3 has Abseil in its headers, but not in its
# pkg-config file.
text_dependencies += sentencepiece_dep
if meson.get_compiler('cpp').has_type(
  'absl::Status',
  prefix: '#include <sentencepiece_processor.h>',
  args: '-std=c++17',
  dependencies: sentencepiece_dep,
)
  text_dependencies += dependency('absl_status', include_type: 'system')
endif
text_build += {'dependencies': text_dependencies}
subdir('learn')
