text_shared_sources += files(
  'encode.cpp',
  'escapes.cpp',
  'protobuf.cpp',
  'spell.cpp',
  'tokenizer.cpp',
)
text_sources += files(
  '../base/json.cpp',
  '../pretrained.cpp',
  'unigram.cpp',
)
